"""Three public sets in their published layouts, or a user's own table, as labelled cases."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from pydantic import BaseModel

from agentcf.errors import DataError
from agentcf.evals.reading import read_json
from agentcf.evolve.case_table import read_cases
from agentcf.evolve.cases import Case, Labelled, option_named
from agentcf.evolve.splits import identity
from agentcf.quoting import listed, quote
from agentcf.tables import read_table

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-COLON-": ":", "``": '"', "''": '"'}
_EVIDENCE = attrgetter("text")
"""The published sets reuse one evidence sentence for several items."""
_FEVER_EDIT = re.compile(r"(?<=.)000000[234]$")
_FEVER_ANSWERS = {"SUPPORTS": "yes", "REFUTES": "no"}
_NLI_ANSWERS = {"entailment": "yes", "contradiction": "no", "neutral": "maybe"}
_PUBMED_ANSWERS = {"yes": "yes", "no": "no", "maybe": "maybe"}


@dataclass(frozen=True)
class CaseSet:
    name: str
    cases: list[Labelled]
    alike: Callable[[Case], Hashable] = identity
    """What makes cases of two groups too close to fall on two sides of a split."""


def read_set(path: Path) -> CaseSet:
    """A set's folder or file, a folder of sets (the first that it has is read), or any table of cases."""
    if not path.exists():
        raise DataError(f"{path} does not exist. Give --data a table of cases, or the folder of {listed(list(SETS))}.")
    for name, (patterns, read) in SETS.items():
        for pattern in patterns:
            found = [*path.glob(pattern), *path.glob(f"{name}/{pattern}")] if path.is_dir() else [path.absolute()]
            if files := sorted(file for file in found if Path(str(file).lower()).match(pattern)):
                return CaseSet(name, list(read(files[0])), _EVIDENCE)
    if path.is_dir():
        sets = ", ".join(f"{name} ({patterns[0]})" for name, (patterns, _) in SETS.items())
        raise DataError(f"The folder {path} holds none of: {sets}. Name one that does, or a table of cases.")
    cases = read_cases(path)
    ids = {each.case.id for each in cases}
    # Read as a plain table, a renamed FEVER Symmetric would lose its groups, and its near-copies would cross the split.
    if any(_FEVER_EDIT.sub("", id) in ids for id in filter(_FEVER_EDIT.search, ids)):
        return CaseSet("fever_symmetric", list(_fever_symmetric(path)), _EVIDENCE)
    return CaseSet(path.name, cases)


def _fever_symmetric(file: Path) -> Iterator[Labelled]:
    for place, (id, claim, evidence, label) in _rows(file, "id", "claim", "evidence", "label"):
        question = f'Does the evidence support the claim "{_untokenised(claim)}"?'
        group = _FEVER_EDIT.sub("", id)
        yield _labelled(place, id, group, _untokenised(evidence), question, label, _FEVER_ANSWERS)


def _cad_nli(file: Path) -> Iterator[Labelled]:
    """Revised rows 2i and 2i + 1 are edits of original row i."""
    folder = file.absolute().parents[1]
    original, revised = (
        list(_rows(folder / part / file.name, "sentence1", "sentence2", "gold_label"))
        for part in ("original", "revised_premise")
    )
    if len(revised) != 2 * len(original):
        raise DataError(
            f"{folder} has {len(original)} original rows and {len(revised)} revised ones, not two for each. "
            "Rows are matched by their order, so use the files whole."
        )
    for at, row in enumerate(original):
        for edit, (place, (premise, hypothesis, label)) in enumerate([row, *revised[2 * at : 2 * at + 2]]):
            question = f'Given the evidence, is it true that "{hypothesis}"?'
            yield _labelled(place, f"{at}.{edit}", str(at), premise, question, label, _NLI_ANSWERS)


class _Abstract(BaseModel):
    """`LONG_ANSWER` and the two `_pred` fields give the label away, so they are never read."""

    QUESTION: str
    CONTEXTS: list[str]
    final_decision: str


def _pubmedqa(file: Path) -> Iterator[Labelled]:
    for id, each in read_json(file, dict[str, _Abstract], "PubMedQA's file as it is published").items():
        place, evidence = f"{file}, {quote(id)}", " ".join(each.CONTEXTS)
        yield _labelled(place, id, id, evidence, each.QUESTION, each.final_decision, _PUBMED_ANSWERS)


SETS: dict[str, tuple[list[str], Callable[[Path], Iterator[Labelled]]]] = {
    "fever_symmetric": (["fever_symmetric*.jsonl"], _fever_symmetric),
    "cad_nli": (["revised_premise/test.tsv", "original/test.tsv"], _cad_nli),
    "pubmedqa": (["ori_pqal*.json"], _pubmedqa),
}
"""Each set's files within its folder, and its reader."""


def _rows(file: Path, *names: str) -> Iterator[tuple[str, list[str]]]:
    table = read_table(file, names)
    for number, row in enumerate(zip(*(table.column(name).labels.tolist() for name in names), strict=True), 1):
        place = f"{file}, data row {number}"
        if None in row:
            raise DataError(f"{place}: {quote(names[row.index(None)])} is empty. Fill it in.")
        yield place, list(map(str, row))


def _labelled(
    place: str, id: str, group: str, evidence: str, question: str, label: str, answers: Mapping[str, str]
) -> Labelled:
    if (known := option_named(label, answers)) is None:
        raise DataError(f"{place}: the label {quote(label)} is none of {listed(list(answers))}. Mend it.")
    try:
        case = Case(id=id, evidence=evidence, question=question, options=tuple(answers.values()))
    except DataError as error:
        raise DataError(f"{place}: {error}") from None
    return Labelled(case=case, label=answers[known], group=group)


def _untokenised(text: str) -> str:
    """FEVER's text as it was before it was split into tokens."""
    for token, mark in _BRACKETS.items():
        text = text.replace(token, mark)
    return re.sub(r" (?=[,.;:!?%)\]]|'s\b|n't\b)|(?<=[(\[$]) ", "", text)
