"""Claude Code's session transcripts, and its `stream-json` output. A session is one trace."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from agentcf.episodes.importing.spans import Span, Trace, keyword, moment, rest
from agentcf.episodes.messages import Message, as_chat, first, joined, parsed, tokens_in, words_of

NAME = "Claude Code"


def pieces(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    is_streamed = "session_id" in record and record.get("type") in ("user", "assistant", "system", "result")
    if (record.get("sessionId") or is_streamed) and isinstance(record.get("type"), str) and "role" not in record:
        yield str(first(record, "sessionId", "session_id")), record


def trace(parts: list[Any]) -> Trace:
    session = _Session()
    for entry in parts:
        if entry.get("uuid") not in session.places:  # A resumed session repeats its entries.
            session.add(entry)
    return session.finish()


class _Session:
    """The prompts are rebuilt from the entries: each thread's messages so far, since its last compaction."""

    def __init__(self) -> None:
        self.whole = Trace(name="claude-code")
        self.places: dict[str, tuple[list[Message], int]] = {}
        """For each entry, its conversation and the length that it had then."""
        self._threads: dict[Any, list[Message]] = {}
        self._times: dict[int, datetime | None] = {}
        self._replies: dict[str, tuple[Span, list[Message], int]] = {}
        self._unanswered: dict[Any, Span] = {}
        self._launches: dict[Any, str] = {}
        """The call that started each sub-agent, by the agent's id and by its prompt."""
        self._threads_of: list[tuple[Span, Any, str]] = []

    def add(self, entry: dict[str, Any]) -> None:
        thread = first(entry, "agentId", "parent_tool_use_id") or bool(entry.get("isSidechain"))
        time, kind = moment(entry.get("timestamp")), keyword(entry["type"])
        messages = as_chat(entry.get("message"), kind) if kind in ("user", "assistant") else []
        context = self._context(entry, thread, kind == "user" and all(x["role"] == "user" for x in messages))
        self.whole.start = self.whole.start or time
        self.whole.fields = (
            rest({key: entry.get(key) for key in ("cwd", "gitBranch", "version")}, ()) | self.whole.fields
        )
        if kind == "assistant" and (entry["message"].get("model") != "<synthetic>" or entry.get("isApiErrorMessage")):
            self._reply(entry, messages, context, thread, time)
        elif kind in ("user", "assistant"):
            context += messages
            self._results(entry, messages, time)
        elif kind in ("system", "result"):
            label = str(entry.get("subtype") or kind)
            self.whole.spans.append(
                Span(f"entry {len(self.whole.spans)}", None, label, kind, time, time, details=entry)
            )
            if kind == "result" and entry.get("is_error"):
                self.whole.error = str(entry.get("result") or label)
        else:
            self.whole.left_out.append(f"Entries of type `{kind}` are left out.")
        if messages:
            self._times[id(context)] = time
        if "uuid" in entry:
            self.places[entry["uuid"]] = context, len(context)

    def finish(self) -> Trace:
        for span, thread, opening in self._threads_of:
            if thread:
                span.parent = self._launches.get(thread) or self._launches.get(opening) or str(thread)
                span.details["is_delegated"] = True
        started = {span.parent for span, _, _ in self._threads_of}
        if not started.issuperset(self._launches.values()):
            self.whole.left_out.append("A sub-agent's own calls are in another file. Import the project's folder.")
        if self._unanswered:
            self.whole.left_out.append("A tool call has no result in the transcript.")
        self.whole.left_out.append("Claude Code does not save its system prompt or its tools' definitions.")
        return self.whole

    def _context(self, entry: dict[str, Any], thread: Any, is_prompt: bool) -> list[Message]:
        context = self._threads.get(thread, [])
        if entry.get("subtype") == "compact_boundary" or (is_prompt and entry.get("parentUuid", "") is None):
            context = []
        elif entry.get("parentUuid") in self.places:
            context, length = self.places[entry["parentUuid"]]
            if is_prompt and any(each["role"] != "tool" for each in context[length:]):  # The user went back.
                context = context[:length]
        self._threads[thread] = context
        return context

    def _reply(
        self, entry: dict[str, Any], messages: list[Message], context: list[Message], thread: Any, time: datetime | None
    ) -> None:
        """One reply is written as an entry for each of its blocks."""
        said, part = entry["message"], messages[-1]
        name = str(said.get("id") or first(entry, "requestId", "uuid") or len(self.whole.spans))
        if name in self._replies:
            span, context, at = self._replies[name]
            span.reply = context[at] = joined(context[at], part)
        else:
            span = Span(name, None, "assistant", "llm", self._times.get(id(context)) or time, model=said.get("model"))
            span.prompt = list(context)
            self.whole.spans.append(span)
            self._threads_of.append((span, thread, words_of(context[0]) if context else ""))
            if entry.get("isApiErrorMessage"):
                span.error = words_of(part) or "error"
            else:
                self._replies[name] = span, context, len(context)
                span.reply = part
                context.append(part)
        span.end, span.tokens = time, tokens_in(said.get("usage")) or span.tokens
        span.details |= rest(said, ("id", "model", "role", "content", "type"))
        for call in part.get("tool_calls", ()):
            tool = Span(str(call["id"]), None, call["function"]["name"], "tool", time, call_id=call["id"])
            tool.input = parsed(call["function"]["arguments"])
            self.whole.spans.append(tool)
            self._threads_of.append((tool, thread, words_of(context[0])))
            self._unanswered[call["id"]] = tool
            if tool.name in ("Task", "Agent") and isinstance(tool.input, dict):
                self._launches[str(tool.input.get("prompt"))] = tool.id

    def _results(self, entry: dict[str, Any], messages: list[Message], time: datetime | None) -> None:
        for message in (each for each in messages if each["role"] == "tool"):
            if (tool := self._unanswered.pop(message["tool_call_id"], None)) is None:
                self.whole.left_out.append("A tool's result has no call in the transcript, and is only in the prompts.")
                continue
            tool.end, tool.output = time, message["content"]
            tool.error = (message["content"] or "error") if message.get("is_error") else None
            if isinstance(more := first(entry, "toolUseResult", "tool_use_result"), dict):
                tool.details = {name: each for name, each in more.items() if name != "content"}
                if "agentId" in more:
                    self._launches[more["agentId"]] = tool.id
