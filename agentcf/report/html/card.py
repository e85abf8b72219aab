"""One answer: its words, its range and its worlds."""

from markupsafe import Markup

from agentcf.engine.cache import structure_for
from agentcf.engine.graph import full_graph
from agentcf.engine.problem import Problem
from agentcf.engine.settings import Settings
from agentcf.errors import AgentCFError
from agentcf.language.answer import Answer
from agentcf.language.expression import Expr
from agentcf.language.printer import unparse
from agentcf.language.query import check_query, read_query
from agentcf.report.answer import outline
from agentcf.report.figures import figure
from agentcf.report.html import graphs
from agentcf.report.html.charts import UNIT, Bar, bar
from agentcf.report.html.rendering import render
from agentcf.report.html.worlds import worlds_of

MOST_LINES = 60


def answer_card(answer: Answer, question: str | None = None) -> Markup:
    asked, worlds, drawing = _asked(answer), None, None
    query = answer.query or (unparse(asked[1]) if asked else None)
    if asked:
        worlds = worlds_of(*asked, answer)
        drawing = graphs.draw(full_graph(asked[0].structure), worlds) if worlds.variables else None
    words = outline(answer, query)
    sentences = dict.fromkeys(each.sentence for each in answer.readings if each.sentence)
    return Markup(
        render(
            "answer.html",
            answer=answer,
            question=question or " ".join(sentences),
            query=query,
            words=words,
            range_line=_line(answer, words.percent),
            worlds=worlds,
            drawing=drawing,
            graphs=graphs,
            most=MOST_LINES,
        )
    )


def _asked(answer: Answer) -> tuple[Problem, Expr] | None:
    """A fresh answer remembers its problem, data included. A saved one may hold its model and query as text."""
    if answer.details.asked:
        problem, expr = answer.details.asked
        return problem, expr
    try:
        if not (answer.query and (model := answer.causal_model())):
            return None
        expr = read_query(answer.query)
        structure = structure_for(model, expr)
        check_query(expr, structure)
    except AgentCFError:
        return None
    return Problem(structure, Settings()), expr


def _line(answer: Answer, percent: bool) -> Bar | None:
    if answer.value is None and answer.bounds is None:
        return None
    others = {"without looking at this case": answer.interventional, "without the change": answer.baseline}
    marks = {f"{figure(number, percent)} {name}": number for name, number in others.items() if number is not None}
    interval = (answer.interval.low, answer.interval.high) if answer.interval else None
    if not (percent or marks or interval or answer.bounds):
        return None
    axis = UNIT if percent else None
    return bar(answer.value, bounds=answer.bounds, interval=interval, marks=marks, axis=axis, percent=percent)
