"""The cache of networks, plans and polynomials that a model keeps between queries, and its bound."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, TypeVar

from agentcf.language.expression import Expr
from agentcf.language.model import Model, structure_of
from agentcf.language.structure import Structure

CACHED_QUERIES = 256

T = TypeVar("T")


def cached(cache: dict[Any, Any], key: Hashable, make: Callable[[], T]) -> T:
    found: T = cache[key] if key in cache else cache.setdefault(key, make())
    return found


def structure_for(model: Model, expr: Expr) -> Structure:
    """The model's structure, with a cache that has served at most `CACHED_QUERIES` distinct queries.

    Cached entries refer to each other by number, so none can be dropped alone. A full cache is replaced and not
    cleared, since other threads, and answers whose details are not yet read, still use it.
    """
    held = structure_of(model).cache
    current: tuple[Structure, set[Expr]] | None = held.get("current")
    if (
        current is None
        or "invalid" in current[0].cache
        or (len(current[1]) >= CACHED_QUERIES and expr not in current[1])
    ):
        current = held["current"] = (replace(structure_of(model), cache={}), set())
    structure, served = current
    served.add(expr)
    return structure


def invalidate(structure: Structure) -> None:
    """Keep later queries from a cache that an interrupted one may have left half written."""
    structure.cache["invalid"] = True
