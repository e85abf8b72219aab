import pytest

from agentcf.errors import AgentCFError
from agentcf.llm.providers import DEFAULT_MODELS, choose_provider
from agentcf.llm.settings import read_settings


def chosen(monkeypatch, choice=None, **environment):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return choose_provider(choice, read_settings())


@pytest.mark.parametrize(
    ("choice", "environment", "provider"),
    [
        (None, {}, "embedded"),
        (None, {"OPENAI_API_KEY": " "}, "embedded"),
        (None, {"OPENAI_API_KEY": "k"}, "openai"),
        (None, {"OPENAI_API_KEY": "k", "ANTHROPIC_API_KEY": "k"}, "anthropic"),
        (None, {"OPENAI_API_KEY": "k", "AGENTCF_LLM": "embedded"}, "embedded"),
        ("openai", {"OPENAI_API_KEY": "k", "AGENTCF_LLM": "embedded"}, "openai"),
    ],
)
def test_the_choice_outranks_the_setting_which_outranks_a_key(monkeypatch, choice, environment, provider):
    assert chosen(monkeypatch, choice, **environment).name.startswith(f"{provider}:")


def test_the_default_models_are_ones_that_the_sdks_list():
    from anthropic.types import Model
    from openai.types import ChatModel

    assert repr(DEFAULT_MODELS["openai"]) in str(ChatModel)
    assert repr(DEFAULT_MODELS["anthropic"]) in str(Model)


@pytest.mark.parametrize(
    ("choice", "environment", "words"),
    [
        ("gpt-5", {}, "names no provider"),
        ("anthropic", {}, "Set ANTHROPIC_API_KEY"),
        ("openai", {"OPENAI_API_KEY": "sk-\u2026"}, "Copy the key again"),
        ("ollama", {}, "ollama:MODEL"),
        ("compatible:m", {}, "AGENTCF_BASE_URL"),
        ("compatible:m", {"AGENTCF_BASE_URL": "http://127.0.0.1:port/v1"}, "AGENTCF_BASE_URL"),
        ("embedded:missing.gguf", {}, "Cannot read the model file"),
        (f"embedded:{__file__}", {}, "not a GGUF file"),
        (None, {"AGENTCF_TIMEOUT": "soon"}, "AGENTCF_TIMEOUT"),
        (None, {"AGENTCF_TOKEN_BUDGET": "0"}, "AGENTCF_TOKEN_BUDGET"),
    ],
)
def test_a_bad_choice_or_setting_names_the_fix(monkeypatch, choice, environment, words):
    with pytest.raises(AgentCFError, match=words):
        chosen(monkeypatch, choice, **environment)


def test_a_provider_does_not_show_its_key(monkeypatch):
    assert "sk-secret" not in repr(chosen(monkeypatch, "openai", OPENAI_API_KEY="sk-secret"))
