"""Refund cases, and roles that are functions, for the tests of training. None of them is a model."""

import re

from agentcf.evolve import Case, Decision, Labelled
from agentcf.evolve.training import Example


def refund(day, group=""):
    evidence = f"The parcel came back on day {day}. Refunds are given for a month."
    case = Case(evidence=evidence, question="Is a refund due?", options=("yes", "no"), id=str(day))
    return Labelled(case=case, label="yes" if day <= 30 else "no", group=group)


def decision(yes):
    return Decision(answer="yes" if yes >= 0.5 else "no", probabilities={"yes": yes, "no": 1 - yes})


def reply(day, new, real):
    return f'replace "{day}" with "{new}"\nEdited: {"yes" if new <= 30 else "no"}\nReal: {real}'


def example(day, new=7, role=None, group=""):
    labelled = refund(day, group)
    role = role or ("preserving" if day <= 30 else "sufficient")
    text = reply(day, new, labelled.label)
    return Example(role=role, source="model-labelled", labelled=labelled, draft=decision(0.7), reply=text)


def solver(case, notes):
    """Says yes, unless a note supposes a day under 10 and so draws its eye to the day; day 1 always makes it say no."""
    supposed = [int(day) for note in notes for day in re.findall(r'with "(\d+)"', note)]
    late = any(day == 1 or (day < 10 and int(case.id) > 30) for day in supposed)
    return decision(0.2 if late else 0.7)


def verifier(case, proposal, passages):
    return 0.0 if proposal.edits[0].text == "999" else 1.0
