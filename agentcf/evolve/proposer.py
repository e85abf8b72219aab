"""The Proposer: from a case and the Solver's draft to an executable counterfactual, or an abstention."""

import math
from collections.abc import Callable

from pydantic import BaseModel, ValidationError

from agentcf.errors import DataError
from agentcf.evolve import compact
from agentcf.evolve.cases import Case, Labelled, option_named, unlabelled
from agentcf.evolve.edits import MOST_EDITS, BadProposal, Edit, Operation, Position, apply_edits
from agentcf.evolve.prompting import case_lines, client_for, function_name, named, quoted, settable_lines
from agentcf.evolve.proposal import Abstention, Boundary, CausalTest, Proposal, check_proposal
from agentcf.evolve.solver import Decision, Solver
from agentcf.llm.client import LLM
from agentcf.llm.errors import Refused, Truncated
from agentcf.llm.exchange import Chat, Dialogue, Message
from agentcf.prompts import render

REPAIRS = 2
COMPACT_TOKENS = 256
TUNED = "proposer.gguf"
"""How the name of a tuned Proposer's file ends."""
LEAST_SHIFT = 0.5
"""In log odds. An edit that moves the Solver less than this has shown nothing."""

ProposerFunction = Callable[[Case, Decision], Proposal | Abstention | str]


class Proposer:
    """A function returns a proposal, an abstention, or the compact text of either.

    A small model that was not tuned edits better than it foresees. With `probe`, it writes the edit alone, and the
    effect is measured by running that Solver on the edited case. Other Proposers ignore `probe`.

    The option that gains is then the expected answer, and a shift of under 0.5 in log odds is an abstention. That
    inference fails when an edit strengthens the real answer. A model whose name ends in `proposer.gguf`, or any with
    `examples=False`, gets the short prompt of tuning.
    """

    def __init__(
        self, llm: LLM | str | ProposerFunction | None = None, *, examples: bool = True, probe: Solver | None = None
    ) -> None:
        self._model = llm if callable(llm) else client_for(llm)
        self.name = self._model.provider.name if isinstance(self._model, LLM) else function_name(self._model)
        self._tuned = self.name.endswith(TUNED) or not examples
        self._probe = probe

    def propose(self, case: Case, draft: Decision, *, seed: int | None = None) -> Proposal | Abstention:
        """A proposal that is returned has passed the code checks. One that fails them becomes an abstention."""
        return self._attempt(unlabelled(case), draft, seed, None)

    def teach(self, labelled: Labelled, draft: Decision, *, seed: int | None = None) -> Proposal | Abstention:
        """For writing training data only: a proposal whose `proposed_answer` is the label."""
        result = self._attempt(labelled.case, draft, seed, labelled.label)
        if isinstance(result, Proposal) and result.proposed_answer != labelled.label:
            return Abstention(reason="The proposal argued for another answer than the label.")
        return result

    def _attempt(self, case: Case, draft: Decision, seed: int | None, label: str | None) -> Proposal | Abstention:
        if not (isinstance(draft, Decision) and {draft.answer, *draft.probabilities} == {*case.options}):
            raise DataError("The draft is not an answer to this case. Pass what `Solver.solve` gave for it.")
        try:
            if not isinstance(self._model, LLM):
                return _checked(self._model(case, draft), case, draft)
            if self._tuned:
                return _tuned(self._model, case, draft, seed)
            if self._model.provider.completes:
                return _untuned(self._model, case, draft, seed, label, self._probe)
            return self._model.run(_proposing(case, draft, seed, label))
        except (BadProposal, Refused, Truncated) as error:
            return Abstention(reason=f"No usable proposal came. {error}")


def _checked(result: object, case: Case, draft: Decision) -> Proposal | Abstention:
    if isinstance(result, str):
        return compact.parse(result, case, draft)
    if not isinstance(result, Proposal | Abstention):
        raise DataError(f"The Proposer's function gave a {type(result).__name__}. Return a Proposal or an Abstention.")
    if isinstance(result, Proposal):
        check_proposal(case, result)
    return result


def _tuned(client: LLM, case: Case, draft: Decision, seed: int | None) -> Proposal | Abstention:
    """A tuned model may write the whole compact form, so the grammar, which admits one edit, is its second try."""
    request = Chat(messages=compact.messages(case, draft, examples=False), max_tokens=COMPACT_TOKENS, seed=seed)
    try:
        return compact.parse(client.send(request).text, case, draft)
    except BadProposal:
        if not client.provider.completes:
            raise
    return compact.parse(client.send(request.model_copy(update={"grammar": compact.grammar(case)})).text, case, draft)


def _untuned(
    client: LLM, case: Case, draft: Decision, seed: int | None, label: str | None, probe: Solver | None
) -> Proposal | Abstention:
    # Where the engine or a replay will compute the effect, there is no need to measure it.
    probe = None if case.model or case.episode else probe
    grammar = compact.grammar(case, answers=probe is None, real=label)
    request = Chat(messages=compact.messages(case, draft), grammar=grammar, max_tokens=COMPACT_TOKENS, seed=seed)
    text = client.send(request).text.strip()
    if probe is None or text == compact.ABSTAIN:
        return compact.parse(text, case, draft)
    return _probed(case, draft, compact.read_edits(text), probe)


def _probed(case: Case, draft: Decision, edits: tuple[Edit, ...], solver: Solver) -> Proposal | Abstention:
    """An edit that was meant to cross the boundary leads away from the real answer.

    So the real words count for the option that loses by it. A bias of the Solver's is in both runs, and cancels.
    """
    before, after = draft.probabilities, (edited := solver.solve(apply_edits(case, edits))).probabilities
    loses, *_, gains = sorted(case.options, key=lambda option: after[option] - before[option])
    if _log_odds(edited, gains, loses) - _log_odds(draft, gains, loses) < LEAST_SHIFT:
        return Abstention(reason="The edit did not move the Solver, so it shows nothing.")
    proposal = compact.build(case, draft, edits, gains, loses)
    return proposal.model_copy(
        update={
            "boundary": "crossed" if (draft.answer, edited.answer) == (loses, gains) else "unresolved",
            "explanation": f"The Solver's chance of {gains} goes from {before[gains]:.0%} to {after[gains]:.0%}.",
            "filled": (*proposal.filled, "expected_answer", "proposed_answer"),
        }
    )


def _log_odds(decision: Decision, first: str, second: str) -> float:
    # An option that was not among the likeliest tokens has a probability of exactly 0.
    return math.log((decision.probabilities[first] + 1e-3) / (decision.probabilities[second] + 1e-3))


class WrittenEdit(BaseModel):
    op: Operation
    target: str
    text: str
    position: Position


class WrittenSetting(BaseModel):
    name: str
    value: str


class WrittenProposal(BaseModel):
    audit: str
    abstain: str
    test: CausalTest
    edits: list[WrittenEdit]
    expected_answer: str
    explanation: str
    proposed_answer: str
    boundary: Boundary
    competitor: str
    applies_when: str
    contrast: list[WrittenEdit]
    settings: list[WrittenSetting]


def _proposing(case: Case, draft: Decision, seed: int | None, label: str | None) -> Dialogue[Proposal | Abstention]:
    """A capable model writes the whole proposal as strict JSON, and is told why if code refuses it."""
    settable = settable_lines(case)
    lines = [case_lines(case), *settable, f"Draft: {named(draft.answer)}, with confidence {draft.confidence:.0%}"]
    lines += [f"Its reasoning: {quoted(draft.reasoning)}"] if draft.reasoning else []
    lines += [f"The answer on the real evidence is known to be {named(label)}."] if label else []
    structured = not isinstance(case.evidence, str)
    messages = [
        Message(
            role="system", content=render("proposer", most_edits=MOST_EDITS, structured=structured, settable=settable)
        ),
        Message(role="user", content="\n".join(lines)),
    ]
    for _ in range(1 + REPAIRS):
        reply = yield Chat(messages=tuple(messages), shape=WrittenProposal, seed=seed)
        try:
            return _read(reply.text, case)
        except BadProposal as error:
            problem = str(error)
        messages += [
            Message(role="assistant", content=reply.text.strip() or "{}"),
            Message(role="user", content=render("proposer_repair", problem=problem)),
        ]
    raise BadProposal(problem)


def _read(text: str, case: Case) -> Proposal | Abstention:
    try:
        written = WrittenProposal.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise BadProposal(f"The reply is not the JSON asked for: {first['msg']} {place}") from None
    if written.abstain.strip():
        return Abstention(reason=written.abstain.strip())
    fields = written.model_dump(exclude={"abstain"})
    for name in ("expected_answer", "proposed_answer", "competitor"):
        fields[name] = option_named(fields[name], case.options) or fields[name]
    proposal = Proposal(**fields)
    check_proposal(case, proposal)
    return proposal
