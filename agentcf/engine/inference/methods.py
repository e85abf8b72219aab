"""Picks the method for one term: exact where one applies, and otherwise sampling."""

import itertools
import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from agentcf.engine.clock import attempt
from agentcf.engine.finding import POINT, Finding, Settings
from agentcf.engine.inference import finite, gaussian, noise, sampling, sums
from agentcf.engine.inference.cells import Cells
from agentcf.engine.inference.factors import NotFinite
from agentcf.engine.inference.outcome import Impossible, Outcome, Unsuited
from agentcf.engine.inference.particles import Particles
from agentcf.engine.inference.worlds import Case, draws_in
from agentcf.engine.ranges import ANY, UNIT, Span, hull, target_span
from agentcf.engine.values import domain
from agentcf.errors import AgentCFError, ImpossibleEvidence, QueryError
from agentcf.language.expression import Expr
from agentcf.language.printer import unparse
from agentcf.language.tokens import quote
from agentcf.stats import normal_quantile, wilson_interval

MAX_INPUT_SETTINGS = 64
MANY_WORLDS = 4
"""Past this, a mean is split into its parts first, since the worlds together are seldom worth a try."""
Z95 = normal_quantile(0.95)


class Unsettled(Exception):
    """Real inputs are not pinned, so only a range for the target is known, beside the outcomes `found` elsewhere."""

    def __init__(self, span: Span, found: Sequence[Outcome] = ()) -> None:
        self.span, self.found = span, found


def outcomes(case: Case, term: Expr, settings: Settings) -> list[Outcome]:
    """The target's distribution under each setting of the open nodes that the evidence allows.

    For a mean, an outcome may hold no more than that.
    """
    if case.contradictory:
        raise Impossible
    if term.op == "E" and case.network.worlds > MANY_WORLDS and case.observed.keys() >= set(case.network.open):
        with suppress(Unsuited):
            return [sums.outcome(case, settings.memory_limit)]
    try:
        found = finite.outcomes(case, settings.memory_limit)
    except Unsuited as why:
        # Each term has a stream of its own, since the interval of a difference takes their errors as independent.
        methods = _Methods(term, settings, generator(settings, unparse(term)), why)
        found = _each(_input_settings(case), methods.attempt)
    if any(np.isnan(outcome.values[outcome.weights > 0]).any() for outcome in found):
        raise undefined(case, settings)
    return found


def _each(cases: Iterable[Case], method: Callable[[Case], list[Outcome]]) -> list[Outcome]:
    found, spans = [], []
    for case in cases:
        try:
            found += method(case)
        except Impossible:
            continue
        except Unsettled as unsettled:
            found += unsettled.found
            spans.append(unsettled.span)
    if spans:
        raise Unsettled(hull(*spans), found)
    if not found:
        raise Impossible
    return found


def generator(settings: Settings, label: str) -> np.random.Generator:
    return np.random.default_rng([settings.seed, zlib.crc32(label.encode())])


def _input_settings(case: Case) -> Iterator[Case]:
    network = case.network
    values = {at: domain(network.structure.variables[network.nodes[at].variable]) for at in network.open}
    if any(values[at] and seen not in values[at] for at, seen in case.observed.items() if at in values):
        return
    unseen = {at: options for at, options in values.items() if options and at not in case.observed}
    if math.prod(map(len, unseen.values())) > MAX_INPUT_SETTINGS:
        raise Unsettled(target_span(case))
    for setting in itertools.product(*unseen.values()):
        yield case.seeing(dict(zip(unseen, setting, strict=True)))


@dataclass(frozen=True)
class _Methods:
    """What is left when elimination declines, for a case whose finite inputs are all set."""

    term: Expr
    settings: Settings
    rng: np.random.Generator
    not_exact: Unsuited

    def attempt(self, case: Case) -> list[Outcome]:
        linear = False
        try:
            if isinstance(self.not_exact, NotFinite):
                return gaussian.outcomes(case)
        except gaussian.Unpinned:
            linear = True
        except Unsuited:
            pass
        if case.observed.keys() >= set(case.network.open):
            return self._pinned(case)
        cells = None
        with suppress(Unsuited):
            if not (cells := Cells(case)).relaxed:
                return self._by_cell(cells)
        if linear:
            raise Unsettled(target_span(case))
        try:
            return _each(pin_inputs(case), self._pinned)
        except Unsettled:
            with suppress(Unsuited):
                if cells and cells.relaxed and _agree(found := self._by_cell(cells), self.term):
                    return found
            from agentcf.engine.inference.invariants import downstream, fixed_values

            if (rest := downstream(case, attempt(lambda: fixed_values(case), {}))) is None:
                raise
        return [replace(each, method=f"algebra, then {each.method}") for each in self._whole(rest)]

    def _whole(self, case: Case) -> list[Outcome]:
        return outcomes(case, self.term, self.settings)

    def _by_cell(self, cells: Cells) -> list[Outcome]:
        found = _each(cells.cases(), self._whole)
        return list({(each.values.tobytes(), each.weights.tobytes(), each.sd): each for each in found}.values())

    def _pinned(self, case: Case) -> list[Outcome]:
        if exact := sampling.by_inversion(case, self.rng):
            return [exact]
        with suppress(Unsuited):
            if self.term.op == "E":
                return [sums.outcome(case, self.settings.memory_limit)]
        found = sampling.outcome(case, self.settings.samples, self.rng, self.settings.memory_limit)
        if isinstance(self.not_exact, NotFinite):
            return [found]
        return [replace(found, method=f"{found.method}, since {self.not_exact}")]


def _agree(found: list[Outcome], term: Expr) -> bool:
    """Whether it cannot matter that some of the outcomes may be of cases that never occur."""
    if term.op not in ("P", "E"):
        return len(found) == 1
    return all(math.isclose(each.mean, found[0].mean, rel_tol=1e-12) for each in found)


def pin_inputs(case: Case) -> list[Case]:
    """The case once for each solution for its real inputs."""
    unseen = [index for index in case.network.open if index not in case.observed]
    if not unseen:
        return [case]
    from agentcf.engine.inference.inputs import solve

    ways: list[dict[int, Span]] = attempt(lambda: solve(case), [{}])
    if any(spans.get(index, ANY)[0] != spans.get(index, ANY)[1] for spans in ways for index in unseen):
        raise Unsettled(hull(*(target_span(case, spans) for spans in ways)))
    return [case.seeing({index: spans[index][0] for index in unseen}) for spans in ways]


def infer(case: Case, term: Expr, settings: Settings) -> Finding:
    try:
        found = [_summary(outcome, term) for outcome in outcomes(case, term, settings)]
    except Unsettled as unsettled:
        reason = "the evidence does not pin the inputs that have no prior"
        known = [_summary(outcome, term) for outcome in unsettled.found]
        span = hull(unsettled.span, *(each.interval or (each.low, each.high) for each in known))
        return Finding(*span, "interval arithmetic", sharp=False, reason=reason)
    if len(found) == 1:
        return found[0]
    sampled = [each for each in found if each.interval]
    errors = [each.rounding for each in found if each.rounding is not None]
    whole = Finding(
        min(each.low for each in found),
        max(each.high for each in found),
        f"{(sampled or found)[0].method} over the inputs",
        sharp=found[0].method != gaussian.METHOD or not _has_real_input(case),
        interval=hull(*(each.interval or (each.low, each.high) for each in found)) if sampled else None,
        effective_sample_size=min((each.effective_sample_size or 0.0 for each in sampled), default=None),
        rounding=max(errors) if len(errors) == len(found) else None,
    )
    # Tiny chances can be far apart and yet closer than a point's usual width.
    apart = whole.rounding is not None and whole.high - whole.low > max(2 * whole.rounding, POINT * abs(whole.high))
    return replace(whole, settled=apart and whole.is_point)


def _has_real_input(case: Case) -> bool:
    network = case.network
    unseen = (network.nodes[at].variable for at in network.open if at not in case.observed)
    return any(not network.structure.variables[name].values for name in unseen)


def _summary(outcome: Outcome, term: Expr) -> Finding:
    value = outcome.quantile(term.number) if term.op == "quantile" else outcome.mean
    value = min(max(value, 0.0), 1.0) if term.op == "P" else value
    if not outcome.sampled:
        rounding = None
        if term.op != "quantile" and outcome.method == finite.METHOD:
            rounding = 2e-13 * float(outcome.weights @ np.abs(outcome.values))
        elif term.op == "P":
            rounding = 1e-9 * min(value, 1 - value) + 1e-15 * value
        return Finding(value, value, outcome.method, rounding=rounding)
    error, size = outcome.standard_error, outcome.effective_sample_size
    warning = None
    if term.op == "quantile":
        below = replace(outcome, values=(outcome.values <= value).astype(float))
        margin = Z95 * max(below.standard_error, math.sqrt(term.number * (1 - term.number) / len(outcome.values)))
        interval = (outcome.quantile(term.number - margin), outcome.quantile(term.number + margin))
    elif np.isin(outcome.values, UNIT).all():
        trials = value * (1 - value) / error**2 if 1e-12 < value < 1 - 1e-12 else size
        interval = hull(wilson_interval(min(value, 1.0) * trials, trials), (value, value))
    else:
        interval = (value - Z95 * error, value + Z95 * error)
        if np.abs(outcome.weights * (outcome.values - value)).max() > 0.5 * error > 1e-9 * abs(value):
            warning = "A few samples dominate this mean. It may not exist, and its interval may be too narrow."
    return Finding(value, value, outcome.method, interval=interval, effective_sample_size=size, warning=warning)


def undefined(case: Case, settings: Settings) -> AgentCFError:
    """The error for a target with no value, placed at the first variable upstream that has none."""
    network = case.network
    try:
        domains = finite.tables_of(network)
        broken = [any(v != v for v in domains.domains[axis]) for axis in domains.axis_of]
    except Unsuited:
        particles = Particles(
            case.seeing(dict.fromkeys(network.open, 0.0) | case.observed), generator(settings, ""), 20_000
        )
        broken = [bool(np.isnan(particles.value(index)).any()) for index in range(len(network.nodes))]
    index = case.targets[0]
    while earlier := [at for at in network.nodes[index].inputs if broken[at]]:
        index = earlier[0]
    node = network.nodes[index]
    causes = "a division by zero, the log or root of a negative number, or an overflow"
    if not node.variable:
        return QueryError(
            f"The query is undefined in some cases, through {causes}. Add a condition that rules them out."
        )
    line = network.structure.variables[node.variable].line
    if varying := [draw for draw in draws_in(node.expr) if noise.fixed_parameters(draw) is None]:
        return noise.invalid(varying[0], node.variable, line)
    fix = "Guard it, as in `a / b if b else 0`."
    return network.structure.error(line, f"`{node.variable}` is undefined in some cases, through {causes}. {fix}")


def conflict(given: tuple[Expr, ...], holds: Callable[[tuple[Expr, ...]], bool] | None = None) -> ImpossibleEvidence:
    """The error that names a smallest-by-inclusion set of observations that cannot hold together."""
    needed, rest = ((), given) if holds else (given, ())
    while rest and holds and holds(needed):
        low, high = 0, len(rest) - 1
        while low < high:  # Find the shortest prefix that conflicts. Its last observation is needed.
            middle = (low + high) // 2
            low, high = (middle + 1, high) if holds(needed + rest[: middle + 1]) else (low, middle)
        needed, rest = (rest[low], *needed), rest[:low]
    named = " and ".join(quote(unparse(seen)) for seen in needed[:12]) + (", among others," if len(needed) > 12 else "")
    return ImpossibleEvidence(
        f"The evidence is impossible: the model gives {named} no chance{' together' * (len(needed) > 1)}. "
        "Check the observations, or add the missing cause or noise to the model."
    )
