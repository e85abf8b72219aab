"""Rounds of self-evolution: propose, verify, try the memories, retire the harmful, and keep what validation allows."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, TypeVar

from pydantic import Field, JsonValue

from agentcf.batch import fingerprint, run_batch
from agentcf.errors import DataError
from agentcf.events import digest
from agentcf.evolve.adoption import Rule, Score, Trial, choose_rule
from agentcf.evolve.bank import Bank, archive_of, as_bank
from agentcf.evolve.cases import Labelled, Record
from agentcf.evolve.embeddings import embedder
from agentcf.evolve.memory import Memory, Retrieval, Round, Snapshot, memory_id
from agentcf.evolve.proposal import Abstention
from agentcf.evolve.recall import MemoryIndex
from agentcf.evolve.solver import Decision
from agentcf.evolve.splits import group_of, identity, split
from agentcf.evolve.team import Look, ProposerLike, SolverLike, Team, VerifierLike, notes_for
from agentcf.llm.errors import LLMError
from agentcf.quoting import counted
from agentcf.store.memory_tables import Effect

MOST_VALIDATION = 200

Job = TypeVar("Job")
R = TypeVar("R", bound=Record)


class Plan(Record):
    rounds: int = Field(default=2, ge=1, le=1000)
    easy_to_hard: bool = False
    retrieval: Retrieval = Retrieval()


class Lesson(Record):
    """What came of one training case."""

    outcome: Literal["accepted", "unanswered", "abstained", "rejected", "overturned"]
    draft: Decision | None = None
    memory: Memory | None = None


@dataclass(frozen=True)
class Tried:
    snapshot: Snapshot
    index: MemoryIndex
    """The memories that the round put to validation, whether or not it was kept."""


class Evolution:
    """One run. Each case's result is checkpointed in the store as it arrives, and each round is one transaction."""

    def __init__(
        self,
        team: Team,
        bank: Bank,
        train: Sequence[Labelled],
        validation: Sequence[Labelled],
        plan: Plan,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._team, self._bank, self._plan, self._say = team, bank, plan, say
        self._train, self._validation = train, validation
        cases: list[JsonValue] = [[each.model_dump_json() for each in part] for part in (train, validation)]
        settings = plan.model_dump(exclude={"rounds"})
        self._run = digest([cases, settings, team.roles.model_dump(), team.verifier.policy, *team.documents])
        self._done = bank.store.checkpoint(f"evolve/{digest([bank.name, self._run])}")

    def finished(self) -> list[Snapshot]:
        """The rounds of this run that the bank already has."""
        return [each for each in self._bank.snapshots() if each.round and each.round.run == self._run]

    def rounds(self) -> Iterator[Tried]:
        """Run the rest."""
        finished = [each.round for each in self.finished() if each.round]
        if len(finished) < self._plan.rounds:
            if (retriever := self._plan.retrieval.retriever) != "bm25":
                embedder(retriever)(["A retriever that cannot work should fail before any case is paid for."])
            train = self._easy_to_hard() if self._plan.easy_to_hard else self._train
            seen = sum(each.cases for each in finished)
            for number in range(len(finished) + 1, self._plan.rounds + 1):
                lap, start = divmod(seen, len(train))
                share = math.ceil((len(train) - start) / (self._plan.rounds - number + 1))
                yield self._round(number, train[start : start + share], lap)
                seen += share
        self._done.clear()

    def _round(self, number: int, cases: Sequence[Labelled], lap: int) -> Tried:
        archive, retrieval, title = archive_of(self._bank), self._plan.retrieval, f"Round {number}"
        last = archive.last_number()
        old_rule, before = self._validate(f"{title}, validating the bank as it is", archive.index(last, retrieval))

        results = self._each(
            f"{title}, proposing", [(each, lap) for each in cases], lambda job: self._learn(*job), Lesson
        )
        lessons = [each or Lesson(outcome="unanswered") for each in results]
        accepted = {each.memory.id: each.memory for each in reversed(lessons) if each.memory}
        known = archive.find(list(accepted))
        new = [memory for id, memory in accepted.items() if id not in known]
        outcomes = Counter[str](each.outcome for each in lessons)
        outcomes.update(accepted=len(new) - outcomes["accepted"], duplicate=outcomes["accepted"] - len(new))

        drafts = [(each, lesson.draft) for each, lesson in zip(cases, lessons, strict=True) if lesson.draft]
        tallied = self._tally(f"{title}, trying the memories", drafts, archive.index(last, retrieval, new))
        harmful = sorted(id for id, memory in tallied.items() if memory.harmful)

        index = archive.index(last, retrieval, new, without=set(harmful))
        new_rule, after = self._validate(f"{title}, validating", index)
        kept = not after.worse_than(before)
        summary = Round(
            run=self._run,
            number=number,
            cases=len(cases),
            outcomes=+outcomes,
            retired=tuple(harmful),
            before=before,
            after=after,
            kept=kept,
        )
        rule = new_rule if kept else old_rule
        snapshot = Snapshot(
            number=last + 1,
            retrieval=retrieval,
            rule=rule,
            roles=self._team.roles,
            round=summary,
            acceptance=self._team.verifier._acceptance,
        )
        trials = {id: memory.trials for id, memory in tallied.items()}
        return Tried(archive.commit(snapshot, new if kept else (), harmful if kept else (), trials), index)

    def _learn(self, labelled: Labelled, lap: int) -> Lesson | None:
        team, case = self._team, labelled.case
        if (draft := team.draft(case)) is None:
            return None
        proposal = team.proposer.teach(labelled, draft, seed=lap or None)
        if isinstance(proposal, Abstention):
            return Lesson(outcome="abstained", draft=draft)
        if not (verification := team.verifier.verify(case, proposal)).accepted:
            return Lesson(outcome="rejected", draft=draft)
        if draft.answer == labelled.label:
            revised = team.reconsider(case, notes_for(case, proposal, ()))
            if revised and revised.answer != labelled.label:
                return Lesson(outcome="overturned", draft=draft)
        memory = Memory(
            id=memory_id(case, proposal),
            case=case,
            label=labelled.label,
            group=group_of(labelled),
            draft=draft,
            proposal=proposal,
            verification=verification,
            roles=team.roles,
        )
        return Lesson(outcome="accepted", draft=draft, memory=memory)

    def _tally(self, title: str, drafts: Sequence[tuple[Labelled, Decision]], index: MemoryIndex) -> dict[str, Memory]:
        """The memories that were shown, each with what it did to the case. Validation has no part in this."""

        def effects(title: str, showings: Sequence[tuple[int, list[Memory]]]) -> list[Effect]:
            cases = [drafts[at][0] for at, _ in showings]
            answers = self._reconsider(title, cases, [[memory.note for memory in shown] for _, shown in showings])
            return [_effect(*drafts[at], revised) for (at, _), revised in zip(showings, answers, strict=True)]

        recalled = [index.recall(each.case, group_of(each)) for each, _ in drafts]
        together = effects(title, list(enumerate(recalled)))
        singly = [(at, [each]) for at, shown in enumerate(recalled) for each in shown if together[at] != "unchanged"]
        alone = effects(f"{title} singly", singly)
        enough = {(at, each.id) for (at, (each,)), effect in zip(singly, alone, strict=True) if effect == together[at]}
        tallied: dict[str, Memory] = {}
        for at, ((each, _), shown) in enumerate(zip(drafts, recalled, strict=True)):
            # A change is put down to the memories that make it alone, or to all if none does.
            causes = [memory for memory in shown if (at, memory.id) in enough] or shown
            for memory in shown:
                trial = {each.case.id or identity(each.case): together[at] if memory in causes else "unchanged"}
                tallied[memory.id] = memory.model_copy(
                    update={"trials": {**tallied.get(memory.id, memory).trials, **trial}}
                )
        return tallied

    def _validate(self, title: str, index: MemoryIndex) -> tuple[Rule, Score]:
        """Exactly what `solve` does with a new case, before the rule."""

        def first_look(each: Labelled) -> Look | None:
            return self._team.look(each.case, draft) if (draft := self._team.draft(each.case)) else None

        looks = self._each("Drafting and editing the validation cases", self._validation, first_look, Look)
        answered = [(each, look) for each, look in zip(self._validation, looks, strict=True) if look]
        if not answered:
            self._done.clear()
            raise LLMError(f"{self._team.solver.name} answered no validation case. Reword the question or its options.")
        notes = [
            notes_for(each.case, look.accepted, index.recall(each.case, group_of(each))) for each, look in answered
        ]
        answers = self._reconsider(title, [each for each, _ in answered], notes)
        return choose_rule(
            [Trial(each.label, look.draft, revised) for (each, look), revised in zip(answered, answers, strict=True)]
        )

    def _easy_to_hard(self) -> list[Labelled]:
        hardness = [each.difficulty for each in self._train]
        if None in hardness:
            drafts = self._each("Ranking the cases", self._train, lambda each: self._team.draft(each.case), Decision)
            hardness = [
                -draft.probabilities[each.label] if draft else 0
                for each, draft in zip(self._train, drafts, strict=True)
            ]
        return [self._train[at] for _, at in sorted((level, at) for at, level in enumerate(hardness))]

    def _reconsider(self, title: str, cases: Sequence[Labelled], notes: Sequence[list[str]]) -> list[Decision | None]:
        jobs = [(each.case, lines) for each, lines in zip(cases, notes, strict=True)]
        return self._each(title, jobs, lambda job: self._team.reconsider(*job), Decision)

    def _each(self, title: str, jobs: Sequence[Job], work: Callable[[Job], R | None], kind: type[R]) -> list[R | None]:
        """A job is known by its content and the kind of its result, so no later step or run does it again."""

        def as_json(job: Job) -> JsonValue:
            return result.model_dump(mode="json") if (result := work(job)) else None

        def key(job: Job) -> str:
            return f"{kind.__name__}/{fingerprint(job)}"

        if any(f"{key(job)}#0" not in self._done for job in jobs):
            self._say(f"{title}: {counted(len(jobs), 'case')}.")
        with ThreadPoolExecutor(self._team.workers) as executor:
            results = run_batch(as_json, jobs, executor, title, done=self._done, key=key)
        return [None if result is None else kind.model_validate(result) for result in results]


def _effect(labelled: Labelled, draft: Decision, revised: Decision | None) -> Effect:
    was, now = draft.answer == labelled.label, (revised or draft).answer == labelled.label
    return "unchanged" if was == now else "corrected" if now else "harmed"


def evolve(
    cases: Sequence[Labelled],
    bank: Bank | str = "default",
    *,
    solver: SolverLike = None,
    proposer: ProposerLike = None,
    verifier: VerifierLike = None,
    validation: Sequence[Labelled] | None = None,
    rounds: int = 2,
    easy_to_hard: bool = False,
    retriever: str | None = None,
    memories: int | None = None,
    tokens: int | None = None,
    seed: int = 0,
    trace: str | os.PathLike[str] | None = None,
) -> list[Snapshot]:
    """Grow a bank from labelled cases, and give each round's snapshot. The same call again resumes a stopped run.

    Other cases, roles or settings start a new run on the same bank. A function is known by its name, so rename one that
    you change. `minilm` needs the `embeddings` extra, downloads 90 MB and reads a text's first 256 tokens. A provider's
    embeddings read 8,000 characters. A memory that does not fit in `tokens` is passed over, and never cut.

    Args:
        bank: A `Bank`, or the name of one in the default store.
        solver: `provider:model`, a function or a `Solver`. By default the model that `ask` would use.
        proposer: Likewise. By default the Solver's model.
        verifier: Likewise.
        validation: The cases that judge each round. By default a third of the groups, drawn with `seed`.
        rounds: The training cases are shared among them. Rounds added to a finished run go over the cases again.
        easy_to_hard: Order the cases by their `difficulty`, or else by the Solver's confidence in their labels.
        retriever: `bm25`, `minilm`, or a provider's embedding model. By default the bank's, or else `bm25`.
        memories: The most for one prompt. By default the bank's, or else 2.
        tokens: The most that they may take together. By default the bank's, or else 1,000.
        trace: A file that keeps the exchanges with the models, and whose replies are reused.
    """
    bank = as_bank(bank)
    plan = Plan(rounds=rounds, easy_to_hard=easy_to_hard, retrieval=retrieval_for(bank, retriever, memories, tokens))
    team = Team.of(solver, proposer, verifier, trace=trace)
    evolution = Evolution(team, bank, *held_out(cases, validation, seed), plan)
    return evolution.finished() + [tried.snapshot for tried in evolution.rounds()]


def retrieval_for(bank: Bank, retriever: str | None, memories: int | None, tokens: int | None) -> Retrieval:
    past = [dict(snapshot.retrieval) for snapshot in bank.snapshots()] or [{}]
    given = {"retriever": retriever, "memories": memories, "tokens": tokens}
    return Retrieval.model_validate(past[-1] | {name: value for name, value in given.items() if value is not None})


def held_out(
    cases: Sequence[Labelled], validation: Sequence[Labelled] | None, seed: int
) -> tuple[list[Labelled], list[Labelled]]:
    """The training cases and the validation cases."""
    for given in (cases, cases if validation is None else validation):
        if not (isinstance(given, Sequence) and given and all(isinstance(each, Labelled) for each in given)):
            raise DataError("`evolve` takes lists of labelled cases, none empty. Read them with `read_cases`.")
    if validation is None:
        parts = split(cases, train=len(cases), validation=MOST_VALIDATION, seed=seed)
        return parts.train, parts.validation
    return list(cases), list(validation)
