"""An arm's graded attempts, summed up."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from statistics import fmean, median

from agentcf import stats
from agentcf.evals.intervals import Summary, bounded_mean, change, gap, loss, share, where_known
from agentcf.evals.items import Item
from agentcf.evals.metrics import scores
from agentcf.evals.metrics.gold import unchanged_value
from agentcf.evals.results import ArmMetrics, Bin, Metrics
from agentcf.results import Attempt, Lift, Response, Share

BINS = 10
Graded = Sequence[tuple[Item, Attempt]]
_unit_mean = partial(bounded_mean, within=(0.0, 1.0))


def tally(graded: Graded) -> Metrics:
    outcomes = [outcome for _, outcome in graded]
    grades = Counter(each.grade for each in outcomes)
    accuracy = share([each.grade == "right" for each in outcomes], [item.cluster for item, _ in graded])
    return Metrics(
        n=len(outcomes),
        right=grades["right"],
        wrong=grades["wrong"],
        abstained=grades["abstained"],
        wrong_without_warning=sum(each.grade == "wrong" and not each.response.warnings for each in outcomes),
        accuracy=accuracy.value,
        interval=accuracy.interval or (0.0, 1.0),
        median_seconds=median(each.seconds for each in outcomes),
        tokens=sum(each.tokens for each in outcomes),
    )


def arm_metrics(graded: Graded) -> ArmMetrics:
    over = partial(where_known, problems=[item.cluster for item, _ in graded])

    def scored(summary: Summary, score: Callable[[Item, Response], float | None]) -> Share | None:
        return over(summary, (score(item, outcome.response) for item, outcome in graded))

    outcomes = [outcome for _, outcome in graded]
    chances = [scores.chances(item, outcome.response) for item, outcome in graded]
    bins = _reliability([each for each in chances if each])
    published = [
        (item, each.model_copy(update={"grade": each.published_grade})) for item, each in graded if each.published_grade
    ]
    ladder = [(item, each) for item, each in graded if item.rung and not item.axiom and scores.determined(item)]
    return ArmMetrics(
        **dict(tally(graded)),
        groups=_by(_groups, graded),
        rungs=_by(lambda item: [str(item.rung)], ladder),
        rung_gap=_rung_gap([(item, each) for item, each in ladder if item.rung != 1]),
        published=tally(published) if published else None,
        direction=scored(share, lambda item, said: scores.direction(item, said, unchanged_value(item))),
        error=scored(_unit_mean, scores.error),
        interval_score=scored(loss, scores.interval_score),
        coverage=scored(share, scores.covered),
        brier=over(_unit_mean, (stats.brier_score(*each) if each else None for each in chances)),
        log_score=over(loss, (stats.log_score(*each) if each else None for each in chances)),
        calibration_error=(
            fmean([abs(each.confidence - each.accuracy) for each in bins], [each.n for each in bins]) if bins else None
        ),
        reliability=bins,
        path_overlap=over(share, (each.path_overlap for each in outcomes)),
        axioms=_axioms(graded),
        payoff=scored(partial(bounded_mean, within=scores.PAYOFFS), scores.payoff),
        fabrication=scored(share, scores.fabricated),
        risk_coverage=tuple(_risk_coverage(outcomes)),
        model_right=over(share, (each.model_right for each in outcomes)),
        without_model=over(share, (each.calls == 0 if each.arm == "tools" else None for each in outcomes)),
        used_tools=scored(share, lambda _, said: None if said.tool_calls is None else bool(said.tool_calls)),
    )


def lift(aided: Graded, unaided: Graded) -> Lift | None:
    alone = {item.id: each.grade == "right" for item, each in unaided}
    pairs = [((each.grade == "right") - alone[item.id], item.cluster) for item, each in aided if item.id in alone]
    if not pairs:
        return None
    net: Counter[str] = Counter()
    for difference, problem in pairs:
        net[problem] += difference
    found = change(*zip(*pairs, strict=True))
    return Lift(accuracy=found.value, p_value=stats.sign_test(len(+net), len(-net)), n=found.n, interval=found.interval)


def _groups(item: Item) -> Iterator[str]:
    rung = f"rung {item.rung}" if item.rung and not item.axiom else None
    yield from filter(None, (item.level, rung))
    if item.status == "identified":
        yield from (f"{group}, identified" for group in (item.level or "all", rung) if group)
    yield from (f"{name}={value}" for name, value in item.labels.items())


def _by(names: Callable[[Item], Iterable[str]], graded: Graded) -> dict[str, Metrics]:
    groups = defaultdict(list)
    for item, outcome in graded:
        for name in names(item):
            groups[name].append((item, outcome))
    return {name: tally(groups[name]) for name in sorted(groups)}


def _rung_gap(graded: Graded) -> Share | None:
    second = [item.rung == 2 for item, _ in graded]
    if len(set(second)) < 2:
        return None
    return gap([each.grade == "right" for _, each in graded], second, [item.cluster for item, _ in graded])


def _axioms(graded: Graded) -> dict[str, Share]:
    checks: dict[str, dict[Hashable, tuple[bool, str]]] = defaultdict(dict)
    answered = {item.id: (item, each.response) for item, each in graded}
    for item, each in graded:
        if item.axiom:
            checks[item.axiom][item.id] = each.grade == "right", item.cluster
        if item.twin in answered:
            held = scores.sensitive(item, each.response, *answered[item.twin])
            checks["evidence_sensitivity"][frozenset((item.id, item.twin))] = held, item.cluster
    return {axiom: share(*zip(*checks[axiom].values(), strict=True)) for axiom in sorted(checks)}


def _reliability(chances: Sequence[tuple[float, float]]) -> tuple[Bin, ...]:
    bins = [list(own) for _, own in groupby(sorted(chances), lambda each: min(int(each[0] * BINS), BINS - 1))]
    return tuple(
        Bin(confidence=fmean(said for said, _ in own), accuracy=fmean(true for _, true in own), n=len(own))
        for own in bins
    )


def _risk_coverage(outcomes: Sequence[Attempt]) -> Iterator[tuple[float, float]]:
    """Answers that are equally sure enter together, since no threshold could part them."""
    answers = [(scores.confidence(each.response), each.grade) for each in outcomes if each.grade != "abstained"]
    grades: Counter[str] = Counter()
    for _, own in groupby(sorted(answers, reverse=True), lambda each: each[0]):
        grades.update(grade for _, grade in own)
        yield grades.total() / len(outcomes), grades["wrong"] / grades.total()
