"""`evolve`: from a user's arguments to a run of rounds."""

import os
from collections.abc import Sequence

from agentcf.errors import DataError
from agentcf.evolve.bank import Bank, as_bank
from agentcf.evolve.cases import Labelled
from agentcf.evolve.loop import Evolution, Plan
from agentcf.evolve.memory import Retrieval, Snapshot
from agentcf.evolve.splits import split
from agentcf.evolve.team import ProposerLike, SolverLike, Team, VerifierLike

MOST_VALIDATION = 200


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
