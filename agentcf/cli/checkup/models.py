"""The provider that commands would use, and the embedded model."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import httpx2

from agentcf.cli.checkup.check import Check, broken_by, nearest_existing, why_unwritable
from agentcf.llm.embedded import Embedded
from agentcf.llm.errors import BadKey, LLMError, RateLimited, TimedOut, Transient, Unavailable
from agentcf.llm.exchange import Chat, Message, Provider
from agentcf.llm.failures import explained, malformed
from agentcf.llm.providers import KEY_VARIABLES, choose_provider
from agentcf.llm.settings import Settings
from agentcf.llm.weights import MODEL
from agentcf.quoting import did_you_mean

PROVIDER, EMBEDDED = "provider", "embedded model"
WAIT_SECONDS = 5
WEIGHTS_BYTES = 1_800_000_000
FIRST_USE_BYTES = 5_500_000_000
"""The download and the converted weights."""
_OTHERWISE = "Mend that, or choose another provider with --llm or AGENTCF_LLM."
_TRY_LIVE = "`agentcf doctor --live` settles it."
_GREETING = Chat(messages=(Message(role="user", content="Say OK."),), max_tokens=16)


def check_models(llm: str | None, settings: Settings, live: bool) -> tuple[Check, Check]:
    try:
        provider = choose_provider(llm, settings)
    except LLMError as error:
        return broken_by(PROVIDER, error, _OTHERWISE), _check_unused(settings.cache)
    if not isinstance(provider, Embedded):
        return _try(provider) if live else _check_hosted(provider), _check_unused(settings.cache)
    embedded = _check_embedded(settings.cache, provider.weights)
    if live and embedded.status == "ok":
        return _try(provider), embedded
    why = "" if llm or settings.llm else f", since neither {' nor '.join(KEY_VARIABLES.values())} is set"
    return Check(PROVIDER, "ok", f"{provider.name}{why}.{' It was not tried.' * live}"), embedded


def _check_unused(cache: Path) -> Check:
    """The embedded model's faults break nothing while another provider is chosen."""
    found = _check_embedded(cache, None)
    detail = f"Not in use. {found.detail}"
    return Check(EMBEDDED, "warning", detail, found.fix) if found.status == "broken" else Check(EMBEDDED, "ok", detail)


def _try(provider: Provider) -> Check:
    try:
        reply = provider.send(_GREETING)
    except LLMError as error:
        return broken_by(PROVIDER, error, _OTHERWISE)
    return Check(PROVIDER, "ok", f"{provider.name} replied in {reply.seconds:.1f} s, for {reply.tokens} tokens.")


def _check_hosted(provider: Provider) -> Check:
    """Listing the models tests the address and the key, and costs no tokens."""
    kind, _, model = provider.name.partition(":")
    try:
        listed = _listed_models(provider, kind)
    except TimedOut:
        detail = f"{provider.name} did not reply in {WAIT_SECONDS} s."
        return Check(PROVIDER, "broken", detail, "Check the address and the network.")
    except LLMError as error:
        if isinstance(error, BadKey | Transient) and not isinstance(error, RateLimited):
            return broken_by(PROVIDER, error, _OTHERWISE)
        # A gateway or a restricted key may serve a model, and yet list none.
        found = broken_by(PROVIDER, error, "")
        detail = f"The models could not be listed. {found.detail}"
        return replace(found, status="warning", detail=detail, fix=f"{found.fix} {_TRY_LIVE}".strip())
    if model in listed or f"{model}:latest" in listed:
        return Check(PROVIDER, "ok", f"{provider.name} can be reached, and is on the server's list of models.")
    if kind == "ollama":
        return Check(PROVIDER, "broken", f"Ollama does not have {model}.", f"Run `ollama pull {model}`.")
    fix = f"{did_you_mean(model, listed, 'Check the name.')} If it is an alias, {_TRY_LIVE}"
    return Check(PROVIDER, "warning", f"{provider.name} can be reached, but the server does not list {model}.", fix)


def _listed_models(provider: Any, kind: str) -> list[str]:
    options = {"api_key": provider.key, "timeout": WAIT_SECONDS, "max_retries": 0}
    if kind == "anthropic":
        sdk, key_variable, paging = import_module("anthropic"), KEY_VARIABLES[kind], {"limit": 1000}
    else:
        sdk, key_variable, paging = import_module("openai"), provider.key_variable, {}
        options = provider.options | options
    try:
        client = sdk.Anthropic(**options) if kind == "anthropic" else sdk.OpenAI(**options)
        with explained(sdk, provider.name, provider.key, key_variable):
            return [str(each.id) for each in client.models.list(**paging).data or ()]
    except (AttributeError, TypeError):
        raise malformed(provider.name) from None
    except httpx2.InvalidURL:
        raise Unavailable(f"The address of {provider.name} cannot be read. Correct {kind.upper()}_BASE_URL.") from None


def _check_embedded(cache: Path, own_weights: Path | None) -> Check:
    weights = own_weights or cache / f"{MODEL}.Q8_0.gguf"
    if cause := why_unwritable(cache):
        return Check(EMBEDDED, "broken", cause, "Set AGENTCF_CACHE to a folder of yours.")
    if cause := _why_llama_fails():
        fix = "Run `pip install --force-reinstall xllamacpp`, or use a hosted model."
        return Check(EMBEDDED, "broken", f"llama.cpp does not load: {cause}.", fix)
    if not os.path.exists(weights):
        detail = f"{MODEL} is not in {cache} yet. First use downloads 3.4 GB"
        if (free := shutil.disk_usage(nearest_existing(cache)).free) < FIRST_USE_BYTES:
            detail += f" and needs {FIRST_USE_BYTES / 1e9:g} GB in all, but {free / 1e9:.1f} GB is free."
            return Check(EMBEDDED, "broken", detail, "Free some space, or move AGENTCF_CACHE and HF_HOME.")
        fix = "Run `agentcf ask` once while online, or set ANTHROPIC_API_KEY or OPENAI_API_KEY."
        return Check(EMBEDDED, "warning", f"{detail}.", fix)
    size = weights.stat().st_size
    if not own_weights and (size < WEIGHTS_BYTES or not os.access(weights, os.R_OK)):
        return Check(
            EMBEDDED, "broken", f"{weights} is cut short or unreadable.", "Delete it. First use makes it anew."
        )
    return Check(EMBEDDED, "ok", f"{weights} ({size / 1e9:.1f} GB) is in place, and llama.cpp loads.")


def _why_llama_fails() -> str | None:
    """In a process of its own, since a build that does not suit the processor kills the one that imports it."""
    done = subprocess.run([sys.executable, "-P", "-c", "import xllamacpp"], capture_output=True, check=False)
    last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return (last_line or f"it ended with status {done.returncode}") if done.returncode else None
