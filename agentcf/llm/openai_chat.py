"""OpenAI, and any server that speaks its Chat Completions protocol."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import openai
from openai.types.chat import ChatCompletion
from openai.types.chat.chat_completion import Choice

from agentcf.llm.dialect import Arguments, Dialect
from agentcf.llm.exchange import TOP_TOKENS, Chat, Reply, Request, first_tokens
from agentcf.llm.failures import explained, failure_in_body, malformed
from agentcf.llm.schemas import reply_schema

_THOUGHTS = re.compile(r"\s*<(think|thinking|thought)>.*?(</\1>|\Z)\s*|(?!\s*[{\[]).*?</think>\s*", re.DOTALL)
"""Some chat templates open the tag themselves, so that the reply only closes it."""


@dataclass(frozen=True)
class OpenAIChat:
    name: str
    model: str
    key: str = field(repr=False)
    key_variable: str
    timeout: float
    base_url: str | None = None
    """None for OpenAI itself."""
    completes: bool = False
    dialect: Dialect = field(default_factory=Dialect, repr=False, compare=False)

    def send(self, request: Request) -> Reply:
        while True:
            with self._trying(request) as (arguments, start):
                return self._reply(self._endpoint(self._client).create(**arguments), request, start)

    async def send_async(self, request: Request) -> Reply:
        while True:
            with self._trying(request) as (arguments, start):
                # An async client is bound to the event loop that first uses it, so none is kept.
                async with openai.AsyncOpenAI(**self.options) as client:
                    return self._reply(await self._endpoint(client).create(**arguments), request, start)

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of an SDK client for this server."""
        # The SDK's own retries would multiply with ours.
        options = {"api_key": self.key, "base_url": self.base_url, "timeout": self.timeout, "max_retries": 0}
        return options | {"default_headers": _own_headers(self.key) if self.base_url else None}

    @cached_property
    def _client(self) -> openai.OpenAI:
        return openai.OpenAI(**self.options)

    def _endpoint(self, client: openai.OpenAI | openai.AsyncOpenAI) -> Any:
        return client.chat.completions

    @contextmanager
    def _trying(self, request: Request) -> Iterator[tuple[Arguments, float]]:
        """One try's arguments and start. It ends quietly if the next try can avoid what the server rejected."""
        arguments = self.dialect.spoken(self._arguments(request))
        with explained(openai, self.name, self.key, self.key_variable):
            try:
                yield arguments, time.perf_counter()
            except (openai.BadRequestError, openai.PermissionDeniedError, openai.UnprocessableEntityError) as error:
                if not self.dialect.learn(arguments, error.message):
                    raise

    def _arguments(self, request: Request) -> Arguments:
        assert isinstance(request, Chat)
        arguments: Arguments = {"model": self.model, "messages": [each.model_dump() for each in request.messages]}
        if self.base_url:
            # Left to themselves, local servers sample even a reply that should be the model's best.
            sampled = request.seed is not None or request.logprobs
            arguments |= {"max_tokens": request.max_tokens, "temperature": 1 if sampled else 0}
        else:
            arguments["max_completion_tokens"] = request.max_tokens
        if request.logprobs:
            arguments |= {"logprobs": True, "top_logprobs": TOP_TOKENS}
        if request.shape:
            named = {"name": request.shape.__name__, "strict": True, "schema": reply_schema(request.shape)}
            arguments["response_format"] = {"type": "json_schema", "json_schema": named}
        return arguments

    def _reply(self, response: object, request: Request, start: float) -> Reply:
        choice = self._choice(response)
        usage = getattr(response, "usage", None)
        whole = _text_of(choice.message.refusal or choice.message.content)
        thoughts = _THOUGHTS.match(whole)
        text = whole[thoughts.end() :] if thoughts else whole
        refused = choice.message.refusal or choice.finish_reason == "content_filter"
        return Reply(
            text=text,
            stop="refusal" if refused else "length" if choice.finish_reason == "length" else "end",
            # A server that reports no usage is charged a token a byte, so that the budget still holds.
            input_tokens=usage.prompt_tokens if usage else request.most_tokens() - request.max_tokens,
            output_tokens=usage.completion_tokens if usage else min(len(whole.encode()), request.max_tokens),
            first_tokens=None if thoughts else _first_tokens(choice, text),
            seconds=time.perf_counter() - start,
        )

    def _choice(self, response: object) -> Choice:
        if not isinstance(response, ChatCompletion):
            raise malformed(self.name)
        choice = response.choices[0] if response.choices else None
        # A gateway that has already sent its status can report its upstream's fault only in the body.
        fault = getattr(response, "error", None) or getattr(choice, "error", None)
        if fault or getattr(choice, "finish_reason", None) == "error":
            raise failure_in_body(fault, self.name, self.key, self.key_variable)
        if not isinstance(choice, Choice) or not choice.message:
            raise malformed(self.name)
        return choice


def _own_headers(key: str) -> dict[str, Any]:
    """Shut out what the SDK takes from the environment for OpenAI, which is no other server's business."""
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")]
    names = [name for name in ("OpenAI-Organization", "OpenAI-Project", *custom) if name.lower() != "authorization"]
    return dict.fromkeys(filter(None, names), openai.omit) | {"Authorization": f"Bearer {key}"}


def _text_of(content: object) -> str:
    """Some servers give a thinking model's reply as a list of parts."""
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if isinstance(part, dict))
    return str(content or "")


def _first_tokens(choice: Choice, text: str) -> dict[str, float] | None:
    """None if the model thought first, since the probabilities then start with its thoughts."""
    if not choice.logprobs or not choice.logprobs.content:
        return None
    thought = getattr(choice.message, "reasoning", None) or getattr(choice.message, "reasoning_content", None)
    if thought or not text.lstrip().startswith(choice.logprobs.content[0].token.strip()):
        return None
    return first_tokens(choice.logprobs.model_dump())
