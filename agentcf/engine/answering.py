"""From a checked query to its `Answer`."""

import itertools
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agentcf.engine.cache import invalidate
from agentcf.engine.clock import Clock, OutOfTime
from agentcf.engine.details import assumed_lines, changed_conditions, couplings, details
from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.graph import full_graph
from agentcf.engine.identification.criteria import adjusts
from agentcf.engine.identification.solver import Solver
from agentcf.engine.inference.abduction import abduce
from agentcf.engine.interval_arithmetic import trivial_range
from agentcf.engine.large_integers import check_digits
from agentcf.engine.problem import Problem
from agentcf.engine.solution import Solution
from agentcf.engine.twin_network import lay_out
from agentcf.engine.verbs.causes import all_causes, role
from agentcf.engine.verbs.distribution import distribution
from agentcf.engine.verbs.knockout import knockout
from agentcf.engine.verbs.ranking import rank_interventions
from agentcf.language.answer import Answer, Details, Interval, Status, Verdict
from agentcf.language.arithmetic import COMPARE, constant
from agentcf.language.expression import GRAPH_QUESTIONS, MIRRORED, VERBS, Expr, difference, literal, name, term
from agentcf.language.query import is_graph_question, rung

TIE = 1e-9


def answer(problem: Problem, expr: Expr) -> Answer:
    try:
        fields = Clock(problem.settings.time_limit).run(lambda: _fields(problem, expr))
    except OutOfTime:
        invalidate(problem.structure)
        reason = f"No answer was found in {problem.settings.time_limit:g} s. Raise `time_limit`, or simplify the query."
        fields = {"status": "abstained", "reason": reason}
    except Inapplicable as why:
        fields = {"status": "abstained", "reason": f"{str(why)[0].upper()}{str(why)[1:]}."}
    assumed = fields.pop("assumed_lines") if "assumed_lines" in fields else assumed_lines(problem.structure, expr)
    fields["warnings"] = tuple(dict.fromkeys([*fields.get("warnings", ()), *problem.warnings]))
    fields.setdefault("details", Details()).asked = (problem, expr)
    return Answer(
        **fields,
        assumptions=tuple(dict.fromkeys([*assumed, *problem.assumptions])),
        assumption_laden=bool(assumed),
    )


def _fields(problem: Problem, expr: Expr) -> dict[str, Any]:
    if is_graph_question(expr):
        verdict = "yes" if _holds_on_the_graph(problem, expr) else "no"
        return {"status": "identified", "verdict": verdict, "method": "the graph alone"}
    if expr.op in VERBS:
        return _verb(problem, expr)
    return _comparison(problem, expr) if expr.op == "compare" else _quantity(problem, expr)[0]


def _status(problem: Problem, expr: Expr, found: Solution) -> Status:
    if found.is_point:
        return "identified"
    low, high = trivial_range(problem.structure, expr)
    margin = 0.0 if found.settled else TIE if found.rounding is None else found.rounding
    return "bounded" if found.low > low + margin or found.high < high - margin else "not_identified"


def _quantity(problem: Problem, expr: Expr) -> tuple[dict[str, Any], Solution]:
    found, solver = problem.solve(expr)
    if expr.op == "P":
        found = found.within((0.0, 1.0))
    level, status = rung(expr), _status(problem, expr, found)
    fields: dict[str, Any] = {"status": status, "rung": level, "method": found.method, "exact": found.interval is None}
    if status == "identified":
        fields["value"] = found.low + 0.0
    else:
        trivial = trivial_range(problem.structure, expr)
        found = found.within(trivial) if status == "bounded" else replace(found, low=trivial[0], high=trivial[1])
        reasons = [_blocker(solver, expr), found.reason]
        fields |= {
            "bounds": (found.low + 0.0, found.high + 0.0),
            "sharp": found.sharp,
            "reason": "; ".join(filter(None, reasons)) or None,
        }
    if found.interval and all(map(math.isfinite, found.interval)):
        fields["interval"] = Interval(low=found.interval[0], high=found.interval[1])
    fields |= {
        "effective_sample_size": found.effective_sample_size,
        "details": details(problem, solver, expr, found, level),
    }
    if problem.table is not None and status != "identified" and (empty := fields["details"]["missing"]):
        problem.warnings.append(f"The data have no rows for {', '.join(empty[:5])}{' and more' * (len(empty) > 5)}.")
    problem.warnings += [*filter(None, [found.warning]), *changed_conditions(problem.structure, expr)]
    problem.assumptions += [text for network in solver.networks for text in couplings(network)]
    fields["assumed_lines"] = assumed_lines(problem.structure, expr, None if solver.used_facts else solver.networks)
    return fields, found


def _blocker(solver: Solver, expr: Expr) -> str | None:
    if not solver.used_facts:
        return "it depends on inputs that have no prior"
    return solver.blocker(expr) or "the graph identifies it, but some of the numbers are missing"


def _comparison(problem: Problem, expr: Expr) -> dict[str, Any]:
    """Beside a number, the answer describes the term itself; between two terms, their difference."""
    check_digits(problem.structure, expr)
    verdicts, shown = [], []
    for sign, (left, right) in zip(expr.text.split(), itertools.pairwise(expr.args), strict=True):
        if constant(left) is not None and constant(right) is None:
            left, right, sign = right, left, sign.translate(MIRRORED)
        level = constant(right)
        if level is not None and (number := constant(left)) is not None:
            verdicts.append("yes" if COMPARE[sign](number, level) else "no")
            continue
        fields, found = _quantity(problem, difference(left, right) if level is None else left)
        verdicts.append(_verdict(sign, found, level or 0.0))
        shown.append(fields)
    verdict = "no" if "no" in verdicts else "unknown" if "unknown" in verdicts else "yes"
    return (
        shown[0]
        | {"verdict": verdict}
        | ({"assumed_lines": assumed_lines(problem.structure, expr)} if len(shown) > 1 else {})
    )


def _verdict(sign: str, found: Solution, level: float) -> Verdict:
    tie = TIE * max(abs(level), 1e-3) if found.is_point else 1e-7 * max(abs(level), 1)
    tie = 1e-14 * abs(level) if found.settled else tie
    tie = tie if found.rounding is None else found.rounding
    low, high = (0.0 if abs(end - level) <= tie else end - level for end in found.interval or (found.low, found.high))
    results = {bool(COMPARE[sign](gap, 0.0)) for gap in (low, high, *([0.0] * (low < 0 < high)))}
    return "unknown" if len(results) > 1 else "yes" if results.pop() else "no"


def _holds_on_the_graph(problem: Problem, expr: Expr) -> bool:
    if expr.op not in GRAPH_QUESTIONS:
        parts = [_holds_on_the_graph(problem, part) for part in expr.args]
        return {"and": all(parts), "or": any(parts), "not": not parts[0]}[expr.op]
    graph = full_graph(problem.structure)
    left, right, *rest = ({node.text for node in group.args} for group in expr.args)
    given = rest[0] if rest else set()
    if expr.op == "affects":
        holds = not graph.descendants(left).isdisjoint(right)
    else:
        holds = adjusts(graph, left, right, given) if expr.op == "adjusts" else graph.separated(left, right, given)
    if hidden := sorted(each for each in given if problem.structure.variables[each].latent):
        problem.warnings.append(f"{', '.join(hidden)} cannot be observed, so this holds only in principle.")
    return holds


def _verb(problem: Problem, expr: Expr) -> dict[str, Any]:
    structure, settings = problem.structure, problem.settings
    subjects, given, do = expr.parts
    if expr.op == "knockout":
        exact = True

        def point(asked: Expr) -> float | None:
            nonlocal exact
            with suppress(Inapplicable):
                found = problem.solve(asked)[0]
                exact &= found.interval is None
                return found.low if found.is_point else None
            return None

        fields = knockout(structure, expr, point, has_rates=bool(structure.facts or problem.table))
        downstream = full_graph(structure).descendants([fields["result"].variable])
        return fields | {
            "rung": 2,
            "exact": exact,
            "assumed_lines": assumed_lines(structure, Expr("list", tuple(map(name, downstream)))),
        }
    if expr.op == "distribution":
        return distribution(problem, expr) | {"rung": rung(expr)}
    if expr.op == "rank_interventions":
        return rank_interventions(problem, expr, lambda asked, found: _status(problem, asked, found)) | {
            "rung": 3 if given else 2
        }
    evidence, structure = (*subjects, *given), problem.with_priors_from_facts()
    check_digits(structure, term("P", (literal(1),), evidence, do))
    try:
        if expr.op != "abduce":
            return (role if expr.op == "cause" else all_causes)(structure, expr, settings) | {"rung": 3}
        twin = lay_out(
            structure,
            () if evidence else tuple(name(v) for v, s in structure.variables.items() if not s.unbounded),
            evidence,
            do,
        )
        twin.network.require_mechanisms("abduction")
        found = abduce(twin, settings)
    except Impossible:
        problem.solve(term("P", (literal(1),), evidence))  # Names the observations that conflict.
        raise Inapplicable("the evidence is impossible") from None
    size = found.effective_sample_size
    return {
        "status": "identified",
        "rung": 1,
        "result": found.abduction,
        "method": found.method,
        "exact": size is None,
        "effective_sample_size": size,
    }
