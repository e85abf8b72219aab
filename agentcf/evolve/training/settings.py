"""The settings of the two stages of training."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from agentcf.evolve.cases import Record
from agentcf.llm.training_defaults import GRPO, MAX_TOKENS, TUNING

PROJECTIONS = ("q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj")
WARM_UP = 0.03

Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Tuning(Record):
    """LoRA instruction tuning.

    The defaults down to `learning_rate` are those of the paper's Table 5. The adapter covers every projection. AdamW
    runs with no weight decay, a warm-up of 3% and a cosine decay.
    """

    base: str = TUNING.base
    """A chat model's name on Hugging Face, or its folder."""
    epochs: PositiveInt = TUNING.epochs
    rank: PositiveInt = TUNING.rank
    alpha: PositiveInt = TUNING.alpha
    dropout: float = Field(default=TUNING.dropout, ge=0, lt=1)
    learning_rate: PositiveFloat = TUNING.learning_rate
    batch: PositiveInt = TUNING.batch
    """Examples a step."""
    held_out: float = Field(default=TUNING.held_out, gt=0, le=0.33)
    """The share of groups that are measured on, and not trained on."""
    max_tokens: PositiveInt = MAX_TOKENS
    """The longest reply, in counting executable proposals."""
    seed: Seed = 0


class Grpo(Record):
    """Group relative policy optimisation of a tuned adapter."""

    steps: PositiveInt = GRPO.steps
    group: int = Field(default=GRPO.group, ge=2)
    """Replies drawn for one case, and compared with each other."""
    batch: PositiveInt = GRPO.batch
    """Cases a step."""
    learning_rate: PositiveFloat = GRPO.learning_rate
    kl: NonNegativeFloat = GRPO.kl
    """The weight of the penalty for straying from the tuned adapter."""
    temperature: PositiveFloat = GRPO.temperature
    max_tokens: PositiveInt = MAX_TOKENS
    seed: Seed = 0
