"""The model in training, on torch: loading it, and having it write."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import datasets
import huggingface_hub.constants
import peft
import torch
import transformers
from safetensors import SafetensorError
from tqdm import tqdm

from agentcf.errors import AgentCFError, DataError
from agentcf.evolve.training.examples import Turns
from agentcf.evolve.training.runs import read_adapter
from agentcf.evolve.training.settings import PROJECTIONS, WARM_UP, Tuning

AT_ONCE = 4
"""The most sequences in one pass with gradients. A step takes as many passes as it needs."""
WRITTEN_AT_ONCE = 16


def new_adapter(settings: Tuning) -> tuple[Any, Any]:
    """The base model under an adapter that changes nothing yet, and its tokenizer."""
    model, tokenizer = _load(settings.base)
    lora = peft.LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.rank,
        lora_alpha=settings.alpha,
        lora_dropout=settings.dropout,
        target_modules=list(PROJECTIONS),
    )
    transformers.set_seed(settings.seed)
    try:
        return peft.get_peft_model(model, lora), tokenizer
    except ValueError:
        raise DataError(f"{settings.base} has none of {', '.join(PROJECTIONS)}. Name a model like Qwen.") from None


def tuned_adapter(folder: Path) -> tuple[Any, Any]:
    model, tokenizer = _load(read_adapter(folder).base)
    try:
        return peft.PeftModel.from_pretrained(model, str(folder), is_trainable=True), tokenizer
    except (SafetensorError, RuntimeError, ValueError) as error:
        raise DataError(f"The adapter in {folder} is damaged or does not fit its base: {_gist(error)}") from None


def _load(base: str) -> tuple[Any, Any]:
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # Or trl reports each run to Hugging Face.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    datasets.disable_progress_bars()
    # The adapter records this name, and may be used from another folder.
    source = str(Path(base).resolve()) if Path(base).is_dir() else base
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise DataError(f"{base} has no chat template. Name an instruction-tuned model.")
        model = transformers.AutoModelForCausalLM.from_pretrained(
            source,
            dtype=torch.bfloat16 if _bfloat16() else torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
        )
    except (OSError, ValueError, SafetensorError) as error:
        raise AgentCFError(
            f"Cannot load the model {base}: {_gist(error)}\n"
            "Give a chat model with safetensors weights, by its name on Hugging Face or its folder."
        ) from None
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return model, tokenizer


def arguments(folder: Path, sequences: int, learning_rate: float, seed: int) -> dict[str, Any]:
    """The Trainer's arguments that both stages share, for steps of so many sequences."""
    at_once = max(size for size in range(1, AT_ONCE + 1) if sequences % size == 0)
    return {
        "output_dir": str(folder),
        "per_device_train_batch_size": at_once,
        "per_device_eval_batch_size": at_once,
        "gradient_accumulation_steps": sequences // at_once,
        "learning_rate": learning_rate,
        "warmup_steps": WARM_UP,
        "seed": seed,
        # On a CPU, half precision and recomputing activations only cost time.
        "bf16": _bfloat16(),
        "activation_checkpointing": torch.cuda.is_available(),
        "dataloader_pin_memory": torch.cuda.is_available(),
        "use_cpu": not torch.accelerator.is_available(),
        "logging_steps": 1,
        "save_strategy": "no",
        "disable_tqdm": True,
    }


def replies(model: Any, tokenizer: Any, prompts: Sequence[Turns], max_tokens: int) -> list[str]:
    """The model's likeliest reply to each prompt, with no grammar."""
    model.eval()
    texts: list[str] = []
    waiting = iter(tqdm(prompts, desc="Proposing", unit="case", leave=False, disable=None))
    while batch := list(itertools.islice(waiting, WRITTEN_AT_ONCE)):
        rendered = tokenizer.apply_chat_template(batch, add_generation_prompt=True, tokenize=False)
        inputs = tokenizer(rendered, add_special_tokens=False, padding=True, padding_side="left", return_tensors="pt")
        tokens = model.generate(
            **inputs.to(model.device),
            do_sample=False,
            repetition_penalty=1.0,  # Some models come with one, and a proposal must repeat its span.
            max_new_tokens=max_tokens,
            use_cache=True,
            pad_token_id=tokenizer.pad_token_id,
        )
        texts += tokenizer.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
    return texts


def _bfloat16() -> bool:
    return bool(torch.cuda.is_available() and torch.cuda.is_bf16_supported())


def _gist(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
