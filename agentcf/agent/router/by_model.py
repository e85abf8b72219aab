"""The third route: a causal model that the operator registered, through the engine's gate."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from agentcf.agent.router.question import COST, LATENCY, SUCCESS, Found, Question, RouteFailed
from agentcf.engine import query
from agentcf.engine.interval_arithmetic import trivial_range
from agentcf.episodes.episode import Episode
from agentcf.errors import AgentCFError, QueryError
from agentcf.language import Answer, Model
from agentcf.language.expression import (
    Expr,
    difference,
    equals,
    had,
    literal,
    name,
    rewrite,
    setting,
    settings_in,
    term,
    terms_in,
)
from agentcf.language.model import structure_of
from agentcf.language.printer import unparse
from agentcf.language.query import read_query

BASELINE_SECONDS = 2.0


def by_model(question: Question, model: Model) -> Found:
    """Each setting, and the metric, must be a variable of the model."""
    metric = "score" if question.metric == SUCCESS and SUCCESS not in model.variables else question.metric
    if absent := [each for each in (*question.settings, *question.context) if each not in model.variables]:
        raise RouteFailed(f"it has no variable `{absent[0]}`.")
    if metric not in model.variables or not question.changes:
        raise RouteFailed(f"it has no variable `{question.metric}`." if question.changes else "no change is named.")
    seen = {key: value for key, value in observed(question.episode).items() if key in model.variables}
    given = tuple(equals(name(key), _literal(value)) for key, value in {**seen, **question.context}.items())

    def mean(settings: Mapping[str, Any]) -> Expr:
        changes = (setting(key, _literal(value)) for key, value in settings.items())
        return term("E", (had(name(metric), *changes),), given)

    after, before = mean(question.settings), mean(question.instead_of)
    text = unparse(difference(after, before) if question.effect else after)
    try:
        answer = query(model, text)
    except QueryError as error:
        raise RouteFailed(str(error)) from None
    chance = not question.effect and trivial_range(structure_of(model), read_query(text)) == (0, 1)
    baseline = 0.0 if question.effect else _point(model, before)
    return Found(
        answer.model_copy(update={"query": text, "baseline": baseline}),
        "probability" if chance else "number",
        pipeline=question.pipeline,
        edges=tuple((each, question.metric) for each in question.settings),
    )


def observed(episode: Episode | None) -> dict[str, Any]:
    """What an episode shows, under the names that a model of its pipeline would use."""
    if episode is None:
        return {}
    outcomes = {SUCCESS: episode.score, "score": episode.score, COST: len(episode._steps)}
    every = episode.inputs | episode.config | outcomes | {LATENCY: episode.summary()["seconds"]}
    return {key: value for key, value in every.items() if isinstance(value, str | int | float)}


def _literal(value: Any) -> Expr:
    if isinstance(value, str) or (isinstance(value, int | float) and math.isfinite(value)):
        return literal(value)
    raise RouteFailed(f"its values are numbers and text, and cannot be {value!r:.60}.")


def no_effect(answer: Answer, model: Model) -> float | None:
    """What the answer's query gives if its interventions do nothing."""

    def undone(part: Expr) -> Expr | None:
        if part.op == "world":
            return rewrite(part.args[0], undone)
        if part.op == "list" and part.args and part.args[0].op in ("set", "replace", "redraw"):
            return Expr("list")
        return None

    expr = read_query(answer.query or "")
    if answer.result or not (settings_in(expr) and terms_in(expr)):
        return None
    if expr.op == "compare":
        sides = [side for side in expr.args if terms_in(side)]
        expr = sides[0] if len(sides) == 1 else difference(sides[0], sides[1])
    expr = rewrite(expr, undone)
    if expr.op == "+" and expr == difference(expr.args[0], expr.args[0]):
        return 0.0
    return _point(model, expr)


def _point(model: Model, expr: Expr) -> float | None:
    with suppress(AgentCFError):
        return query(model, unparse(expr), time_limit=BASELINE_SECONDS).value
    return None
