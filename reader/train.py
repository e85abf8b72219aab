"""Tune the adapter, and write it into the package: `python -m reader.train`. It needs the `train` extra.

An interrupted run goes on from its checkpoint.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from agentcf.events import digest
from agentcf.llm.embedded import OPENING, as_plain_text
from agentcf.llm.weights import ADAPTER, REPOSITORY
from reader.adapter import write_adapter
from reader.corpus import examples

RANK, ALPHA = 16, 32
LAYERS = range(8, 24)
"""No gradient goes below the first of these, which saves a sixth of the work."""
RATE = 4e-4
WARM_UP = 24
DECAY = 0.5
"""The share of the run over which the rate falls to zero. Until then, the run's length can be changed."""
BATCH_TOKENS = 440
SAVE_SECONDS = 180

Tokens = tuple[list[int], list[int]]


def lessons(epochs: int) -> Iterator[Tokens]:
    """Each epoch has an order of its own, in which an example keeps its place as the corpus grows."""
    tokenizer = AutoTokenizer.from_pretrained(REPOSITORY)
    pairs = [(each.prompt, each.reply) for each in examples() if not each.held_out]
    for epoch in range(epochs):
        for prompt, reply in sorted(pairs, key=lambda pair: digest([epoch, pair[0]])):
            yield tokenizer.encode(OPENING + as_plain_text(prompt)), [*tokenizer.encode(reply), tokenizer.eos_token_id]


def loss_of(model: Any, batch: list[Tokens]) -> torch.Tensor:
    """The examples share one row, with no padding, and only the replies' tokens get logits."""
    tokens = torch.tensor([each for prompt, reply in batch for each in (*prompt, *reply)])
    owner = torch.cat([torch.full((len(p) + len(r),), number) for number, (p, r) in enumerate(batch)])
    positions = torch.cat([torch.arange(len(p) + len(r)) for p, r in batch])
    replying = torch.tensor([at >= len(p) for p, r in batch for at in range(len(p) + len(r))]).nonzero()[:, 0]
    mask = (owner[:, None] == owner[None, :]).tril()
    inputs = {"input_ids": tokens[None], "position_ids": positions[None], "attention_mask": mask[None, None]}
    inputs = {key: each.to(model.device) for key, each in inputs.items()}
    logits = model(**inputs, logits_to_keep=replying - 1, use_cache=False).logits[0]
    return torch.nn.functional.cross_entropy(logits.float(), tokens[replying].to(model.device), reduction="sum")


def train(checkpoint: Path, epochs: int, until: int | None, bfloat16: bool) -> None:
    torch.manual_seed(0)
    course = list(lessons(epochs))[:until]
    device = "cuda" if torch.cuda.is_available() else "cpu"
    base = AutoModelForCausalLM.from_pretrained(REPOSITORY, dtype=torch.bfloat16 if bfloat16 else torch.float32)
    projections = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]
    config = LoraConfig(r=RANK, lora_alpha=ALPHA, target_modules=projections, layers_to_transform=list(LAYERS))
    model = get_peft_model(base, config).to(device)
    weights = {name: each for name, each in model.named_parameters() if each.requires_grad}
    optimizer = torch.optim.AdamW(weights.values(), lr=RATE, betas=(0.9, 0.98), weight_decay=0, fused=True)
    done = 0
    if checkpoint.exists():
        state = torch.load(checkpoint)
        model.load_state_dict(state["weights"], strict=False)
        optimizer.load_state_dict(state["optimizer"])
        done = state["done"]

    saved = time.monotonic()
    while done < len(course):
        batch, size, start = [], 0, time.monotonic()
        while size < BATCH_TOKENS - 60 and done < len(course):
            batch.append(course[done])
            size, done = size + sum(map(len, course[done])), done + 1
        left = (len(course) - done + len(batch)) / (DECAY * len(course))
        optimizer.param_groups[0]["lr"] = RATE * min(1, done / WARM_UP, left)
        with torch.autocast(device, torch.bfloat16, enabled=bfloat16):
            loss = loss_of(model, batch)
        (loss / BATCH_TOKENS).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 0.3)
        optimizer.step()
        optimizer.zero_grad()
        speed = size / (time.monotonic() - start)
        print(f"{done} of {len(course)}: loss {loss.item() / len(batch):.2f} a reply, {speed:.1f} tokens/s", flush=True)
        if time.monotonic() - saved > SAVE_SECONDS or done == len(course):
            checkpoint.parent.mkdir(parents=True, exist_ok=True)
            partial, saved = checkpoint.with_suffix(".partial"), time.monotonic()
            torch.save({"weights": weights, "optimizer": optimizer.state_dict(), "done": done}, partial)
            partial.replace(checkpoint)
    write_adapter(ADAPTER, {name: each.detach().cpu().numpy() for name, each in weights.items()}, ALPHA, done)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, default=Path("build/reader.pt"))
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--until", type=int, help="Stop after this many examples.")
    parser.add_argument("--bfloat16", action="store_true", help="Faster on a GPU, or a CPU with AVX512-BF16.")
    train(**vars(parser.parse_args()))
