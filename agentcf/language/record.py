"""The base of the language's pydantic classes."""

from pydantic import (
    BaseModel,
    ConfigDict,
)


class Part(BaseModel):
    """A frozen record. Schemas are built on first use, which keeps `import agentcf` quick."""

    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)
