"""The abduction step on its own: what the evidence says about this case's noise."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.inference import finite, gaussian, noise, sampling
from agentcf.engine.inference.backward_pass import Posterior
from agentcf.engine.inference.marginal import Marginal
from agentcf.engine.inference.methods import InputsNotPinned, generator, pin_inputs
from agentcf.engine.inference.particles import Particles
from agentcf.engine.inference.tabulation import NotFinite
from agentcf.engine.settings import Settings
from agentcf.engine.twin_network import DrawKey, Node, TwinQuery
from agentcf.engine.values import decode, options_of
from agentcf.language.answer import Abduction, Explanation, Learned
from agentcf.language.expression import CHOICES, DISTRIBUTIONS, Expr, Value, draws_in
from agentcf.language.printer import unparse

EXPLANATIONS = 5
_UNPINNED = "the evidence does not pin the inputs that have no prior, and the posterior depends on them"


class Source(NamedTuple):
    """One distribution call."""

    node: Node
    draw: Expr
    label: str

    @property
    def key(self) -> DrawKey:
        return self.node.source, self.draw.number

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(value.text for value in self.draw.args[::2] if value.op == "text")


class Abduced(NamedTuple):
    abduction: Abduction
    method: str
    effective_sample_size: float | None = None


def _sources(twin: TwinQuery) -> list[Source]:
    found: dict[DrawKey, Source] = {}
    for node in twin.network.nodes:
        for source in _sources_of(node):
            found.setdefault(source.key, source)
    return list(found.values())


def _sources_of(node: Node) -> Iterator[Source]:
    draws = draws_in(node.expr) if node.kind == "mechanism" else []
    texts = [unparse(draw, asking=False) for draw in draws]
    for at, (draw, text) in enumerate(zip(draws, texts, strict=True)):
        yield Source(node, draw, f"{text} #{texts[: at + 1].count(text)}" if texts.count(text) > 1 else text)


def most_surprising(
    twin: TwinQuery, settings: Settings, count: int, known: Posterior | None = None
) -> tuple[Learned, ...]:
    """What the evidence changed most, other than the draws that were observed outright."""
    network, copies = twin.network, twin.network.copies

    def is_seen(name: str) -> bool:
        return any(at in twin.observed and network.nodes[at].expr.op in DISTRIBUTIONS for at in copies.get(name, ()))

    if known is None:
        found = abduce(twin, settings, explanations=0)
        floor = 1e-9 if found.effective_sample_size is None else 3 / found.effective_sample_size**0.5
        moved = [each for each in found.abduction.posterior if not is_seen(each.variable) and _surprise(each) > floor]
        return tuple(sorted(moved, key=_surprise, reverse=True)[:count])
    shifts, learned = np.abs(known.after - known.before).round(12), list[Learned]()
    for at in np.argsort(-shifts, kind="stable").tolist():
        if len(learned) == count or shifts[at] <= 1e-9:
            break
        (name, place), value = known.values[at]
        if not is_seen(name):
            if (key := ("sources", name)) not in network.plans:
                network.plans[key] = {each.draw.number: each for each in _sources_of(network.nodes[copies[name][0]])}
            source = network.plans[key][place]
            chances = {"prior": known.before[at], "posterior": min(known.after[at], 1.0)}
            shown = decode(value, source.texts)
            learned.append(Learned(variable=source.node.variable, noise=source.label, value=shown, **chances))
    return tuple(learned)


def _learned(source: Source, posterior: Marginal) -> Iterator[Learned]:
    draw, fixed = source.draw, noise.fixed_parameters(source.draw) or []
    about: dict[str, Any] = {"variable": source.node.variable, "noise": source.label}
    if draw.op in ("bernoulli", *CHOICES):
        for value in [1.0] if draw.op == "bernoulli" else options_of(draw):
            chance = min(float(posterior.weights[posterior.values == value].sum()), 1.0)
            prior = float(noise.probability(draw, fixed, value))
            yield Learned(**about, value=decode(value, source.texts), prior=prior, posterior=chance)
    else:
        sd = posterior.sd if posterior.sd > 1e-9 * max(abs(posterior.mean), 1e-3) else 0.0
        yield Learned(**about, prior=noise.mean(draw, fixed), posterior=posterior.mean, sd=sd)


def _explanation(sources: list[Source], values: list[float], probability: float | None) -> Explanation:
    named: dict[str, Value] = {}
    for source, value in zip(sources, values, strict=True):
        whole = source.draw is source.node.expr
        named[source.node.variable if whole else f"{source.node.variable}: {source.label}"] = decode(
            value, source.texts
        )
    return Explanation(noise=named, probability=probability and min(probability, 1.0))


def abduce(twin: TwinQuery, settings: Settings, explanations: int = EXPLANATIONS) -> Abduced:
    """For a query whose only open nodes are inputs."""
    if twin.contradictory:
        raise Impossible
    unseen = twin.unobserved
    twin = _with_inputs_pinned(twin, unseen, settings)
    sources = _sources(twin)
    found = None
    try:
        found = _by_elimination(twin, sources, settings, explanations)
    except Inapplicable as why:
        with suppress(Inapplicable):
            found = _by_conditioning(twin, sources, explanations) if isinstance(why, NotFinite) else None
    found = found or _by_sampling(twin, sources, settings)
    inputs = []
    for at in unseen:
        variable = twin.network.structure.variables[twin.network.nodes[at].variable]
        value = decode(twin.observed[at], twin.network.structure.texts.get(variable.name))
        pinned: dict[str, Any] = (
            {"value": value, "posterior": 1.0} if variable.values else {"posterior": value, "sd": 0.0}
        )
        inputs.append(Learned(variable=variable.name, noise="input", prior=None, **pinned))
    return found._replace(
        abduction=found.abduction.model_copy(update={"posterior": (*inputs, *found.abduction.posterior)})
    )


def _with_inputs_pinned(twin: TwinQuery, unseen: list[int], settings: Settings) -> TwinQuery:
    if not unseen:
        return twin
    try:
        ways = [
            dict(zip(unseen, row, strict=True)) for row in finite.joint(twin, unseen, settings.memory_limit)[0].tolist()
        ]
    except NotFinite:
        try:
            branches = gaussian.branches(twin)
            moments = {tuple(branch.moments(branch.values[at]) for at in unseen) for branch in branches}
            ways = [{at: mean for at, (mean, _) in zip(unseen, each, strict=True)} for each in moments]
        except gaussian.Unpinned:
            raise Inapplicable(_UNPINNED) from None
        except Inapplicable:
            try:
                ways = [each.observed for each in pin_inputs(twin)]
            except InputsNotPinned:
                raise Inapplicable(_UNPINNED) from None
    if len(ways) > 1:
        raise Inapplicable(_UNPINNED)
    return twin.seeing(ways[0])


def _by_elimination(twin: TwinQuery, sources: list[Source], settings: Settings, explanations: int) -> Abduced:
    tables = finite.tables_of(twin.network)
    if any(source.key not in tables.draws for source in sources):
        raise Inapplicable("Gumbel noise is continuous")
    observed = finite.observed_indices(tables, twin)
    plan = finite.plan_for(tables, observed, (), noise=True)
    if plan.total_cells * finite.BYTES_PER_CELL > settings.memory_limit:
        raise Inapplicable("too wide")
    if not plan.run(observed):
        raise Impossible
    axes, marginals = [tables.draws[source.key] for source in sources], plan.marginals(observed)
    posterior: list[Learned] = []
    for source, axis in zip(sources, axes, strict=True):
        weights = marginals[axis] if axis in marginals else np.eye(tables.sizes[axis])[observed[axis]]
        posterior += _learned(source, Marginal(np.array(tables.domains[axis]), weights, ""))
    likeliest = itertools.islice(plan.most_probable(observed), explanations if not tables.conditionals else 0)
    best = [
        _explanation(sources, [tables.domains[a][(observed | chosen)[a]] for a in axes], p) for chosen, p in likeliest
    ]
    return Abduced(Abduction(posterior=tuple(posterior), explanations=tuple(best)), finite.METHOD)


def _by_conditioning(twin: TwinQuery, sources: list[Source], explanations: int) -> Abduced:
    if any(noise.fixed_parameters(source.draw) is None for source in sources):
        raise Inapplicable("Gumbel noise is not normal")
    (mixture,) = gaussian.mixtures(gaussian.branches(twin))

    def moments(branch: gaussian.Branch, source: Source) -> tuple[float, float]:
        if source.draw.op != "normal":
            return branch.discrete[source.key], 0.0
        centre, scale = noise.fixed_parameters(source.draw) or []
        mean, sd = branch.moments(branch.unit(source.key))
        return centre + scale * mean, scale * sd

    mixture.sort(key=lambda pair: -pair[1])
    table = np.array([[moments(branch, source) for source in sources] for branch, _ in mixture]).reshape(
        len(mixture), -1, 2
    )
    weights = np.array([weight for _, weight in mixture])
    posterior = [
        each
        for at, s in enumerate(sources)
        for each in _learned(s, Marginal(table[:, at, 0], weights, "", table[:, at, 1]))
    ]
    best = [
        _explanation(sources, table[at, :, 0].tolist(), weights[at]) for at in range(min(explanations, len(mixture)))
    ]
    return Abduced(Abduction(posterior=tuple(posterior), explanations=tuple(best)), gaussian.METHOD)


def _by_sampling(twin: TwinQuery, sources: list[Source], settings: Settings) -> Abduced:
    races = [source for source in sources if noise.fixed_parameters(source.draw) is None]
    plain = [source for source in sources if source not in races]

    def read(particles: Particles) -> list[Any]:
        columns = [particles.draw(source.draw, source.node) for source in plain]
        for source in races:
            particles.draw(source.draw, source.node)
            with np.errstate(divide="ignore"):
                columns += list(-np.log(particles.clocks[source.key]))
        return [*columns, 0.0]

    samples = min(settings.samples, max(settings.memory_limit // (64 * (len(sources) + 1)), sampling.PILOT))
    rows, weights = sampling.weighted(twin, read, samples, generator(settings, "abduce"), settings.memory_limit)
    columns = (Marginal(column, weights, "") for column in rows.T)
    posterior = [each for source in plain for each in _learned(source, next(columns))]
    for source in races:
        for value, column in zip(source.draw.args[::2], columns, strict=False):
            label = f"Gumbel noise of {unparse(value)}"
            posterior.append(
                Learned(
                    variable=source.node.variable,
                    noise=label,
                    prior=np.euler_gamma,
                    posterior=column.mean,
                    sd=column.sd,
                )
            )
    if not races and (np.ptp(rows, axis=0) <= 1e-9 * np.abs(rows[0])).all():
        return Abduced(
            Abduction(posterior=tuple(posterior), explanations=(_explanation(plain, rows[0, :-1].tolist(), 1.0),)),
            "inversion",
        )
    return Abduced(Abduction(posterior=tuple(posterior)), "importance sampling", float(1 / (weights @ weights)))


def _surprise(learned: Learned) -> float:
    """How far the evidence moved a source of noise, on a scale that ranks chances and means together."""
    if learned.prior is None:
        return math.inf
    shift = abs(learned.posterior - learned.prior)
    return shift if learned.sd is None else shift / (shift + learned.sd) if shift > 1e-12 else 0.0
