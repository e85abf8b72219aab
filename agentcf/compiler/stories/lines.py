"""For a rule whose shape code does not know, the small model writes the line, from the sentence's own words."""

import re
from collections.abc import Iterable

from agentcf.compiler.english import cues
from agentcf.compiler.english.formulas import SaidFormula
from agentcf.compiler.english.passages import Passage
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.english.rules import SaidRule
from agentcf.compiler.stories.amounts import add_formula
from agentcf.compiler.stories.notation import KEYWORDS, Mention, gives_amount, head, mentions, read_terms
from agentcf.compiler.stories.statements import add_rule
from agentcf.compiler.stories.story import Story
from agentcf.llm.exchange import Completion, Dialogue, terminal
from agentcf.prompts import render

_OR = cues.cue(r"or|either")
_HINDERS = re.compile(r"(?i)\b(?:unless|except|stop|keep|block)")


def write_line(passage: Passage, story: Story) -> Dialogue[bool]:
    """False if the model takes it for no rule, or writes a line that the sentence does not bear out."""
    words = [
        word.text for word in phrase_of(passage.text).words if word.text.isidentifier() and word.text not in KEYWORDS
    ]
    if len(words) < 2:
        return False
    grammar = _grammar(passage, words)
    reply = yield Completion(preamble=render("lines"), text=f"# {passage.text}\n", grammar=grammar, max_tokens=48)
    terms = read_terms(reply.text)
    named = [each.name for each in mentions(terms)]
    drops_a_number = any(each.literal not in terms for each in passage.numbers)
    if reply.stop != "end" or terms[1:2] != ("=",) or len({*named}) < max(len(named), 2) or drops_a_number:
        return False
    effect, body = (
        _as_phrase(head(terms)),
        tuple(_as_phrase(t) if isinstance(t, Mention) else t for t in terms[2:]),
    )
    if gives_amount(terms[2:]):
        add_formula(SaidFormula(effect, body), passage.sentence, story)
    elif not add_rule(SaidRule((effect,), body), passage.sentence, story):
        return False
    story.warn(f'Check the reading of "{passage.text}": its shape is unusual.')
    return True


def _as_phrase(mention: Mention) -> Phrase:
    phrase = phrase_of(mention.name)
    return ~phrase if mention.negated else phrase


def _grammar(passage: Passage, words: list[str]) -> str:
    """Only the passage's words, numbers and connectives."""
    numbers = [each.literal for each in passage.numbers]
    if numbers:
        operators, atom = ["+", "-", "*", "/"], f"name | {_one_of(numbers)}"
    else:
        operators = ["and", "or"] if passage.has(_OR) else ["and"]
        is_negated = phrase_of(passage.text).negated or passage.has(_HINDERS) or passage.has(cues.PREVENTS)
        atom = '"not "? name' if is_negated else "name"
    return (
        f'root ::= ("skip" | name " = " atom (" " {_one_of(operators)} " " atom){{0,6}}) "\\n"\n'
        f"atom ::= {atom}\n"
        'name ::= word ("_" word){0,2}\n'
        f"word ::= {_one_of(words)}\n"
    )


def _one_of(texts: Iterable[str]) -> str:
    return f"({' | '.join(map(terminal, dict.fromkeys(texts)))})"
