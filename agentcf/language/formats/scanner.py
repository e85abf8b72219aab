"""Read another tool's file one token at a time, knowing the line."""

import re

from agentcf.errors import ModelError
from agentcf.language.structure import place
from agentcf.quoting import quote

QUOTED = r'"(?:[^"\\]|\\.)*+"'
_GAP = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/|(?<!\S)#[^\n]*)*+", re.DOTALL)
_UNCLOSED = {'"': "a quote is never closed. Close it.", "/*": "a comment is never closed. End it with `*/`."}


class Scanner:
    """`token` is the next token, or "" at the end. `words` and `signs` are the format's patterns."""

    def __init__(self, text: str, source: str, words: str, signs: str) -> None:
        self.text, self.source = text, source
        self.pattern = re.compile(rf"/\*|{signs}|(?P<word>{QUOTED}|{words})|.|$", re.DOTALL)
        self.start, self.line = 0, 1
        self.resume(0)

    def resume(self, at: int) -> None:
        """Go on with the first token from an offset."""
        gap = _GAP.match(self.text, at)
        found = gap and self.pattern.match(self.text, gap.end())
        assert found, "both patterns match anywhere"
        self.token: str = found[0]
        self.is_word = found["word"] is not None
        if self.token:
            self.line += self.text.count("\n", self.start, found.start())
        self.start, self.end = found.span()
        if self.token in _UNCLOSED:
            raise self.error(_UNCLOSED[self.token])

    def unquoted(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Match the text itself from the next token on, for names that a tool wrote without quotes."""
        return pattern.match(self.text, self.start)

    def take(self) -> str:
        token = self.token
        self.resume(self.end)
        return token

    def accept(self, *tokens: str) -> bool:
        """Pass one of these signs or keywords, in any letter case, if it is next."""
        found = self.token.lower() in tokens
        if found:
            self.resume(self.end)
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(f"`{token}`")

    def word(self, wanted: str) -> str:
        """A bare or quoted word, without its quotes."""
        if not self.is_word:
            raise self.unexpected(wanted)
        token = self.take()
        return token[1:-1].replace("\\\n", "").replace('\\"', '"') if token[0] == '"' else token

    def error(self, message: object, line: int | None = None) -> ModelError:
        return ModelError(f"{place(self.source, line or self.line)}: {message}")

    def unexpected(self, wanted: str) -> ModelError:
        if not self.token:
            return self.error(f"the file ends where {wanted} should be. Add the rest, or export it again.")
        return self.error(
            f"expected {wanted}, but found {quote(self.token)}. Remove it, or put straight quotes around a name."
        )
