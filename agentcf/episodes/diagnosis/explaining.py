"""Explain one step of a run: which earlier pieces of its context made the model take that action?"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

from agentcf.episodes.diagnosis.dependence import Dependence, Sample, dependence
from agentcf.episodes.diagnosis.replies import acts_of
from agentcf.episodes.diagnosis.resending import carried_over, protocol_for, reply_to
from agentcf.episodes.diagnosis.screening import Removed
from agentcf.episodes.episode import Episode, EpisodeLike, load_episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.findings import Ablation, Arm, Finding, Mark
from agentcf.episodes.messages import Message, as_text, as_tools, parsed, words_of
from agentcf.episodes.pieces import pieces_in, without
from agentcf.episodes.transcripts import ModelCall, actions_of, model_calls, origin_of, spelt
from agentcf.quoting import counted
from agentcf.stats import difference_interval

FEWEST_CALLS = 40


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
    context = {"messages": call.prompt, "tools": tools}
    marks = _marks(context, call)
    pieces = list(marks)

    def sample(removed: Removed) -> Sample:
        gone = {pieces[at] for at in removed}
        rest = without(context, lambda *piece: piece in gone, everywhere=False)
        said = reply_to(client, protocol, rest["messages"], rest["tools"], settings)
        progress()
        return Sample(frozenset(_features(said, says)), _described(said))

    found = dependence(len(pieces), sample, frozenset(_features(reply, says)), max_calls)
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
    causes = [_ablation([marks[pieces[at]] for at in sorted(removed)], arms, found) for removed, *arms in found.causes]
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


def _marks(context: dict[str, Any], call: ModelCall) -> dict[tuple[str, str | None], Mark]:
    """Each piece once, by its text and the tool that it describes."""
    names = {x["id"]: x["function"]["name"] for message in call.prompt for x in message.get("tool_calls", ())}
    marks: dict[tuple[str, str | None], Mark] = {}
    for piece, place in pieces_in(context):
        kind = "tool_description" if place.tool else "tool_result" if place.role == "tool" else "prompt"
        source = place.tool or (names.get(place.call_id, "a tool") if place.role == "tool" else place.role)
        marks.setdefault((piece.text, place.tool), Mark(kind=kind, text=piece.text, source=source, before=call.step))
    return marks


def _features(reply: Message, says: str | None) -> Iterator[Hashable]:
    yield from [says] * (says.casefold() in words_of(reply).casefold()) if says else acts_of(reply)


def _described(reply: Message) -> str:
    calls = [spelt(x["function"]["name"], parsed(x["function"]["arguments"])) for x in reply.get("tool_calls", ())]
    return f"calls {' and '.join(calls)}" if calls else f'says "{words_of(reply)}"'


def _verdict(found: Dependence) -> str:
    rate = f"{found.kept(found.control)} of {len(found.control)} times"
    if not found.explained:
        return f"That was luck, or came from something that the log lacks: asked again, it does so {rate}."
    if not found.causes:
        return f"Asked again, it does so {rate}. No set of up to 3 pieces of its context was shown to be the reason."
    return f"That depends on {counted(len(found.causes), 'part')} of its context."


def _ablation(marks: list[Mark], arms: list[list[Sample]], found: Dependence) -> Ablation:
    places = {
        "prompt": "the {} message",
        "tool_result": "the result of {}",
        "tool_description": "the description of {}",
    }
    quoted = " and ".join(f"“{each.text}” in {places[each.kind].format(each.source)}" for each in marks)
    changed, control = (_arm(each, found) for each in arms)
    return Ablation(
        change=f"Remove {quoted}",
        marks=marks,
        changed=changed,
        control=control,
        effect=changed.count / changed.runs - control.count / control.runs,
        interval=difference_interval(control.count, control.runs, changed.count, changed.runs),
    )


def _arm(samples: Sequence[Sample], found: Dependence) -> Arm:
    commonest = Counter(each.shown for each in samples).most_common(1)[0][0]
    return Arm(count=found.kept(samples), runs=len(samples), did=[commonest])
