"""Explain one step of a run: which earlier pieces of its context made the model take that action?"""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from agentcf.episodes.alignment import gist_of
from agentcf.episodes.episode import Episode, EpisodeLike, load_episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.findings import Ablation, Arm, Finding, Mark
from agentcf.episodes.messages import Message, as_text, as_tools, parsed, words_of
from agentcf.episodes.pieces import Piece, pieces_of, without
from agentcf.episodes.resending import carried_over, protocol_for, reply_to
from agentcf.episodes.screening import Arm as Samples
from agentcf.episodes.screening import Features, Removed, Screening, screen
from agentcf.episodes.transcripts import ModelCall, actions_of, model_calls, origin_of, spelt
from agentcf.stats import difference_interval

FEWEST_CALLS = 40
_SPEAKS = "replies in words"


@dataclass(frozen=True)
class _Shown:
    """Rides along with a reply's features, to say what the reply was."""

    text: str


def explain_step(
    episode: EpisodeLike,
    step: int,
    client: Any,
    *,
    request: Mapping[str, Any] | None = None,
    says: str | None = None,
    max_calls: int = 300,
    progress: Callable[[], object] = lambda: None,
) -> Finding:
    """Resend a step's request with pieces of it removed, and find those without which the model acts otherwise.

    It needs no code or score, and runs no tool. `request` supplies what the log lacks, such as `model` and `tools`.
    `says` explains why the reply holds that text. `progress` is called after each model call.
    """
    log = load_episode(episode)
    call, reply = _asking(log, step)
    if max_calls < FEWEST_CALLS:
        raise ReplayError(f"Confirming even one cause takes {FEWEST_CALLS} model calls. Allow at least that many.")
    logged = call.protocol or _protocol_of_trace(log, call)
    protocol = protocol_for(client, logged)
    settings = {"model": call.model} | carried_over(call.settings, call.protocol, protocol) | dict(request or {})
    # A tool that the provider runs itself could reach the world.
    tools = [each for each in as_tools(settings.pop("tools", call.tools)) if "function" in each]
    _check(call, reply, settings, tools, says)
    pieces = pieces_of(call.prompt, tools)

    def sample(removed: Removed) -> Features:
        said = reply_to(client, protocol, *without(call.prompt, tools, (pieces[at] for at in removed)), settings)
        progress()
        return frozenset([*_features(said, says), _Shown(_described(said))])

    found = screen(len(pieces), sample, frozenset(_features(reply, says)), max_calls)
    notes = [f"{found.calls:,} model calls to {settings['model']}, on {len(pieces):,} pieces of the context."]
    if settings["model"] != call.model and call.model:
        notes.append(f"The run used {call.model}, which may have had other reasons.")
    if not found.complete:
        notes.append("The search ran out of model calls, so it may have missed a cause.")
    if len(tools) < len(call.tools) and "tools" not in (request or {}):
        notes.append("The tools that the provider runs itself were not offered.")
    action = f'says "{says}"' if says else _described(reply)
    if found.explained and (unsteady := frozenset(_features(reply, says)) - found.explained):
        names = sorted({str(each[1 if len(each) > 1 else 0]) for each in unsteady if isinstance(each, tuple)})
        notes.append(f"Unchanged samples vary in {', '.join(names)}, so that is not explained.")
    causes = [_cause([pieces[at] for at in sorted(removed)], arm, found, call) for removed, arm in found.causes]
    causes.sort(key=lambda each: each.effect or 0)
    headline = f"At step {call.step} the model {action:.300}. {_verdict(found)}"
    return Finding(episode=log.id, kind="explanation", step=call.step, headline=headline, causes=causes, notes=notes)


def _asking(episode: Episode, step: int) -> tuple[ModelCall, Message]:
    """The model call behind a step, and the part of its reply that is to be explained."""
    calls = model_calls(episode)
    action = next((each for each in actions_of(episode, calls) if each.step == step != each.asked_at), None)
    call = next((each for each in calls if each.step == (action.asked_at if action else step)), None)
    if call is None or call.reply is None:
        steps = ", ".join(str(each.step) for each in calls if each.reply) or "none"
        raise ReplayError(f"Step {step} is no reply of a model, nor a call that one asked for. Replies: {steps:.200}.")
    named = [x for x in call.reply.get("tool_calls", ()) if action and x["function"]["name"] == action.name]
    same = [x for x in named if action and parsed(x["function"]["arguments"]) == action.arguments]
    return call, call.reply | {"tool_calls": (same or named)[:1]} if named else call.reply


def _protocol_of_trace(episode: Episode, call: ModelCall) -> str | None:
    """OpenAI's ids of responses say which API gave them, and some models take tools on only one."""
    spans = (each.input for each in episode.events if each.kind == "span" and origin_of(episode))
    text = next((as_text(each) for each in spans if isinstance(each, dict) and each.get("step") == call.step), "")
    return "responses" if '"resp_' in text or "max_output_tokens" in call.settings else None


def _check(call: ModelCall, reply: Message, settings: dict[str, Any], tools: list[Any], says: str | None) -> None:
    offered = {each["function"]["name"] for each in tools}
    needed = {each["function"]["name"] for each in reply.get("tool_calls", ())} - offered
    if not call.prompt or call.settings.get("previous_response_id") or call.settings.get("conversation"):
        raise ReplayError(f"The episode does not hold the whole prompt of step {call.step}, so it cannot be resent.")
    if not settings.get("model"):
        raise ReplayError("The log does not say which model ran. Give `model` in the request.")
    if says is not None and (not says or says.casefold() not in words_of(reply).casefold()):
        raise ReplayError(f"The reply at step {call.step} does not hold the text given as `says`.")
    if needed and not says:
        raise ReplayError(f"The log lacks the definition of `{min(needed)}`. Give the model's `tools` in the request.")
    if not (tools or says):
        raise ReplayError(f"Step {call.step} is a reply in words. Give the words to explain as `says`.")


def _features(reply: Message, says: str | None) -> Iterator[Hashable]:
    if says:
        yield from [says] * (says.casefold() in words_of(reply).casefold())
        return
    for call in reply.get("tool_calls", ()):
        name, given = call["function"]["name"], gist_of(parsed(call["function"]["arguments"]))
        yield (name,)
        for key, value in given.items() if isinstance(given, dict) else [("input", given)]:
            yield name, key, json.dumps(value, sort_keys=True)
    yield from [_SPEAKS] * (not reply.get("tool_calls"))


def _described(reply: Message) -> str:
    calls = [spelt(x["function"]["name"], parsed(x["function"]["arguments"])) for x in reply.get("tool_calls", ())]
    return f"calls {' and '.join(calls)}" if calls else f'says "{words_of(reply)}"'


def _verdict(found: Screening) -> str:
    rate = f"{found.control.kept} of {len(found.control.replies)} times"
    if not found.explained:
        return f"That was luck, or came from something that the log lacks: asked again, it does so {rate}."
    if not found.causes:
        return f"Asked again, it does so {rate}. No set of up to 3 pieces of its context was shown to be the reason."
    return f"That depends on {len(found.causes)} part{'s' * (len(found.causes) > 1)} of its context."


def _cause(pieces: list[Piece], samples: Samples, found: Screening, call: ModelCall) -> Ablation:
    places = {
        "prompt": "the {} message",
        "tool_result": "the result of {}",
        "tool_description": "the description of {}",
    }
    quoted = " and ".join(f"“{each.text}” in {places[each.kind].format(each.source)}" for each in pieces)
    counts = found.control.kept, len(found.control.replies), samples.kept, len(samples.replies)
    return Ablation(
        change=f"Remove {quoted}",
        marks=[Mark(kind=each.kind, text=each.text, source=each.source, before=call.step) for each in pieces],
        changed=_arm(samples),
        control=_arm(found.control),
        effect=counts[2] / counts[3] - counts[0] / counts[1],
        interval=difference_interval(*counts),
    )


def _arm(samples: Samples) -> Arm:
    shown = Counter(each.text for reply in samples.replies for each in reply if isinstance(each, _Shown))
    return Arm(count=samples.kept, runs=len(samples.replies), did=[shown.most_common(1)[0][0]])
