"""The two stages of training, each resumable from its folder. torch is imported only once the inputs are checked."""

import hashlib
import os
import random
from collections.abc import Sequence
from pathlib import Path

from agentcf.batch import fingerprint, open_executor, run_batch
from agentcf.errors import DataError
from agentcf.evolve.cases import Labelled
from agentcf.evolve.solver import Decision
from agentcf.evolve.team import SolverLike, Team, VerifierLike
from agentcf.evolve.training.examples import Example, hold_out, paired, prompt_for, require_all
from agentcf.evolve.training.rewards import try_reply
from agentcf.evolve.training.runs import (
    ADAPTER_WEIGHTS,
    GrpoReport,
    TuningReport,
    open_run,
    prepare_torch,
    read_adapter,
)
from agentcf.evolve.training.settings import Grpo, Tuning


def tune(examples: Sequence[Example], output: str | Path, settings: Tuning | None = None) -> TuningReport:
    """Tune a LoRA adapter into the folder `output`, and measure the model on held-out groups before and after."""
    settings = settings or Tuning()
    require_all(examples, Example, "Make them with `agentcf train export`, and read them with `read_examples`.")
    training, held_out = hold_out(paired(examples), settings.held_out, settings.seed)
    prepare_torch()
    with open_run(Path(output), {"stage": "tune", "examples": fingerprint(examples), **settings.model_dump()}) as run:
        if run.figures("report") is None:
            from agentcf.evolve.training.tuning import run_tuning

            run.finish(run_tuning(run, training, held_out, settings))
        return TuningReport.model_validate(run.figures("report"))


def reinforce(
    adapter: str | Path,
    cases: Sequence[Labelled],
    output: str | Path,
    settings: Grpo | None = None,
    *,
    solver: SolverLike = None,
    verifier: VerifierLike = None,
    trace: str | os.PathLike[str] | None = None,
) -> GrpoReport:
    """Train a copy of a tuned adapter by GRPO, into the folder `output`. The Solver and Verifier are only asked.

    A checkpoint is kept about once a minute, and a folder refuses other data or settings than it began with.
    """
    team = Team.of(solver, None, verifier, trace=trace)
    return reinforce_with(team, Path(adapter), cases, Path(output), settings or Grpo())


def reinforce_with(team: Team, adapter: Path, cases: Sequence[Labelled], output: Path, settings: Grpo) -> GrpoReport:
    require_all(cases, Labelled, "Read them with `read_cases`.")
    read_adapter(adapter)
    prepare_torch()
    inputs = {
        "stage": "grpo",
        "adapter": sha256(adapter / ADAPTER_WEIGHTS),
        "cases": fingerprint(cases),
        "solver": team.solver.name,
        "verifier": team.verifier.name,
    }
    with open_run(output, {**inputs, **settings.model_dump()}) as run:
        if run.figures("report") is None:
            from agentcf.evolve.training.grpo import run_grpo

            order = schedule(team, cases, settings)
            prompts = [prompt_for(each.case, draft) for each, draft in order]
            run.finish(run_grpo(run, adapter, prompts, lambda at, reply: try_reply(team, *order[at], reply), settings))
        return GrpoReport.model_validate(run.figures("report"))


def schedule(team: Team, cases: Sequence[Labelled], settings: Grpo) -> list[tuple[Labelled, Decision]]:
    """Each group's case and draft, in shuffled passes. Fixed beforehand, so that a resumed run meets the same ones."""
    draws, needed = random.Random(settings.seed), settings.steps * settings.batch
    chosen = draws.sample(cases, len(cases))[:needed]
    with open_executor(workers=team.workers) as executor:
        drafts = run_batch(lambda each: team.draft(each.case), chosen, executor, "Drafting")
    answered = [(each, draft) for each, draft in zip(chosen, drafts, strict=True) if draft]
    if not answered:
        raise DataError(f"{team.solver.name} answered none of the cases. Check them, or use another Solver.")
    order = list(answered)
    while len(order) < needed:
        order += draws.sample(answered, len(answered))
    return order[:needed]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
