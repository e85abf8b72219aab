"""Turn the OpenAI and Anthropic SDKs' exceptions, which have the same shapes, into ours."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import httpx2

from agentcf.llm.errors import BadKey, LLMError, RateLimited, TimedOut, Unavailable


@contextmanager
def explained(sdk: ModuleType, name: str, key: str, key_variable: str) -> Iterator[None]:
    # `from None` throughout: the SDK's exception holds the request, and so the key.
    try:
        yield
    except sdk.APITimeoutError:
        raise TimedOut(f"{name} did not reply in time. Try again, or raise AGENTCF_TIMEOUT (seconds).") from None
    except sdk.APIConnectionError as error:
        host = error.request.url.netloc.decode()
        raise Unavailable(f"Cannot reach {name} at {host}. Check the address and the network.") from None
    except sdk.APIStatusError as error:
        said = error.message.removeprefix(f"Error code: {error.status_code} - ")
        wait = error.response.headers.get("retry-after", "")
        raise _status_error(error.status_code, said, wait, name, key, key_variable) from None
    except httpx2.InvalidURL:
        raise LLMError(f"The address of {name} cannot be read. Correct its base URL.") from None
    except (sdk.APIError, json.JSONDecodeError):
        raise malformed(name) from None


def malformed(name: str) -> LLMError:
    return LLMError(f"{name} sent something that is not a model's reply. Check the base URL, which may need `/v1`.")


def failure_in_body(fault: object, name: str, key: str, key_variable: str) -> LLMError:
    """A fault inside an HTTP 200. Unless its code says otherwise, it counts as the server's own."""
    code = str(fault.get("code")) if isinstance(fault, dict) else ""
    status = int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else 502
    return _status_error(status, str(fault or "the model failed as it replied"), "", name, key, key_variable)


def _status_error(status: int, message: str, wait: str, name: str, key: str, key_variable: str) -> LLMError:
    if status == 401:
        return BadKey(f"{name} rejected the API key. Check {key_variable}.")
    said = f"HTTP {status}: {message.replace(key, '[key]')[:300]}"
    retry_after = float(wait) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait) else None
    if status == 402 or "insufficient_quota" in message:
        return LLMError(f"The account for {name} is out of credit ({said}).")
    if status == 429:
        when = f"in {retry_after:g} s" if retry_after else "later"
        return RateLimited(f"{name} is rate limited ({said}). Try again {when}.", retry_after)
    if status == 408:
        return TimedOut(f"{name} timed out ({said}). Try again.", retry_after)
    if status >= 500:
        return Unavailable(f"{name} is unavailable ({said}). Try again later.", retry_after)
    if status == 404:
        return LLMError(f"{name} was not found ({said}). Check the model's name and the base URL.")
    return LLMError(f"{name} rejected the request ({said}).")
