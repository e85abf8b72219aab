"""The embedded model's weights: downloaded and converted on first use."""

import hashlib
import sys
from functools import cache
from pathlib import Path

from agentcf.llm.errors import LLMError

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MODEL = "SmolLM2-1.7B-Instruct"
FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
ADAPTER = Path(__file__).with_name("reader.gguf")
"""The LoRA weights that make the default model the reader of questions."""


@cache
def adapter_digest() -> str:
    """It is part of a request's key, so that one adapter's remembered replies never stand for another's."""
    with ADAPTER.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def default_weights(folder: Path) -> Path:
    """The GGUF file. It gets its name only when complete, so an interrupted first use is simply repeated."""
    target = folder / f"{MODEL}.Q8_0.gguf"
    if target.exists():
        return target

    from filelock import FileLock
    from huggingface_hub import hf_hub_download

    from agentcf.llm.conversion import convert

    print(
        f"First use of the embedded model: downloading {REPOSITORY} (3.4 GB, Apache-2.0) from Hugging Face, "
        f"and converting it to {target} (1.8 GB).",
        file=sys.stderr,
    )
    partial = target.with_suffix(".partial")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                paths = [Path(hf_hub_download(REPOSITORY, name)) for name in FILES]
                try:
                    convert(paths[0].parent, partial)
                    partial.replace(target)
                finally:
                    partial.unlink(missing_ok=True)
    except Exception as error:  # The hub's client, its transports and a damaged file each raise their own kinds.
        raise LLMError(
            f"Could not set up the embedded model: {str(error) or type(error).__name__}\n"
            "Check the network and the disk and run again, "
            "or choose another model with `--llm embedded:FILE.gguf` or an API key."
        ) from None
    return target
