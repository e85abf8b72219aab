"""Train the Proposer: export examples, tune an adapter, reinforce it, and merge it into a model file.

Only `tune` and `reinforce` need the `train` extra.
"""

from agentcf.evolve.training.examples import Example, read_examples, write_examples
from agentcf.evolve.training.merging import merge
from agentcf.evolve.training.reviewed import read_reviewed
from agentcf.evolve.training.rewards import reward
from agentcf.evolve.training.settings import Grpo, Tuning
from agentcf.evolve.training.stages import reinforce, tune
from agentcf.evolve.training.teaching import collect_examples

__all__ = [
    "Example",
    "Grpo",
    "Tuning",
    "collect_examples",
    "merge",
    "read_examples",
    "read_reviewed",
    "reinforce",
    "reward",
    "tune",
    "write_examples",
]
