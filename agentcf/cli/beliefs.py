"""`agentcf beliefs`"""

import json
import warnings
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

import agentcf
from agentcf.cli.options import JsonFlag, Limit, LLMOption, Rule, RuleOption, StoreOption, open_existing
from agentcf.cli.output import say, show, working
from agentcf.errors import AgentCFError

T = TypeVar("T")


BeliefId = Annotated[str, typer.Argument(help="A belief's id.")]
DecisionId = Annotated[str, typer.Argument(help="A decision's id.")]
PartOption = Annotated[str | None, typer.Option(help="One part of a compound action.")]
TagOption = Annotated[str | None, typer.Option(help="Only beliefs with this tag.")]
TagsOption = Annotated[list[str] | None, typer.Option("--tag", help="A tag. Repeat it for several.")]
NegationOption = Annotated[str | None, typer.Option(help="The opposite statement, for reruns that negate the belief.")]

app = typer.Typer(
    help="Keep beliefs, and update only those that drove a decision.", no_args_is_help=True, rich_markup_mode=None
)


def _beliefs(
    location: str | None, rule: Rule = Rule.focused, *, create: bool = False, **options: Any
) -> "agentcf.Beliefs":
    return agentcf.Beliefs(agentcf.Store(location) if create else open_existing(location), rule=rule.value, **options)


def _print(result: T, as_json: bool, describe: Callable[[T], str] | None = None) -> None:
    from agentcf.report import beliefs

    show(result, as_json, describe or beliefs.describe)


def _weights(written: list[str]) -> dict[str, float]:
    weights = {}
    for each in written:
        id, _, weight = each.rpartition("=")
        if id in weights:
            raise AgentCFError(f"`{id}` has two weights. Give each belief one.")
        with suppress(ValueError):
            weights[id] = float(weight)
        if not id or id not in weights:
            raise AgentCFError(f"`{each}` is not a belief with its weight. Write ID=0.4, for every belief or for none.")
    return weights


@app.command()
def add(
    statement: Annotated[str, typer.Argument(help="What is believed.")],
    strength: Annotated[float, typer.Option(help="From 0 to 1.")] = 0.5,
    tags: TagsOption = None,
    id: Annotated[str | None, typer.Option(help="By default made from the statement.")] = None,
    negation: NegationOption = None,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Store a belief.

    Example: agentcf beliefs add "Invoices over 10,000 need the VP" --id vp --strength 0.9
    """
    _print(_beliefs(store, create=True).add(statement, strength, tags=tags or (), id=id, negation=negation), as_json)


@app.command("import")
def import_table(
    file: Annotated[Path, typer.Argument(help="A table with `statement`, and any of strength, tags, id and negation.")],
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Store a table's beliefs: all of them, or on any fault none. Known ones keep what they have learnt.

    Example: agentcf beliefs import examples/beliefs.csv
    """
    with working("Importing"), warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        found = _beliefs(store, create=True).import_table(file)
    for warning in caught or ():
        say(str(warning.message))
    _print(found, as_json, lambda _: f"The table's beliefs are stored: {len(found):,}. See `agentcf beliefs list`.")


@app.command()
def revise(
    belief: BeliefId,
    statement: Annotated[str | None, typer.Option(help="New words for it.")] = None,
    tags: TagsOption = None,
    negation: NegationOption = None,
    retired: Annotated[bool | None, typer.Option("--retire/--restore", help="Stop or resume consulting it.")] = None,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Reword, retag or retire a belief. It keeps its strength and history.

    Example: agentcf beliefs revise vp --retire
    """
    _print(_beliefs(store).revise(belief, statement=statement, tags=tags, negation=negation, retired=retired), as_json)


@app.command("list")
def list_beliefs(
    tag: TagOption = None,
    retired: Annotated[bool, typer.Option("--retired", help="List the retired beliefs instead.")] = False,
    rule: RuleOption = Rule.focused,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List beliefs and their strengths.

    Example: agentcf beliefs list --tag approval --rule calibrated
    """
    _print(_beliefs(store, rule).all(tag, retired=retired), as_json)


@app.command()
def consult(
    situation: Annotated[str, typer.Argument(help="What is to be decided.")],
    limit: Annotated[int, typer.Option(min=1, max=100, help="At most this many.")] = 12,
    tag: TagOption = None,
    rule: RuleOption = Rule.focused,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the beliefs that bear on a situation.

    Example: agentcf beliefs consult "a month-end invoice for office supplies"
    """
    _print(_beliefs(store, rule).consult(situation, limit, tag=tag), as_json)


@app.command()
def decide(
    action: Annotated[str, typer.Argument(help="What was done: text, or a JSON object of named parts.")],
    consulted: Annotated[list[str], typer.Argument(help="Each belief that was consulted, as ID or ID=WEIGHT.")],
    context: Annotated[str | None, typer.Option(help="The situation.")] = None,
    reasoning: Annotated[str, typer.Option(help="Why, in words.")] = "",
    id: Annotated[str | None, typer.Option(help="An id for the decision.")] = None,
    rule: RuleOption = Rule.focused,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a decision's bundle.

    Example: agentcf beliefs decide "Send to the VP" vp=1 vendor=0 --id invoice-17
    """
    try:
        taken = json.loads(action) if action.lstrip().startswith("{") else action
    except (ValueError, RecursionError):
        raise AgentCFError("The action starts with `{` but is not JSON. Write parts as '{\"code\": 5100}'.") from None
    weights = _weights(consulted) if any("=" in each for each in consulted) else None
    beliefs = _beliefs(store, rule)
    _print(
        beliefs.decide(taken, weights or consulted, context=context, reasoning=reasoning, weights=weights, id=id),
        as_json,
    )


@app.command()
def attribute(
    decision: DecisionId,
    weights: Annotated[list[str], typer.Argument(help="ID=WEIGHT, summing to 1. A belief that is left out weighs 0.")],
    part: PartOption = None,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Append weights to a decision.

    Example: agentcf beliefs attribute invoice-17 vp=0.8 vendor=0.2
    """
    _print(_beliefs(store).attribute(decision, _weights(weights), part=part), as_json)


@app.command()
def reflect(
    decision: DecisionId,
    llm: LLMOption = None,
    part: PartOption = None,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Ask a language model how much each belief mattered, and append its weights.

    Example: agentcf beliefs reflect invoice-17 --llm embedded
    """
    with working("Reflecting"):
        attribution = _beliefs(store).reflect(decision, llm, part=part)
    _print(attribution, as_json)


@app.command()
def feedback(
    decision: DecisionId,
    outcome: Annotated[str, typer.Argument(help="success, failure or neutral.")],
    part: PartOption = None,
    note: Annotated[str, typer.Option(help="What happened, in words.")] = "",
    key: Annotated[str | None, typer.Option(help="A name for this message, so that it never counts twice.")] = None,
    rate: Annotated[float, typer.Option(help="The focused rule's step for a weight of 1.")] = 0.15,
    rule: RuleOption = Rule.focused,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Learn from a decision's outcome. Different feedback later corrects it.

    Example: agentcf beliefs feedback invoice-17 success
    """
    _print(_beliefs(store, rule, rate=rate).feedback(decision, outcome, part=part, note=note, key=key), as_json)


@app.command()
def decisions(limit: Limit = 50, store: StoreOption = None, as_json: JsonFlag = False) -> None:
    """List decisions, newest first.

    Example: agentcf beliefs decisions --limit 5
    """
    from agentcf.report.beliefs import describe_decisions

    _print(_beliefs(store).bundles(limit), as_json, describe_decisions)


@app.command("show")
def show_decision(decision: DecisionId, store: StoreOption = None, as_json: JsonFlag = False) -> None:
    """Show a decision's bundle, with every attribution and outcome.

    Example: agentcf beliefs show invoice-17
    """
    _print(_beliefs(store).bundle(decision), as_json)


@app.command()
def why(
    belief: BeliefId,
    limit: Limit = 20,
    rule: RuleOption = Rule.focused,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the decisions that brought a belief to its strength. --json gives them all.

    Example: agentcf beliefs why vp
    """
    from agentcf.report.beliefs import describe_history

    _print(_beliefs(store, rule).why(belief), as_json, lambda history: describe_history(history, limit))


@app.command()
def insight(
    since: Annotated[datetime | None, typer.Option(help="Only decisions from this local time on.")] = None,
    rule: RuleOption = Rule.focused,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show specificity, competence preservation and the spread of weights.

    Example: agentcf beliefs insight --since 2026-01-01
    """
    _print(_beliefs(store, rule).insight(since), as_json)


@app.command()
def audit(store: StoreOption = None, as_json: JsonFlag = False) -> None:
    """Compare reported weights with measured ones.

    Example: agentcf beliefs audit --json
    """
    _print(_beliefs(store).audit(), as_json)
