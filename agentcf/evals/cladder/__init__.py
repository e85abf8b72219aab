"""CLadder (Jin et al., 2023): yes-or-no questions on all three rungs, in ten query types.

It comes in three layouts: the v1.5 CSV, the release's JSON, and the generator's samples.

`--data` names a file or a folder, and without it the CSV is downloaded. Only the generator's samples have the true
models that `gold_model` needs: choose them with `--set generated=1`. Every arm is told that "A causes B" means `B = A`.

A `label_audit.csv` beside the data corrects labels. Its columns are `file,id,label,recomputed,kind`. A label is turned
round if `recomputed` is its opposite and `kind` is absent or `label-contradicts-text`. Any other row is only marked as
in doubt. No question is dropped, and `published` has the scores on the publisher's labels.
"""

from pathlib import Path

from pydantic import BaseModel

from agentcf.errors import DataError
from agentcf.evals.cladder.truth import Meta, Rung, Story, true_model_and_query
from agentcf.evals.harness import settings
from agentcf.evals.published import (
    Question,
    Release,
    Text,
    YesOrNo,
    audited,
    distinct,
    download,
    is_folder,
    named,
    prompt,
    score,
)
from agentcf.evals.reading import read_json, read_rows
from agentcf.evals.results import GradedResults
from agentcf.evals.suites import Run

RELEASE = Release(
    "CLadder", "causalnlp/CLadder", "18d684e444ed07cc57ae0f3a91ee983a79b8119a", ("data/full_v1.5_default.csv",)
)
RELEASED = ("full_v1.5_default.csv", "cladder-v1-q-balanced.json")
GENERATED = "test-generate-*.json"
_STORY_KINDS = {"easy": "commonsense", "hard": "commonsense", "noncommonsense": "nonsense"}


class _Row(BaseModel):
    id: int
    prompt: Text
    label: YesOrNo
    rung: Rung
    query_type: Text
    graph_id: Text
    story_id: Text
    question_property: str = ""


class _Record(BaseModel):
    question_id: int
    given_info: str
    question: Text
    answer: YesOrNo
    meta: Meta


def read_cladder(data: Path | None, generated: bool = False) -> list[Question]:
    """One file, or of a folder the release, or the generator's samples if it has only those or they are asked for."""
    if data is None:
        if generated:
            raise DataError(f"The generator's samples are not downloaded. Give the folder of {GENERATED} with --data.")
        files = download(RELEASE)
    elif is_folder(data):
        files = ([] if generated else named(data, *RELEASED)) or named(data, GENERATED)
        if not files:
            wanted = GENERATED if generated else f"{', '.join(RELEASED)} or {GENERATED}"
            raise DataError(f"{data} holds no {wanted}. Give the folder that does, or one file of questions.")
    else:
        files = [data]
    found: dict[tuple[str, int], Question] = {}
    for path in files:
        for each in distinct(_from_json(path) if path.suffix.lower() == ".json" else _from_table(path)):
            # The release's two files hold the same questions under the same ids.
            found.setdefault(("" if path.name.lower() in RELEASED else path.name, each.number), each)
    return audited(list(found.values()), files[0].parent)


def _from_table(path: Path) -> list[Question]:
    rows = read_rows(path, _Row, "CLadder's v1.5 CSV")
    if not any("?" in row.prompt for row in rows):
        raise DataError(f"{path.name}: no prompt asks a question. Give {RELEASED[0]}, whose prompts are whole.")
    return [
        Question(
            file=path.name,
            number=row.id,
            text=prompt(row.prompt),
            published=row.label,
            problem=f"{row.story_id} {row.graph_id}",
            rung=row.rung,
            query_type=row.query_type,
            tags={"story": _story_kind(row.story_id, row.question_property.lower())},
        )
        for row in rows
    ]


def _from_json(path: Path) -> list[Question]:
    records = read_json(path, list[_Record], "a file of CLadder's questions, or their folder")
    stories = _stories(path, records)
    questions = []
    for each in records:
        story = stories[each.meta.model_id]
        questions.append(
            Question(
                file=path.name,
                number=each.question_id,
                text=prompt(story.background, each.given_info, each.question),
                published=each.answer,
                problem=f"{story.story_id} {story.graph_id}",
                rung=each.meta.rung,
                query_type=each.meta.query_type,
                tags={"story": _story_kind(story.story_id, story.sense)},
                gold=true_model_and_query(story, each.meta),
            )
        )
    return questions


def _stories(path: Path, records: list[_Record]) -> dict[int, Story]:
    """The release and the generator number their models differently, so the file must fit every question."""
    wanted = {(each.meta.model_id, each.meta.story_id, each.meta.graph_id) for each in records}
    for models in named(path.parent, "*meta-models*.json", "*model-meta*.json"):
        stories = {each.model_id: each for each in read_json(models, list[Story], "CLadder's file of models")}
        if wanted <= {(each.model_id, each.story_id, each.graph_id) for each in stories.values()}:
            return stories
    raise DataError(
        f"No file beside {path.name} has all its questions' stories. Put the one that was published with it in the "
        "same folder: cladder-v1-meta-models.json for the release, or test-model-meta.json for the generator's samples."
    )


def _story_kind(story: str, sense: str) -> str:
    return "nonsense" if story.startswith("nonsense") else _STORY_KINDS.get(sense, sense) or "real words, unsorted"


def run(run: Run) -> GradedResults:
    questions = read_cladder(run.data, generated=bool(settings(run, generated=0)["generated"]))
    why_no_gold = f"these files have no parameters. The generator's {GENERATED} do: add --set generated=1"
    return score(run, "cladder", questions, why_no_gold)
