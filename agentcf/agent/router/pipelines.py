"""The pipelines that an operator lets the router run again."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from agentcf.budget import Budget
from agentcf.episodes.changes import Change, brief
from agentcf.episodes.episode import Episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.recording import Pipeline
from agentcf.episodes.scenario import rules_of
from agentcf.episodes.session import Score
from agentcf.episodes.values import encode, masked
from agentcf.redaction import REDACTED


@dataclass(frozen=True)
class Replayable:
    """A recorded function, with what `agentcf.replay` needs in order to run it again."""

    function: Callable[..., Any]
    _: KW_ONLY
    simulate: Mapping[Any, Callable[..., Any]] | None = None
    live: Collection[Any] = ()
    given: Mapping[str, Any] | None = None
    score: Score | None = None
    k: int | None = None
    token_budget: Budget | None = None
    episodes: int = 20
    """How many of the latest episodes are replayed for a question about the pipeline as a whole. If they must be
    sampled, `k` is 2 by default.
    """
    settings: Mapping[str, Collection[Any] | None] = field(default_factory=dict)
    """The values that English or a tool's caller may give each setting. None allows any. One that is not listed may
    take any number, truth value or None, but no text other than its default or the episode's own.
    """

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise ReplayError(f"A pipeline is a recorded function, not a {type(self.function).__name__}.")
        if not (isinstance(self.episodes, int) and self.episodes >= 2):
            raise ReplayError(f"`episodes` is how many are replayed, from 2 up. It is {self.episodes!r}.")
        listed = self.settings.values() if isinstance(self.settings, Mapping) else [""]
        if any(isinstance(each, str) or not isinstance(each, Collection | None) for each in listed):
            raise ReplayError("`settings` maps each setting to its values, as in settings={'model': ['a', 'b']}.")
        rules_of(self.live, self.simulate, self.token_budget)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that `replay` and `postmortem` share."""
        return {name: getattr(self, name) for name in ("score", "k", "simulate", "live", "given", "token_budget")}

    @property
    def name(self) -> str:
        """The name that its episodes carry."""
        return self._recorded.name

    @property
    def defaults(self) -> dict[str, Any]:
        """Its settings, each with its default or None, redacted as an episode would store it."""
        config = self._recorded.config
        raw = {
            name: None if each.default is each.empty else each.default
            for name, each in self._recorded.signature.parameters.items()
            if name in self.settings or (each.default is not each.empty if config is None else name in config)
        }
        clean = self._recorded.cleaner(raw)
        return {name: encode(masked(name, value), clean) for name, value in raw.items()}

    def permit(self, change: Change, episode: Episode) -> None:
        """Refuse a value that the operator has not allowed. Text could be a path or an address that the code opens."""
        name, value = str(change.target), change.value
        if change.kind != "setting" or (listed := self.settings.get(name, ())) is None:
            return
        own = [
            each[name]
            for each in (self.defaults, episode.inputs, episode.config)
            if each.get(name, REDACTED) != REDACTED
        ]
        free = name not in self.settings and isinstance(value, int | float | None)
        if not free and value not in (allowed := [*listed, *own]):
            raise ReplayError(
                f"A question may not set `{name}` to {brief(value)}, only to "
                f"{', '.join(dict.fromkeys(map(brief, allowed))) or 'a number'}. "
                f"Allow more with Replayable(settings={{{name!r}: [...]}})."
            )

    @property
    def _recorded(self) -> Pipeline:
        recorded = getattr(self.function, "_agentcf_pipeline", None)
        return recorded or Pipeline(self.function, getattr(self.function, "__name__", type(self.function).__name__))


Runnable = Callable[..., Any] | Replayable


def registered(pipelines: Mapping[str, Runnable] | Iterable[Runnable]) -> dict[str, Replayable]:
    def wrapped(each: Runnable) -> Replayable:
        return each if isinstance(each, Replayable) else Replayable(each)

    if isinstance(pipelines, Mapping):
        return {str(name): wrapped(each) for name, each in pipelines.items()}
    if isinstance(pipelines, str) or not isinstance(pipelines, Iterable):
        raise ReplayError("`pipelines` takes a list of recorded functions, or a dict of them by name.")
    return {each.name: each for each in map(wrapped, pipelines)}
