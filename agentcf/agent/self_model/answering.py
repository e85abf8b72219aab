"""A typed question put to the self-model: the engine gives the number, and the fit gives its interval."""

import math
from collections.abc import Mapping
from typing import Any

from agentcf.agent.router.question import SUCCESS, Found, Question, RouteFailed
from agentcf.agent.self_model.equations import Equation, summed
from agentcf.agent.self_model.evidence import Config, Context, config_of, context_of
from agentcf.agent.self_model.notation import Notation
from agentcf.engine import query
from agentcf.episodes.changes import brief
from agentcf.episodes.indexing import indexed_as
from agentcf.errors import QueryError
from agentcf.language import Answer, Model
from agentcf.language.answer import Interval
from agentcf.language.expression import Expr, difference, equals, had, literal, name, setting, term
from agentcf.language.printer import unparse

LEVEL = 0.95
ADDITIVE = "The effects of the settings add up, and are the same in every context."


def answer(question: Question, notation: Notation, model: Model, context: Context) -> Found:
    equation = notation.equations.get(question.metric)
    if equation is None or not question.changes:
        raise RouteFailed(f"it has no measure of {question.metric}." if question.changes else "no change is named.")
    homes = {key: values[0] for key, values in equation.settings.items()}
    case, own = config_of(question.context), {}
    if question.episode:
        case, own = context_of(question.episode, context) | case, config_of(question.episode.config)
    held = {key: value for key, value in (own | case).items() if key in homes}
    case = {key: value for key, value in case.items() if key not in homes}
    changes = _tried(config_of(indexed_as(question.changes)), equation, homes)
    after, before = (
        _tried(held | changes, equation, homes),
        _tried(held | config_of(question.instead_of), equation, homes),
    )
    for key, value in case.items():
        if value not in equation.contexts.get(key, ()):
            raise RouteFailed(f"it has seen no context with {key} = {brief(value)}.")

    def under(config: Config) -> Expr:
        changed = (setting(notation.names[key], notation.value(key, value)) for key, value in config.items())
        return had(name(notation.outcomes[question.metric]), *changed)

    given = [equals(name(notation.names[key]), notation.value(key, value)) for key, value in case.items()]
    if question.episode and (seen := _seen(question)) is not None:
        given.append(equals(under(held), literal(seen)))
    new, old = (term("P" if equation.binary else "E", (under(each),), tuple(given)) for each in (after, before))
    text = unparse(difference(new, old) if question.effect else new)
    try:
        found = query(model, text)
        baseline = 0.0 if question.effect else query(model, unparse(old)).value
    except QueryError as error:
        raise RouteFailed(str(error)) from None
    update: dict[str, Any] = {"query": text, "baseline": baseline, "exact": False}
    update["assumptions"] = (*found.assumptions, ADDITIVE)
    if found.value is not None and not question.episode:
        update["interval"] = _interval(found, equation, after, before if question.effect else None, case)
    is_level = not question.effect
    return Found(
        found.model_copy(update=update),
        "probability" if equation.binary and is_level else "number",
        equation.levels.spread if is_level and not equation.binary else None,
        question.pipeline,
        tuple((key, question.metric) for key in changes if key in after and after[key] != before.get(key, homes[key])),
    )


def _tried(config: Config, equation: Equation, homes: Config) -> Config:
    """The settings that the model has. One that never varied may be named, at the value that it has always had."""
    for key, value in config.items():
        if key in equation.contexts:
            raise RouteFailed(f"`{key}` is a context, which was watched and never set.")
        if key not in homes and any(run.config.get(key) != value for run in equation.runs):
            raise RouteFailed(f"`{key}` was never changed on purpose, so its effect is not known.")
        if (key in homes and equation.effect(key, value) is None) or value not in equation.settings.get(key, [value]):
            raise RouteFailed(f"the effect of {key} = {brief(value)} alone on {equation.outcome} was never measured.")
    return {key: value for key, value in config.items() if key in homes}


def _seen(question: Question) -> float | None:
    assert question.episode
    summary = question.episode.summary()
    measured: Mapping[str, float | None] = {SUCCESS: summary["score"], "latency": summary["seconds"]}
    return measured.get(question.metric)


def _interval(found: Answer, equation: Equation, after: Config, before: Config | None, case: Config) -> Interval:
    """About the whole fit, so that an effect too doubtful for the model to have still widens it."""
    from scipy.special import stdtrit

    assert found.value is not None
    start = equation.moved if before is None else equation.from_home(before)
    shift = summed([equation.from_home(after), {key: -weight for key, weight in start.items()}])
    centre, variance = equation.effects.estimate(shift), equation.effects.variance(shift)
    if before is None:
        level = equation.case(case)
        centre = equation.levels.estimate(level) + equation.effects.estimate(equation.from_home(after))
        variance += equation.levels.variance(level)
    cases = min(
        [len(equation.runs), *(equation.cases(key) for key in after if after[key] != equation.settings[key][0])]
    )
    half = float(stdtrit(max(cases - 1, 1), (1 + LEVEL) / 2)) * math.sqrt(variance)
    least, most = (-(before is not None), 1) if equation.binary else (-math.inf, math.inf)
    low, high = min(centre - half, found.value), max(centre + half, found.value)
    return Interval(low=max(low, least), high=min(high, most), level=LEVEL)
