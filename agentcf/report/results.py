"""The results that are not one number, as a headline and the lines under it."""

from agentcf.language.answer import (
    Abduction,
    Cause,
    CauseRole,
    Causes,
    Distribution,
    Knockout,
    Learned,
    Ranking,
    Result,
)
from agentcf.language.expression import Value
from agentcf.report.figures import Line, assignment, figure, span, value

MAX_ROWS = 25


def lines(result: Result) -> tuple[str, list[Line]]:
    match result:
        case Causes(causes=causes):
            count = (
                f"{len(causes)} actual cause{'s' * (len(causes) != 1)}"
                if causes
                else "No actual cause among the model's variables"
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
                *learned(result.posterior),
                *(["", "Most probable explanations", *_table(best)] if best else []),
            ]
        case Knockout(variable=variable, impacts=impacts):
            rows = [
                [
                    each.variable if each.value is None else assignment({each.variable: each.value}),
                    f"{figure(each.before)} -> {figure(each.after)}"
                    if each.before is not None and each.after is not None
                    else "",
                    f"{each.distance} step{'s' * (each.distance > 1)} away, loses {each.paths_lost:.0%} of its paths",
                ]
                for each in impacts
            ]
            return f"Knocking out {variable} reaches {len(impacts)} variable{'s' * (len(impacts) != 1)}", _table(rows)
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


def learned(posterior: tuple[Learned, ...]) -> list[Line]:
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
