"""`agentcf train`"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from agentcf.cli.evolve import (
    BudgetOption,
    ColumnOption,
    DocumentsOption,
    OptionOption,
    PolicyOption,
    QuestionOption,
    VerifierOption,
    layout_of,
    tokens_up_to,
)
from agentcf.cli.options import JsonFlag, LLMOption, ReusedTraceOption
from agentcf.cli.output import say, show
from agentcf.errors import DataError
from agentcf.llm.training_defaults import GRPO, MAX_TOKENS, TUNING

Cases = Annotated[Path, typer.Argument(help="Labelled cases: evidence, question, label, and maybe options, group.")]
Adapter = Annotated[Path, typer.Argument(help="The folder that `tune` or `grpo` wrote.")]
Folder = Annotated[Path, typer.Argument(help="A folder for the new adapter. The same one again resumes.")]
LearningRate = Annotated[float, typer.Option(help="The peak, reached after 3% of the steps.")]
MaxTokens = Annotated[int, typer.Option(min=1, help="The longest proposal that the model may write.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds all that is drawn at random.")]

app = typer.Typer(
    help="Train a Proposer: export examples, tune, reinforce by GRPO, and merge.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def export(
    table: Cases,
    output: Annotated[Path, typer.Argument(help="The file of examples to write, as JSON Lines.")],
    attempts: Annotated[int, typer.Option(min=1, max=100, help="Proposals to ask for on each case.")] = 2,
    llm: LLMOption = None,
    proposer: Annotated[
        str | None, typer.Option(metavar="PROVIDER:MODEL", help="The teacher, if it is not the Solver's model.")
    ] = None,
    verifier: VerifierOption = None,
    policy: PolicyOption = "veto",
    documents: DocumentsOption = None,
    budget: BudgetOption = None,
    column: ColumnOption = None,
    question: QuestionOption = None,
    option: OptionOption = None,
    trace: ReusedTraceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write model-labelled examples for tuning. Run it again to resume.

    Example: agentcf train export refunds.csv examples.jsonl --proposer anthropic
    """
    from agentcf.evolve import read_cases
    from agentcf.evolve.team import Team
    from agentcf.evolve.training.examples import ROLES, check_replaceable, write_examples
    from agentcf.evolve.training.teaching import collect_with
    from agentcf.report.training import describe_export

    cases = read_cases(table, **layout_of(column, question, option))
    check_replaceable(output)
    limit = tokens_up_to(budget)
    team = Team.of(llm, proposer, verifier, policy=policy, documents=documents or (), trace=_trace(trace), budget=limit)
    say(f"Cases: {len(cases)}, solved by {team.solver.name} and taught by {team.proposer.name}.")
    collected = collect_with(team, cases, attempts)
    counts = Counter(each.role for each in collected.examples)
    roles: dict[str, int] = {role: counts[role] for role in ROLES}
    if not collected.examples:
        raise DataError(f"{describe_export(roles, collected.left_out)}\nRaise --attempts, or try another --proposer.")
    write_examples(collected.examples, output)
    summary = {"file": str(output), "roles": roles, "left_out": collected.left_out}
    show(summary, as_json, lambda _: describe_export(roles, collected.left_out))


@app.command()
def tune(
    output: Folder,
    examples: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Examples that `export` wrote. Repeatable.")
    ] = None,
    reviewed: Annotated[
        list[Path] | None,
        typer.Option(metavar="TABLE", help="Your own examples: cases with draft, role and proposal. Repeatable."),
    ] = None,
    base: Annotated[
        str, typer.Option(metavar="MODEL", help="A chat model's name on Hugging Face, or its folder.")
    ] = TUNING.base,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the examples.")] = TUNING.epochs,
    rank: Annotated[int, typer.Option(min=1, help="LoRA's rank.")] = TUNING.rank,
    alpha: Annotated[int, typer.Option(min=1, help="LoRA's scaling.")] = TUNING.alpha,
    dropout: Annotated[float, typer.Option(help="LoRA's dropout.")] = TUNING.dropout,
    learning_rate: LearningRate = TUNING.learning_rate,
    batch: Annotated[int, typer.Option(min=1, help="Examples a step.")] = TUNING.batch,
    held_out: Annotated[float, typer.Option(help="The share of groups to measure on, up to 0.33.")] = TUNING.held_out,
    max_tokens: MaxTokens = MAX_TOKENS,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Tune a LoRA adapter on examples. Needs the `train` extra. The default base is 15 GB, and needs a GPU.

    Example: agentcf train tune tuned --examples examples.jsonl --base HuggingFaceTB/SmolLM2-135M-Instruct
    """
    from agentcf.evolve import training
    from agentcf.report.training import describe_tuning

    if not (examples or reviewed):
        raise DataError("Give the examples to tune on: --examples FILE, --reviewed TABLE, or both.")
    settings = training.Tuning(
        base=base,
        epochs=epochs,
        rank=rank,
        alpha=alpha,
        dropout=dropout,
        learning_rate=learning_rate,
        batch=batch,
        held_out=held_out,
        max_tokens=max_tokens,
        seed=seed,
    )
    joined = [each for file in examples or () for each in training.read_examples(file)]
    joined += [each for table in reviewed or () for each in training.read_reviewed(table)]
    say(f"Tuning {base} on {len(joined)} examples.")
    if base == TUNING.base:
        say("That model is a 15 GB download, and needs a GPU. On a CPU, try --base HuggingFaceTB/SmolLM2-135M-Instruct")
    report = training.tune(joined, output, settings)
    show(report, as_json, describe_tuning)


@app.command()
def grpo(
    adapter: Adapter,
    table: Cases,
    output: Folder,
    steps: Annotated[int, typer.Option(min=1, max=10**6, help="Updates of the adapter.")] = GRPO.steps,
    group: Annotated[int, typer.Option(min=2, help="Proposals drawn for a case, and compared.")] = GRPO.group,
    batch: Annotated[int, typer.Option(min=1, max=1000, help="Cases a step.")] = GRPO.batch,
    learning_rate: LearningRate = GRPO.learning_rate,
    kl: Annotated[float, typer.Option(help="The penalty for straying from the tuned adapter.")] = GRPO.kl,
    temperature: Annotated[float, typer.Option(help="Of the proposals drawn.")] = GRPO.temperature,
    max_tokens: MaxTokens = MAX_TOKENS,
    seed: Seed = 0,
    llm: LLMOption = None,
    verifier: VerifierOption = None,
    documents: DocumentsOption = None,
    column: ColumnOption = None,
    question: QuestionOption = None,
    option: OptionOption = None,
    trace: ReusedTraceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Reinforce a tuned adapter against the frozen Solver. Needs the `train` extra.

    Example: agentcf train grpo tuned refunds.csv reinforced --steps 20 --group 4
    """
    from agentcf.evolve import read_cases
    from agentcf.evolve.team import Team
    from agentcf.evolve.training.settings import Grpo
    from agentcf.evolve.training.stages import reinforce_with
    from agentcf.report.training import describe_grpo

    settings = Grpo(
        steps=steps,
        group=group,
        batch=batch,
        learning_rate=learning_rate,
        kl=kl,
        temperature=temperature,
        max_tokens=max_tokens,
        seed=seed,
    )
    cases = read_cases(table, **layout_of(column, question, option))
    team = Team.of(llm, None, verifier, documents=documents or (), trace=_trace(trace))
    say(f"Trying {steps * batch * group:,} proposals on {team.solver.name}.")
    report = reinforce_with(team, adapter, cases, output, settings)
    show(report, as_json, describe_grpo)


@app.command()
def merge(
    adapter: Adapter,
    output: Annotated[
        Path | None, typer.Argument(help="A name that ends in proposer.gguf. By default that, in the adapter's folder.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Merge a SmolLM2 adapter into one model file. It runs with no torch.

    Example: agentcf train merge reinforced
    """
    from agentcf.evolve import training

    file = training.merge(adapter, output)
    summary = {"file": str(file), "proposer": f"embedded:{file}"}
    show(summary, as_json, lambda _: f"Use it with: --proposer {summary['proposer']}")


def _trace(given: Path | None) -> Path:
    """One file for every day, so that a run can be resumed on another."""
    from agentcf.llm.settings import read_settings

    return given or read_settings().home / "traces" / "train.jsonl"
