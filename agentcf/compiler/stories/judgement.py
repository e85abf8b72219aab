"""What the small model is asked, where the words leave a choice. Each reply is a few tokens, held to a grammar."""

import re
from collections.abc import Sequence

from agentcf.compiler.english.lexicon import NEGATORS
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.stories.variables import Variable
from agentcf.llm.exchange import Completion, Dialogue, terminal
from agentcf.prompts import render

LONGEST_PHRASE = 120
MOST_OPTIONS = 8
LEAST_ODDS_OF_OPPOSITE = 0.7
"""Under 1, because the model ranks pairs well but leans towards "alike"."""
_NEGATOR = re.compile(rf"(?i)\b(?:{'|'.join(sorted(NEGATORS))})\b ?")


def is_denial(phrase: Phrase, earlier: Phrase) -> Dialogue[bool]:
    """Whether a phrase about the same thing denies the earlier one. The model drops negations, so code counts them."""
    text = f'"{_plain(earlier)}" and "{_plain(phrase)}":'
    grammar = 'root ::= " alike" | " opposite"'
    reply = yield Completion(preamble=render("opposites"), text=text, grammar=grammar, logprobs=True)
    chances = reply.first_tokens or {}
    if " alike" in chances and " opposite" in chances:
        is_opposite = chances[" opposite"] > LEAST_ODDS_OF_OPPOSITE * chances[" alike"]
    else:
        is_opposite = reply.text.strip()[:1] == "o"
    return is_opposite ^ phrase.negated ^ earlier.negated


def nearest(phrase: Phrase, options: Sequence[Variable]) -> Dialogue[Variable]:
    """The variable that a phrase which shares no word with any is about."""
    by_text = {_plain(each.phrases[0]): each for each in options[:MOST_OPTIONS]}
    if len(by_text) == 1:
        return options[0]
    text = f'Topics: {"; ".join(by_text)}\n"{_plain(phrase)}" is about:'
    grammar = f'root ::= " " ({" | ".join(map(terminal, by_text))}) "\\n"'
    reply = yield Completion(preamble=render("topics"), text=text, grammar=grammar)
    return by_text.get(reply.text.strip(), options[0])


def _plain(phrase: Phrase) -> str:
    """Its own wording if that is short, and otherwise the words that say something."""
    is_whole = phrase_of(phrase.text).stems == phrase.stems and len(phrase.text.split()) <= len(phrase.words) + 3
    text = _NEGATOR.sub("", phrase.text) if is_whole else " ".join(word.text for word in phrase.words)
    return " ".join(re.findall(r"[\w'-]+", text))[:LONGEST_PHRASE]
