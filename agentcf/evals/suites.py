"""The suites, and what `agentcf eval` hands to one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Protocol

from agentcf.budget import MemoryBudget
from agentcf.errors import AgentCFError
from agentcf.events import Trace
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.exchange import Provider

SUITES = {
    "questions": "agentcf.evals.questions",
    "twin-world": "agentcf.evals.twin_world",
    "discriminator": "agentcf.evals.discriminator",
    "abstention": "agentcf.evals.abstention",
    "priors": "agentcf.evals.priors",
    "executable": "agentcf.evals.executable",
    "cladder": "agentcf.evals.cladder",
    "counterbench": "agentcf.evals.counterbench",
    "historical": "agentcf.evals.historical",
    "prospective": "agentcf.evals.prospective",
    "liveness": "agentcf.evals.liveness",
    "beliefs": "agentcf.evals.beliefs",
    "attribution": "agentcf.evals.attribution",
    "learning": "agentcf.evals.learning",
    "evolve": "agentcf.evals.evolve",
}
"""Each module has `run(run: Run) -> Report`."""


class NoData(AgentCFError):
    """The suite has nothing to run on. `agentcf eval all` skips it."""


class NoArm(AgentCFError):
    """The suite cannot run an arm that was asked for. `agentcf eval all` skips it too."""


def token_budget(limit: int | None = None) -> MemoryBudget:
    remedy = "Only finished items are reported. Run again, or raise --budget, to go on."
    return MemoryBudget(limit, "tokens", remedy, waits=True)


@dataclass(frozen=True)
class Run:
    data: Path | None
    arms: Sequence[str]
    """Empty for all."""
    limit: int | None
    seed: int
    settings: Mapping[str, str]
    """The suite's own, from `--set NAME=VALUE`."""
    trace: Trace
    open_provider: Callable[[], AbstractContextManager[Provider]]
    """A suite that needs no language model never calls it."""
    hosted_workers: int
    on_cluster: bool
    budget: MemoryBudget = field(default_factory=token_budget)
    """Tokens for the whole run, which its copies share. Remembered replies are free."""
    of_many: bool = False
    """The arms were named for many suites, so this one need not have them all."""

    def chosen_arms(self, known: Sequence[str]) -> list[str]:
        if self.of_many and (own := [name for name in dict.fromkeys(self.arms) if name in known]):
            return own
        if unknown := [name for name in self.arms if name not in known]:
            raise NoArm(f"There is no arm `{unknown[0]}`. The arms are: {', '.join(known)}.")
        return list(dict.fromkeys(self.arms or known))

    def chosen_settings(self, *texts: str, **defaults: int) -> dict[str, int]:
        """The suite's settings that are counts. `texts` names its others, which are left in `settings`."""
        counts = {name: value for name, value in self.settings.items() if name not in texts}
        for name, value in counts.items():
            if name not in defaults:
                known = ", ".join([*defaults, *texts]) or "none"
                raise AgentCFError(f"This suite has no setting `{name}`. It has: {known}.")
            if not (value.isdecimal() and len(value) < 10):
                raise AgentCFError(f"The setting `{name}` takes a whole number, as in --set {name}={defaults[name]}.")
        return defaults | {name: int(value) for name, value in counts.items()}

    @contextmanager
    def connect(self) -> Iterator[tuple[LLM, int]]:
        """A client that reuses the trace's replies, and how many calls it takes at once."""
        with self.open_provider() as provider:
            workers = 1 if provider.completes and not self.on_cluster else self.hosted_workers
            yield LLM(provider, self.budget, self.trace, recorded_replies(self.trace.path)), workers


class Report(Protocol):
    def model_dump_json(self, *, indent: int) -> str: ...

    def as_table(self) -> str: ...


def find_suite(name: str) -> Callable[[Run], Report]:
    if name not in SUITES:
        raise AgentCFError(f"There is no suite `{name}`. The suites are: {', '.join(SUITES)}. `all` runs many.")
    run: Callable[[Run], Report] = import_module(SUITES[name]).run
    return run
