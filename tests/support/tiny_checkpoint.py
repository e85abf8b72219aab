"""A one-layer Llama checkpoint with random weights and a token for each byte, laid out as SmolLM2's is."""

import json

import numpy as np

WIDTH = 64
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m['role'] }}\n{{ m['content'] }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def write_checkpoint(folder):
    """Returns the tensors, as float32 values that bfloat16 holds exactly."""
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = [*SPECIAL, *map(chr, visible), *(chr(256 + index) for index in range(256 - len(visible))), "th"]
    config = {
        "max_position_embeddings": 8192,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    tokenizer = {
        "model": {"vocab": {token: index for index, token in enumerate(tokens)}, "merges": ["t h"]},
        "added_tokens": [{"content": token} for token in SPECIAL],
    }
    files = {"config": config, "tokenizer": tokenizer, "tokenizer_config": {"chat_template": TEMPLATE}}
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))

    matrices = [f"self_attn.{each}_proj" for each in "qkvo"] + [f"mlp.{each}_proj" for each in ("gate", "up", "down")]
    shapes = {"embed_tokens": (len(tokens), WIDTH), "norm": (WIDTH,)}
    shapes |= {f"layers.0.{name}": (WIDTH, WIDTH) for name in matrices}
    shapes |= {f"layers.0.{name}_layernorm": (WIDTH,) for name in ("input", "post_attention")}
    random = np.random.default_rng(0)
    header, data, tensors = {"__metadata__": {"format": "pt"}}, b"", {}
    for name, shape in shapes.items():
        tensor = tensors[name] = (random.integers(-64, 64, shape) / 128).astype(np.float32)
        halves = (tensor.view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(halves)]
        header[f"model.{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
        data += halves
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)
    return tensors
