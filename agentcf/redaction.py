"""What is taken out of text before it is stored: in episodes, traces, claims, answers, chats and logs."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

REDACTED = "[redacted]"
SHORTEST_KEY = 12
"""Shorter values, such as the `ollama` that stands in for a key, are too likely to be ordinary words."""
SHORTEST_ECHO = 6

Clean = Callable[[str], str]

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_NAME = re.compile(
    r"(pass(word|wd|phrase|code)|secret|cookie|authorization|credential|jwt|bearer|connectionstring)s?(hash|value)?$"
    r"|(api|app|access|secret|private|signing|encryption|master|account|subscription|license|auth|ssh|session)key(id)?$"
)
_SECRET_WORDS = ("pwd", "pass", "auth", "otp", "dsn")
_BOOKMARKS = re.compile(r"(page|next|continuation|pagination|sync|cursor|bos|eos|pad|unk|stop|first|last)token$")
_HINTS = ("pass", "pwd", "secret", "token", "key", "cookie", "auth", "credential", "jwt", "otp")
_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]{3,64})(\\{0,7}["'])?([ \t]{0,3}[:=][ \t]{0,3})(\\{0,7}["'])?""")
_BARE_VALUE = re.compile(r"""(?:(?:Basic|Bearer|Token|Digest) )?[^\s"'\\,;&<>()\[\]{}]+(?![^\s"'\\,;&<>)\]}])""")
_REST_OF_LINE = re.compile(r"""[^\r\n"'\\]+""")
_SHAPES = {
    re.compile(pattern): hints
    for pattern, hints in {
        r"(?<![\w-])sk-[\w-]{20,}": ("sk-",),
        r"Bearer [\w.~+/=-]{20,}": ("Bearer ",),
        r"\b[sr]k_(?:live|test)_\w{16,}|\bwhsec_\w{20,}": ("k_live_", "k_test_", "whsec_"),
        r"\bgh[pousr]_\w{30,}|\bgithub_pat_\w{30,}": ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"\b(?:glpat-|xox[abeprs]-|pypi-Ag|ya29\.)[\w.-]{20,}": ("glpat-", "xox", "pypi-Ag", "ya29."),
        r"\b(?:hf|gsk|npm)_[A-Za-z0-9]{30,}": ("hf_", "gsk_", "npm_"),
        r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{35}": ("AKIA", "ASIA", "AIza"),
        r"(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*": (".eyJ",),
        r"(?<=hooks\.slack\.com/services/)[\w/]+": ("hooks.slack.com",),
        r"(?s)-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END [A-Z ]{0,30}-----|\Z)": ("PRIVATE KEY",),
    }.items()
}
_URL_PASSWORD = re.compile(r"""(://[^\s:/@"']{0,128}:)([^\s/"']{1,256})(?=@)""")
_client_keys: set[str] = set()


@lru_cache(maxsize=4096)
def names_a_secret(field: str) -> bool:
    """Whether this is a usual name for a credential, in any case style."""
    words = [each.lower() for each in _WORDS.findall(field[-80:])]
    name = "".join(words)
    if not words or len(field) > 80 or field.count(" ") > 3:
        return False
    if name.endswith("token"):
        return not _BOOKMARKS.search(name)
    return bool(_SECRET_NAME.search(name)) or (words[-1] in _SECRET_WORDS and name not in ("pass", "firstpass"))


def is_secret(field: object, value: object) -> bool:
    """A `token` may also be a word or a coin, so under that bare name only a long one counts."""
    if not (isinstance(field, str) and isinstance(value, str | bytes) and value and names_a_secret(field)):
        return False
    return field.lower() not in ("token", "auth") or len(value) >= 8


def remember_key(key: object) -> None:
    if isinstance(key, str) and len(key) >= SHORTEST_KEY:
        _client_keys.add(key)


class Redactor:
    """Strips the secrets that it knows, then whatever looks or is named like one, and then calls the hook."""

    def __init__(self, hook: Clean | None = None) -> None:
        self.hits = 0
        """How often it has changed a text."""
        self.learnt = 0
        self._hook = hook
        self._known = sorted(set(_from_the_environment()), key=len, reverse=True)
        # Each request of a conversation repeats the text of all those before it.
        self._cleaned: dict[str, str] = {}

    def __call__(self, text: str) -> str:
        if (cleaned := self._cleaned.get(text)) is None:
            cleaned = self._clean(text)
            self._cleaned[text] = cleaned
        if cleaned != text:
            self.hits += 1
        return cleaned

    def learn(self, secret: object) -> None:
        """Strip this wherever it is echoed, unless it may be an ordinary word."""
        if not isinstance(secret, str) or len(secret) < SHORTEST_ECHO or REDACTED in secret or secret in self._known:
            return
        if len(secret) >= SHORTEST_KEY or not (secret.isalpha() and secret.islower()) or len(secret) > 8:
            self._known = sorted([*self._known, secret], key=len, reverse=True)
            self._cleaned = {}
            self.learnt += 1

    def throughout(self, data: Any) -> Any:
        """JSON with each of its texts cleaned."""
        if isinstance(data, dict):
            return {self(key) if isinstance(key, str) else key: self.throughout(each) for key, each in data.items()}
        if isinstance(data, list | tuple):
            return [self.throughout(each) for each in data]
        return self(data) if isinstance(data, str) else data

    def _clean(self, text: str) -> str:
        if len(text) >= SHORTEST_ECHO:
            for secret in (*self._known, *_client_keys):
                text = text.replace(secret, REDACTED)
            for shape, hints in _SHAPES.items():
                if any(hint in text for hint in hints):
                    text = shape.sub(REDACTED, text)
            found: list[str] = []
            if "://" in text and "@" in text:
                found += (password for _, password in _URL_PASSWORD.findall(text))
                text = _URL_PASSWORD.sub(rf"\1{REDACTED}", text)
            if (":" in text or "=" in text) and any(map(text.lower().__contains__, _HINTS)):
                text = _without_assigned(text, found)
            for secret in found:
                self.learn(secret)
                if secret in self._known:
                    text = text.replace(secret, REDACTED)
        return self._hook(text) if self._hook else text


def redact(text: str) -> str:
    return Redactor()(text)


def _without_assigned(text: str, found: list[str]) -> str:
    """Covers JSON inside text, reprs, headers, query strings and .env files."""
    kept, done = [], 0
    for match in _ASSIGNMENT.finditer(text):
        if match.start() >= done and names_a_secret(match[1]):
            value = _assigned_value(text, match)
            if is_secret(match[1], value) and REDACTED not in value:
                kept += [text[done : match.end()], REDACTED]
                done = match.end() + len(value)
                found.append(value)
    return "".join([*kept, text[done:]])


def _assigned_value(text: str, match: re.Match[str]) -> str:
    name, closes_name, sign, quote = match.groups()
    if quote:
        # In the notation, `password = "weak"` sets a variable.
        closing = re.compile(rf"(?<!\\){re.escape(quote)}").search(text, match.end(), match.end() + 8192)
        value = text[match.end() : closing.start()] if closing else ""
        return "" if not closes_name and "=" in sign and value.isalpha() and not name.isupper() else value
    if closes_name:
        return ""
    if name.lower().endswith("cookie") and ":" in sign:
        line = _REST_OF_LINE.match(text, match.end())
        return line[0] if line and "=" in line[0] else ""
    value = bare[0].rstrip(".") if (bare := _BARE_VALUE.match(text, match.end())) else ""
    is_setting = sign == "=" and (name.isupper() or text[match.start() - 1 : match.start()] in ("?", "&", ";", "-"))
    is_wordy = re.fullmatch(r"[a-z_]*(_\d{1,4})?|[A-Z][a-z]*|[\d.%/-]{0,5}|\d*\.\d+%?", value)
    return value if (is_setting and len(value) > 3) or (len(value) >= SHORTEST_ECHO and not is_wordy) else ""


def _from_the_environment() -> list[str]:
    names = (name for name in os.environ if name.endswith("_KEY") or (names_a_secret(name) and "PWD" not in name[-6:]))
    values = (os.environ.get(name, "").strip() for name in (*names, "MYSQL_PWD"))
    return [each for each in values if len(each) >= SHORTEST_KEY and not os.path.isabs(each)]
