"""The section of answers: those that were named, or else the latest that `agentcf ask` kept."""

from collections.abc import Sequence
from contextlib import suppress

from markupsafe import Markup

from agentcf.errors import DataError
from agentcf.language.answer import Answer
from agentcf.ledger import Ledger
from agentcf.ledger.claim import LedgerError
from agentcf.report.html.card import answer_card
from agentcf.report.html.rendering import render
from agentcf.report.kept_answers import kept_answers, read_answer
from agentcf.store import Store

LATEST = 3


def answers_section(answers: Sequence[Answer], store: Store | None, notes: Sequence[str] = ()) -> Markup:
    cards = [answer_card(each, _question(each, store)) for each in answers]
    return Markup(render("answers.html", cards=cards, notes=notes))


def latest_section(store: Store | None, *, claimed_only: bool) -> Markup:
    """With `claimed_only`, an answer that was logged in another store is passed over."""
    answers, notes = [], []
    for path in kept_answers():
        try:
            answer = read_answer(path)
        except DataError as error:
            notes.append(f"Skipped: {error}")
            continue
        if not claimed_only or _question(answer, store) is not None:
            answers.append(answer)
            if len(answers) == LATEST + 1:
                notes.append(f"Older answers are left out. Name one in {path.parent} with --answer.")
                break
    return answers_section(answers[:LATEST], store, notes)


def _question(answer: Answer, store: Store | None) -> str | None:
    """As it was asked, which only its claim holds."""
    if store and answer.claim:
        with suppress(LedgerError):
            return Ledger(store).claim(answer.claim).query
    return None
