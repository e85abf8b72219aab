"""The second route: a paired experiment in the store whose arms differ by just this change."""

from collections.abc import Collection, Mapping
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from agentcf.agent.router.question import SUCCESS, Found, Question, RouteFailed, changes_of, metric_named, shifted
from agentcf.agent.router.registry import Registry
from agentcf.errors import AgentCFError, DataError
from agentcf.estimates import mean_of
from agentcf.experiments.arms import Arm
from agentcf.experiments.comparison import compare
from agentcf.experiments.pairing import config_diff, flattened, pair
from agentcf.language.answer import Answer

if TYPE_CHECKING:
    from agentcf.store.records import ExperimentEntry

MOST_REASONS = 2


def by_experiment(question: Question, registry: Registry) -> Found:
    """The newest experiment that fits gives the answer, since providers and code drift."""
    if registry.store is None:
        raise RouteFailed("There is no store of experiments.")
    try:
        entries = registry.experiments(question.experiment)
    except AgentCFError as error:
        raise RouteFailed(str(error)) from None
    code = registry.replayable(question.pipeline)
    settings = code.defaults if code else question.episode.config if question.episode else None
    near_misses = []
    for entry in entries:
        if question.pipeline and not may_be_about(entry, question.pipeline, settings):
            continue
        try:
            if arms := _oriented(entry, question):
                return _answer(entry, *arms, question)
        except (RouteFailed, DataError) as why:
            near_misses.append(f"`{entry.name}`: {why}")
    raise RouteFailed(
        " ".join(near_misses[:MOST_REASONS]) or f"No logged experiment has an arm with {question.change}."
    )


def _oriented(entry: "ExperimentEntry", question: Question) -> tuple[Arm, Arm] | None:
    """The control arm and the changed one, if either has the settings that were asked for."""
    wanted = flattened(question.settings)
    for control, changed in ((entry.a, entry.b), (entry.b, entry.a)):
        if isinstance(config := changed.get("config"), dict) and _holds(config, wanted):
            try:
                return Arm.model_validate(control), Arm.model_validate(changed)
            except ValidationError:
                raise RouteFailed("its arms are not as `compare` stores them.") from None
    return None


def _holds(config: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    held = flattened(config)
    return all(name in held and held[name] == value for name, value in flattened(wanted).items())


def _answer(entry: "ExperimentEntry", control: Arm, changed: Arm, question: Question) -> Found:
    differing = [each.setting for each in config_diff(control.config, changed.config)]
    _check(entry, control, changed, differing, question)
    pairing = pair(control, changed)
    binary = {each for arm in (pairing.a, pairing.b) for some in arm.values() for each in some} <= {0, 1}
    compared = compare(control, changed)
    outcomes = [each for some in pairing.b.values() for each in some]
    if question.episode:
        before = question.episode.score if question.metric == SUCCESS and binary else None
        answer = _for_a_case(control, changed, before, question.effect)
    elif question.effect:
        answer = compared.effect.model_copy(update={"baseline": 0.0})
    else:
        level = mean_of([fmean(some) for some in pairing.b.values()], binary)
        answer = level.model_copy(update={"rung": 2, "baseline": compared.a.mean, "method": "mean over the items"})
    pipeline = question.pipeline or compared_pipeline(entry)
    told = {
        "method": f"{entry.tier} experiment `{entry.name}` of {entry.created:%Y-%m-%d} on {compared.a.items:,} items: "
        f"{answer.method}",
        "query": str(question) + f", had {_shown(changed.config, differing) or changed.name}" * (not question.changes),
        "assumptions": (*answer.assumptions, *_assumptions(entry, control, changed, differing, question)),
        "warnings": tuple(dict.fromkeys([*answer.warnings, *compared.warnings])),
    }
    return Found(
        answer.model_copy(update=told),
        "probability" if binary and not question.effect else "number",
        stdev(outcomes) if len(outcomes) > 1 and not (binary or question.effect) else None,
        pipeline,
        tuple((name, question.metric) for name in differing),
    )


def may_be_about(entry: "ExperimentEntry", pipeline: str, settings: Collection[str] | None) -> bool:
    """An experiment that names no pipeline may be about any that has the settings which it changed."""
    if label := compared_pipeline(entry):
        return label == pipeline
    before, after = configs_of(entry)
    return settings is None or all(key in settings for key in {*before, *after} if before.get(key) != after.get(key))


def configs_of(entry: "ExperimentEntry") -> list[dict[str, Any]]:
    return [config if isinstance(config := arm.get("config"), dict) else {} for arm in (entry.a, entry.b)]


def compared_pipeline(entry: "ExperimentEntry") -> str | None:
    return label if isinstance(label := entry.comparison.get("pipeline"), str) else None


def compared_metric(entry: "ExperimentEntry") -> str:
    return metric_named(label if isinstance(label := entry.comparison.get("metric"), str) else None)


def _check(entry: "ExperimentEntry", control: Arm, changed: Arm, differing: list[str], question: Question) -> None:
    if entry.tier == "bronze":
        raise RouteFailed("its arms ran on different items, so they are not paired.")
    if (metric := compared_metric(entry)) != question.metric:
        raise RouteFailed(f"it measured {metric}, not {question.metric}.")
    if question.changes:
        asked = flattened(question.settings)
        if asked.keys().isdisjoint(differing):
            raise RouteFailed("both arms have these settings.")
        if others := [name for name in differing if name not in asked]:
            raise RouteFailed(f"its arms also differ in {', '.join(others)}, so the effect is not this change's alone.")
    if not _holds(control.config, question.instead_of):
        raise RouteFailed(f"its other arm has {_shown(control.config, differing)}.")
    if not all(_holds(arm.config, question.context) for arm in (control, changed)):
        raise RouteFailed("its arms were not confined to this context.")
    if question.episode:
        own, tried = flattened(question.episode.config), flattened(control.config)
        if apart := [name for name in tried if name in own and own[name] != tried[name]]:
            raise RouteFailed(f"its other arm has {_shown(control.config, apart)}, which the episode did not.")


def _for_a_case(control: Arm, changed: Arm, score: float | None, effect: bool) -> Answer:
    """The chance of success among the pairs whose control ended as this episode did. An average would ignore that."""
    if score not in (0, 1):
        raise RouteFailed("it gives an average, which says too little about one episode unless scores are 0 or 1.")
    assert score is not None
    # The chance that the outcome turns is the probability of necessity, with the arms swapped.
    turns = compare(*((changed, control) if score else (_inverted(changed), _inverted(control)))).necessity
    if turns is None:
        raise RouteFailed("none of its unchanged trials ended as this episode did.")
    answer = shifted(turns, 0 if effect else score, -1 if score else 1)
    return answer.model_copy(update={"baseline": 0.0 if effect else score})


def _inverted(arm: Arm) -> Arm:
    trials = (
        each if each.outcome is None else each.model_copy(update={"outcome": 1 - each.outcome}) for each in arm.trials
    )
    return arm.model_copy(update={"trials": tuple(trials)})


def _assumptions(
    entry: "ExperimentEntry", control: Arm, changed: Arm, differing: list[str], question: Question
) -> list[str]:
    subject = "this episode, but for how it ended" if question.episode else "the runs in question"
    found = [f"The experiment's items are like {subject}, and nothing else has changed since."]
    if question.pipeline and compared_pipeline(entry) is None:
        found.append(f"The experiment, which names no pipeline, was run on `{question.pipeline}`.")
    if not question.instead_of and (before := _shown(control.config, differing)):
        found.append(f"The change is from {before}.")
    if shared := [name for name in flattened(changed.config) if name not in differing]:
        found.append(f"The other settings are {_shown(changed.config, shared)}.")
    return found


def _shown(config: Mapping[str, Any], names: list[str]) -> str:
    held = flattened(config)
    return ", ".join(map(str, changes_of({name: held[name] for name in names if name in held})))
