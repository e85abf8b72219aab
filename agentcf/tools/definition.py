"""A tool is a typed function. Its name, description, schema and checks all come from that function."""

import inspect
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic_core import from_json

from agentcf.errors import AgentCFError
from agentcf.llm.schemas import flattened
from agentcf.quoting import quote
from agentcf.tools.results import Json, as_json, as_text

log = logging.getLogger("agentcf")
CHECKED = ConfigDict(extra="forbid", allow_inf_nan=False)


class ToolError(AgentCFError):
    """A call, or the set-up of the tools, is wrong."""


@dataclass(frozen=True)
class Tool:
    function: Callable[..., object]
    note: str = ""
    """What the description must add about this operator's set-up."""
    effect: Literal["reads", "adds", "acts"] = "reads"
    """It changes nothing, it only adds to the store, or it may run the operator's own tools live."""
    reaches_out: bool = False
    """It may call a language model or a live tool."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join(f"{inspect.getdoc(self.function)} {self.note}".split())

    def schema(self, strict: bool) -> Json:
        """The arguments' JSON Schema, with no references. The strict form meets both providers' rules."""
        return flattened(self._arguments.model_json_schema(), strict=strict, nulls=not strict)

    def call(self, arguments: Mapping[str, Any] | str | None) -> Json:
        """The result, or `{"error": text}`. It never raises, since that would end the calling agent's run."""
        try:
            return as_json(self.function(**dict(self._checked(arguments))))
        except AgentCFError as error:
            return {"error": str(error)}
        except (Exception, SystemExit) as error:
            log.exception("The tool %s failed.", self.name)
            # The message of an unforeseen error may hold anything, so it goes only to the log.
            return {"error": f"`{self.name}` failed with a {type(error).__name__}. The operator's log has the details."}

    def plain(self) -> Callable[..., str]:
        """A function with the tool's name, docstring and signature, which returns what a model should read."""
        signature = inspect.signature(self.function).replace(return_annotation=str)

        def function(*ordered: Any, **named: Any) -> str:
            return as_text(self.call({**signature.bind_partial(*ordered).arguments, **named}))

        function.__name__ = function.__qualname__ = self.name
        function.__doc__ = self.description
        function.__annotations__ = {**self.function.__annotations__, "return": str}
        function.__dict__["__signature__"] = signature
        return function

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (each.annotation, ... if each.default is each.empty else each.default)
            for name, each in inspect.signature(self.function).parameters.items()
        }
        return create_model(self.name, __config__=CHECKED, **fields)

    def _checked(self, arguments: Mapping[str, Any] | str | None) -> BaseModel:
        fields = self._arguments.model_fields
        usage = ", ".join(name if each.is_required() else f"{name} (optional)" for name, each in fields.items())
        usage = f"Call `{self.name}` again with one JSON object that holds: {usage}."
        try:
            given = from_json(arguments.strip() or "{}") if isinstance(arguments, str) else arguments or {}
        except (ValueError, TypeError) as error:
            raise ToolError(f"The arguments are not valid JSON: {error}. {usage}") from None
        if not isinstance(given, Mapping):
            raise ToolError(f"The arguments are not an object. {usage}")
        try:
            return self._arguments.model_validate(dict(given))
        except ValidationError as error:
            faults = [f"{quote('.'.join(map(str, each['loc'])))}: {each['msg']}." for each in error.errors()[:5]]
            raise ToolError(f"{' '.join(faults)} {usage}") from None
