"""LoRA instruction tuning, on trl."""

import math
from collections.abc import Sequence
from typing import Any

from datasets import Dataset
from transformers import PrinterCallback
from trl import SFTConfig, SFTTrainer

from agentcf.errors import AgentCFError
from agentcf.evolve import compact
from agentcf.evolve.edits import BadProposal
from agentcf.evolve.proposal import Abstention, Proposal
from agentcf.evolve.training import checkpoints, models
from agentcf.evolve.training.examples import Example
from agentcf.evolve.training.runs import Measures, Run, TuningReport
from agentcf.evolve.training.settings import Tuning


def run_tuning(run: Run, training: Sequence[Example], held_out: Sequence[Example], settings: Tuning) -> TuningReport:
    model, tokenizer = models.new_adapter(settings)
    config = SFTConfig(
        **models.arguments(run.folder, settings.batch, settings.learning_rate, settings.seed),
        num_train_epochs=settings.epochs,
        lr_scheduler_type="cosine",
        completion_only_loss=True,
        max_length=None,  # The reply comes last, so cutting an example short would cut what is to be learnt.
    )
    trainer = SFTTrainer(
        model, config, train_dataset=_dataset(training), eval_dataset=_dataset(held_out), processing_class=tokenizer
    )
    trainer.remove_callback(PrinterCallback)
    if run.figures("before") is None:
        run.keep(before=_measure(trainer, held_out, settings).model_dump())
    checkpoints.train(trainer, run, "Tuning")
    return TuningReport(
        trained_on=len(training),
        held_out=len(held_out),
        trainable_parameters=model.get_nb_trainable_parameters()[0],
        steps=trainer.state.global_step,
        before=Measures.model_validate(run.figures("before")),
        after=_measure(trainer, held_out, settings),
    )


def _dataset(examples: Sequence[Example]) -> Any:
    return Dataset.from_list([{"prompt": each.prompt, "completion": each.completion} for each in examples])


def _measure(trainer: Any, held_out: Sequence[Example], settings: Tuning) -> Measures:
    loss = trainer.evaluate()["eval_loss"]
    if not math.isfinite(loss):
        raise AgentCFError(f"Tuning diverged: the held-out loss is {loss}. Lower the learning rate, in a new folder.")
    cases = list({each.labelled.case: each for each in held_out}.values())
    texts = models.replies(
        trainer.model, trainer.processing_class, [each.prompt for each in cases], settings.max_tokens
    )
    kinds = [_kind(text, each) for text, each in zip(texts, cases, strict=True)]
    executable, abstained = (kinds.count(kind) / len(cases) for kind in (Proposal, Abstention))
    return Measures(loss=loss, cases=len(cases), executable=executable, abstained=abstained)


def _kind(text: str, example: Example) -> type:
    try:
        return type(compact.parse(text, example.labelled.case, example.draft))
    except BadProposal:
        return BadProposal
