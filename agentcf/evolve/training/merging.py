"""Merge an adapter into its base model, as a GGUF file that the embedded provider runs. It needs no torch."""

import json
from pathlib import Path

import httpx2
from huggingface_hub import hf_hub_download

from agentcf.errors import AgentCFError, DataError
from agentcf.evolve.proposer import TUNED
from agentcf.evolve.training.runs import ADAPTER_WEIGHTS, read_adapter
from agentcf.llm.conversion import Tensor, convert, read_tensors
from agentcf.llm.weights import FILES

_SMOLLM_SPLITS = ["Digits", "ByteLevel"]


def merge(adapter: str | Path, target: str | Path | None = None) -> Path:
    """Write the model, by default as `proposer.gguf` in the adapter's folder, and return its path."""
    adapter = Path(adapter)
    target = Path(target or adapter / TUNED)
    if not target.name.endswith(TUNED):
        raise DataError(f"{target}: end the name in `{TUNED}`, by which a tuned Proposer is known.")
    lora = read_adapter(adapter)
    partial = target.with_suffix(".partial")
    try:
        checkpoint = _smollm_checkpoint(lora.base, adapter)
        factors = dict(read_tensors(adapter / ADAPTER_WEIGHTS))

        def adapted(name: str, weights: Tensor) -> Tensor:
            module = f"base_model.model.{name.removesuffix('.weight')}"
            if f"{module}.lora_A.weight" not in factors:
                return weights
            update = factors.pop(f"{module}.lora_B.weight") @ factors.pop(f"{module}.lora_A.weight")
            return weights + update * (lora.alpha / lora.rank)

        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            convert(checkpoint, partial, adapted)
            if factors:
                raise ValueError(f"it has no place for {next(iter(factors))}")
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except (OSError, httpx2.HTTPError) as error:
        raise AgentCFError(f"Could not merge {adapter}: {error}\nCheck the network and the disk.") from None
    except (ValueError, KeyError) as error:
        raise DataError(f"The adapter in {adapter} is damaged or does not fit {lora.base}: {error}.") from None
    return target


def _smollm_checkpoint(base: str, adapter: Path) -> Path:
    def fetch(name: str) -> Path:
        return Path(base, name) if Path(base).is_dir() else Path(hf_hub_download(base, name))

    splits = json.loads(fetch("tokenizer.json").read_bytes()).get("pre_tokenizer") or {}
    if [each["type"] for each in splits.get("pretokenizers", [])] != _SMOLLM_SPLITS:
        raise AgentCFError(
            f"Only SmolLM2 models are converted, and {base} is not one. Serve it with "
            f"`vllm serve {base} --enable-lora --lora-modules {TUNED}={adapter}`, and use `compatible:{TUNED}`."
        )
    (folder,) = {fetch(name).parent for name in FILES}
    return folder
