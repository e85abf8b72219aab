"""Ollama, which drops what overflows its context and replies as if it had read it all."""

import asyncio
from contextlib import suppress

import openai

from agentcf.llm.errors import LLMError
from agentcf.llm.exchange import Chat, Reply, Request
from agentcf.llm.openai_chat import OpenAIChat

LEAST_CONTEXT = 2048
BYTES_A_TOKEN = 3
"""Fewer than in prose, so that a prompt's length is not underrated."""


class Ollama(OpenAIChat):
    def send(self, request: Request) -> Reply:
        return self._whole(request, super().send(request))

    async def send_async(self, request: Request) -> Reply:
        return await asyncio.to_thread(self._whole, request, await super().send_async(request))

    def _whole(self, request: Request, reply: Reply) -> Reply:
        """The server counts only the tokens that it kept, so the prompt's own length must be weighed too."""
        assert isinstance(request, Chat)
        arguments = self._arguments(request)
        prompt = " ".join(str(each.get("content") or "") for each in arguments["messages"])
        prompt += str(arguments.get("tools", ""))
        needed = max(reply.tokens, len(prompt.encode()) // BYTES_A_TOKEN)
        if needed < LEAST_CONTEXT:
            return reply
        context = self._context()
        # A word is at least a token. That tells of a cut even where the server does not say how long its context is.
        if needed >= context if context else LEAST_CONTEXT / 2 <= reply.input_tokens < len(prompt.split()):
            size = f" of {context:,} tokens" if context else ""
            raise LLMError(
                f"This exchange takes about {needed:,} tokens, and may not fit the context{size} that Ollama gives "
                f"{self.model}. Start Ollama with OLLAMA_CONTEXT_LENGTH={1 << (2 * needed).bit_length()}, or raise "
                "the model's num_ctx."
            )
        return reply

    def _context(self) -> int | None:
        """That of the loaded model. A request in OpenAI's protocol cannot set it."""
        address = f"{str(self.base_url).rstrip('/').removesuffix('/v1')}/api/ps"
        with suppress(openai.APIError, LookupError, TypeError, ValueError):
            loaded = self._client.get(address, cast_to=object)["models"]  # type: ignore[index]
            contexts = {each["name"].lower(): int(each["context_length"]) for each in loaded}
            return contexts.get(self.model.lower()) or contexts[f"{self.model.lower()}:latest"]
        return None
