"""What logs and reruns say about a change: threshold replay, paired experiments and off-policy evaluation."""

from agentcf.experiments.arms import Arm, Trial, read_arms
from agentcf.experiments.comparison import Comparison, compare
from agentcf.experiments.credit import difference_in_differences
from agentcf.experiments.off_policy import PolicyValue, evaluate_policy
from agentcf.experiments.redecision import Redecision
from agentcf.experiments.rules import replay_rule
from agentcf.experiments.running import run_arms
from agentcf.experiments.threshold import Sweep, replay_threshold, sweep_threshold

__all__ = [
    "Arm",
    "Comparison",
    "PolicyValue",
    "Redecision",
    "Sweep",
    "Trial",
    "compare",
    "difference_in_differences",
    "evaluate_policy",
    "read_arms",
    "replay_rule",
    "replay_threshold",
    "run_arms",
    "sweep_threshold",
]
