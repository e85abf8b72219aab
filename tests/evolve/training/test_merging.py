import json

import gguf
import numpy as np
import pytest
from support.tiny_checkpoint import WIDTH, write_checkpoint

from agentcf.errors import AgentCFError
from agentcf.evolve.training import merge

RANK, ALPHA = 2, 6
DOWN, UP = np.random.default_rng(1).normal(0, 0.2, (2, RANK, WIDTH)).astype("<f4")


def write_adapter(folder, module="mlp.up_proj", splits=("Digits", "ByteLevel")):
    """Returns the base model's tensors."""
    (base := folder / "base").mkdir()
    tensors = write_checkpoint(base)
    tokenizer = json.loads((base / "tokenizer.json").read_text())
    tokenizer["pre_tokenizer"] = {"pretokenizers": [{"type": each} for each in splits]}
    (base / "tokenizer.json").write_text(json.dumps(tokenizer))
    config = {"base_model_name_or_path": str(base), "r": RANK, "lora_alpha": ALPHA}
    (folder / "adapter_config.json").write_text(json.dumps(config))
    name, size = f"base_model.model.model.layers.0.{module}", DOWN.nbytes
    header = {
        f"{name}.lora_A.weight": {"dtype": "F32", "shape": [RANK, WIDTH], "data_offsets": [0, size]},
        f"{name}.lora_B.weight": {"dtype": "F32", "shape": [WIDTH, RANK], "data_offsets": [size, 2 * size]},
    }
    text = json.dumps(header).encode().ljust(512)
    content = len(text).to_bytes(8, "little") + text + DOWN.tobytes() + UP.T.tobytes()
    (folder / "adapter_model.safetensors").write_bytes(content)
    return tensors


def test_the_merged_layer_computes_what_the_base_and_the_adapter_do_together(tmp_path):
    base = write_adapter(tmp_path)
    file = merge(tmp_path)
    merged = {each.name: gguf.dequantize(each.data, each.tensor_type) for each in gguf.GGUFReader(file).tensors}
    expected = [base["layers.0.mlp.up_proj"] @ x + ALPHA / RANK * (UP.T @ (DOWN @ x)) for x in np.eye(WIDTH)]
    assert file == tmp_path / "proposer.gguf"
    np.testing.assert_allclose(merged["blk.0.ffn_up.weight"].T, expected, atol=0.01)
    np.testing.assert_allclose(merged["blk.0.ffn_down.weight"], base["layers.0.mlp.down_proj"], atol=0.01)


def test_an_adapter_that_does_not_fit_leaves_no_model(tmp_path):
    write_adapter(tmp_path, module="mlp.other_proj")
    with pytest.raises(AgentCFError, match="does not fit"):
        merge(tmp_path)
    assert not list(tmp_path.glob("proposer.*"))


def test_a_cut_off_adapter_is_called_damaged(tmp_path):
    write_adapter(tmp_path)
    weights = tmp_path / "adapter_model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-8])
    with pytest.raises(AgentCFError, match="damaged"):
        merge(tmp_path)


def test_another_family_of_model_is_pointed_to_a_server(tmp_path):
    write_adapter(tmp_path, splits=("Split", "ByteLevel"))
    with pytest.raises(AgentCFError, match=r"vllm serve .* `compatible:proposer\.gguf`"):
        merge(tmp_path)


def test_a_name_that_would_not_be_known_as_a_tuned_proposer_is_refused(tmp_path):
    write_adapter(tmp_path)
    with pytest.raises(AgentCFError, match=r"end the name in `proposer\.gguf`"):
        merge(tmp_path, tmp_path / "mine.gguf")
