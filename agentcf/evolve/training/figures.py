"""What each stage of training reports."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from agentcf.evolve.cases import Record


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
