"""Invented refund cases, and scripted roles for them, as functions and behind a server. None of it is a model.

A refund is due up to day 30. The Solver does not know that, and says yes to everything unless a note moves it.
"""

import json
import re

from agentcf.evolve import Case, Edit, Labelled, Proposal
from support.scripted_server import Says

ITEMS = ("kettle", "lamp", "chair", "radio")


def refund(number, day=None, group=None):
    day = day or (10 + number % 20 if number % 2 else 31 + number % 20)
    evidence = f"Order{number}: the {ITEMS[number // 2 % 4]} came back on day {day}."
    case = Case(id=f"c{number}", evidence=evidence, question="Is a refund due?", options=("yes", "no"))
    return Labelled(case=case, label=due(evidence), group=group or case.id)


def refunds(count, start=0):
    return [refund(number) for number in range(start, start + count)]


def as_csv(path, cases):
    rows = [f"{each.case.id},{each.case.text},{each.case.question},{each.label}" for each in cases]
    path.write_text("\n".join(["id,evidence,question,label", *rows]))
    return path


def day_in(text):
    return re.search(r"day (\d+)", text)[1]


def due(text):
    return "yes" if int(day_in(text)) <= 30 else "no"


def other(answer):
    return "no" if answer == "yes" else "yes"


def leaning(answer, confidence=0.9):
    return {answer: confidence, other(answer): 1 - confidence}


def shown_memories(notes):
    return [note for note in notes if re.search(r"Order\d", note)]


def learner(case, notes):
    """Gets the rule right once it is shown any memory."""
    return leaning(due(case.text)) if shown_memories(notes) else leaning("yes", 0.7)


def crossing(text):
    answer = due(text)
    return {
        "audit": "The day decides it.",
        "test": "intervene",
        "edits": [{"op": "replace", "target": f"day {day_in(text)}", "text": "day 99" if answer == "yes" else "day 1"}],
        "expected_answer": other(answer),
        "explanation": "That is on the other side of the limit.",
        "boundary": "crossed",
        "competitor": other(answer),
        "proposed_answer": answer,
        "applies_when": "A return has a date.",
    }


def editor(case, draft):
    fields = crossing(case.text)
    return Proposal(**fields | {"edits": [Edit(**edit) for edit in fields["edits"]]})


def approver(case, proposal, passages):
    return 1.0


ROLES = {"solver": learner, "proposer": editor, "verifier": approver}


def server_script(solve=learner):
    """For `ScriptedServer.script`. `solve` is given the case's text and the notes, as a Solver's function is."""

    def reply(body):
        system, user, *later = (message["content"] for message in body["messages"])
        text, *notes = user.split("\nNote: ")
        if "response_format" in body:
            fields = crossing(text)
            fields["edits"][0]["position"] = "after"
            return Says(json.dumps(fields | {"abstain": "", "contrast": [], "settings": []}))
        if "flawed" in system:
            return Says("sound", first_tokens={"sound": 0.9, "flawed": 0.1})
        if later:
            return Says("The day decides it.")
        chances = solve(Case(evidence=text, question="?", options=("yes", "no")), notes)
        likeliest = sorted(chances, key=chances.get, reverse=True)
        return Says(likeliest[0], first_tokens={each: chances[each] for each in likeliest})

    return reply
