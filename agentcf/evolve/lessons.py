"""Lessons: memories made from failed runs, each of which a replay mended by withholding some beliefs."""

import threading
from collections.abc import Mapping

from agentcf.evolve.adoption import Rule
from agentcf.evolve.bank import Bank, archive_of
from agentcf.evolve.cases import LONGEST_EVIDENCE, Case, Observation
from agentcf.evolve.context import EXCERPT
from agentcf.evolve.edits import Edit
from agentcf.evolve.memory import POSTMORTEM, Memory, Retrieval, Roles, Snapshot, memory_id
from agentcf.evolve.prompting import quoted
from agentcf.evolve.proposal import Proposal
from agentcf.evolve.solver import Decision
from agentcf.evolve.verifier import Verification

FAILURE, SUCCESS = "failure", "success"
_SEARCHED = LONGEST_EVIDENCE // 2
"""How much of a situation is kept and searched for. The rest of the room is for the beliefs."""
_ADDING = threading.Lock()


def lesson_of(
    situation: str,
    withheld: Mapping[str, str],
    *,
    wrong: str,
    right: str,
    verification: Verification,
    pipeline: str,
    episode: str,
) -> Memory:
    """`withheld` has the beliefs' statements by id. The run ended `wrong`, and without them `right`."""
    beliefs = [Observation(channel=f"belief {id}", text=statement) for id, statement in withheld.items()]
    evidence = (Observation(channel="situation", text=situation[:_SEARCHED]), *beliefs)
    case = Case(id=episode, evidence=evidence, question="How did it end?", options=(FAILURE, SUCCESS), episode=episode)
    rules = " and ".join(_excerpt(each.text) for each in beliefs)
    proposal = Proposal(
        audit=f"The run ended with {_excerpt(wrong)}.",
        test="observe",
        edits=tuple(Edit(op="withhold", target=each.channel) for each in beliefs),
        expected_answer=SUCCESS,
        explanation=(
            f"In an earlier case, {_excerpt(situation)}, following {rules} gave {_excerpt(wrong)}, which was wrong. "
            f"Ignoring that gave {_excerpt(right)}, which was right."
        ),
        boundary="crossed",
        competitor=SUCCESS,
        proposed_answer=FAILURE,
        applies_when="",
        filled=("audit", "explanation", "applies_when"),
    )
    return Memory(
        id=memory_id(case, proposal),
        case=case,
        label=FAILURE,
        group=episode,
        draft=Decision(answer=FAILURE, probabilities={FAILURE: 1, SUCCESS: 0}),
        proposal=proposal,
        verification=verification,
        roles=Roles(solver=f"function:{pipeline}", proposer=POSTMORTEM, verifier="replay"),
    )


def add_lesson(bank: Bank, lesson: Memory) -> None:
    """One that the bank has, in use or retired, is not added again."""
    archive = archive_of(bank)
    with _ADDING:
        if not archive.find([lesson.id]):
            empty = Snapshot(retrieval=Retrieval(), rule=Rule(), roles=lesson.roles)
            archive.commit((bank.snapshot() if archive.last_number() else empty).followed_by("lesson"), [lesson])


def lessons_for(bank: Bank, situation: str) -> list[Memory]:
    """The nearest first. A situation that comes again is shown its own lesson: that is what it was learnt for."""
    if not (situation.strip() and archive_of(bank).last_number()):
        return []
    # A question with words would match every lesson.
    return bank.recall(Case(evidence=situation[:_SEARCHED], question="?", options=(FAILURE, SUCCESS)))


def _excerpt(text: str) -> str:
    return quoted(text if len(text) <= EXCERPT else f"{text[:EXCERPT]}...")
