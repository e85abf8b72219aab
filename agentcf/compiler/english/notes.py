"""Notes and tables as people type them, as sentences."""

import re

from agentcf.compiler.english.phrases import phrase_of

_GRID = re.compile(r"(?:^[^|\n]*(?:\|[^|\n]*)+$\n?){3,}", re.MULTILINE)
_RULED = re.compile(r"[\s|:+-]*")
_LABEL = r"(?P<label>[^\W\d][\w-]*(?: [\w-]+){0,3}): "
_NOTE = re.compile(rf"^{_LABEL}\S.*$", re.MULTILINE)
_SHARE = r"(?:[\d.]+ ?%|\d+ (?:in|out of) \d+)"
_OF_A_GROUP = re.compile(rf"{_LABEL}(?P<share>{_SHARE}) of (?!the time)(?P<group>[^,]+)(?P<rest>.*)")
_FOR_A_GROUP = re.compile(rf"{_LABEL}(?P<share>{_SHARE}) (?P<event>\w+)\.?")
_STATE = re.compile(rf"{_LABEL}(?P<state>(?:not )?[^\W\d]+)\.?")
_ANSWERS = {"yes": "true", "no": "false"}
SHORTEST_WRAPPED_LINE = 60


def with_notes_as_lists(text: str) -> str:
    """A list item for each line such as "Fuel: low", and for each cell of a table that is typed with bars."""
    return _NOTE.sub(_as_an_item, _GRID.sub(_as_a_list, text))


def with_a_verb(note: str) -> str:
    """A sentence for "frost: 5% of nights", "bare seed: 60% sprout" or "fuel: low"."""
    if (found := _OF_A_GROUP.fullmatch(note)) and not phrase_of(found["group"]).has_verb:
        return f"{found['label']} occurs for {found['share']} of {found['group']}{found['rest']}"
    if found := _FOR_A_GROUP.fullmatch(note):
        return f"with {found['label']}, they {found['event']} {found['share']} of the time"
    if found := _STATE.fullmatch(note):
        return f"{found['label']} was {_ANSWERS.get(found['state'].lower(), found['state'])}"
    return note


def _as_an_item(line: re.Match[str]) -> str:
    return f"- {line[0]}\n" if len(line[0]) < SHORTEST_WRAPPED_LINE and "\n" in line.string.strip() else line[0]


def _as_a_list(grid: re.Match[str]) -> str:
    """Each cell after the name of its row, and of its column if there are several: "- old, oiled: 20%"."""
    lines = [line for line in grid[0].splitlines() if not _RULED.fullmatch(line)]
    rows = [[cell.strip() for cell in line.strip().strip("|").split("|")] for line in lines]
    widths = {len(each) - 1 for each in rows[1:]}
    if len(widths) != 1 or "(" in grid[0] or not 0 < (width := widths.pop()) <= len(rows[0]):
        return grid[0]
    columns = [f", {each}" if width > 1 else "" for each in rows[0][-width:]]
    cells = [f"- {name}{column}: {cell}" for name, *row in rows[1:] for column, cell in zip(columns, row, strict=True)]
    return "\n".join(["", *cells, "", ""])
