"""The folder of one training run: what it was started with, its adapter, and each stage's report."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, JsonValue, ValidationError

from agentcf.errors import AgentCFError, DataError
from agentcf.evolve.cases import Record
from agentcf.writing import DRAFT, write_atomically

ADAPTER_WEIGHTS = "adapter_model.safetensors"
_RECORD, _LOCK = "run.json", "run.lock"


class Adapter(BaseModel):
    """What peft writes in `adapter_config.json`."""

    base: str = Field(alias="base_model_name_or_path")
    rank: int = Field(alias="r", gt=0)
    alpha: float = Field(alias="lora_alpha")
    use_rslora: Literal[False] = False
    """It would change the scaling, and so what merging must compute."""


def read_adapter(folder: Path) -> Adapter:
    try:
        (folder / ADAPTER_WEIGHTS).stat()
        return Adapter.model_validate_json((folder / "adapter_config.json").read_bytes())
    except (OSError, ValidationError):
        raise DataError(
            f"{folder} holds no finished adapter. Name the folder that `agentcf train tune` or `grpo` wrote."
        ) from None


def prepare_torch() -> None:
    """Call it before torch is imported."""
    if missing := [name for name in ("torch", "trl", "peft") if find_spec(name) is None]:
        raise AgentCFError(
            f"Training needs the `train` extra, and {missing[0]} is missing: "
            "run `pip install '.[train]'` in agentcf's folder."
        )
    # Spinning threads cost most of the speed on a busy CPU, as they do for the embedded model.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


class _Record(BaseModel):
    version: Literal[1] = 1
    inputs: dict[str, JsonValue]
    figures: dict[str, JsonValue] = {}


@dataclass
class Run:
    folder: Path
    _record: _Record

    def figures(self, name: str) -> JsonValue:
        """What was kept under this name, or None."""
        return self._record.figures.get(name)

    def keep(self, **figures: JsonValue) -> None:
        self._record.figures |= figures
        write_atomically(self.folder / _RECORD, self._record.model_dump_json(indent=2))

    def finish(self, report: BaseModel) -> None:
        self.keep(report=report.model_dump(mode="json"))
        self.discard_checkpoints()

    def last_checkpoint(self) -> Path | None:
        return max(self.folder.glob("checkpoint-*"), key=lambda path: int(path.name.partition("-")[2]), default=None)

    def discard_checkpoints(self, but: Path | None = None) -> None:
        for checkpoint in set(self.folder.glob("checkpoint*")) - {but}:
            shutil.rmtree(checkpoint)


@contextmanager
def open_run(folder: Path, inputs: dict[str, JsonValue]) -> Iterator[Run]:
    """The run in `folder`, which is new or was started with the same inputs."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = {path.name for path in folder.iterdir() if not path.name.startswith(DRAFT)} - {_LOCK}
        if held and _RECORD not in held:
            raise DataError(f"{folder} is not empty, and holds no training run. Name a new folder.")
        with FileLock(folder / _LOCK, timeout=0):
            yield Run(folder, _resumed(folder, inputs))
    except Timeout:
        raise DataError(f"Another process is training in {folder}. Wait for it, or name a new folder.") from None
    except OSError as error:
        raise DataError(f"Cannot train in {folder}: {error.strerror or error}.") from None


def _resumed(folder: Path, inputs: dict[str, JsonValue]) -> _Record:
    if not (folder / _RECORD).exists():
        return _Record(inputs=inputs)
    try:
        record = _Record.model_validate_json((folder / _RECORD).read_bytes())
    except ValidationError:
        raise DataError(f"{folder / _RECORD} is not a version 1 training run. Name a new folder.") from None
    for name, value in inputs.items():
        if record.inputs.get(name) != value:
            raise DataError(
                f"{folder} holds a run whose `{name}` was {json.dumps(record.inputs.get(name))}, not "
                f"{json.dumps(value)}. Give the same to resume it, or name a new folder."
            )
    return record


class Measures(Record):
    """A model on held-out examples."""

    loss: float
    """The mean cross-entropy of the replies' tokens."""
    cases: int
    executable: float
    """The share of cases for which it writes, with no grammar, a proposal that code can apply."""
    abstained: float


class TuningReport(Record):
    version: Literal[1] = 1
    trained_on: int
    held_out: int
    trainable_parameters: int
    steps: int
    before: Measures
    after: Measures


class StepMeans(Record):
    """The means over one step's replies."""

    reward: float
    unequal_groups: float
    """The share of groups whose rewards differ. Only those teach anything."""
    executable: float
    corrected: float
    overturned: float


def mean_step(steps: Sequence[StepMeans]) -> StepMeans:
    return StepMeans(**{name: fmean(getattr(step, name) for step in steps) for name in StepMeans.model_fields})


class GrpoReport(Record):
    version: Literal[1] = 1
    mean: StepMeans
    steps: tuple[StepMeans, ...]
