"""The classes of stored values: the names that they are stored under, and the parts of their instances."""

import dataclasses
import inspect
import sys
from collections import OrderedDict
from contextlib import suppress
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

from pydantic import BaseModel

from agentcf.episodes.errors import ReplayError
from agentcf.episodes.stand_ins import Missing
from agentcf.language.answer import Details

BASES = (OrderedDict, dict, list, tuple, set, frozenset, str, int, float)
_STORED_AS = {
    "agentcf.agent.self_model.surprises:Hypothesis": "agentcf.agent.self_model.surprises:Finding",
    "agentcf.beliefs.values:PastMove": "agentcf.beliefs.values:Step",
    "agentcf.budget:BudgetSpent": "agentcf.store.errors:BudgetSpent",
    "agentcf.episodes.causes:Postmortem": "agentcf.episodes.prevention:Postmortem",
    "agentcf.episodes.replay_result:Replay": "agentcf.episodes.replaying:Replay",
    "agentcf.evolve.training.runs:GrpoReport": "agentcf.evolve.training.figures:GrpoReport",
    "agentcf.evolve.training.runs:Measures": "agentcf.evolve.training.figures:Measures",
    "agentcf.evolve.training.runs:StepMeans": "agentcf.evolve.training.figures:Step",
    "agentcf.evolve.training.runs:TuningReport": "agentcf.evolve.training.figures:TuningReport",
    "agentcf.experiments.redecision:LoggedCase": "agentcf.experiments.redecision:Case",
}
"""A class that was renamed is stored under its first name, so that old and new episodes agree."""
_RENAMED = {stored: name for name, stored in _STORED_AS.items()}
_RENAMED["agentcf.llm.errors:OverBudget"] = "agentcf.budget:BudgetSpent"
_seen_classes: WeakValueDictionary[str, type] = WeakValueDictionary()


def class_name(kind: type) -> str:
    name = f"{kind.__module__}:{kind.__qualname__}"
    _seen_classes[name] = kind
    return _STORED_AS.get(name, name)


def loaded_class(name: str) -> type:
    module, _, path = _RENAMED.get(name, name).partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    found = found or _seen_classes.get(name)
    if not isinstance(found, type):
        raise ReplayError(f"the class {name} is not loaded; import its module first")
    return found


def base_of(kind: type) -> Any:
    return next((base for base in BASES if issubclass(kind, base)), None)


def content_of(value: Any, base: Any) -> Any:
    """What an instance of a subclass holds as its base type."""
    if base in (str, int, float):
        return {str: str.__str__, int: int.__int__, float: float.__float__}[base](value)
    return dict(base.items(value)) if issubclass(base, dict) else base(base.__iter__(value))


def fields_of(value: Any) -> dict[str, Any]:
    if isinstance(value, BaseModel):
        return dict(BaseModel.__iter__(value))
    if type(value) is Details:
        return value._all()
    fields = dataclasses.fields(type(value)) if dataclasses.is_dataclass(type(value)) else ()
    return {field.name: getattr(value, field.name, None) for field in fields}


def rest_of(value: Any) -> dict[str, Any]:
    """The attributes that are not fields: private ones, slots, and whatever was set later."""
    if type(value) is Details:
        return {} if value.model is None else {"model": Missing("causal_model()")}
    found = dict(getattr(value, "__dict__", None) or {})
    if isinstance(value, BaseModel):
        found |= value.__pydantic_private__ or {}
    elif not isinstance(value, tuple):
        for name in slots_of(value.__class__):
            with suppress(AttributeError):
                if (each := getattr(value, name)) is not None or not isinstance(value, BaseException):
                    found[name] = each
    fields = fields_of(value)
    return {name: each for name, each in found.items() if name not in fields and not name.startswith("__")}


@lru_cache(maxsize=1024)
def slots_of(kind: Any) -> tuple[str, ...]:
    members = (each for owner in kind.__mro__ for each in vars(owner).items())
    return tuple(name for name, each in members if inspect.ismemberdescriptor(each) and not name.startswith("__"))
