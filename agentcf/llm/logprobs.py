"""Token probabilities, as the Chat Completions protocol gives them."""

import math
from typing import Any

TOP_TOKENS = 20
"""The most that OpenAI lists."""


def first_tokens(logprobs: dict[str, Any] | None) -> dict[str, float] | None:
    if not logprobs or not logprobs.get("content"):
        return None
    found: dict[str, float] = {}
    for each in logprobs["content"][0].get("top_logprobs") or ():
        found[each["token"]] = found.get(each["token"], 0.0) + math.exp(each["logprob"])
    return found or None
