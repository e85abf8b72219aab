"""The Verifier: code checks, and then the engine, a replay, or a model's judgement of plausibility."""

from collections.abc import Callable, Sequence
from numbers import Real
from statistics import fmean
from typing import Literal, get_args

from agentcf.errors import DataError
from agentcf.evolve.cases import Case, Record, unlabelled
from agentcf.evolve.context import supposition
from agentcf.evolve.demonstrations import VERDICTS
from agentcf.evolve.documents import Documents, Passage, Place
from agentcf.evolve.edits import BadProposal
from agentcf.evolve.effects import Effect, EffectCheck, computed_effect
from agentcf.evolve.prompting import case_lines, client_for, evidence_lines, function_name, named, quoted
from agentcf.evolve.proposal import Proposal, check_proposal
from agentcf.llm.choosing import choose
from agentcf.llm.client import LLM
from agentcf.llm.errors import NoChoice, Refused
from agentcf.llm.exchange import Message
from agentcf.prompts import render
from agentcf.quoting import listed, quote

Policy = Literal["ignore", "veto", "positive", "vote"]
POLICIES: tuple[Policy, ...] = get_args(Policy)
Verdict = Literal["pass", "flag", "reject"]
PASS, REJECT = 0.6, 0.4

VerifierFunction = Callable[[Case, Proposal, Sequence[str]], float]


class Verification(Record):
    accepted: bool
    verdict: Verdict
    plausibility: float
    """From 0 to 1. From the engine or a replay, the least chance of the expected answer."""
    by: Literal["code", "llm", "engine", "replay"]
    reason: str
    passages: tuple[Passage, ...] = ()


class Acceptance(Record):
    """How a Verifier was set up."""

    policy: str
    documents: tuple[str, ...]


class Verifier:
    """A proposal is judged once by itself, and once against each of the `votes` nearest passages of the documents.

    A function is given the case, the proposal and a list of no or one passage, and returns a plausibility.

    A judgement of 0.6 or more passes, and one of 0.4 or less rejects. `documents` are text files or folders of them, up
    to 200 MB, which are cut into passages of 600 characters. The `policy` accepts a proposal if:

    - `ignore`: the judgement without documents does not reject;
    - `veto`: no judgement rejects;
    - `positive`: none rejects, and a passage passes it;
    - `vote`: more pass than reject.
    """

    def __init__(
        self,
        llm: LLM | str | VerifierFunction | None = None,
        *,
        policy: str = "veto",
        documents: Place | Sequence[Place] = (),
        votes: int = 3,
        replay: EffectCheck | None = None,
    ) -> None:
        if policy not in POLICIES:
            raise DataError(f"{quote(policy)} is not an acceptance policy. Use one of {listed(POLICIES)}.")
        if votes < 1:
            raise DataError(f"`votes` must be 1 or more, not {votes}.")
        self._model = llm if callable(llm) else client_for(llm)
        self.name = self._model.provider.name if isinstance(self._model, LLM) else function_name(self._model)
        self.policy = policy
        self._documents = Documents(documents) if documents else None
        self._votes, self._replay = votes, replay
        self._acceptance = Acceptance(policy=policy, documents=self._documents.places if self._documents else ())

    def verify(self, case: Case, proposal: Proposal) -> Verification:
        case = unlabelled(case)
        if not isinstance(proposal, Proposal):
            raise DataError(f"Only a Proposal can be verified, not {type(proposal).__name__}. Skip an abstention.")
        try:
            edited = check_proposal(case, proposal)
            if case.model and (effect := computed_effect(case, proposal)):
                return _from_effect(effect, proposal, "engine")
            if case.episode and self._replay and (effect := self._replay(case, proposal)):
                return _from_effect(effect, proposal, "replay")
        except BadProposal as error:
            return Verification(accepted=False, verdict="reject", plausibility=0, by="code", reason=str(error))
        return self._judged(case, edited, proposal)

    def _judged(self, case: Case, edited: Case, proposal: Proposal) -> Verification:
        grounded = self._documents is not None and self.policy != "ignore"
        passages = self._documents.nearest(_query(case, proposal), self._votes) if self._documents and grounded else []
        scores = [self._plausibility(case, edited, proposal, passage) for passage in (None, *passages)]
        verdicts = [_verdict(score) for score in scores]
        passes, rejects = verdicts.count("pass"), verdicts.count("reject")
        match self.policy:
            case "positive":
                accepted = not rejects and "pass" in verdicts[grounded:]
            case "vote":
                accepted = passes > rejects
            case _:
                accepted = not rejects
        reason = f"Judged by itself: {verdicts[0]}."
        if grounded:
            by_passage = (f"{verdict} ({each.source})" for verdict, each in zip(verdicts[1:], passages, strict=True))
            reason += f" By the documents: {', '.join(by_passage) or 'no passage found'}."
        if case.model or case.episode:
            reason += (
                " The effect was not computed: that needs the proposal's `settings`, and for an episode `replay=`."
            )
        return Verification(
            accepted=accepted,
            verdict="pass" if accepted and passes else "reject" if rejects and not accepted else "flag",
            plausibility=fmean(scores),
            by="llm",
            reason=reason,
            passages=tuple(passages),
        )

    def _plausibility(self, case: Case, edited: Case, proposal: Proposal, passage: Passage | None) -> float:
        if not isinstance(self._model, LLM):
            score = self._model(case, proposal, [passage.text] if passage else [])
            if not (isinstance(score, Real) and 0 <= score <= 1):
                raise DataError(f"The Verifier's function gave {quote(repr(score))}. Return a number from 0 to 1.")
            return float(score)
        words = ["sound", "flawed", "unclear"] if passage else ["sound", "flawed"]
        small = self._model.provider.completes
        messages = _compact_messages(edited, passage) if small else _messages(edited, proposal, passage)
        try:
            chances = self._model.run(choose(messages, words)).probabilities
        except (NoChoice, Refused):
            return 0.0
        return chances["sound"] + chances.get("unclear", 0) / 2


def _messages(edited: Case, proposal: Proposal, passage: Passage | None) -> list[Message]:
    lines = [case_lines(edited), f"Edit: {supposition(proposal.edits)}", f"Claimed: {named(proposal.expected_answer)}"]
    lines += [] if "explanation" in proposal.filled else [f"Because: {quoted(proposal.explanation)}"]
    lines += [f"Reference: {quoted(passage.text)}"] if passage else []
    return [
        Message(role="system", content=render("verifier", grounded=passage is not None)),
        Message(role="user", content="\n".join([*lines, "What is your verdict on this edit and its claim?"])),
    ]


def _compact_messages(edited: Case, passage: Passage | None) -> list[Message]:
    """A small model that is shown the question answers it instead of judging, so it sees the evidence alone."""

    def request(evidence: str, reference: str) -> Message:
        return Message(role="user", content=evidence + (f"\nReference: {quoted(reference)}" if reference else ""))

    turns = [Message(role="system", content=render("verifier_compact"))]
    for evidence, reference, verdict in VERDICTS:
        example = edited.model_copy(update={"evidence": evidence})
        turns += [request(evidence_lines(example), reference), Message(role="assistant", content=verdict)]
    return [*turns, request(evidence_lines(edited), passage.text if passage else "")]


def _query(case: Case, proposal: Proposal) -> str:
    written = [] if "explanation" in proposal.filled else [proposal.explanation]
    return " ".join([case.question, *(f"{edit.target} {edit.text}" for edit in proposal.edits), *written])


def _verdict(plausibility: float) -> Verdict:
    return "pass" if plausibility >= PASS else "reject" if plausibility <= REJECT else "flag"


def _from_effect(effect: Effect, proposal: Proposal, by: Literal["engine", "replay"]) -> Verification:
    """Both ends of the claim must hold: the answer to the real case, and the answer after the change."""
    ends = [effect.before.favours(proposal.proposed_answer), effect.after.favours(proposal.expected_answer)]
    verdict: Verdict = "reject" if False in ends else "flag" if None in ends else "pass"
    return Verification(
        accepted=verdict == "pass",
        verdict=verdict,
        plausibility=0 if verdict == "reject" else effect.after.ranges[proposal.expected_answer][0],
        by=by,
        reason=f"As things were: {effect.before}. With {effect.change}: {effect.after}.",
    )
