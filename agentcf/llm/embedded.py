"""A GGUF model run in this process by llama.cpp. It needs no key."""

import asyncio
import math
import os
import re
import secrets
import threading
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import httpx2

from agentcf.llm.errors import LLMError
from agentcf.llm.exchange import TOP_TOKENS, Chat, Completion, Odds, Reply, Request, first_tokens
from agentcf.llm.weights import ADAPTER, default_weights

CONTEXT_TOKENS = 6144
PROMPT_CACHE_MIB = 768
"""Keeps recent prompts' states, so that roles which take turns do not each read their instructions again."""
SAMPLING_TEMPERATURE = 0.8
READER_TOKENS, LEAST_CHANCE = 8, 0.01
"""How many of the likeliest tokens the reader reports at each step, and down to what probability."""
OPENING = "<|im_start|>"
"""All that comes before a prompt of the tuned reader."""
_SPECIAL_TOKEN = re.compile(r"<(?=[^\s<>=-][^\s<>]*>)|\[(?=/?[A-Z_]{3,}\])")
_ONE_CALL_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Embedded:
    name: str
    weights: Path | None
    """None for the default model."""
    cache: Path
    timeout: float
    completes: bool = True

    def send(self, request: Request) -> Reply:
        with _ONE_CALL_AT_A_TIME:
            weights, adapter = (self.weights, None) if self.weights else (default_weights(self.cache), ADAPTER)
            server = _server(weights, adapter, self.timeout)
            return server.chat(request) if isinstance(request, Chat) else server.complete(request)

    async def send_async(self, request: Request) -> Reply:
        return await asyncio.to_thread(self.send, request)


def as_plain_text(text: str) -> str:
    """Break up anything spelt like a special token, such as `<|im_end|>` or `[INST]`, so that it is read as text."""
    return _SPECIAL_TOKEN.sub(r"\g<0> ", text)


class Server:
    """llama.cpp's server, called over its loopback port: unlike a direct call, that yields to Ctrl-C."""

    def __init__(self, weights: Path, adapter: Path | None, timeout: float, slots: int = 1) -> None:
        """Requests from several threads are decoded together, one in each of the `slots`."""
        key = secrets.token_hex()
        self._llama = _start(weights, adapter, key, slots)
        self._http = httpx2.Client(
            base_url=self._llama.listening_address,
            headers={"Authorization": f"Bearer {key}"},
            timeout=timeout,
            trust_env=False,
        )

    def chat(self, request: Chat) -> Reply:
        messages = [{"role": message.role, "content": as_plain_text(message.content)} for message in request.messages]
        body = _sampling(request.max_tokens, request.seed) | _adapter(0)
        if request.shape:
            body |= {"messages": messages, "json_schema": request.shape.model_json_schema()}
            return self._generate("/v1/chat/completions", body)
        turns = self._post("/apply-template", {"messages": messages})["prompt"]
        body |= {"prompt": turns + as_plain_text(request.opening), "grammar": request.grammar or ""}
        return self._generate("/v1/completions", body | _first_token_only(request))

    def complete(self, request: Completion) -> Reply:
        body = {"prompt": OPENING + as_plain_text(request.text), "grammar": request.grammar, "n_probs": READER_TOKENS}
        return self._generate("/v1/completions", body | _sampling(request.max_tokens) | _adapter(1), is_reading=True)

    def _generate(self, route: str, body: dict[str, Any], is_reading: bool = False) -> Reply:
        start = time.perf_counter()
        response = self._post(route, body)
        choice = response["choices"][0]
        logprobs = choice.get("logprobs")
        return Reply(
            text=choice["message"]["content"] if "message" in choice else choice["text"],
            stop="length" if choice["finish_reason"] == "length" else "end",
            input_tokens=response["timings"]["prompt_n"],
            output_tokens=response["usage"]["completion_tokens"],
            first_tokens=None if is_reading else first_tokens(logprobs),
            odds=tuple(map(_odds, logprobs["content"])) if is_reading else None,
            seconds=time.perf_counter() - start,
        )

    def _post(self, route: str, body: dict[str, Any]) -> Any:
        try:
            response = self._http.post(route, json=body)
        except httpx2.TimeoutException:
            raise LLMError("The embedded model did not reply in time. Raise AGENTCF_TIMEOUT (seconds).") from None
        if response.is_error:
            raise LLMError(f"The embedded model failed: {response.json()['error']['message']}")
        return response.json()


def _sampling(max_tokens: int, seed: int | None = None) -> dict[str, Any]:
    return {"max_tokens": max_tokens, "temperature": 0 if seed is None else SAMPLING_TEMPERATURE, "seed": seed or 0}


def _adapter(scale: int) -> dict[str, Any]:
    """Only the reader is tuned. Every other role gets the base model."""
    return {"lora": [{"id": 0, "scale": scale}]}


def _odds(step: dict[str, Any]) -> Odds:
    others = ((each["token"], math.exp(each["logprob"])) for each in step["top_logprobs"] if each["id"] != step["id"])
    likely = tuple((token, round(chance, 3)) for token, chance in others if chance >= LEAST_CHANCE)
    return Odds(len(step["token"]), round(math.exp(step["logprob"]), 4), likely)


def _first_token_only(request: Chat) -> dict[str, Any]:
    """With logprobs the first token tells all, and each further one would cost as much as three of the prompt."""
    return {"n_probs": TOP_TOKENS, "max_tokens": 1} if request.logprobs else {}


@cache
def _server(weights: Path, adapter: Path | None, timeout: float) -> Server:
    return Server(weights, adapter, timeout)


def _start(weights: Path, adapter: Path | None, key: str, slots: int) -> Any:
    # Spinning threads and flash attention each cost most of the speed on a busy CPU.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    params.model.path = str(weights)
    params.n_ctx = CONTEXT_TOKENS
    params.n_parallel = slots
    params.cache_ram_mib = PROMPT_CACHE_MIB
    params.warmup = False
    params.verbosity = -1
    params.lora_adapters = [xllamacpp.CommonAdapterLoraInfo(str(adapter), 1.0)] if adapter else []
    # The port cannot be turned off, so shut other programs and web pages out of it.
    params.api_keys = [key]
    params.cors_origins = "localhost"
    params.ui = False
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        raise LLMError(f"llama.cpp could not load {weights}. Check that it is a complete GGUF file.") from None
