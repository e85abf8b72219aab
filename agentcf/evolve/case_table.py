"""Cases from a user's table."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from agentcf.errors import AgentCFError, DataError
from agentcf.evolve.cases import MOST_OPTIONS, Case, Labelled, option_named
from agentcf.evolve.effects import factual_chances
from agentcf.language import load
from agentcf.quoting import listed, quote
from agentcf.tables import Table, read_table
from agentcf.tables.names import locate, loose

T = TypeVar("T")
Row = dict[str, str]

GUESSES = {
    "evidence": ("evidence", "context", "premise", "passage", "text", "sentence1"),
    "question": ("question", "claim", "hypothesis", "query", "sentence2"),
    "label": ("label", "answer", "gold_label", "gold", "target"),
    "options": ("options", "choices"),
    "id": ("id", "case_id"),
    "group": ("group", "group_id"),
    "difficulty": ("difficulty",),
    "model": ("causal_model",),
    "outcome": (),
    "given": (),
    "episode": ("episode",),
}
"""For each field, the columns that are taken for it if none is named. The first that the table has wins."""
_WITH_MODEL = ("model", "outcome", "given")
_LEVELS = {"easy": 1.0, "medium": 2.0, "hard": 3.0}
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def read_cases(
    table: object,
    *,
    columns: Mapping[str, str] | None = None,
    question: str | None = None,
    options: Sequence[str] | None = None,
) -> list[Labelled]:
    """Labelled cases from a file or a data frame.

    `columns` names the column of any field. `question` is one for all rows, in which `{column}` stands for a cell.
    Without `options` or a column of them, the options are the labels that occur.

    Columns are found by these names, in any letter case:

    - `evidence`, `context`, `premise`, `passage`, `text` or `sentence1`: up to 200,000 characters, or JSON;
    - `question`, `claim`, `hypothesis`, `query` or `sentence2`;
    - `label`, `answer`, `gold_label`, `gold` or `target`: an option, or its letter;
    - `options` or `choices`: 2 to 26, as `yes|no` or a JSON list;
    - `id` or `case_id`, `group` or `group_id`, and `difficulty`, which is a number, `easy`, `medium` or `hard`;
    - `causal_model` or `model`, as text or a file beside the table, with `outcome` and `given`; or `episode`.
    """
    return _read(table, columns or {}, question, options, True, _labelled)


def read_unlabelled(
    table: object,
    *,
    columns: Mapping[str, str] | None = None,
    question: str | None = None,
    options: Sequence[str] | None = None,
) -> list[Case]:
    """Cases to solve, as in `read_cases`. A column of labels serves at most to list the options."""
    return _read(table, columns or {}, question, options, False, lambda case, _: case)


def _read(
    source: object,
    columns: Mapping[str, str],
    question: str | None,
    options: Sequence[str] | None,
    labelled: bool,
    finish: Callable[[Case, Row], T],
) -> list[T]:
    table = read_table(source)
    needed = ["evidence", *["question"] * (not question), *["label"] * labelled]
    chosen = _chosen(table, columns, needed)
    rows = list(_rows(table, chosen, question))
    shared = _listed(options) if isinstance(options, str) else tuple(options or ())
    if not shared and "options" not in chosen:
        shared = _labels(table, rows)
    folder = Path(source).parent if isinstance(source, str | Path) else Path()
    cases = []
    ids: dict[str, int] = {}
    for number, row in enumerate(rows, 1):
        if not any(row.get(field) for field in chosen):
            continue
        try:
            if empty := next((field for field in needed if not row[field]), None):
                raise DataError(f"the {empty} is empty. Fill it in, or remove the row.")
            case = _case(row | {"id": row.get("id") or str(number)}, shared, folder)
            if ids.setdefault(case.id, number) != number:
                raise DataError(f"the id {quote(case.id)} is also that of row {ids[case.id]}. Give each case its own.")
            cases.append(finish(case, row))
        except AgentCFError as error:
            raise DataError(f"{table.name}, data row {number}: {error}") from None
    return cases


def _chosen(table: Table, columns: Mapping[str, str], needed: Sequence[str]) -> dict[str, str]:
    """Each field's column."""
    if stranger := next((field for field in columns if field not in GUESSES), None):
        raise DataError(f"{quote(stranger)} is not a field of a case. The fields are {listed(list(GUESSES))}.")
    chosen = {field: _column(table, name) for field, name in columns.items()}
    header = list(table.columns)
    # `model` and `outcome` are common names for other things, so they are guessed only together.
    present = {*map(loose, header), *chosen}
    modelled = "outcome" in present and not present.isdisjoint(("model", "causal_model"))
    for field, guesses in GUESSES.items():
        guesses += (field,) * (modelled and field in _WITH_MODEL)
        found = (header[at] for guess in guesses for at in locate(table.name, header, [guess]).values())
        if field not in chosen and (name := next((each for each in found if each not in chosen.values()), None)):
            chosen[field] = name
    if missing := next((field for field in needed if field not in chosen), None):
        other = ", or give one question for all rows" if missing == "question" else ""
        raise DataError(
            f"{table.name} has no column for the {missing}. Its columns are {listed(table.header)}. "
            f"Call one `{missing}`, or name it as the column of `{missing}`{other}."
        )
    if "label" in chosen and chosen["label"] in (chosen["evidence"], chosen.get("question")):
        raise DataError(f"{table.name}: {quote(chosen['label'])} holds the labels, so it cannot be part of a case.")
    return chosen


def _column(table: Table, name: str) -> str:
    header = list(table.columns)
    if not (found := locate(table.name, header, [name])):
        raise DataError(f"{table.name} has no column {quote(name)}. Its columns are {listed(table.header)}. Name one.")
    return header[found[name]]


def _rows(table: Table, chosen: Mapping[str, str], question: str | None) -> Iterator[Row]:
    slots = {slot: _column(table, slot) for slot in _PLACEHOLDER.findall(question or "")}
    if chosen.get("label") in slots.values():
        raise DataError(f"{table.name}: {quote(chosen['label'])} holds the labels, so it cannot be in the question.")
    cells = {name: table.column(name).texts() for name in {*chosen.values(), *slots.values()}}
    if "difficulty" in chosen:  # The one field that is a number, however the file writes those.
        cells[chosen["difficulty"]] = ["" if x is None else str(x) for x in table.column(chosen["difficulty"]).tolist()]
    for at in range(table.rows):
        row = {field: cells[name][at] for field, name in chosen.items()}
        if question:
            row["question"] = _filled(question, {slot: cells[name][at] for slot, name in slots.items()})
        yield row


def _filled(template: str, cells: Row) -> str:
    return _PLACEHOLDER.sub(lambda slot: cells[slot[1]], template) if all(cells.values()) else ""


def _labels(table: Table, rows: Sequence[Row]) -> tuple[str, ...]:
    """Sorted, so that the order of the options tells nothing of any row's label."""
    spellings = {loose(label): label for label in sorted({row.get("label", "") for row in rows} - {""})}
    if not 2 <= len(spellings) <= MOST_OPTIONS:
        raise DataError(
            f"{table.name} has no column `options`, and its {len(spellings)} different labels cannot serve: a case has "
            f"2 to {MOST_OPTIONS} options. Add that column, with cells such as `yes|no`, or give the options."
        )
    return tuple(spellings[key] for key in sorted(spellings))


def _case(row: Row, options: tuple[str, ...], folder: Path) -> Case:
    fields: dict[str, Any] = {field: row.get(field, "") for field in ("id", "question", "episode", *_WITH_MODEL)}
    if not fields["model"]:
        fields["outcome"] = ""
    elif fields["model"].endswith(".causal"):
        fields["model"] = str(load(folder / fields["model"]))
    evidence = _json(row["evidence"]) or row["evidence"]
    case = Case(evidence=evidence, options=options or _listed(row["options"]), **fields)
    if case.model:
        factual_chances(case)
    return case


def _json(cell: str) -> Any:
    try:
        return json.loads(cell) if cell.startswith(("[", "{")) else None
    except (ValueError, RecursionError):
        return None


def _listed(cell: str) -> tuple[str, ...]:
    """Options as a JSON list, or parted by bars, or else line breaks, semicolons or commas."""
    if isinstance(value := _json(cell), list):
        return tuple(each.strip() if isinstance(each, str) else json.dumps(each) for each in value)
    if cell.startswith(("['", "{")):
        raise DataError(f'the options {quote(cell)} are not a JSON list. Write them as ["yes", "no"] or as yes|no.')
    mark = next((each for each in "|\n;," if each in cell), "|")
    return tuple(filter(None, map(str.strip, cell.split(mark))))


def _labelled(case: Case, row: Row) -> Labelled:
    # pandas writes the whole number 1 as `1.0` in a column with gaps.
    label = option_named(row["label"], case.options) or option_named(row["label"].removesuffix(".0"), case.options)
    if label is None and re.fullmatch("[A-Za-z]", row["label"]):
        label = dict(zip("abcdefghijklmnopqrstuvwxyz", case.options, strict=False)).get(row["label"].lower())
    difficulty = _difficulty(row["difficulty"]) if row.get("difficulty") else None
    return Labelled(case=case, label=label or row["label"], group=row.get("group", ""), difficulty=difficulty)


def _difficulty(cell: str) -> float:
    try:
        if math.isfinite(level := _LEVELS.get(cell.casefold()) or float(cell)):
            return level
    except ValueError:
        pass
    raise DataError(f"the difficulty {quote(cell)} is neither a number nor one of {listed(list(_LEVELS))}. Mend it.")
