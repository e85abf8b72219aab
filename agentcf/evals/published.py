"""What the published benchmarks share: their files, an even sample, and labels corrected by a `label_audit.csv`."""

import random
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, StringConstraints

from agentcf.errors import DataError
from agentcf.evals.harness import measure
from agentcf.evals.items import Item
from agentcf.evals.reading import read_rows
from agentcf.evals.results import GradedResults
from agentcf.evals.suites import NoArm, NoData, Run
from agentcf.llm.settings import read_settings
from agentcf.results import Figure, Label

YesOrNo = Annotated[Literal["yes", "no"], BeforeValidator(lambda cell: str(cell).strip().lower())]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
AUDIT = "label_audit.csv"
CONTRADICTION = "label-contradicts-text"
_LAYOUT = "a table with the columns file, id (or question_id), label and recomputed"
_Word = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


@dataclass(frozen=True)
class Question:
    file: str
    """Its name, without the folder."""
    number: int
    """The publisher's id, which is unique only within a file."""
    text: str
    """All that an arm is shown."""
    published: YesOrNo
    problem: str
    """Questions of one problem differ in little but names and numbers, so they are not independent."""
    rung: Literal[1, 2, 3]
    query_type: str
    tags: Mapping[str, str]
    """What else the results are broken down by."""
    gold: tuple[str, str] | None = None
    """The true model and query, where the metadata gives them."""
    audit: Literal["wrong", "doubtful"] | None = None

    @property
    def id(self) -> str:
        return f"{self.file.rpartition('.')[0]}/{self.number}"

    @property
    def corrected(self) -> YesOrNo:
        return self.published if self.audit != "wrong" else "no" if self.published == "yes" else "yes"

    def as_item(self) -> Item:
        """Every question is marked deterministic, since marking only some would give their type away."""
        model, query = self.gold or (None, None)
        standing = {"wrong": "corrected", "doubtful": "in doubt", None: "as published"}[self.audit]
        return Item(
            id=self.id,
            question=self.text,
            status="identified",
            verdict=self.corrected,
            published=Label(status="identified", verdict=self.published),
            problem=self.problem,
            rung=self.rung,
            kind=self.query_type,
            deterministic=True,
            form="binary",
            model=model,
            query=query,
            labels={"query": self.query_type, **self.tags, "label": standing},
        )


def distinct(questions: Sequence[Question]) -> list[Question]:
    """One file's questions, which resuming and the label audit tell apart by their ids."""
    number, times = Counter(each.number for each in questions).most_common(1)[0]
    if times > 1:
        raise DataError(f"{questions[0].file}: the id {number} is used {times} times. Keep one of those questions.")
    return list(questions)


def prompt(*parts: str) -> str:
    return " ".join(" ".join(parts).split())


def sample(questions: Sequence[Question], limit: int | None, seed: int) -> list[Question]:
    """Query types and problems in about their true proportions, every type at least once if `limit` allows.

    It never looks at a label, and a smaller sample is the start of a larger one with the same seed.
    """
    chance = random.Random(seed)
    ordered = sorted(questions, key=lambda each: (each.file.casefold(), each.number))
    chance.shuffle(ordered)
    types = _grouped(ordered, lambda each: each.query_type)
    spread = [_interleaved(_grouped(own, lambda each: each.problem), chance.random) for own in types]
    return _interleaved(spread, lambda: 0.0)[:limit]


def _grouped(questions: Iterable[Question], key: Callable[[Question], str]) -> list[list[Question]]:
    groups = defaultdict(list)
    for each in questions:
        groups[key(each)].append(each)
    return list(groups.values())


def _interleaved(groups: Sequence[Sequence[Question]], start: Callable[[], float]) -> list[Question]:
    """Each group's members at even steps along one line, from its own start."""
    placed: list[tuple[float, Question]] = []
    for group in groups:
        first = start()
        placed += [((first + at) / len(group), each) for at, each in enumerate(group)]
    return [each for _, each in sorted(placed, key=lambda pair: pair[0])]


class Correction(BaseModel):
    """A question whose label differs from a recomputation."""

    file: _Word
    id: int | None = None
    question_id: int | None = None
    label: YesOrNo
    recomputed: _Word
    kind: _Word = CONTRADICTION

    @property
    def shows_an_error(self) -> bool:
        """A tie, a rounded number, a missing one or an impossible observation does not make the other label right."""
        return self.kind == CONTRADICTION and {self.label, self.recomputed} == {"yes", "no"}


def audited(questions: Sequence[Question], folder: Path) -> list[Question]:
    corrections: dict[tuple[str, int], Correction] = {}
    for path in named(folder, AUDIT):
        for row, each in enumerate(read_rows(path, Correction, _LAYOUT), 1):
            if (number := each.question_id if each.id is None else each.id) is None:
                raise DataError(f"{path.name}, data row {row}: there is no id. Give {_LAYOUT}.")
            corrections[each.file, number] = each

    def checked(question: Question) -> Question:
        if (found := corrections.get((question.file.lower(), question.number))) is None:
            return question
        if found.label != question.published:
            raise DataError(
                f"{AUDIT} says that question {question.number} of {question.file} is labelled {found.label}, but it is "
                f"labelled {question.published}. The audit is of another release: replace it, or move it away."
            )
        return replace(question, audit="wrong" if found.shows_an_error else "doubtful")

    return list(map(checked, questions))


def score(run: Run, suite: str, questions: Sequence[Question], why_no_gold: str) -> GradedResults:
    # The harness would sample whole problems, and so spend the limit on few of them.
    chosen = sample(questions, run.limit, run.seed)
    notes = [_about_labels(chosen, any(each.audit for each in questions))]
    if not any(each.gold for each in chosen):
        absent = f"The arm gold_model is not available: {why_no_gold}."
        if set(run.arms) == {"gold_model"}:
            raise NoArm(absent)
        notes.append(Figure(name="gold_model", value=None, text=absent))
    results = measure(run, suite, [each.as_item() for each in chosen], shuffle=False)
    return results.model_copy(update={"findings": (*results.findings, *notes)})


def _about_labels(chosen: Sequence[Question], is_audited: bool) -> Figure:
    counts = Counter(each.audit for each in chosen)
    text = (
        f"{AUDIT} corrects {counts['wrong']} of these labels. {counts['doubtful']} more are in doubt, and stand."
        if is_audited
        else f"No {AUDIT} beside the data lists these files, so the corrected labels are the published ones."
    )
    return Figure(name="corrected_labels", value=counts["wrong"], text=text)


@dataclass(frozen=True)
class Release:
    """A data set on Hugging Face, pinned so that results stay comparable."""

    name: str
    repository: str
    revision: str
    files: tuple[str, ...]


def download(release: Release) -> list[Path]:
    """The files in the cache folder, where they are fetched on first use."""
    folder = read_settings().cache / release.name.lower()
    if absent := [name for name in release.files if not (folder / name).is_file()]:
        from huggingface_hub import hf_hub_download

        print(f"Downloading {release.name} ({release.repository} on Hugging Face) to {folder}.", file=sys.stderr)
        try:
            for name in absent:
                hf_hub_download(
                    release.repository, name, repo_type="dataset", revision=release.revision, local_dir=folder
                )
        except Exception as error:  # The hub's errors come from httpx or httpx2, by its version.
            raise NoData(
                f"Could not download {release.name}: {str(error).strip().partition(chr(10))[0]}\nCheck the network "
                f"and run again, or get {' and '.join(absent)} from the data set {release.repository} on Hugging Face "
                "and give their folder with --data."
            ) from None
    return [folder / name for name in release.files]


def is_folder(data: Path) -> bool:
    if not data.exists():
        raise DataError(f"{data} does not exist. Check the path, or leave --data out to download the release.")
    return data.is_dir()


def named(folder: Path, *patterns: str) -> list[Path]:
    """The files of a folder that match a pattern, in any letter case, in the patterns' order."""
    try:
        files = sorted(each for each in folder.iterdir() if each.is_file())
    except OSError as error:
        raise DataError(f"Cannot list {folder}: {error.strerror}.") from None
    return [each for pattern in patterns for each in files if fnmatchcase(each.name.lower(), pattern)]
