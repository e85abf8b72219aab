"""Numbers, values and users' text, as they are shown."""

import json
import math
import sys
from collections.abc import Mapping, Sequence

from agentcf.language.answer import Value
from agentcf.quoting import printable as printable


def figure(number: float, percent: bool = False) -> str:
    if math.isinf(number):
        return "infinity" if number > 0 else "-infinity"
    if not percent:
        return (
            f"{number:,.2f}".removesuffix(".00") if 100 <= abs(number) < 1e15 else f"{round(number, 12) or number:.4g}"
        )
    if 1e-15 < number < 0.001:
        return f"{100 * number:.2g}%"
    # Never round a doubt away.
    digits = math.ceil(-math.log10(1 - number)) - 1 if 0.999 < number < 1 - 1e-12 else 1
    return f"{100 * number:.{digits}f}%"


def span(ends: tuple[float, float], percent: bool = False) -> str:
    low, high = ends
    if math.isinf(low) and math.isinf(high):
        return "any number"
    if math.isinf(low) or math.isinf(high):
        return f"at most {figure(high, percent)}" if math.isinf(low) else f"at least {figure(low, percent)}"
    return f"{figure(low, percent)} to {figure(high, percent)}"


def value(shown: Value) -> str:
    return json.dumps(shown, ensure_ascii=False) if isinstance(shown, str) else f"{shown:.6g}"


def assignment(values: Mapping[str, Value]) -> str:
    return ", ".join(f"{name}={value(each)}" for name, each in values.items())


def aligned(rows: Sequence[Sequence[str]], gap: str = "  ", widest: int = sys.maxsize) -> list[str]:
    widths = [min(max(map(len, column)), widest) for column in zip(*rows, strict=True)]
    return [gap.join(map(str.ljust, row, widths)).rstrip() for row in rows]


def columns(rows: Sequence[Sequence[str]], widest: int = 48) -> list[str]:
    """Indented rows, lined up."""
    return [f"  {line}".rstrip() for line in aligned(rows, "   ", widest)]
