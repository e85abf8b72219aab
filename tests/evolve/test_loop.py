import json

import pytest
from support.refund_cases import ROLES, day_in, due, editor, leaning, learner, other, refund, refunds, shown_memories
from support.scripted_server import Says, Sends

from agentcf import Store
from agentcf.errors import AgentCFError
from agentcf.evolve import Abstention, Bank, Case, Verifier, evolve, solve
from agentcf.llm.errors import LLMError

LATE = refund(100, day=45).case
VALIDATION = refunds(4, start=200)


@pytest.fixture
def bank(tmp_path):
    with Store(tmp_path / "store.db") as store:
        yield Bank(store)


def grow(bank, cases=None, **options):
    return evolve(cases or refunds(8), bank, **{"validation": VALIDATION, **ROLES, **options})


def test_a_bank_corrects_a_new_case_and_shows_its_working(bank):
    first, second = grow(bank)
    solution = solve(LATE, bank, **ROLES)

    assert (first.size, second.size, first.round.before.right, second.round.after.right) == (4, 8, 2, 4)
    assert (solution.draft.answer, solution.answer, solution.revised, solution.snapshot) == ("yes", "no", True, 2)
    assert solution.counterfactual.startswith("Hypothetically")
    assert len(solution.memories) == 2
    assert solution.warnings == ()


def test_the_solver_always_answers_the_original_evidence(bank):
    seen = []

    def watching(case, notes):
        seen.append(case)
        return learner(case, notes)

    grow(bank, solver=watching)
    assert set(seen) == {each.case for each in refunds(8) + VALIDATION}


def test_a_memory_records_where_it_came_from_and_what_it_corrected(bank):
    grow(bank)
    memories = {memory.case.id: memory for memory in bank.memories()}
    assert (memories["c0"].added, memories["c7"].added, memories["c0"].label) == (1, 2, "no")
    assert (memories["c0"].roles.proposer, memories["c0"].draft.answer) == ("function:editor", "yes")
    assert {case for memory in memories.values() for case in memory.corrected} == {"c0", "c2", "c4", "c6"}
    assert not any(memory.harmed for memory in memories.values())


def test_no_case_is_shown_a_memory_of_itself_or_its_group(bank):
    shown = []

    def watching(case, notes):
        shown.extend((int(case.id[1:]), int(note.split("Order")[1].split(":")[0])) for note in shown_memories(notes))
        return learner(case, notes)

    cases = [refund(number, group=f"g{number // 4}") for number in range(12)]
    grow(bank, cases, solver=watching, memories=12, tokens=10_000, validation=[refund(40, group="g0"), *VALIDATION])

    assert {source for case, source in shown if case == 11} == set(range(8))
    assert all((0 if case == 40 else case // 4) != source // 4 for case, source in shown)
    assert "c5" not in [memory.case.id for memory in bank.recall(cases[5].case.model_copy(update={"id": "new"}))]


def test_a_second_pass_adds_no_duplicates(bank):
    grow(bank, rounds=1)
    reworded = grow(bank, rounds=1, proposer=lambda *given: editor(*given).model_copy(update={"explanation": "Late."}))
    again = grow(bank, rounds=2)
    assert reworded[0].round.outcomes == again[1].round.outcomes == {"duplicate": 8}
    assert len(bank.memories()) == 8


def test_only_proposals_that_pass_every_check_are_remembered(bank):
    def proposer(case, draft):
        return Abstention(reason="Nothing to try.") if case.id == "c0" else editor(case, draft)

    def solver(case, notes):
        return leaning("no") if case.id == "c3" and notes else learner(case, notes)

    (snapshot,) = grow(
        bank, rounds=1, proposer=proposer, solver=solver, verifier=lambda case, *_: float(case.id != "c2")
    )
    assert snapshot.round.outcomes == {"abstained": 1, "rejected": 1, "overturned": 1, "accepted": 5}
    assert {memory.case.id for memory in bank.memories()} == {"c1", "c4", "c5", "c6", "c7"}


def test_a_round_that_makes_validation_worse_is_undone(bank):
    def solver(case, notes):
        poisoned = any(f"Order{number}:" in note for note in notes for number in range(4, 8))
        return leaning("yes", 0.7) if poisoned else learner(case, notes)

    first, second = grow(bank, solver=solver, memories=8)
    assert (first.round.kept, second.round.kept, second.round.after.right) == (True, False, 2)
    assert {memory.case.id for memory in bank.memories(retired=True)} == {"c0", "c1", "c2", "c3"}
    assert solve(LATE, bank, **ROLES | {"solver": solver}).answer == "no"


def test_a_harmful_memory_is_told_from_its_neighbours_retired_and_not_learned_again(bank):
    def solver(case, notes):
        return leaning(other(due(case.text))) if any("Order0:" in note for note in notes) else learner(case, notes)

    grow(bank, rounds=1, solver=solver, memories=8)
    first, second = grow(bank, rounds=2, solver=solver)
    (culprit,) = map(bank.memory, first.round.retired)
    assert (second.round.outcomes, second.size) == ({"duplicate": 8}, 7)
    assert (culprit.case.id, culprit.harmed, culprit.retired) == ("c0", ["c1", "c3", "c5", "c7"], 1)
    assert culprit.id not in [memory.id for memory in bank.memories() + bank.recall(LATE)]


@pytest.mark.parametrize("calls", [10, 27])
def test_a_killed_run_resumes_to_the_same_bank_and_repeats_at_most_one_case(tmp_path, bank, calls):
    def counted(limit=None):
        made = []

        def solver(case, notes):
            if len(made) == limit:
                raise KeyboardInterrupt
            made.append(case)
            return learner(case, notes)

        return solver, made

    whole, (solver, needed) = Bank(bank.store, "whole"), counted()
    expected = grow(whole, solver=solver)
    with pytest.raises(KeyboardInterrupt):
        grow(bank, solver=counted(calls)[0])
    solver, rest = counted()
    resumed = grow(bank, solver=solver)

    assert [each.round for each in resumed] == [each.round for each in expected]
    assert [(each.id, each.trials) for each in bank.memories()] == [(each.id, each.trials) for each in whole.memories()]
    assert calls + len(rest) <= len(needed) + 1
    assert grow(bank, solver=counted(0)[0]) == resumed
    assert "checkpoint" not in bank.store.export_to(tmp_path / "all.jsonl")


def test_easy_cases_come_first_by_confidence_or_by_a_given_difficulty(bank):
    def solver(case, notes):
        return leaning(due(case.text), 0.5 + abs(int(day_in(case.text)) - 30) / 100)

    cases = [refund(number, day) for number, day in enumerate([31, 2, 29, 70])]
    ranked = Bank(bank.store, "ranked")
    grow(bank, cases, solver=solver, easy_to_hard=True)
    grow(ranked, [each.model_copy(update={"difficulty": -at}) for at, each in enumerate(cases)], easy_to_hard=True)
    assert {memory.case.id for memory in bank.memories(snapshot=1)} == {"c1", "c3"}
    assert {memory.case.id for memory in ranked.memories(snapshot=1)} == {"c2", "c3"}


def test_the_nearest_memories_that_fit_the_budget_are_recalled(bank):
    long = refund(2).model_copy(update={"case": refund(2).case.model_copy(update={"question": "Lamp refund? " * 80})})
    grow(bank, [refund(0), long, refund(3), refund(4)], rounds=1, memories=3, tokens=200)
    recalled = bank.recall(refund(10).case)
    assert [memory.case.id for memory in recalled][:1] == ["c3"]
    assert "c2" not in [memory.case.id for memory in recalled]
    assert 0 < sum(len(memory.note) for memory in recalled) <= 600


def test_a_providers_embeddings_find_a_case_that_shares_no_word_and_are_made_once(bank, hosted):
    def embed(body):
        vectors = [[float("kettle" in text or "boiler" in text), 0.1] for text in body["input"]]
        data = [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]
        return Sends(json.dumps({"data": data[::-1]}), "application/json")

    hosted.script = embed
    grow(bank, [refund(0), refund(2), refund(4)], rounds=1, retriever="openai", memories=1)
    hosted.requests.clear()
    case = Case(evidence="boiler", question="Well?", options=("yes", "no"))
    assert [memory.case.id for memory in Bank(bank.store).recall(case)] == ["c0"]
    assert [(each["model"], len(each["input"])) for each in hosted.requests] == [("text-embedding-3-small", 1)]


@pytest.mark.live
def test_minilm_finds_a_case_by_its_meaning(bank):
    pytest.importorskip("onnxruntime")
    grow(bank, refunds(8)[::2], rounds=1, retriever="minilm", memories=1)
    for words, expected in {
        "something to sit on": "c4",
        "it boils water for tea": "c0",
        "a reading light": "c2",
    }.items():
        assert bank.recall(Case(evidence=words, question="?", options=("yes", "no")))[0].case.id == expected


def test_a_model_that_answers_nothing_is_named_and_leaves_no_bank(bank, hosted):
    hosted.script = lambda body: Says("No.", stop="refusal")
    with pytest.raises(LLMError, match="answered no validation case"):
        grow(bank, solver="openai")
    assert bank.snapshots() == []


def test_another_solver_is_warned_that_the_rule_was_not_chosen_for_it(bank):
    grow(bank)
    (warning,) = solve(LATE, bank, **ROLES | {"solver": lambda case, notes: "no"}).warnings
    assert "Solver function:learner" in warning


def test_another_policy_or_other_documents_are_warned_of_even_after_a_retirement(bank, tmp_path):
    (tmp_path / "rules.txt").write_text("A refund is due within 30 days.")
    grow(bank)
    bank.retire(bank.memories()[0].id)
    verifier = Verifier(ROLES["verifier"], policy="vote", documents=tmp_path / "rules.txt")
    policy, documents = solve(LATE, bank, **ROLES | {"verifier": verifier}).warnings
    assert "policy veto, not vote" in policy
    assert "documents (none), not" in documents and "rules.txt" in documents


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda bank: solve(LATE, bank, **ROLES), "no memory bank `default`"),
        (lambda bank: evolve([LATE], bank, **ROLES), "labelled cases"),
        (lambda bank: evolve([refund(1, group="g"), refund(2, group="g")], bank, **ROLES), "1 unrelated group"),
        (lambda bank: grow(bank, rounds=0), "rounds"),
        (lambda bank: grow(bank, retriever="tfidf"), "names no retriever"),
        (lambda bank: grow(bank.store), "takes a Bank"),
    ],
)
def test_mistakes_are_named(bank, call, message):
    with pytest.raises(AgentCFError, match=message):
        call(bank)
