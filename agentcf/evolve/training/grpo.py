"""GRPO on trl: the Proposer's replies to one case are tried, and it moves towards those that did best."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from agentcf.evolve.training import checkpoints, models
from agentcf.evolve.training.examples import Turns
from agentcf.evolve.training.rewards import Rewarded
from agentcf.evolve.training.runs import GrpoReport, Run, StepMeans, mean_step
from agentcf.evolve.training.settings import Grpo

_COUNTED = ("executable", "corrected", "overturned")


def run_grpo(
    run: Run, adapter: Path, prompts: Sequence[Turns], attempt: Callable[[int, str], Rewarded], settings: Grpo
) -> GrpoReport:
    """Each prompt is used once, in order. `attempt` is given a prompt's place and a reply to it."""

    def rewards(completions: list[Turns], place: list[int], log_metric: Any, **_: Any) -> list[float]:
        # Equal replies are tried once, or the Solver's own noise would tell them apart.
        once = cache(attempt)
        trials = [once(at, reply[0]["content"]) for at, reply in zip(place, completions, strict=True)]
        for name in _COUNTED:
            log_metric(name, fmean(getattr(trial, name) for trial in trials))
        return [trial.reward for trial in trials]

    model, tokenizer = models.tuned_adapter(adapter)
    config = GRPOConfig(
        **models.arguments(run.folder, settings.group * settings.batch, settings.learning_rate, settings.seed),
        max_steps=settings.steps,
        lr_scheduler_type="constant_with_warmup",
        num_generations=settings.group,
        max_completion_length=settings.max_tokens,
        temperature=settings.temperature,
        beta=settings.kl,
        disable_dropout=True,
        shuffle_dataset=False,
    )
    dataset = Dataset.from_dict({"prompt": list(prompts), "place": list(range(len(prompts)))})
    trainer = GRPOTrainer(model, rewards, config, train_dataset=dataset, processing_class=tokenizer)
    checkpoints.train(trainer, run, "GRPO")
    steps = [
        StepMeans(
            reward=log["reward"],
            unequal_groups=1 - log["frac_reward_zero_std"],
            **{name: log[name] for name in _COUNTED},
        )
        for log in trainer.state.log_history
        if "reward" in log
    ]
    return GrpoReport(mean=mean_step(steps), steps=tuple(steps))
