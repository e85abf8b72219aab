"""Match the names that a caller wants to the names in a header."""

import re
import unicodedata
from collections.abc import Sequence

from agentcf.errors import DataError
from agentcf.quoting import quote


def tidy(text: str) -> str:
    """Text without the differences that nobody can see: surrounding space, and how accents are stored."""
    return unicodedata.normalize("NFC", text.strip())


def loose(name: str) -> str:
    """What two spellings of one column's name have in common."""
    return re.sub(r"[\s_-]+", "_", tidy(name).casefold())


def locate(table: str, header: Sequence[str], wanted: Sequence[str] | None) -> dict[str, int]:
    """The place of each wanted column that the header has; of every named column if `wanted` is None."""
    exact: dict[str, list[int]] = {}
    similar: dict[str, list[int]] = {}
    for at, name in enumerate(header):
        exact.setdefault(tidy(name), []).append(at)
        similar.setdefault(loose(name), []).append(at)
    names = [name for name in exact if name] if wanted is None else wanted
    taken = {at for name in names for at in exact.get(tidy(name), ())}
    places: dict[str, int] = {}
    claims: dict[int, str] = {}
    for name in names:
        found = exact.get(tidy(name)) or [at for at in similar.get(loose(name), ()) if at not in taken]
        if len(found) > 1:
            both = " and ".join(f"{at + 1} ({quote(header[at])})" for at in found[:2])
            raise DataError(f"{table}: columns {both} could both be {quote(name)}. Rename or remove one.")
        if found:
            places[name] = found[0]
            if (rival := claims.setdefault(found[0], name)) != name:
                raise DataError(
                    f"{table}: column {quote(header[found[0]])} could be {quote(rival)} or {quote(name)}. "
                    "Give it one of those names exactly."
                )
    return places
