"""An answer as plain text: the result first, and then its working."""

import unicodedata
from typing import NamedTuple

from agentcf.compiler.text import literals_in
from agentcf.errors import AgentCFError
from agentcf.language.answer import (
    Abduction,
    Answer,
    Cause,
    CauseRole,
    Causes,
    Distribution,
    Identification,
    Knockout,
    Learned,
    NextExperiment,
    Ranking,
    Result,
    Sensitivity,
)
from agentcf.language.expression import Expr, Value, settings_in, terms_in
from agentcf.language.printer import unparse
from agentcf.language.query import read_query
from agentcf.quoting import counted
from agentcf.report.figures import Line, assignment, figure, items, sections, span, value

MAX_ROWS = 25
_RUNGS = {1: "observational", 2: "interventional", 3: "counterfactual"}


class Outline(NamedTuple):
    """An answer's words, for the terminal and the HTML report alike."""

    head: str
    standing: str
    lines: list[Line]
    sections: dict[str, list[Line]]
    footer: str
    percent: bool
    """Whether its number is a probability."""


def describe(answer: Answer, query: str | None = None) -> str:
    """`query` is the text that was asked, if the answer does not carry it."""
    words = outline(answer, query)
    lead = _opening(words)
    # A further question of the same message has the first one's model, so its working is left out.
    for other in answer.others:
        lead += ["", *_opening(outline(other)), f"  {other.query}"]
    return "\n\n".join(filter(None, [sections(lead, words.sections), sections([words.footer])]))


def _opening(words: Outline) -> list[Line]:
    return ["  ".join(filter(None, [words.head, words.standing])), *words.lines]


def outline(answer: Answer, query: str | None = None) -> Outline:
    try:
        expr = read_query(answer.query or query or "")
    except AgentCFError:
        expr = Expr("")
    terms = [each.op for each in terms_in(expr)]
    percent = terms == ["P"] and (expr.op == "P" or (expr.op == "compare" and any(arg.op == "P" for arg in expr.args)))
    readings: list[Line] = [
        [each.line, f'"{" ".join(each.sentence.split())}"' if each.sentence else ""] for each in answer.readings
    ]
    if answer.query and not any(each.line == answer.query for each in answer.readings):
        readings.append([answer.query, ""])
    working: dict[str, list[Line]] = {
        "Warnings": items(answer.warnings),
        "How I read your question": readings,
        "What the evidence says about this case": _learned(answer.abduction),
        "Assumptions": items(answer.assumptions),
        "What would change the answer": [_variation(each, percent) for each in answer.sensitivity],
        "Missing numbers": items(answer.missing),
        "What would settle it": _advice(answer.next_experiment, percent),
        "Routes passed over": _passed_over(answer),
        "Estimand": items((answer.estimand.text,) if answer.estimand else ()),
        "Causal paths": items(" -> ".join(path) for path in answer.paths),
    }
    footer = [f"Method: {answer.method}."] * bool(answer.method) + [f"Read by {answer.llm}."] * bool(answer.llm)
    footer += [f"Route: {answer.route}."] * bool(answer.route) + [f"Claim {answer.claim}."] * bool(answer.claim)
    filled = {title: lines for title, lines in working.items() if lines}
    head, standing, lines = _lead(answer, expr, percent)
    lines = [answer.paraphrase, *lines] if answer.paraphrase else lines
    return Outline(head, standing, lines, filled, " ".join(footer), percent)


def _passed_over(answer: Answer) -> list[Line]:
    routes: dict[str, list[str]] = {}
    for each in answer.passed_over:
        routes.setdefault(each.reason, []).append(each.route)
    return items(f"{', '.join(names)}: {reason}" for reason, names in routes.items())


def _lead(answer: Answer, expr: Expr, percent: bool) -> tuple[str, str, list[Line]]:
    if answer.status == "abstained":
        return f"No answer. {answer.reason or ''}".strip(), "", []
    number = _point_or_bounds(answer.value, answer.bounds, percent)
    if number and answer.unit and not percent:
        number = f"{answer.unit}{number}" if unicodedata.category(answer.unit[0]) == "Sc" else f"{number} {answer.unit}"
    standing = [answer.status.replace("_", " ")]
    standing += ["sharp" if answer.sharp else "perhaps not the tightest"] if answer.bounds else ["exact"] * answer.exact
    standing += ["estimated"] * (not answer.exact) + ["assumption-laden"] * answer.assumption_laden
    label = ", ".join(standing) + (f" ({_RUNGS[answer.rung]})" if answer.rung and not answer.result else "")
    if answer.result:
        head, lines = _result(answer.result)
    elif answer.verdict == "unknown" and expr.op == "P" and (leaning := _leaning(answer)):
        head, lines = f"{leaning} ({number})", []
    elif answer.verdict:
        head = {"yes": "Yes", "no": "No", "unknown": "Cannot tell"}[answer.verdict]
        lines = [
            f"The {'difference' if len(terms_in(expr)) > 1 else 'chance' if percent else 'value'} is {number}."
        ] * bool(number)
    else:
        head, lines = (f"Not determined: {number}" if answer.status == "not_identified" else number), []
    if any(each.line.startswith("assume ") and literals_in(each.line) for each in answer.readings):
        head = f"A guess: {head}"
        lines.insert(0, "It rests on numbers that your text does not give, in the lines marked `assume`.")
    if answer.interval:
        size = f", from {answer.effective_sample_size:,.0f} effective samples" if answer.effective_sample_size else ""
        ends = span((answer.interval.low, answer.interval.high), percent)
        lines.append(f"{answer.interval.level:.0%} {answer.interval.kind} interval: {ends}{size}.")
    if answer.baseline is not None and answer.route in ("replay", "experiment") and answer.baseline != 0:
        lines.append(f"Without the change: {figure(answer.baseline, percent)}.")
    if answer.reason:
        lines.append(f"Why no single number: {answer.reason.rstrip('.')}.")
    if answer.interventional is not None:
        changes = dict.fromkeys(map(unparse, settings_in(expr)))
        doing = f"Setting {', '.join(changes)}" if len(terms_in(expr)) == len(changes) == 1 else "The same change"
        lines.append(f"{doing} without looking at this case would give {figure(answer.interventional, percent)}.")
    return head, label, lines


def _leaning(answer: Answer) -> str | None:
    """Which way a chance points, if all of its range does."""
    ends = (answer.interval.low, answer.interval.high) if answer.interval else answer.bounds or (answer.value or 0,)
    if min(ends) > 0.5 or max(ends) < 0.5:
        return "Probably" if min(ends) > 0.5 else "Probably not"
    return "As likely as not" if min(ends) == max(ends) else None


def _point_or_bounds(point: float | None, bounds: tuple[float, float] | None, percent: bool) -> str:
    return figure(point, percent) if point is not None else span(bounds, percent) if bounds else ""


def _variation(change: Sensitivity, percent: bool) -> list[str]:
    return [
        f"with {change.replacement}",
        " ".join(filter(None, [change.verdict, _point_or_bounds(change.value, change.bounds, percent)])),
    ]


def _advice(advice: NextExperiment | None, percent: bool) -> list[Line]:
    if advice is None:
        return []
    assuming = f"Assuming {advice.assumption} gives {_point_or_bounds(advice.value, advice.bounds, percent)}."
    return items((advice.description, assuming) if advice.assumption else (advice.description,))


def describe_identification(found: Identification) -> str:
    def group(names: tuple[str, ...]) -> str:
        return "{" + ", ".join(names) + "}"

    rows = [["estimand", found.estimand.text], ["LaTeX", found.estimand.latex]] if found.estimand else []
    rows += [["adjust for", " or ".join(group(each) if each else "nothing" for each in found.back_door)]] * bool(
        found.back_door
    )
    rows += [["front door", group(found.front_door)]] if found.front_door else []
    rows += [
        ["instrument", f"{name} given {group(given)}" if given else name] for name, given in found.instruments.items()
    ]
    head = "Identified by the graph." if found.identified else f"Not identified by the graph: {found.reason}."
    return sections([head, *rows])


def _result(result: Result) -> tuple[str, list[Line]]:
    """The headline of a result that is not one number, and the lines under it."""
    match result:
        case Causes(causes=causes):
            count = (
                f"{counted(len(causes), 'actual cause')}" if causes else "No actual cause among the model's variables"
            )
            return count, _table([_cause(cause) for cause in causes])
        case CauseRole():
            roles = {
                "a but-for cause": result.but_for,
                "an actual cause, alone or with others, but not a but-for cause": result.part_of_cause,
                "not a cause": result.neither,
            }
            told = [role if p > 1 - 1e-12 else f"{role} ({figure(p, True)})" for role, p in roles.items() if p > 1e-12]
            return f"It was {', or '.join(told)}", [f"Its degree of responsibility is {figure(result.responsibility)}."]
        case Distribution(probabilities=((only, chance),)):
            return value(only), [[value(only), figure(chance, True)]]
        case Distribution():
            rows = [[value(each), figure(p, True)] for each, p in result.probabilities]
            rows = rows or [[f"{100 * level:g}% quantile", figure(each)] for level, each in result.quantiles]
            moments = (
                f"Mean {figure(result.mean)}, sd {figure(result.sd or 0)}"
                if result.mean is not None
                else "Distribution"
            )
            return _possible(result.possible) if result.possible and not rows else moments, _table(rows)
        case Abduction():
            best = [
                [figure(each.probability or 0, True), assignment(each.noise)]
                for each in result.explanations
                if each.noise
            ]
            return "What the evidence says about this case", [
                *_learned(result.posterior),
                *(["", "Most probable explanations", *_table(best)] if best else []),
            ]
        case Knockout(variable=variable, impacts=impacts):
            rows = [
                [
                    each.variable if each.value is None else assignment({each.variable: each.value}),
                    f"{figure(each.before)} -> {figure(each.after)}"
                    if each.before is not None and each.after is not None
                    else "",
                    f"{counted(each.distance, 'step')} away, loses {each.paths_lost:.0%} of its paths",
                ]
                for each in impacts
            ]
            return f"Knocking out {variable} reaches {counted(len(impacts), 'variable')}", _table(rows)
    return _ranking(result)


def _possible(values: tuple[Value, ...]) -> str:
    if len(values) == 1:
        return f"Only {value(values[0])}"
    more = f" ... and {len(values) - MAX_ROWS:,} more" * (len(values) > MAX_ROWS)
    return f"Possible values: {', '.join(map(value, values[:MAX_ROWS]))}{more}"


def _table(rows: list[list[str]]) -> list[Line]:
    more = [f"  ... and {len(rows) - MAX_ROWS} more; --json lists all"] * (len(rows) > MAX_ROWS)
    return [*rows[:MAX_ROWS], *more]


def _cause(cause: Cause) -> list[str]:
    how = "but-for" if cause.but_for else f"with {assignment(cause.witness)} held" if cause.witness else "together"
    chance = (
        "possibly"
        if cause.probability is None
        else ""
        if cause.probability == 1
        else f"{figure(cause.probability, True)} likely"
    )
    return [assignment(cause.variables), how, f"responsibility {cause.responsibility:.2g}", chance]


def _learned(posterior: tuple[Learned, ...]) -> list[Line]:
    def row(each: Learned) -> list[str]:
        chance = each.value is not None
        if each.prior is None:
            return [each.variable, f"must have been {value(each.posterior if each.value is None else each.value)}"]
        about = (
            ""
            if each.value is None
            else " came up"
            if each.noise.startswith("bernoulli")
            else f" gave {value(each.value)}"
        )
        spread = "" if each.sd is None else f" (sd {figure(each.sd)})" if each.sd else " exactly"
        return [
            f"{each.variable}: {each.noise}{about}",
            f"{figure(each.prior, chance)} -> {figure(each.posterior, chance)}{spread}",
        ]

    return _table([row(each) for each in posterior])


def _ranking(ranking: Ranking) -> tuple[str, list[Line]]:
    rows = [
        [
            assignment({o.variable: o.value}),
            span(o.bounds) if o.bounds else f"{round(o.effect or 0, 12):+.4g}",
            o.status.replace("_", " "),
            f"cost {o.cost:g}",
        ]
        for o in ranking.options
    ]
    helps = bool(ranking.options) and (ranking.options[0].score or 0) > 1e-12
    return f"Best change: {rows[0][0]}" if helps else "No single change is certain to help", _table(rows)
