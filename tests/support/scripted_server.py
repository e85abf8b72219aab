"""A loopback server that plays back scripted replies in OpenAI's or Anthropic's protocol. No model is behind it."""

import json
import math
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"


@dataclass
class Says:
    text: str
    stop: str = "end"
    first_tokens: dict | None = None
    """Token to probability, given as OpenAI's `logprobs`."""


@dataclass
class Fails:
    status: int
    message: str = "failed"
    headers: dict = field(default_factory=dict)


@dataclass
class Sends:
    body: str
    content_type: str


class Hangs:
    pass


def translation(lines, query, yes_no=False, observed=(), supposed=(), conversions=(), **fields):
    """A draft. Each line is (sentence numbers, text), and each conversion (words, value)."""

    def cited(texts):
        return [{"sentences": [1], "text": each} for each in texts]

    asked = {"sentences": [1], "supposed": cited(supposed), "target": query, "yes_no": yes_no}
    draft = {
        "lines": [{"sentences": list(sentences), "text": line} for sentences, line in lines],
        "conversions": [{"written": written, "value": value} for written, value in conversions],
        "observed": cited(observed),
        "questions": [asked] * bool(query),
        "unused_sentences": list(range(1, 20)),
    }
    return Says(json.dumps(draft | fields))


class ScriptedServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        """Steps in order, or a function from the request's body to a step."""
        self.requests = []
        self.headers = []
        self.objections = []
        """What each review of a draft finds, by default nothing. Reviews take no step of the script."""
        self.reviews = []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        script = self.server.script
        if "You check a reading of a text" in json.dumps(body):
            self.server.reviews.append(body)
            script = [Says(json.dumps({"problems": self.server.objections.pop(0) if self.server.objections else []}))]
        else:
            self.server.requests.append(body)
            self.server.headers.append(self.headers)
        match script(body) if callable(script) else script.pop(0):
            case Hangs():
                self.server.closing.wait()
            case Sends(text, content_type):
                self._send(200, text, {"content-type": content_type})
            case Fails(status, message, headers):
                self._send(status, json.dumps({"type": "error", "error": {"message": message}}), headers)
            case Says() as says:
                self._send(200, json.dumps(_message(says) if self.path.endswith("/messages") else _completion(says)))

    def _send(self, status, text, headers=None):
        self.send_response(status)
        for name, value in {"content-type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _completion(says):
    refused = says.stop == "refusal"
    message = {
        "role": "assistant",
        "content": None if refused else says.text,
        "refusal": says.text if refused else None,
    }
    choice = {"index": 0, "message": message, "finish_reason": "length" if says.stop == "length" else "stop"}
    if says.first_tokens:
        top = [{"token": token, "logprob": math.log(p)} for token, p in says.first_tokens.items()]
        choice["logprobs"] = {"content": [{**top[0], "top_logprobs": top}]}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [choice],
        "usage": {"prompt_tokens": 30, "completion_tokens": 12, "total_tokens": 42},
    }


def _message(says):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": says.text}],
        "stop_reason": {"end": "end_turn", "length": "max_tokens", "refusal": "refusal"}[says.stop],
        "usage": {"input_tokens": 30, "output_tokens": 12},
    }
