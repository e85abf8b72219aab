from support.scripted_server import Says

import agentcf
from agentcf.evolve import Bank, Case, Edit, Labelled, Proposal, evolve

QUESTION, OPTIONS = "Is the return in time?", ["yes", "no"]
LESSON = "A return is late after a month."


def late(item):
    evidence = f"The {item} came back after 45 days."
    return Labelled(case=Case(id=item, evidence=evidence, question=QUESTION, options=OPTIONS), label="no")


def proposer(case, draft):
    return Proposal(
        audit="The draft missed the delay.",
        test="intervene",
        edits=[Edit(op="replace", target="45", text="12")],
        expected_answer="yes",
        explanation=LESSON,
        boundary="crossed",
        competitor="yes",
        proposed_answer="no",
        applies_when="There is a time limit.",
    )


def test_a_remembered_counterfactual_reaches_the_solver_and_corrects_its_draft(store, hosted):
    bank = Bank(store, "returns")
    roles = {"solver": lambda case, notes: "no" if notes else "yes", "proposer": proposer, "verifier": lambda *_: 1.0}
    evolve([late("lamp")], bank, validation=[late("desk")], rounds=1, **roles)

    def script(body):
        answer = "no" if LESSON in str(body["messages"]) else "yes"
        return Says(answer, first_tokens={answer: 1.0})

    hosted.script = script
    case = {"evidence": "The chair came back after 50 days.", "question": QUESTION, "options": OPTIONS}
    solved = agentcf.Toolset(llm="openai", bank=bank).call("solve_case", case)
    assert (solved["draft_answer"], solved["answer"], len(solved["memories"])) == ("yes", "no", 1)


def test_a_case_cannot_name_a_file(everything):
    case = {"evidence": "e", "question": "q", "options": OPTIONS}
    assert "`episode`" in everything.call("solve_case", case | {"episode": "run.jsonl"})["error"]
    assert "2 to 26 options" in everything.call("solve_case", case | {"options": ["yes"]})["error"]
