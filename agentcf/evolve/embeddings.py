"""Texts as unit vectors, by a small model on this machine or by a provider."""

import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agentcf.errors import AgentCFError
from agentcf.llm.errors import LLMError
from agentcf.quoting import quote

Vectors = NDArray[np.float32]
Embed = Callable[[Sequence[str]], Vectors]

MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_TOKENS = 256
OPENAI_MODEL = "text-embedding-3-small"
PROVIDER_CHARACTERS = 8000
BATCH = 32


def embedder(retriever: str) -> Embed:
    provider, _, model = retriever.partition(":")
    if retriever in ("minilm", MINILM):
        return partial(_in_batches, _minilm())
    if provider in ("openai", "ollama", "compatible"):
        return partial(
            _in_batches, _hosted(f"openai:{OPENAI_MODEL}" if provider == "openai" and not model else retriever)
        )
    raise AgentCFError(
        f"{quote(retriever)} names no retriever. Use bm25, minilm, openai[:MODEL], ollama:MODEL or compatible:MODEL."
    )


def _in_batches(embed: Embed, texts: Sequence[str]) -> Vectors:
    vectors = np.concatenate([embed(texts[at : at + BATCH]) for at in range(0, len(texts), BATCH)])
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12), np.float32)


@cache
def _minilm() -> Embed:
    try:
        from onnxruntime import InferenceSession
        from tokenizers import Tokenizer
    except ImportError:
        raise AgentCFError(
            "`minilm` needs the `embeddings` extra: run `pip install '.[embeddings]'` in agentcf's folder."
        ) from None
    from huggingface_hub import hf_hub_download

    try:
        words, weights = (hf_hub_download(MINILM, name) for name in ("tokenizer.json", "onnx/model.onnx"))
    except Exception as error:  # The hub's errors come from httpx or httpx2, by its version.
        raise LLMError(f"Could not download {MINILM} (90 MB): {error}\nCheck the network, or use bm25.") from None
    # The `train` extra needs a `tokenizers` before 1.0, which has other setters and no `compile`, but the same JSON.
    described = json.loads(Path(words).read_bytes())
    described["truncation"]["max_length"], described["padding"]["strategy"] = MINILM_TOKENS, "BatchLongest"
    tokenizer = Tokenizer.from_str(json.dumps(described))
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    session = InferenceSession(weights, providers=["CPUExecutionProvider"])

    def embed(texts: Sequence[str]) -> Vectors:
        encoded = tokenizer.encode_batch(list(texts))
        ids = np.array([each.ids for each in encoded], np.int64)
        mask = np.array([each.attention_mask for each in encoded], np.int64)
        states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
        return np.asarray((states * mask[..., None]).sum(axis=1), np.float32)

    return embed


def _hosted(choice: str) -> Embed:
    import openai

    from agentcf.llm.failures import explained, malformed
    from agentcf.llm.openai_chat import OpenAIChat
    from agentcf.llm.providers import choose_provider

    provider = choose_provider(choice)
    assert isinstance(provider, OpenAIChat)
    client = openai.OpenAI(**provider.options).with_options(max_retries=openai.DEFAULT_MAX_RETRIES)

    def embed(texts: Sequence[str]) -> Vectors:
        inputs = [text[:PROVIDER_CHARACTERS] for text in texts]
        with explained(openai, provider.name, provider.key, provider.key_variable):
            response = client.embeddings.create(model=provider.model, input=inputs, encoding_format="float")
        try:
            rows = [each.embedding for each in sorted(response.data, key=lambda each: each.index)]
            return np.array(rows, np.float32).reshape(len(texts), len(rows[0]))
        except (AttributeError, IndexError, TypeError, ValueError):
            raise malformed(provider.name) from None

    return embed
