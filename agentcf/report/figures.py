"""Numbers, values and tables as text."""

import json
import math
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from rich.cells import cell_len

from agentcf.language.expression import Value
from agentcf.quoting import cut, printable

Line = str | list[str]
"""A line of text, or the cells of a table's row."""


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


def with_interval(number: float | None, ends: tuple[float, float] | None = None, form: str = ".0%") -> str:
    if number is None:
        return "-"
    return f"{number:{form}}" + (f" ({ends[0]:{form}} to {ends[1]:{form}})" if ends else "")


def value(shown: Value) -> str:
    return json.dumps(shown, ensure_ascii=False) if isinstance(shown, str) else f"{shown:.6g}"


def assignment(values: Mapping[str, Value]) -> str:
    return ", ".join(f"{name}={value(each)}" for name, each in values.items())


def shortened(text: str, width: int) -> str:
    """On one line, and cut."""
    return cut(" ".join(text.split()), width)


def aligned(
    rows: Sequence[Sequence[str]], gap: int = 2, widest: int = 200, indent: int = 0, fold: bool = True
) -> list[str]:
    """A table. On a terminal, cells fold to fit it. Anywhere else a row is one whole line, as `grep` expects.

    There, a cell past `widest` pushes the rest of its own row to the right.
    """
    cells = [[printable(cell.replace("\n", " ")) for cell in row] for row in rows]
    if fold and cells and sys.stdout and sys.stdout.isatty():
        lines = _folded(cells, gap, shutil.get_terminal_size().columns - indent)
    else:
        widths = [min(max(map(cell_len, column)), widest) for column in zip(*cells, strict=True)]
        lines = [(" " * gap).join(map(_padded, row, widths)) for row in cells]
    return [(" " * indent + line).rstrip() for line in lines]


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - cell_len(cell))


def _folded(rows: list[list[str]], gap: int, width: int) -> list[str]:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table.grid(*(Column(overflow="fold") for _ in rows[0]), padding=(0, gap, 0, 0))
    for row in rows:
        table.add_row(*map(Text, row))  # A `str` would be read as markup.
    # With less room than this, rich would drop columns.
    console = Console(width=max(width, (gap + 5) * len(rows[0])), height=1)
    return ["".join(part.text for part in line) for line in console.render_lines(table, pad=False)]


def columns(rows: Sequence[Sequence[str]], widest: int = 48, fold: bool = True) -> list[str]:
    """An indented table."""
    return aligned(rows, 3, widest, 2, fold)


def laid_out(lines: Iterable[Line], fold: bool = True) -> list[str]:
    """Rows that follow each other become one table."""
    texts = []
    for _, group in groupby(lines, lambda line: isinstance(line, list) and len(line)):
        run = list(group)
        texts += [line for line in run if isinstance(line, str)] or columns(run, fold=fold)
    return texts


def sections(lead: Sequence[Line], rest: Mapping[str, Sequence[Line]] | None = None) -> str:
    """The lead, and then each section that has lines, under its title."""
    blocks = [lead, *([title, *lines] for title, lines in (rest or {}).items() if lines)]
    return printable("\n\n".join("\n".join(laid_out(block)) for block in blocks if block))


def items(texts: Iterable[str]) -> list[Line]:
    return [[text] for text in texts]
