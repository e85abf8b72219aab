"""Where the Verifier meets replay: a recorded run as a case, and a proposal as a change to that run."""

import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Episode, load_episode
from agentcf.episodes.errors import ReplayError, UnrecordedCall
from agentcf.episodes.replaying import replay
from agentcf.evolve.cases import Case, Observation, option_named
from agentcf.evolve.edits import BadProposal
from agentcf.evolve.effects import TRUTH, Chances, Effect, EffectCheck, settings_of
from agentcf.evolve.proposal import Proposal, Setting
from agentcf.quoting import listed, quote
from agentcf.stats import wilson_interval


def episode_case(episode: Episode | str | os.PathLike[str], question: str, options: Sequence[str]) -> Case:
    """A case whose evidence is a run's arguments and tool results. Its outcome, which is the answer, is left out."""
    run = load_episode(episode)
    evidence = [
        Observation(channel=name, text=value if isinstance(value, str) else json.dumps(value, default=str))
        for name, (value, _) in _channels(run).items()
    ]
    return Case(
        id=run.id, evidence=tuple(evidence), question=question, options=tuple(options), episode=str(run.path or run.id)
    )


def replay_check(pipeline: Callable[..., Any], **options: Any) -> EffectCheck:
    """For `Verifier(replay=)`. The options are those of `replay`, so no tool runs live unless they say so."""

    def check(case: Case, proposal: Proposal) -> Effect | None:
        episode, settings = load_episode(case.episode), settings_of(case, proposal)
        # A run cannot be made not to know an argument or a result.
        if not settings or not all(each.value for each in settings):
            return None
        changes = [_change(episode, each) for each in settings]
        change, before = ", ".join(map(str, changes)), _chances([episode], case.options)
        if not any(high for _, high in before.ranges.values()):
            raise ReplayError(
                f"Episode {episode.id} ended with {quote(str(episode.error or episode.outcome))}, which is none of "
                f"{listed(case.options)}. Make the pipeline's outcomes the case's options."
            )
        unknown = Chances(dict.fromkeys(case.options, (0, 1)))
        try:
            result = replay(episode, pipeline, *changes, **options)
        except UnrecordedCall:
            return Effect(f"{change}, which needs a call that was not recorded", before, unknown)
        if not result.reproduced:
            return Effect(f"{change}, in a pipeline that does not repeat the episode", before, unknown)
        return Effect(change, before, _chances(result.runs, case.options))

    return check


def _channels(episode: Episode) -> dict[str, tuple[Any, Callable[[Any], Change]]]:
    """Each argument and tool result, with the way to change it. A tool's second call is `name#2`."""

    def argument(name: str) -> Callable[[Any], Change]:
        return lambda value: Change.setting(name, value)

    def result(tool: str, call: int) -> Callable[[Any], Change]:
        return lambda value: Change.result(tool, value, call=call)

    channels = {name: (value, argument(name)) for name, value in (episode.inputs | episode.config).items()}
    seen: Counter[str] = Counter()
    for call in episode.calls:
        if call.kind == "tool":
            seen[call.name] += 1
            name = f"{call.name}#{seen[call.name]}" if call.name in channels else call.name
            channels[name] = (call.error or call.output, result(call.name, seen[call.name] - 1))
    return channels


def _change(episode: Episode, setting: Setting) -> Change:
    channels = _channels(episode)
    if setting.name not in channels:
        raise BadProposal(f"The episode has no {quote(setting.name)}. It has {listed(list(channels))}.")
    recorded, change = channels[setting.name]
    if isinstance(recorded, str):
        return change(setting.value)
    try:
        return change(TRUTH[setting.value.casefold()] if isinstance(recorded, bool) else json.loads(setting.value))
    except (KeyError, ValueError, RecursionError):
        raise BadProposal(f"{quote(setting.value)} is not a value that {quote(setting.name)} can take.") from None


def _chances(runs: Sequence[Episode], options: Sequence[str]) -> Chances:
    counts = Counter(_option(run.outcome, options) for run in runs if run.status == "finished")
    if len(runs) == 1:
        return Chances({option: (counts[option], counts[option]) for option in options})
    # A sampled run that stopped short might have ended either way.
    stopped = len(runs) - counts.total()
    return Chances(
        {
            option: (
                wilson_interval(counts[option], len(runs))[0],
                wilson_interval(counts[option] + stopped, len(runs))[1],
            )
            for option in options
        }
    )


def _option(outcome: Any, options: Sequence[str]) -> str | None:
    if isinstance(outcome, bool):
        return next((option for option in options if TRUTH.get(option.casefold()) is outcome), None)
    return option_named(str(outcome), options)
