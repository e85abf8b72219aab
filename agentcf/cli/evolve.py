"""`agentcf evolve` and `agentcf solve`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from agentcf.budget import MemoryBudget
from agentcf.cli.memory import BankOption, SnapshotOption, open_bank
from agentcf.cli.options import JsonFlag, LLMOption, ReusedTraceOption, StoreOption, todays_trace
from agentcf.cli.output import say, show
from agentcf.errors import DataError

ProposerOption = Annotated[
    str | None, typer.Option(metavar="PROVIDER:MODEL", help="The Proposer's model, if it is not the Solver's.")
]
VerifierOption = Annotated[
    str | None, typer.Option(metavar="PROVIDER:MODEL", help="The Verifier's model, if it is not the Solver's.")
]
PolicyOption = Annotated[str, typer.Option(help="How the Verifier accepts: ignore, veto, positive or vote.")]
DocumentsOption = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="A text file or folder to ground the Verifier in. Repeatable.")
]
BudgetOption = Annotated[int | None, typer.Option(min=1, help="Stop before spending more tokens than this.")]
ColumnOption = Annotated[
    list[str] | None, typer.Option(metavar="FIELD=COLUMN", help="The column of a field, such as evidence=abstract.")
]
QuestionOption = Annotated[
    str | None,
    typer.Option(help="The question. With a table it is asked of every row, and {column} stands for a cell."),
]
OptionOption = Annotated[list[str] | None, typer.Option(help="One possible answer. Give it once for each.")]


def evolve(
    table: Annotated[Path, typer.Argument(help="Labelled cases: evidence, question, label, and maybe options, group.")],
    bank: BankOption = "default",
    rounds: Annotated[int, typer.Option(min=1, max=1000, help="The training cases are shared among these.")] = 2,
    easy_to_hard: Annotated[bool, typer.Option("--easy-to-hard", help="Learn from the easiest cases first.")] = False,
    validation: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Cases that judge each round. By default a third of the groups."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the choice of validation cases.")] = 0,
    llm: LLMOption = None,
    proposer: ProposerOption = None,
    verifier: VerifierOption = None,
    policy: PolicyOption = "veto",
    documents: DocumentsOption = None,
    retriever: Annotated[
        str | None, typer.Option(help="bm25, minilm, or PROVIDER:MODEL for embeddings. By default the bank's, or bm25.")
    ] = None,
    memories: Annotated[int | None, typer.Option(min=1, max=100, help="The most for one prompt: at first 2.")] = None,
    tokens: Annotated[int | None, typer.Option(min=1, help="The most that they may take: at first 1000.")] = None,
    budget: BudgetOption = None,
    column: ColumnOption = None,
    question: QuestionOption = None,
    option: OptionOption = None,
    trace: ReusedTraceOption = None,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Grow a bank of counterfactual memories from labelled cases. Run it again to resume.

    Example: agentcf evolve refunds.csv --bank refunds --rounds 3 --easy-to-hard
    """
    from agentcf.evolve import Bank, read_cases
    from agentcf.evolve.loop import Evolution, Plan, held_out, retrieval_for
    from agentcf.evolve.team import Team
    from agentcf.report.memory import describe_snapshot
    from agentcf.store import Store

    layout = layout_of(column, question, option)
    cases = read_cases(table, **layout)
    train, judges = held_out(cases, read_cases(validation, **layout) if validation else None, seed)
    shared: dict[str, Any] = {"policy": policy, "documents": documents or (), "trace": trace or todays_trace("evolve-")}
    team = Team.of(llm, proposer, verifier, **shared, budget=tokens_up_to(budget))
    with Store(store) as opened:
        growing = Bank(opened, bank)
        retrieval = retrieval_for(growing, retriever, memories, tokens)
        plan = Plan(rounds=rounds, easy_to_hard=easy_to_hard, retrieval=retrieval)
        evolution = Evolution(team, growing, train, judges, plan, say)
        say(f"Cases: {len(train)} for training and {len(judges)} for validation, solved by {team.solver.name}.")
        if done := len(evolution.finished()):
            say(f"The bank already has this run up to round {done}." + " Raise --rounds to go on." * (done >= rounds))
        for tried in evolution.rounds():
            say(f"Stored snapshot {tried.snapshot.number}.")
        snapshots = evolution.finished()
    show(snapshots, as_json, lambda each: "\n".join(map(describe_snapshot, each)))


def solve(
    table: Annotated[Path | None, typer.Argument(help="Cases to solve. For one, give --evidence instead.")] = None,
    evidence: Annotated[str | None, typer.Option(help="The evidence of one case.")] = None,
    question: QuestionOption = None,
    option: OptionOption = None,
    bank: BankOption = "default",
    snapshot: SnapshotOption = None,
    llm: LLMOption = None,
    proposer: ProposerOption = None,
    verifier: VerifierOption = None,
    policy: PolicyOption = "veto",
    documents: DocumentsOption = None,
    column: ColumnOption = None,
    trace: ReusedTraceOption = None,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Answer new cases with a bank of counterfactual memories.

    Example: agentcf solve --evidence "Returned on day 41." --question "Is a refund due?" --option yes --option no
    """
    from agentcf.batch import open_executor, run_batch
    from agentcf.evolve import Case, read_unlabelled
    from agentcf.evolve.solving import solve_with
    from agentcf.evolve.team import Team
    from agentcf.llm.settings import read_settings
    from agentcf.report.memory import describe_solution

    if table and evidence is None:
        cases = read_unlabelled(table, **layout_of(column, question, option))
    elif table is None and evidence and question and option:
        cases = [Case(evidence=evidence, question=question, options=tuple(option))]
    else:
        raise DataError("Give either a table of cases, or one case by --evidence, --question and an --option for each.")
    with open_bank(store, bank) as opened:
        number, budget = opened.snapshot(snapshot).number, read_settings().budget(len(cases))
        shared: dict[str, Any] = {
            "policy": policy,
            "documents": documents or (),
            "trace": trace or todays_trace("solve-"),
        }
        team = Team.of(llm, proposer, verifier, **shared, budget=budget)
        say(f"Solving with {team.solver.name}.")
        with open_executor(workers=team.workers) as executor:
            solutions = run_batch(lambda case: solve_with(team, case, opened, number), cases, executor, "Solving")
    texts = (f"Case {each.case}: " * bool(table) + describe_solution(each) for each in solutions)
    show(solutions if table else solutions[0], as_json, lambda _: "\n\n".join(texts))


def layout_of(columns: list[str] | None, question: str | None, options: list[str] | None) -> dict[str, Any]:
    if (stray := next((each for each in columns or () if "=" not in each), None)) is not None:
        raise DataError(f"--column takes FIELD=COLUMN, such as evidence=abstract, not `{stray}`.")
    return {"columns": dict(each.split("=", 1) for each in columns or ()), "question": question, "options": options}


def tokens_up_to(budget: int | None) -> MemoryBudget:
    return MemoryBudget(budget, "tokens", "Run again to resume, or raise --budget.")
