"""Checkpoints in safetensors and JSON. The Trainer's own are pickles."""

import time
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from tqdm import tqdm
from transformers import PrinterCallback, TrainerCallback, set_seed

from agentcf.evolve.training.runs import Run

SECONDS_BETWEEN = 60.0
_OPTIMIZER = "optimizer.safetensors"


def train(trainer: Any, run: Run, label: str) -> None:
    """Train from the run's last checkpoint if it has one, and save the adapter."""
    last = run.last_checkpoint()
    run.keep()  # From here on there is work to lose, so the folder is held to these inputs.
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Checkpoints(run, last, label))
    trainer.train(resume_from_checkpoint=last and str(last))
    _save_adapter(trainer.model, run.folder)


def _save_adapter(model: Any, folder: Path) -> None:
    # GRPO keeps a frozen copy of the adapter beside the one that it trains.
    model.save_pretrained(str(folder), selected_adapters=["default"], save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)  # A blank model card.


class _Checkpoints(TrainerCallback):  # type: ignore[misc]
    """On resuming, the Trainer restores the adapter and its place in the data. This restores the rest."""

    def __init__(self, run: Run, resumed: Path | None, label: str) -> None:
        self._run, self._resumed, self._label = run, resumed, label
        self._saved = time.monotonic()

    def on_train_begin(self, args: Any, state: Any, control: Any, optimizer: Any, lr_scheduler: Any, **_: Any) -> None:
        self._progress = tqdm(
            total=state.max_steps, initial=state.global_step, desc=self._label, unit="step", leave=False, disable=None
        )
        if self._resumed is None:
            return
        moments: dict[int, dict[str, Any]] = {}
        for key, tensor in load_file(self._resumed / _OPTIMIZER).items():
            parameter, _dot, name = key.partition(".")
            moments.setdefault(int(parameter), {})[name] = tensor
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        lr_scheduler.last_epoch = state.global_step
        for group, rate, factor in zip(
            optimizer.param_groups, lr_scheduler.base_lrs, lr_scheduler.lr_lambdas, strict=True
        ):
            group["lr"] = rate * factor(state.global_step)

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # A seed for each step lets a resumed run draw the same dropout and samples with no generator state kept.
        set_seed((args.seed * 1_000_003 + state.global_step) % 2**32)

    def on_log(self, args: Any, state: Any, control: Any, model: Any, optimizer: Any, logs: Any, **_: Any) -> None:
        """Every step is logged, and saving here keeps that step's figures too."""
        if "loss" not in logs:
            return
        shown = "reward" if "reward" in logs else "loss"
        self._progress.set_postfix({shown: float(logs[shown])}, refresh=False)
        self._progress.update()
        if state.global_step < state.max_steps and time.monotonic() - self._saved >= SECONDS_BETWEEN:
            self._save(model, optimizer, state)
            self._saved = time.monotonic()

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._progress.close()

    def _save(self, model: Any, optimizer: Any, state: Any) -> None:
        partial = self._run.folder / "checkpoint.partial"
        _save_adapter(model, partial)
        moments = optimizer.state_dict()["state"]
        save_file(
            {f"{parameter}.{name}": tensor for parameter, kept in moments.items() for name, tensor in kept.items()},
            partial / _OPTIMIZER,
        )
        state.save_to_json(str(partial / "trainer_state.json"))
        self._run.discard_checkpoints(but=partial.rename(self._run.folder / f"checkpoint-{state.global_step}"))
