"""`identify`: what the graph alone says about a query."""

from agentcf.engine.errors import Impossible
from agentcf.engine.graph import observed_graph
from agentcf.engine.identification.c_factors import Blocked
from agentcf.engine.identification.criteria import MAX_SETS, back_door_sets, front_door_set, instruments
from agentcf.engine.identification.domains import Domains
from agentcf.engine.identification.estimand import estimand
from agentcf.engine.identification.id_star import identifications
from agentcf.engine.inference.methods import conflict
from agentcf.engine.linearity import split_means
from agentcf.errors import QueryError
from agentcf.language.answer import Identification
from agentcf.language.expression import VERBS, Expr, difference, outcomes_in, set_in, terms_in
from agentcf.language.query import is_graph_question
from agentcf.language.structure import Structure


def identification(structure: Structure, expr: Expr) -> Identification:
    if expr.op in VERBS or is_graph_question(expr):
        asked = "a combination of verdicts" if expr.op in ("and", "or", "not") else f"`{expr.op}(...)`"
        raise QueryError(f"`identify` takes P and E terms. Ask {asked} with `query`.")
    expr = split_means(difference(*expr.args[:2]) if expr.op == "compare" else expr)
    terms = terms_in(expr)
    try:
        found = {each: next(identifications(structure, each, Domains(structure))) for each in terms}
        result = Identification(identified=True, estimand=estimand(structure, expr, found))
    except Blocked as why:
        result = Identification(identified=False, reason=str(why))
    except Impossible:
        raise conflict(max((each.given for each in terms), key=len)) from None
    graph, treatments = observed_graph(structure), set_in(expr)
    outcomes = outcomes_in(expr)
    if not (treatments and outcomes and treatments | outcomes <= graph.parents.keys()):
        return result
    single = instruments(graph, min(treatments), min(outcomes)) if len(treatments) == len(outcomes) == 1 else iter(())
    sets = {
        "back_door": tuple(back_door_sets(graph, treatments, outcomes)),
        "front_door": front_door_set(graph, treatments, outcomes),
        "instruments": dict(pair for _, pair in zip(range(MAX_SETS), single, strict=False)),
    }
    return result.model_copy(update=sets)
