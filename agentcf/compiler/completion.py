"""Add what a draft's lines imply and leave unsaid: the arrows behind its rates, its priors, and its inputs."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from agentcf.compiler.merging import unsigned
from agentcf.language.arithmetic import constant
from agentcf.language.expression import (
    FUNCTIONS,
    Expr,
    difference,
    equals,
    literal,
    name,
    names_in,
    settings_in,
    term,
    terms_in,
    walk,
)
from agentcf.language.statements import (
    Arrows,
    Conditional,
    Confounded,
    Domain,
    Fact,
    Latent,
    Mechanism,
    Statement,
    Steps,
)
from agentcf.language.structure import reach

_ARITHMETIC = ("+", "neg", "*", "/", "//", "%", "**", *FUNCTIONS)


def completed(statements: Sequence[Statement], case: Sequence[Expr] = ()) -> list[Statement]:
    """`case` holds the queries, whose values show which inputs are amounts."""
    linked = _with_priors([*_links(statements), *statements])
    return [*inputs_of(linked, case), *linked]


def as_drafted(statements: Sequence[Statement]) -> list[Statement]:
    """With each prior as the rates that it came from, so that a correction can replace one."""
    drafted: list[Statement] = []
    for each in statements:
        if not isinstance(each, Mechanism) or each.expression.op not in ("bernoulli", "categorical"):
            drafted.append(each)
            continue
        variable, parts = name(each.variable), each.expression.args
        if each.expression.op == "categorical" and any(value.op != "text" for value in parts[::2]):
            drafted.append(each)
            continue
        if each.expression.op == "categorical":
            drafted.append(Domain(each.variable, tuple(value.text for value in parts[::2])))
            rates = [(equals(variable, value), p) for value, p in zip(parts[::2], parts[1::2], strict=True)]
            rates = [(event, p) for event, p in rates if not _is_remainder(p)]
        elif _is_remainder(parts[0]) and len(parts[0].args) == 2:
            rates = [(Expr("not", (variable,)), parts[0].args[1].args[0])]
        else:
            rates = [(variable, parts[0])]
        drafted += [Fact(term("P", (event,)), "=", p, assumed=each.assumed, note=each.note) for event, p in rates]
    return drafted


def implied_edges(statements: Sequence[Statement]) -> dict[tuple[str, str], Fact]:
    """A rate in a group says that the group may matter."""
    return {
        (cause, effect): fact
        for fact in reversed(statements)
        if isinstance(fact, Fact)
        for found in terms_in(fact.left)
        for cause in reversed([*names_in(found.args[1]), *(each.text for each in settings_in(found))])
        for effect in names_in(found.args[0])
        if cause != effect
    }


def _links(statements: Sequence[Statement]) -> Iterator[Statement]:
    """An arrow too many only widens an answer. None is added where the text's own explain the rate."""
    told: dict[str, set[str]] = {}
    for cause, effect in (edge for each in statements if isinstance(each, Arrows) for edge in each.edges):
        told.setdefault(effect, set()).add(cause)
    drawn = set(told).union(*told.values())
    defined = {each.variable: each for each in statements if isinstance(each, Mechanism | Conditional)}
    graph = {effect: {*causes} for effect, causes in told.items()}
    for key, each in defined.items():
        graph.setdefault(key, set()).update(names_in(each.expression))
    parents: dict[str, dict[str, Fact]] = {}
    for (cause, effect), fact in reversed(implied_edges(statements).items()):
        is_explained = {cause, effect} <= drawn and (effect not in told or cause in reach([effect], told))
        if effect not in defined and not is_explained and effect not in reach([cause], graph):
            graph.setdefault(effect, set()).add(cause)
            parents.setdefault(effect, {})[cause] = fact
    for effect, causes in parents.items():
        first = next(iter(causes.values()))
        yield Arrows((tuple(causes), (effect,)), assumed=first.assumed, note=first.note)
    # A joint rate says that its events may go together.
    joined = {frozenset((cause, effect)) for effect, causes in graph.items() for cause in causes}
    joined |= {frozenset(each.variables) for each in statements if isinstance(each, Confounded)}
    for fact in (each for each in statements if isinstance(each, Fact)):
        for found in terms_in(fact.left):
            for pair in combinations(names_in(found.args[0]), 2):
                if {*pair} not in joined and not {*pair} <= drawn and defined.keys().isdisjoint(pair):
                    joined.add(frozenset(pair))
                    yield Confounded(pair, assumed=fact.assumed, note=fact.note)


def _with_priors(statements: list[Statement]) -> list[Statement]:
    """The rates of a variable with no causes are its mechanism, which the verbs and the quick methods need."""
    caused = {effect for each in statements if isinstance(each, Arrows) for _, effect in each.edges}
    caused |= {key for each in statements if isinstance(each, Confounded | Latent) for key in each.variables}
    caused |= {each.variable for each in statements if isinstance(each, Mechanism | Conditional)}
    domains = {each.variable: each for each in statements if isinstance(each, Domain)}
    marginals: dict[str, list[Fact]] = {}
    for each in statements:
        if isinstance(each, Fact) and each.left.op == "P" and len(names := names_in(each.left)) == 1:
            marginals.setdefault(names[0], []).append(each)
    replaced: dict[Statement, Statement | None] = {}
    for variable, facts in marginals.items():
        domain = domains.get(variable)
        if variable not in caused and (prior := _prior(facts, domain.values if domain else (0, 1))):
            note = " ".join(dict.fromkeys(each.note for each in facts if each.note)) or None
            replaced |= dict.fromkeys([*facts, *([domain] if domain else [])])
            replaced[facts[0]] = Mechanism(variable, prior, assumed=any(each.assumed for each in facts), note=note)
    return [kept for each in statements if (kept := replaced.get(each, each))]


def _prior(facts: Sequence[Fact], values: Sequence[float | str] | None) -> Expr | None:
    rates: dict[Expr, Expr] = {}
    for fact in facts:
        events, _, do = fact.left.parts
        if fact.relation != "=" or fact.trials or do or len(events) > 1 or constant(fact.right) is None:
            return None
        event = events[0]
        if unsigned(event).op == "name":
            rates[literal(event.op == "name")] = fact.right
        elif event.text == "==" and event.args[0].op == "name":
            rates[event.args[1]] = fact.right
    options = [literal(each) for each in values or ()]
    missing = [each for each in options if each not in rates]
    total = sum(constant(each) or 0 for each in rates.values())
    if len(rates) < len(facts) or rates.keys() - options or len(missing) > 1 or total > 1 + 1e-9:
        return None
    if missing:
        rest = (difference(literal(1), each).args[1] for each in rates.values())
        rates[missing[0]] = Expr("+", (literal(1), *rest))
    elif total < 1 - 1e-9:
        return None
    if values == (0, 1):
        return Expr("bernoulli", (rates[literal(1)],))
    return Expr("categorical", tuple(part for each in options for part in (each, rates[each])))


def _is_remainder(rate: Expr) -> bool:
    return rate.op == "+" and rate.args[0].number == 1 and all(each.op == "neg" for each in rate.args[1:])


def inputs_of(statements: Sequence[Statement], case: Sequence[Expr] = ()) -> list[Domain]:
    """Declare, with no prior, each variable that a line reads and none defines."""
    known: set[str] = set()
    formulas: list[Expr] = []
    for each in (step for line in statements for step in (line.unroll() if isinstance(line, Steps) else [line])):
        if isinstance(each, Arrows):
            known.update(*each.groups)
        elif isinstance(each, Confounded | Latent):
            known.update(each.variables)
        elif isinstance(each, Fact):
            formulas += [each.left, each.right]
        elif not isinstance(each, Steps):
            known.add(each.variable)
            formulas += [] if isinstance(each, Domain) else [each.expression]
    nodes = [node for formula in (*formulas, *case) for node in walk(formula)]
    events = {each.text for node in nodes for each in _truths(node) if each.op == "name"}
    amounts = {each for node in nodes for each in _amounts(node)}
    wanted = {each: None for formula in formulas for each in names_in(formula) if each not in known}
    return [Domain(each, None if each in amounts - events else (0, 1)) for each in wanted]


def _truths(node: Expr) -> Sequence[Expr]:
    if node.op == "P":
        return (*node.subjects, *node.given)
    if node.op in ("E", "distribution", "quantile", "cause", "causes"):
        return node.given
    return node.args if node.op in ("and", "or", "not") else node.args[1:2] if node.op == "if" else ()


def _amounts(node: Expr) -> Sequence[str]:
    is_bit = all(each.op == "name" or constant(each) in (0, 1) for each in node.args)
    if node.op == "set":
        return () if is_bit else (node.text,)
    if node.op in _ARITHMETIC or (node.op == "compare" and not (is_bit and node.text in ("==", "!="))):
        return [each.text for part in node.args for each in _outcomes(part) if each.op == "name"]
    if node.op == "if" and not all(constant(each) in (0, 1, None) and each.op not in _ARITHMETIC for each in node.args):
        return [each.text for each in _outcomes(node) if each.op == "name"]
    return ()


def _outcomes(part: Expr) -> list[Expr]:
    return [each for branch in part.args[::2] for each in _outcomes(branch)] if part.op == "if" else [part]
