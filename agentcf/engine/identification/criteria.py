"""Graphical criteria: adjustment, back-door and front-door sets, and instruments."""

from collections.abc import Collection, Iterator

from agentcf.engine.graph import Graph

MAX_SETS = 5
MAX_CONDITIONAL_INSTRUMENTS = 64


def _on_causal_paths(graph: Graph, treatments: set[str], outcomes: set[str]) -> set[str]:
    cut = graph.after_setting(treatments)
    return (cut.descendants(treatments) & cut.ancestors(outcomes)) - treatments


def _back_door_graph(graph: Graph, treatments: set[str], outcomes: set[str]) -> tuple[Graph, set[str]]:
    """The graph without the first arrow of each causal path, and the variables that may not be adjusted for."""
    carriers = _on_causal_paths(graph, treatments, outcomes)
    parents = {
        v: tuple(p for p in ps if p not in treatments) if v in carriers else ps for v, ps in graph.parents.items()
    }
    return Graph(parents, graph.hidden), graph.after_setting(treatments).descendants(carriers) | treatments


def adjusts(graph: Graph, treatments: set[str], outcomes: set[str], covariates: set[str]) -> bool:
    """The complete adjustment criterion (Shpitser, VanderWeele and Robins, 2010)."""
    back, forbidden = _back_door_graph(graph, treatments, outcomes)
    return forbidden.isdisjoint(covariates) and back.separated(treatments, outcomes, covariates)


def _minimal_separator(graph: Graph, left: set[str], right: set[str], allowed: set[str]) -> set[str] | None:
    found = graph.ancestors(left | right) & allowed - left - right
    if not graph.separated(left, right, found):
        return None
    for side in (left, right):
        near = found & graph.connected(side, found)
        found = near if graph.separated(left, right, near) else found
    # A member that open paths reach from both sides is needed, so only the others are worth a test.
    for name in graph.ordered(found - (graph.connected(left, found) & graph.connected(right, found))):
        found = found - {name} if graph.separated(left, right, found - {name}) else found
    return found


def back_door_set(
    graph: Graph, treatments: set[str], outcomes: set[str], avoid: Collection[str] = ()
) -> set[str] | None:
    """A minimal set to adjust for, or None if no set will do."""
    back, forbidden = _back_door_graph(graph, treatments, outcomes)
    return _minimal_separator(back, treatments, outcomes, graph.parents.keys() - forbidden.union(avoid))


def back_door_sets(graph: Graph, treatments: set[str], outcomes: set[str]) -> list[tuple[str, ...]]:
    """Up to `MAX_SETS` minimal sets, found by ruling out members of those found already."""
    found: dict[tuple[str, ...], None] = {}
    queue: list[frozenset[str]] = [frozenset()]
    for tries, avoid in enumerate(queue):
        if len(found) == MAX_SETS or tries > 2 * MAX_SETS:
            break
        if (adjusted := back_door_set(graph, treatments, outcomes, avoid)) is not None:
            found[graph.ordered(adjusted)] = None
            queue += [avoid | {name} for name in graph.ordered(adjusted) if avoid | {name} not in queue]
    return sorted(found, key=len)


def front_door_set(graph: Graph, treatments: set[str], outcomes: set[str]) -> tuple[str, ...] | None:
    """A minimal set of mediators that meets the front-door criterion, or None."""

    def open_to_outcome(mediators: set[str]) -> set[str]:
        return mediators & graph.without_arrows_out_of(mediators).connected(outcomes, treatments)

    def intercepts(mediators: set[str]) -> bool:
        return graph.without_arrows_out_of(mediators).descendants(treatments).isdisjoint(outcomes)

    mediators = _on_causal_paths(graph, treatments, outcomes) - outcomes
    mediators -= graph.without_arrows_out_of(treatments).connected(treatments, ())
    while confounded := open_to_outcome(mediators):
        mediators -= confounded
    if not mediators or not intercepts(mediators):
        return None
    for name in reversed(graph.ordered(mediators)):
        fewer = mediators - {name}
        mediators = fewer if intercepts(fewer) and not open_to_outcome(fewer) else mediators
    return graph.ordered(mediators)


def instruments(graph: Graph, treatment: str, outcome: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each instrument, with the variables to condition on. Those that need none come first."""
    cut = graph.without_arrows_out_of({treatment})
    allowed = graph.parents.keys() - graph.descendants({treatment, outcome})
    relevant, leaky = graph.connected({treatment}, ()) & allowed, cut.connected({outcome}, ())
    yield from ((name, ()) for name in reversed(graph.ordered(relevant - leaky)))
    # The separator nearest the outcome blocks the fewest paths to the treatment.
    nearest_first = sorted(allowed & leaky & relevant, key=lambda name: -graph.position[name])
    for name in [*nearest_first, *graph.ordered(allowed - relevant)][:MAX_CONDITIONAL_INSTRUMENTS]:
        given = _minimal_separator(cut, {outcome}, {name}, allowed)
        if given and not graph.separated({name}, {treatment}, given):
            yield name, graph.ordered(given)
