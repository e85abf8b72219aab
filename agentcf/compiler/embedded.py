"""How the tuned embedded model reads: with no instructions, under a grammar, and only if it is confident."""

import re
from collections.abc import Sequence
from functools import cached_property

from agentcf.compiler.confidence import RULED_OUT, Choice, Fork, Token, choices_in, surprisal, tokens_of
from agentcf.compiler.context import Context, Interpretation
from agentcf.compiler.draft import CannotCompile, Draft, Rejected
from agentcf.compiler.functions import variables_of
from agentcf.compiler.grammar import grammar_for
from agentcf.compiler.outcome import MISREADINGS, Outcome, outcome_of
from agentcf.compiler.transcript import CASE_WORDS, prompt_for, read_reply, shown_variables
from agentcf.errors import ModelError
from agentcf.language.expression import walk
from agentcf.language.functions.translation import FAILS
from agentcf.llm.exchange import Completion, Dialogue, Reply

MOST_SURPRISAL = 0.7
"""Past this a reading is not trusted. `python -m reader.calibrate` finds it on examples that were not trained on."""
DOUBT = 0.5
"""What each doubt of the checks adds to the surprisal."""
LEAST_FORK = 0.04
FORK_TOKENS = 120
"""About the most that is written to see where forks lead."""
CALL_TOKENS = 6
"""What a request costs besides."""
UNSURE = "I am not sure that I read this rightly, so I give no number. My best reading is below."
_CASE = re.compile(rf"^[\d,]+ (?:{'|'.join(CASE_WORDS)}) ", re.MULTILINE)

Tokens = Sequence[Token]


class EmbeddedReader:
    learns = False

    def __init__(self, sentences: list[str], context: Context, limit: float = MOST_SURPRISAL) -> None:
        self._sentences, self._context, self._limit = sentences, context, limit
        self._prompt = prompt_for(sentences, context)
        names = shown_variables(context.model, sentences) if context.model else None
        self._names = [*variables_of(context.program), FAILS] if context.program else names
        self._first: Tokens = ()
        self._tokens: Tokens = ()
        self._replies: dict[Completion, Reply] = {}

    def draft(self, problems: list[str], read: Interpretation | None) -> Dialogue[Draft]:
        """A small model learns nothing from a message, so a repair is its next likeliest reading."""
        if not problems:
            self._first = self._tokens = yield from self._written(())
        elif defined := _names_for_the_case(read):
            self._tokens = yield from self._written(_before_the_case(self._tokens), defined)
        elif self._openings:
            self._tokens = yield from self._written(self._openings.pop(0))
        else:
            raise Rejected(*problems)
        return _draft_in(self._tokens)

    def objections(self, outcome: Outcome) -> Dialogue[list[str]]:
        if (yield from self._is_confident(outcome)):
            return []
        if outcome.doubts and self._openings:
            return [*outcome.doubts]
        raise CannotCompile(" ".join([UNSURE, *outcome.doubts]))

    def _is_confident(self, own: Outcome) -> Dialogue[bool]:
        """Follow the likeliest forks for as long as they could decide it. Many only reword the same reading."""
        choices, findings = self._choices(self._tokens), dict[Fork, bool | None]()
        waiting, limit = _affordable(choices), self._limit - DOUBT * len(own.doubts)
        while surprisal(choices, findings) > limit:
            if surprisal(choices, {**findings, **dict.fromkeys(waiting, True)}) > limit:
                return False
            fork = waiting.pop(0)
            other = self._outcome((yield from self._written([*self._tokens[: fork.at], Token(fork.text)])))
            findings[fork] = own.agrees_with(other) if other and len(other.doubts) <= len(own.doubts) else None
        return True

    @cached_property
    def _openings(self) -> list[Tokens]:
        """How the first reply might have started instead, likeliest first, if that could be trusted in its place."""
        ranked = []
        for choice in self._choices(self._first):
            for fork in choice.forks:
                others = sum(each.probability for each in choice.forks if each != fork) + choice.unlisted
                taken = Choice(fork.probability, (), others + RULED_OUT * choice.taken)
                if surprisal([taken], {}) <= self._limit:
                    token = Token(fork.text, taken.taken / (taken.taken + taken.unlisted))
                    ranked.append([*self._first[: fork.at], token])
        return sorted(ranked, key=lambda opening: -opening[-1].probability)

    def _written(self, opening: Tokens, case_names: Sequence[str] = ()) -> Dialogue[Tokens]:
        """A whole reply that starts so. With `case_names`, only the case is left to write, in those names."""
        if _has_ended(opening):
            return opening
        start, case_only = _text(opening), bool(case_names or self._context.model)
        request = Completion(
            text=self._prompt + start,
            grammar=grammar_for(self._sentences, self._context, case_names or self._names, case_only, start),
            max_tokens=min(100 + len(self._prompt), 900),
        )
        if request not in self._replies:
            self._replies[request] = yield request
        return (*opening, *tokens_of(self._replies[request]))

    def _choices(self, tokens: Tokens) -> list[Choice]:
        return [*choices_in(tokens, prompt_for([], self._context))]

    def _outcome(self, tokens: Tokens) -> Outcome | None:
        try:
            return outcome_of(_draft_in(tokens), self._sentences, self._context)
        except (CannotCompile, *MISREADINGS):
            return None


def _affordable(choices: Sequence[Choice]) -> list[Fork]:
    """A fork costs the rest of the reply, so late ones are cheap."""
    forks = [fork for choice in choices for fork in choice.forks if fork.probability >= LEAST_FORK]
    kept, left = [], FORK_TOKENS
    for fork in sorted(forks, key=lambda each: -each.probability):
        if (cost := len(choices) - fork.at + CALL_TOKENS if fork.text else 0) <= left:
            kept.append(fork)
            left -= cost
    return kept


def _has_ended(tokens: Tokens) -> bool:
    """The token that ends a reply has no text."""
    return bool(tokens) and not tokens[-1].text


def _draft_in(tokens: Tokens) -> Draft:
    if not _has_ended(tokens):
        raise Rejected("The reading did not come to an end.")
    return read_reply(_text(tokens))


def _text(tokens: Tokens) -> str:
    return "".join(token.text for token in tokens)


def _before_the_case(tokens: Tokens) -> Tokens:
    found, end = _CASE.search(_text(tokens)), 0
    for count, token in enumerate(tokens):
        if found and (end := end + len(token.text)) > found.start():
            return tokens[:count]
    return tokens[:-1]


def _names_for_the_case(read: Interpretation | None) -> list[str]:
    """The model's variables, if its lines are sound and the case has a name that they lack."""
    if read is None or read.given or not read.story.lines:
        return []
    try:
        defined = read.story.model.variables
    except ModelError:
        return []
    case = [*read.story.events, *(each.expression for each in read.questions)]
    used = {node.text for each in case for node in walk(each) if node.op in ("name", "set", "redraw")}
    return [] if used <= {*defined} else [*defined]
