"""The settings of the two stages of training."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from agentcf.evolve.cases import Record

PROJECTIONS = ("q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj")
WARM_UP = 0.03

Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Tuning(Record):
    """LoRA instruction tuning. Down to `learning_rate`, the defaults are those of the paper's Table 5."""

    base: str = "Qwen/Qwen2.5-7B-Instruct"
    """A chat model's name on Hugging Face, or its folder."""
    epochs: PositiveInt = 2
    rank: PositiveInt = 16
    alpha: PositiveInt = 32
    dropout: float = Field(default=0.05, ge=0, lt=1)
    learning_rate: PositiveFloat = 1e-4
    batch: PositiveInt = 8
    """Examples a step."""
    held_out: float = Field(default=0.1, gt=0, le=0.33)
    """The share of groups that are measured on, and not trained on."""
    max_tokens: PositiveInt = 256
    """The longest reply, in counting executable proposals."""
    seed: Seed = 0


class Grpo(Record):
    """Group relative policy optimisation of a tuned adapter."""

    steps: PositiveInt = 200
    group: int = Field(default=8, ge=2)
    """Replies drawn for one case, and compared with each other."""
    batch: PositiveInt = 1
    """Cases a step."""
    learning_rate: PositiveFloat = 1e-5
    kl: NonNegativeFloat = 0.04
    """The weight of the penalty for straying from the tuned adapter."""
    temperature: PositiveFloat = 1.0
    max_tokens: PositiveInt = 256
    seed: Seed = 0
