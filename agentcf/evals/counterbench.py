"""CounterBench (Chen, Singh, Ma and Tang, 2026): counterfactuals in deterministic models with nonsense names.

It reads `data_balanced_alpha_V1.json` and `data_balanced_backdoor_V2.json` from `--data`, or downloads them. Labels are
corrected as for CLadder. It has no true models.
"""

from pathlib import Path

from pydantic import BaseModel

from agentcf.errors import DataError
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
from agentcf.evals.reading import read_json
from agentcf.evals.results import GradedResults
from agentcf.evals.suites import Run

RELEASE = Release(
    "CounterBench",
    "CounterBench/CounterBench",
    "c6225dfa00b7a89ccfeae67797b9a6d80e48e44c",
    ("data_balanced_alpha_V1.json", "data_balanced_backdoor_V2.json"),
)
PROBLEMS = 200
"""A file repeats its problems under other names, this many ids apart."""


class _Meta(BaseModel):
    graph_id: Text


class _Record(BaseModel):
    question_id: int
    given_info: Text
    question: Text
    answer: YesOrNo
    type: Text
    meta: _Meta


def run(run: Run) -> GradedResults:
    settings(run)
    return score(run, "counterbench", read_counterbench(run.data), "CounterBench gives its models only as text")


def read_counterbench(data: Path | None) -> list[Question]:
    """One file, or a folder with either or both."""
    if data is None:
        files = download(RELEASE)
    elif not (files := named(data, *map(str.lower, RELEASE.files)) if is_folder(data) else [data]):
        raise DataError(f"{data} holds no {' or '.join(RELEASE.files)}. Give the folder that does, or one file.")
    return audited([each for path in files for each in distinct(_questions(path))], files[0].parent)


def _questions(path: Path) -> list[Question]:
    return [
        Question(
            file=path.name,
            number=each.question_id,
            text=prompt(each.given_info, each.question),
            published=each.answer,
            problem=f"{path.stem}/{each.question_id % PROBLEMS}",
            rung=3,
            query_type=each.type,
            tags={"story": "nonsense", "graph": each.meta.graph_id},
        )
        for each in read_json(path, list[_Record], "a file of CounterBench's questions, or their folder")
    ]
