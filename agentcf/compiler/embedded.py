"""How the tuned embedded model reads: with no instructions, under a grammar, and only if it is confident."""

import re
from collections.abc import Sequence
from itertools import accumulate

from agentcf.compiler.context import Context, Interpretation
from agentcf.compiler.draft import CannotCompile, Draft, Rejected
from agentcf.compiler.functions import variables_of
from agentcf.compiler.grammar import KEYWORDS, grammar_for
from agentcf.compiler.transcript import CASE_WORDS, prompt_for, read_reply, shown_variables
from agentcf.errors import ModelError
from agentcf.language.expression import walk
from agentcf.language.functions.translation import FAILS
from agentcf.llm.exchange import Completion, Dialogue

MOST_SURPRISAL = 1.5
"""Past this a reading is not trusted. `python -m reader.calibrate` finds it on examples that were not trained on."""
DOUBT = 1.0
"""What each doubt of the checks adds to the surprisal."""
NAMING = 0.25
"""The weight of a new name's tokens. Many names would do, but one may stand where an old name belongs."""
UNSURE = "I am not sure that I read this rightly, so I give no number. My best reading is below."
_WORD = re.compile(r"[^\W\d]\w*")
_CITATION = re.compile(r"^[\d,]+(?= )", re.MULTILINE)
_CASE = re.compile(rf"^[\d,]+ (?:{'|'.join(CASE_WORDS)}) ", re.MULTILINE)
_FREE_CHOICE = re.compile(r' in "[^"]*"$|(?<=\[)[^\[\]\n]+(?=: )', re.MULTILINE)

Tokens = Sequence[tuple[str, float]]


class Improbable(CannotCompile):
    def __init__(self, message: str, surprisal: float) -> None:
        super().__init__(message)
        self.surprisal = surprisal


class EmbeddedReader:
    tries = 2

    def __init__(self, sentences: list[str], context: Context) -> None:
        self._sentences, self._context = sentences, context
        self._prompt = prompt_for(sentences, context)
        self._tokens: Tokens = ()
        self._is_repaired = False

    def draft(self, problems: list[str], read: Interpretation | None) -> Dialogue[Draft]:
        """A small model learns nothing from a message. It keeps what was sound, and the grammar rules out the rest."""
        context, kept, seed = self._context, 0, None
        names = shown_variables(context.model, self._sentences) if context.model else None
        names = [*variables_of(context.program), FAILS] if context.program else names
        case_only = bool(context.model)
        if problems and (defined := _names_for_the_case(read)):
            kept, names, case_only = _start_of_case(self._tokens), defined, True
        elif problems:
            kept, seed = 0 if context.subjects else _start_of_weakest_line(self._tokens, self._surprisals()), 0
        tokens, self._is_repaired = self._tokens[:kept], bool(problems)
        reply = yield Completion(
            text=self._prompt + _text(tokens),
            grammar=grammar_for(self._sentences, context, names, case_only),
            max_tokens=min(100 + len(self._prompt), 900),
            seed=seed,
        )
        self._tokens = (*tokens, *(reply.token_logprobs or [(reply.text, 0.0)]))
        if reply.stop == "length":
            raise Rejected("The reading did not come to an end.")
        return read_reply(_text(tokens) + reply.text)

    def objections(self, doubts: list[str], read: Interpretation | None) -> Dialogue[list[str]]:
        if doubts and not self._is_repaired:
            return doubts
        if (found := sum(self._surprisals()) + DOUBT * len(doubts)) > MOST_SURPRISAL:
            raise Improbable(" ".join([UNSURE, *doubts]), found)
        yield from ()  # Unlike a hosted model, it needs no call to tell.
        return []

    def _surprisals(self) -> list[float]:
        return surprisals(self._tokens, prompt_for([], self._context))


def surprisals(tokens: Tokens, background: str) -> list[float]:
    """Minus each token's log-probability, less the choices that cannot change the answer."""
    text = _text(tokens)
    weights = [1.0] * (len(text) + 1)
    case = found.start() if (found := _CASE.search(text)) else len(text)
    known = {*KEYWORDS, "about", "none", *_WORD.findall(background)}
    for word in _WORD.finditer(text[:case]):
        if word[0] not in known:
            weights[word.start() : word.end()] = [NAMING] * len(word[0])
        known.add(word[0])
    for free in (*_CITATION.finditer(text), *_FREE_CHOICE.finditer(text)):
        weights[free.start() : free.end()] = [0.0] * len(free[0])
    ends = accumulate(len(token) for token, _ in tokens)
    return [-logprob * weights[end - bool(token)] for (token, logprob), end in zip(tokens, ends, strict=True)]


def _text(tokens: Tokens) -> str:
    return "".join(token for token, _ in tokens)


def _start_of_case(tokens: Tokens) -> int:
    found = _CASE.search(_text(tokens))
    return _tokens_before(tokens, found.start()) if found else len(tokens)


def _start_of_weakest_line(tokens: Tokens, surprisals: list[float]) -> int:
    weakest = surprisals.index(max(surprisals))
    return _tokens_before(tokens, _text(tokens[:weakest]).rfind("\n") + 1)


def _tokens_before(tokens: Tokens, place: int) -> int:
    end = 0
    for count, (token, _) in enumerate(tokens):
        if (end := end + len(token)) > place:
            return count
    return len(tokens)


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
