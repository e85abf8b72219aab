"""The clock and chance, in forms that a replay can repeat."""

import math
import random
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar

from agentcf.episodes.session import current
from agentcf.episodes.values import decode
from agentcf.errors import AgentCFError

T = TypeVar("T")
_unseeded = random.SystemRandom()


def now() -> datetime:
    """The time in UTC. A replay gets the recorded readings in order, and then the last one again."""
    session, reading = current(), datetime.now(UTC)
    if session and (call := session.begin("clock", "now", {})):
        source = "recorded"
        if tape := session.tape:
            if change := tape.change_for(session, call)[0]:
                reading, source = change.value, "changed"
            elif event := tape.recorded(call):
                reading = decode(event.output)
                tape.doubt("clock" if tape.strayed or tape.skipped_before(event) else None)
            else:
                readings = [decode(event.output) for event in tape.episode._steps if event.kind == "clock"]
                reading = readings[-1] if readings else tape.episode.started
                tape.doubt("clock")
        session.finish(call, reading, source=source)
    return reading


def rng() -> random.Random:
    """The run's random generator. Its seed is recorded, and is the pipeline's `seed` argument if it has one."""
    session = current()
    return session.rng if session else _unseeded


def choose(
    probabilities: Mapping[T, float], *, name: str = "choice", context: Any = None, chosen: T | None = None
) -> T:
    """Draw an action, and record the propensity with which it was drawn. Pass `chosen` if you drew it yourself."""
    weights = [float(each) for each in probabilities.values()]
    if not all(each >= 0 for each in weights) or not math.isclose(sum(weights), 1, abs_tol=1e-6):
        raise AgentCFError(
            f"The probabilities of `{name}` must be at least 0 and sum to 1. They sum to {sum(weights)}."
        )
    if chosen is not None and not probabilities.get(chosen):
        raise AgentCFError(f"`{name}` gives the chosen action no probability. Pass those that it was drawn with.")
    session = current()
    offered = dict(zip(probabilities, weights, strict=True))
    call = session.begin("choice", name, {"probabilities": offered, "context": context}) if session else None
    if session is None or call is None:
        return _unseeded.choices(list(offered), weights)[0] if chosen is None else chosen
    # A stream for each choice, so that neither other draws nor the order of threads can move it.
    luck = random.Random(f"{session.seed} {name} {session.turn(name, call.input.get('context'))}")
    action, source = luck.choices(list(offered), weights)[0] if chosen is None else chosen, "recorded"
    if tape := session.tape:
        if change := tape.change_for(session, call)[0]:
            action, source = change.value, "changed"
        elif event := tape.recorded(call):
            action = decode(event.output)["action"]
    session.finish(call, {"action": action, "propensity": offered.get(action, 0.0)}, source=source)
    return action
