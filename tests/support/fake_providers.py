"""Real SDK clients over a transport that answers from a function, in each provider's protocol. It is no model."""

import gzip
import json

import anthropic
import httpx2
import openai

KEY = "test-key-0123456789abcdef"


class Provider:
    """`policy` takes a request's body, and gives text, a list of (tool, arguments), or an HTTP status."""

    def __init__(self, policy):
        self.policy, self.requests = policy, []

    def openai(self, **options):
        return openai.OpenAI(api_key=KEY, http_client=httpx2.Client(transport=self._transport()), **options)

    def async_openai(self):
        return openai.AsyncOpenAI(api_key=KEY, http_client=httpx2.AsyncClient(transport=self._transport()))

    def anthropic(self):
        return anthropic.Anthropic(api_key=KEY, http_client=httpx2.Client(transport=self._transport()))

    def async_anthropic(self):
        return anthropic.AsyncAnthropic(api_key=KEY, http_client=httpx2.AsyncClient(transport=self._transport()))

    def _transport(self):
        return httpx2.MockTransport(self._answer)

    def _answer(self, request):
        body = json.loads(request.content) if b"{" in request.content[:1] else {}
        self.requests.append(body)
        reply = self.policy(body)
        if isinstance(reply, int):
            return httpx2.Response(reply, json={"error": {"message": f"bad {KEY}"}}, headers={"retry-after-ms": "1"})
        text, calls = (reply, []) if isinstance(reply, str) else ("", reply)
        calls = [(f"id{len(self.requests)}_{n}", name, arguments) for n, (name, arguments) in enumerate(calls)]
        route = request.url.path.rpartition("/")[2]
        whole, chunks = {"messages": _anthropic, "responses": _responses}.get(route, _chat)(text, calls)
        if body.get("stream"):
            lines = [f"event: {x.get('type')}\n" * ("type" in x) + f"data: {json.dumps(x)}\n\n" for x in chunks]
            kind, content = "text/event-stream", "".join(lines) + "data: [DONE]\n\n" * (route == "completions")
        else:
            kind, content = "application/json", json.dumps(whole)
        headers = {"content-type": kind, "content-encoding": "gzip"}
        return httpx2.Response(200, headers=headers, stream=_Pieces(gzip.compress(content.encode())))


class _Pieces(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, content):
        self.pieces = iter(_split(content, 37))

    def __iter__(self):
        return self.pieces

    async def __aiter__(self):
        for piece in self.pieces:
            yield piece


def _split(text, size=3):
    return [text[start : start + size] for start in range(0, len(text), size)]


def _chat(text, calls):
    made = [{"id": i, "type": "function", "function": {"name": n, "arguments": json.dumps(a)}} for i, n, a in calls]
    message = {"role": "assistant", "content": text or None, **({"tool_calls": made} if calls else {})}
    head, stop = {"id": "c", "created": 1, "model": "scripted"}, "tool_calls" if calls else "stop"
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in _split(text))]
    for index, call in enumerate(made):
        deltas.append({"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]})
        pieces = _split(call["function"]["arguments"])
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in pieces]
    choices = [{"index": 0, "delta": each} for each in deltas] + [{"index": 0, "delta": {}, "finish_reason": stop}]
    whole = {
        **head,
        "choices": [{"index": 0, "message": message, "finish_reason": stop}],
        "usage": {"total_tokens": 42},
    }
    return whole, [{**head, "object": "chat.completion.chunk", "choices": [each]} for each in choices]


def _anthropic(text, calls):
    blocks = [{"type": "thinking", "thinking": "Hm.", "signature": f"signed{calls[0][0] if calls else ''}"}]
    blocks += [{"type": "text", "text": text}] * bool(text)
    blocks += [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in calls]
    head = {"id": "m", "type": "message", "role": "assistant", "usage": {"input_tokens": 30, "output_tokens": 12}}
    chunks = [{"type": "message_start", "message": {**head, "content": []}}]
    for index, block in enumerate(blocks):
        empty, deltas = block, []
        if block["type"] == "text":
            empty, deltas = {**block, "text": ""}, [{"type": "text_delta", "text": x} for x in _split(text)]
        elif block["type"] == "tool_use":
            deltas = [{"type": "input_json_delta", "partial_json": x} for x in _split(json.dumps(block["input"]))]
            empty = {**block, "input": {}}
        chunks.append({"type": "content_block_start", "index": index, "content_block": empty})
        chunks += [{"type": "content_block_delta", "index": index, "delta": each} for each in deltas]
        chunks.append({"type": "content_block_stop", "index": index})
    return {**head, "content": blocks}, [*chunks, {"type": "message_stop"}]


def _responses(text, calls):
    items = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}] * bool(text)
    items += [{"type": "function_call", "call_id": i, "name": n, "arguments": json.dumps(a)} for i, n, a in calls]
    whole = {"id": "r", "object": "response", "output": items}
    return whole, [{"type": "response.created", "response": whole}, {"type": "response.completed", "response": whole}]
