"""Settings, read from `AGENTCF_*` environment variables."""

import os
from functools import lru_cache
from pathlib import Path

import platformdirs
from pydantic import AnyHttpUrl, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from agentcf.budget import Budget, MemoryBudget
from agentcf.errors import AgentCFError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="AGENTCF_", env_ignore_empty=True, frozen=True)

    llm: str | None = None
    """The language model, as for `--llm`."""
    base_url: AnyHttpUrl | None = None
    """The server for `ollama` and `compatible`, as in `http://localhost:8000/v1`."""
    api_key: SecretStr | None = None
    """That server's key. OpenAI's key, organisation, project and custom headers are never sent to it."""
    timeout: PositiveFloat = Field(default=300, le=1e6)
    """Seconds to wait for one reply."""
    token_budget: PositiveInt = 200_000
    """Tokens for one question, in and out. Each call first sets aside the most that it could use: a token for each byte
    of the prompt, and the reply's limit. If that does not fit, the question gets an abstention.
    """
    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("agentcf"))
    """Holds the store, episodes, traces and results. By default the user's data folder."""
    cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("agentcf"))
    """Holds what can be made again, such as the embedded model. By default the user's cache folder."""

    def budget(self, questions: int = 1, within: Budget | None = None) -> MemoryBudget:
        return MemoryBudget(self.token_budget * questions, "tokens", "Raise AGENTCF_TOKEN_BUDGET.", within=within)


def read_settings() -> Settings:
    return _settings_in(tuple(os.environ.copy().items()))


@lru_cache(maxsize=1)
def _settings_in(_environment: tuple[tuple[str, str], ...]) -> Settings:
    """Each recorded run asks for them, and reading them takes milliseconds."""
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        raise AgentCFError(f"AGENTCF_{str(problem['loc'][0]).upper()}: {problem['msg']}.") from None
