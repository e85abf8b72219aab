"""Settings, read from `AGENTCF_*` environment variables."""

from pathlib import Path

import platformdirs
from pydantic import AnyHttpUrl, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from agentcf.budget import Budget, MemoryBudget
from agentcf.errors import AgentCFError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="AGENTCF_", env_ignore_empty=True, frozen=True)

    llm: str | None = None
    base_url: AnyHttpUrl | None = None
    api_key: SecretStr | None = None
    timeout: PositiveFloat = Field(default=300, le=1e6)
    token_budget: PositiveInt = 200_000
    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("agentcf"))
    cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("agentcf"))

    def budget(self, questions: int = 1, within: Budget | None = None) -> MemoryBudget:
        return MemoryBudget(self.token_budget * questions, "tokens", "Raise AGENTCF_TOKEN_BUDGET.", within=within)


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        raise AgentCFError(f"AGENTCF_{str(problem['loc'][0]).upper()}: {problem['msg']}.") from None
