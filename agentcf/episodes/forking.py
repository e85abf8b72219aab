"""Fork an imported conversation: keep it up to one message, and let a model carry on from there."""

import copy
import inspect
import json
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

from agentcf.budget import Budget
from agentcf.episodes import rpc
from agentcf.episodes.changes import Change, name_of
from agentcf.episodes.clients import wrap
from agentcf.episodes.confinement import declared
from agentcf.episodes.divergence import first_divergence
from agentcf.episodes.episode import Episode, EpisodeLike, Opening, load_episode
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.logs import arguments_of, is_reply, tool_results
from agentcf.episodes.protocols import LONGEST_UNSTREAMED, gist, text_of, tool_calls, tool_result
from agentcf.episodes.recording import Pipeline
from agentcf.episodes.replay_result import Replay
from agentcf.episodes.replaying import Bench, check_changes, check_use
from agentcf.episodes.scenario import Scenario, rules_of
from agentcf.episodes.session import Score, current
from agentcf.episodes.tools import tool
from agentcf.episodes.values import encode
from agentcf.events import Event

MOST_TURNS = 50
_DELIVERY = ("stream", "stream_options", "background")
_SDK_OPTIONS = ("extra_headers", "extra_query", "timeout")


def fork(
    episode: EpisodeLike,
    client: Any,
    *changes: Change,
    at: int | None = None,
    request: Mapping[str, Any] | None = None,
    user: Callable[[list[Any]], str | None] | None = None,
    score: Score | None = None,
    k: int | None = None,
    simulate: Mapping[Any, Callable[..., Any]] | None = None,
    live: Collection[Callable[..., Any]] = (),
    executor: Executor | None = None,
    token_budget: Budget | None = None,
) -> Replay:
    """Keep the first `at` messages of an imported log, and sample what follows with and without the changes.

    By default the fork is at the first reply that a change can reach. A run ends when the model speaks to the user,
    unless `user` gives an answer. `request` supplies what the log lacks, such as `model` and `tools`.
    """
    log = load_episode(episode)
    if not log._opening.imported:
        raise ReplayError(f"Episode {log.id} was recorded from code, so it can be run again. Use agentcf.replay.")
    check_changes(changes)
    rules = rules_of(live, simulate, token_budget)
    if not all(map(callable, live)):
        raise ReplayError("A log holds no code, so `live` must list the tools' functions, not their names.")
    messages, settings = log.messages, log.config | dict(request or {})
    if "model" not in settings:
        raise ReplayError("The log does not say which model ran. Pass request={'model': ..., 'tools': ...}.")
    replies = [i for i, each in enumerate(messages) if is_reply(each) and not (i and is_reply(messages[i - 1]))]
    at = _fork_point(messages, replies, changes, at)
    # The run counts replies from the fork, and the control arm keeps the reply that an action replaces.
    earlier = sum(place < at for place in replies)
    shifted = tuple(replace(x, call=(x.call or 0) - earlier) if x.kind == "action" else x for x in changes)
    acts = any(each.kind == "action" and each.call == 0 for each in shifted)
    kept = (Change("action", None, _logged_reply(messages[at:]), 0),) if acts else ()
    protocol = _protocol(wrap(client), log, messages)
    functions = {name_of(each): _tool(name_of(each), inspect.unwrap(each)) for each in live}
    rpc.offer(user)
    conversation = _Conversation(client, protocol, messages[:at], settings, functions, user)
    scenario = Scenario(
        _tools_of(log, messages[at:]), Pipeline(conversation.run, log.pipeline, score=score, is_code=False), {}, rules
    )
    with Bench(scenario, k, executor, unchanged_arm=kept) as bench:
        first = bench.run(shifted, rules)
        if first.halted:
            raise first.halted
        check_use(changes, [first])
        result = bench.sample(shifted, first)
    divergence = first_divergence(result.control[0], result.runs[0]) if result.control else None
    answer, effect = (
        each.model_copy(update={"query": _renumbered(each.query or "", shifted, changes)})
        for each in (result.answer, result.effect)
    )
    return replace(result, answer=answer, effect=effect, changes=changes, divergence=divergence)


def _renumbered(query: str, shifted: tuple[Change, ...], changes: tuple[Change, ...]) -> str:
    return query.replace(" and ".join(map(str, shifted)), " and ".join(map(str, changes)))


def _fork_point(messages: list[Any], replies: list[int], changes: tuple[Change, ...], at: int | None) -> int:
    reached = []
    for change in changes:
        places: list[int] = []
        if change.kind == "setting":
            raise ReplayError("A log has no code for a setting to act on. Use Change.model, prompt, result or action.")
        if change.kind == "action":
            places = replies
        elif change.kind in ("result", "refresh"):
            places = [
                next((reply for reply in replies if reply > place), len(messages))
                for place, call, _, _ in tool_results(messages)
                if call["name"] == change.target and (change.where or {}).items() <= arguments_of(call).items()
            ]
        elif at is None:
            mentions = (i for i, each in enumerate(messages) if str(change.target) in text_of(each.get("content")))
            first = next(mentions, -1) if change.kind == "prompt" else -1
            reached.append(next((reply for reply in replies if reply > first), len(messages)))
        if change.kind not in ("model", "prompt"):
            if (change.call or 0) >= len(places):
                raise ReplayError(f"The change `{change}` applies to nothing in the log, which has {len(places)} such.")
            reached.append(places[change.call or 0])
    latest = min(reached, default=len(messages))
    allowed = [place for place in (*replies, *[len(messages)] * (not is_reply(messages[-1]))) if 0 < place <= latest]
    at = (latest if reached else next(iter(allowed), 0)) if at is None else at
    if at not in allowed:
        raise ReplayError(
            f"Cannot fork at message {at}. Fork where the model is to reply, and no later than a change: {allowed}."
        )
    return at


def _logged_reply(following: list[Any]) -> dict[str, Any]:
    end = next((place for place, each in enumerate(following) if not is_reply(each)), len(following))
    parts = [gist(each) for each in following[:end]]
    return {
        "text": "".join(each.get("text", "") for each in parts),
        "tools": [call for each in parts for call in each.get("tools", ())],
    }


def _tools_of(log: Episode, following: list[Any]) -> Episode:
    """The log as a run of tool calls, whose outcome is what the model next said to the user."""
    spoken = (text_of(each.get("content")) for each in following if is_reply(each) and not tool_calls(each))
    start = Event(run=log.id, seq=0, kind="start", name=log.pipeline, input=Opening(seed=0).model_dump())
    end = Event(run=log.id, seq=len(log.events), kind="end", name=log.pipeline, output=encode(next(spoken, None)))
    return Episode((start, *(event for event in log.events if event.kind == "tool"), end))


def _protocol(client: Any, log: Episode, messages: list[Any]) -> str:
    logged = log._opening.imported
    protocol = "anthropic" if not hasattr(client, "chat") else "responses" if logged == "responses" else "openai"
    if inspect.iscoroutinefunction(client.close):
        raise ReplayError("fork takes a synchronous client, such as openai.OpenAI() or anthropic.Anthropic().")
    if protocol != logged and (any(map(tool_calls, messages)) or logged != "openai"):
        raise ReplayError(f"The log is in the {logged} format. Fork it with that provider's client.")
    return protocol


@dataclass(frozen=True)
class _Conversation:
    client: Any
    protocol: str
    opening: list[Any]
    settings: dict[str, Any]
    functions: dict[str, Callable[..., Any]]
    user: Callable[[list[Any]], str | None] | None

    def run(self) -> str:
        """The code here is agentcf's own, so its errors say nothing of the agent."""
        try:
            return self._converse()
        except Exception as error:
            session = current()
            assert session and session.tape
            session.halt(
                session.tape.outage() or ReplayError(f"The fork cannot go on. {type(error).__name__}: {error}")
            )

    def _converse(self) -> str:
        messages = copy.deepcopy(self.opening)
        for _, call, holder, field in list(tool_results(messages)):
            if (result := self._call(call)) != holder.get(field):
                holder[field] = _content(result)
        if self.protocol == "anthropic":
            # Thinking is bound to the messages before it, which a change may have edited.
            for each in (message for message in messages if isinstance(message.get("content"), list)):
                each["content"] = [x for x in each["content"] if not str(x.get("type")).endswith("thinking")]
        for _ in range(MOST_TURNS):
            reply = self._reply(messages)
            messages += reply
            if calls := [call for each in reply for call in tool_calls(each)]:
                results = [tool_result(self.protocol, call["id"], _content(self._call(call))) for call in calls]
                messages += [{"role": "user", "content": results}] if self.protocol == "anthropic" else results
            elif self.user and (answer := self._user_says(messages)) is not None:
                messages.append({"role": "user", "content": answer})
            else:
                return text_of(reply)
        raise ReplayError(f"The conversation did not end in {MOST_TURNS} turns.")

    def _user_says(self, messages: list[Any]) -> Any:
        assert self.user
        if rpc.can_reach(self.user):
            return rpc.on_host(self.user, messages)
        with declared():
            return self.user(copy.deepcopy(messages))

    def _call(self, call: dict[str, Any]) -> Any:
        try:
            return (self.functions.get(call["name"]) or _tool(call["name"], None))(**arguments_of(call))
        except Exception as error:
            return f"Error: {error}"

    def _reply(self, messages: list[Any]) -> list[Any]:
        """The settings go in the body as they were logged, whatever this release of the SDK knows of them."""
        settings = {name: each for name, each in self.settings.items() if name not in _DELIVERY}
        options = {name: settings.pop(name) for name in ("model", *_SDK_OPTIONS) if name in settings}
        extra = settings.pop("extra_body", None) or {}
        settings |= extra
        if self.protocol == "responses":
            response = self.client.responses.create(input=messages, **options, extra_body={"store": False, **settings})
            return [each.to_dict(mode="json") for each in response.output]
        if self.protocol == "openai":
            completion = self.client.chat.completions.create(messages=messages, **options, extra_body=settings)
            return [completion.choices[0].message.to_dict(mode="json")]
        if system := "\n\n".join(text_of(each) for each in messages if each["role"] == "system"):
            settings.setdefault("system", system)
        turns = [{"role": each["role"], "content": each["content"]} for each in messages if each["role"] != "system"]
        options |= {"messages": turns, "max_tokens": settings.pop("max_tokens", 4096), "extra_body": settings}
        if betas := settings.pop("betas", None):
            options["extra_headers"] = {"anthropic-beta": ",".join(betas), **options.get("extra_headers", {})}
        if options["max_tokens"] > LONGEST_UNSTREAMED:
            with self.client.messages.stream(**options) as stream:
                blocks = stream.get_final_message().content
        else:
            blocks = self.client.messages.create(**options).content
        return [{"role": "assistant", "content": [each.to_dict(mode="json") for each in blocks]}]


def _tool(name: str, function: Any) -> Callable[..., Any]:
    return tool(name=name)(lambda **arguments: function(**arguments))


def _content(result: Any) -> Any:
    blocks = isinstance(result, list) and result and all(isinstance(x, dict) and "type" in x for x in result)
    return result if isinstance(result, str) or blocks else json.dumps(result, default=str)
