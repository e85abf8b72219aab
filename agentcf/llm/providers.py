"""Choose a provider from `provider:model`, the settings, or the keys in the environment."""

import os
from pathlib import Path

from agentcf.budget import Budget
from agentcf.events import Trace
from agentcf.llm.client import LLM
from agentcf.llm.errors import BadKey, LLMError
from agentcf.llm.exchange import Provider
from agentcf.llm.settings import Settings, read_settings
from agentcf.llm.weights import MODEL

DEFAULT_MODELS = {"anthropic": "claude-sonnet-5-6", "openai": "gpt-6.2-sol", "embedded": MODEL}
KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
OLLAMA_URL = "http://localhost:11434/v1"


def connect(llm: str | LLM | None, trace: str | os.PathLike[str] | None = None, budget: Budget | None = None) -> LLM:
    """A client, unless `llm` is one already. By default it has a fresh budget for one question."""
    if isinstance(llm, LLM):
        return llm
    return LLM(choose_provider(llm), budget or read_settings().budget(), Trace(Path(trace)) if trace else None)


def choose_provider(choice: str | None, settings: Settings | None = None) -> Provider:
    settings = settings or read_settings()
    with_keys = [provider for provider, variable in KEY_VARIABLES.items() if os.environ.get(variable, "").strip()]
    choice = choice or settings.llm or next(iter(with_keys), "embedded")
    provider, _, model = choice.partition(":")
    if provider not in (*DEFAULT_MODELS, "ollama", "compatible"):
        raise LLMError(
            f"`{choice}` names no provider. Use openai[:MODEL], anthropic[:MODEL], ollama:MODEL, compatible:MODEL "
            "or embedded[:FILE.gguf]."
        )
    model = model or DEFAULT_MODELS.get(provider, "")
    if not model:
        raise LLMError(f"Name the model too, as `{provider}:MODEL`.")
    name = f"{provider}:{model}"

    if provider == "embedded":
        from agentcf.llm.embedded import Embedded

        return Embedded(name, None if model == MODEL else _gguf_file(model), settings.cache, settings.timeout)
    if provider == "anthropic":
        from agentcf.llm.anthropic_messages import AnthropicMessages

        return AnthropicMessages(name, model, _key(KEY_VARIABLES[provider]), settings.timeout)

    from agentcf.llm.ollama import Ollama
    from agentcf.llm.openai_chat import OpenAIChat

    if provider == "openai":
        return OpenAIChat(name, model, _key(KEY_VARIABLES[provider]), KEY_VARIABLES[provider], settings.timeout)
    base_url = str(settings.base_url or (OLLAMA_URL if provider == "ollama" else ""))
    if not base_url:
        raise LLMError(f"Set AGENTCF_BASE_URL to the address of the server for {name}, as in http://localhost:8000/v1.")
    # Always a key of its own, or the SDK would send OPENAI_API_KEY to this other server.
    key = _checked(settings.api_key.get_secret_value(), "AGENTCF_API_KEY") if settings.api_key else "no-key-set"
    return (Ollama if provider == "ollama" else OpenAIChat)(
        name, model, key, "AGENTCF_API_KEY", settings.timeout, base_url
    )


def _key(variable: str) -> str:
    return _checked(os.environ.get(variable, ""), variable)


def _checked(key: str, variable: str) -> str:
    key = key.strip()
    if not key:
        raise BadKey(f"Set {variable}, or use `--llm embedded`, which needs no key.")
    if not (key.isascii() and key.isprintable()):
        raise BadKey(f"{variable} holds a character that no API key has. Copy the key again.")
    return key


def _gguf_file(name: str) -> Path:
    path = Path(name).expanduser()
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise LLMError(f"Cannot read the model file {path}: {error.strerror}.") from None
    if magic != b"GGUF":
        raise LLMError(f"{path} is not a GGUF file. Name one that is, or use `--llm embedded` for the default model.")
    return path
