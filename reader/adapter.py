"""LoRA weights under peft's names, written as the GGUF file that llama.cpp loads."""

import re
from pathlib import Path

import gguf
import numpy as np

from agentcf.llm.conversion import Tensor, interleave_rotary_pairs

HEADS, BLOCKS = 32, 24
EXAMPLES = "adapter.examples"
"""How many examples the adapter has been tuned on."""


def write_adapter(path: Path, weights: dict[str, Tensor], alpha: float, examples: int) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, alpha)
    writer.add_uint32(EXAMPLES, examples)
    for name, tensor in weights.items():
        writer.add_tensor(_gguf_name(name), tensor[_rows(name, len(tensor))].astype(np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _gguf_name(name: str) -> str:
    module, _, factor = name.removeprefix("base_model.model.").partition(".lora_")
    return f"{gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, BLOCKS).get_name(module)}.weight.lora_{factor[0].lower()}"


def _rows(name: str, count: int) -> list[int]:
    """The order in which llama.cpp wants a factor's rows."""
    rows = np.arange(count, dtype=np.float32)[:, None]
    is_rotary = re.search(r"[qk]_proj\.lora_B", name)
    return [int(each) for each in (interleave_rotary_pairs(rows, HEADS) if is_rotary else rows)[:, 0]]
