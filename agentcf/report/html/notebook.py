"""An answer as the output of a notebook's cell."""

from agentcf.language.answer import Answer
from agentcf.report.html.card import answer_card
from agentcf.report.html.rendering import render


def as_html(answer: Answer) -> str:
    return render("notebook.html", card=answer_card(answer))
