"""`query` and its sibling verbs."""

from collections.abc import Mapping, Sequence

from agentcf.engine.answering import answer
from agentcf.engine.cache import structure_for
from agentcf.engine.problem import Problem
from agentcf.engine.settings import Settings
from agentcf.errors import QueryError
from agentcf.language.answer import Answer, Cause, Causes, Identification
from agentcf.language.expression import Expr, term
from agentcf.language.model import Model, structure_of
from agentcf.language.query import Query, check_query, read_events, read_query
from agentcf.language.tokens import Fault

__all__ = ["abduce", "causes", "identify", "knockout", "query", "rank_interventions"]


def query(
    model: Model,
    question: Query | str,
    *,
    data: object = None,
    weights: str | bool | None = None,
    randomized: str | Sequence[str] = (),
    costs: Mapping[str, float] | None = None,
    seed: int = 0,
    samples: int = Settings.samples,
    time_limit: float = Settings.time_limit,
    memory_limit: int = Settings.memory_limit,
) -> Answer:
    """Say what a model determines about a query: a point, bounds, or that nothing follows.

    `data` is a table's path or a data frame; `randomized` names the variables that all its rows set by experiment.
    `weights` names the column that says how many cases each row stands for. False says that each row is one.
    `costs` prices measuring a variable (`"x"`) or setting it (`"do(x)"`). `seed` and `samples` govern sampling and the
    bootstrap. `time_limit` is in seconds for the whole query, and `memory_limit` in bytes for exact inference.

    Measuring a variable costs 1 and setting it 10, unless `costs` says otherwise. `inf` rules a step out, and a cost
    for a latent variable says that it can be measured. Weights that are not whole numbers are scaled so that the
    largest is one case, which errs toward a wide interval. At the time limit, searches and sampling settle for what
    they have. Other work gets half a second more, and then the answer abstains. Loading a library or a table does not
    count.
    """
    settings = Settings(seed, samples, memory_limit, time_limit, costs or {})
    return _answer(
        model,
        read_query(question),
        settings,
        data,
        [randomized] if isinstance(randomized, str) else randomized,
        weights,
    )


def _answer(
    model: Model,
    expr: Expr,
    settings: Settings,
    data: object = None,
    randomized: Sequence[str] = (),
    weights: str | bool | None = None,
) -> Answer:
    problem = Problem(structure_for(model, expr), settings, randomized=randomized)
    if data is not None:
        from agentcf.engine.identification.data import columns_wanted, with_values_from
        from agentcf.tables.weights import read_weighted

        problem.table = read_weighted(data, columns_wanted(problem.structure), weights)
        problem.structure = with_values_from(problem.structure, problem.table)
    elif randomized or weights:
        raise QueryError("`randomized` and `weights` describe the rows of a table. Give the table as `data` too.")
    for key in settings.costs:
        try:
            problem.structure.require(str(key)[3:-1] if str(key).startswith("do(") else str(key))
        except Fault as fault:
            raise QueryError(f"In the costs, {fault}") from None
    check_query(expr, problem.structure)
    found = answer(problem, expr)
    found.details.model = model
    return found


def identify(model: Model, question: Query | str) -> Identification:
    """Whether the graph alone lets observation determine a query, and by what formula. It needs no numbers."""
    from agentcf.engine.verbs.identify import identification

    expr = read_query(question)
    check_query(expr, structure_of(model))
    return identification(structure_for(model, expr), expr)


def causes(
    model: Model, effect: str, given: str = "", *, seed: int = 0, time_limit: float = Settings.time_limit
) -> list[Cause]:
    """The minimal actual causes of an effect (modified Halpern-Pearl), the abnormal ones first.

    It needs finite mechanisms, so model a continuous quantity by the bands that matter. Past 256 cases that the
    evidence leaves open, 200 are sampled.
    """
    found = _answer(
        model, term("causes", read_events(effect), read_events(given)), Settings(seed, time_limit=time_limit)
    )
    if not isinstance(found.result, Causes):
        raise QueryError(found.reason)
    return list(found.result.causes)


def abduce(model: Model, given: str, *, seed: int = 0) -> Answer:
    """The posterior over this case's noise, and its most probable explanations, as the answer's `result`."""
    return _answer(model, term("abduce", read_events(given)), Settings(seed))


def knockout(model: Model, variable: str, *, seed: int = 0) -> Answer:
    """The impact downstream of removing a variable's influence, as the answer's `result`. Not a counterfactual.

    Its effects read 0 in its place, or the value in `"x=value"`. A bare graph gives the structure of the impact alone.

    Where the model determines them, the means before and after are given for the nearest 200 variables.
    """
    return _answer(model, term("knockout", read_events(variable)), Settings(seed))


def rank_interventions(
    model: Model,
    outcome: str,
    given: str = "",
    *,
    costs: Mapping[str, float] | None = None,
    data: object = None,
    weights: str | bool | None = None,
    seed: int = 0,
) -> Answer:
    """Single changes, by how far each is certain to raise `outcome` per unit of cost, as the answer's `result`.

    To lower an outcome, write `"not outage"` or `"-latency"`. With `given`, the ranking is for that case.

    Each value of up to 200 observed ancestors is tried, or the 10% and 90% quantiles of one with more than 12 values. A
    bounded effect counts as its lower end.
    """
    return _answer(
        model,
        term("rank_interventions", read_events(outcome), read_events(given)),
        Settings(seed, costs=costs or {}),
        data,
        weights=weights,
    )
