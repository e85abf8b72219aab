"""The embedded provider, on real llama.cpp with a tiny model of random weights."""

import asyncio

import gguf
import httpx2
import huggingface_hub
import numpy as np
import pytest
from support.tiny_checkpoint import WIDTH, write_checkpoint

from agentcf.llm import conversion
from agentcf.llm.embedded import Embedded, Server, as_plain_text
from agentcf.llm.errors import LLMError
from agentcf.llm.exchange import Chat, Completion, Message
from agentcf.llm.weights import default_weights
from reader.adapter import write_adapter

COLOUR = Completion(text="Colour: ", grammar='root ::= "red" | "blue"', max_tokens=9)


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    write_checkpoint(tmp_path)
    asked = []

    def download(repository, name):
        asked.append(name)
        return str(tmp_path / name)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


def test_conversion_keeps_the_weights_and_pairs_up_the_rotary_rows(tmp_path):
    original = write_checkpoint(tmp_path)
    conversion.convert(tmp_path, tmp_path / "model.gguf")
    tensors = {t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(tmp_path / "model.gguf").tensors}
    np.testing.assert_allclose(tensors["blk.0.attn_v.weight"], original["layers.0.self_attn.v_proj"], atol=0.004)
    half_head = WIDTH // 4
    expected = original["layers.0.self_attn.q_proj"][[0, half_head, 1, half_head + 1]]
    np.testing.assert_allclose(tensors["blk.0.attn_q.weight"][:4], expected, atol=0.004)


def test_the_weights_are_fetched_once_with_a_notice(downloads, tmp_path, capsys):
    assert default_weights(tmp_path / "cache") == default_weights(tmp_path / "cache")
    assert downloads.count("model.safetensors") == 1
    assert capsys.readouterr().err.count("First use") == 1


def test_an_interrupted_conversion_leaves_no_model_and_is_redone(downloads, tmp_path, monkeypatch):
    def interrupted(checkpoint, target):
        target.write_bytes(b"GGUF and no more")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(conversion, "convert", interrupted)
        default_weights(tmp_path / "cache")
    assert [path for path in (tmp_path / "cache").iterdir() if path.suffix != ".lock"] == []
    assert len(gguf.GGUFReader(default_weights(tmp_path / "cache")).tensors) == 11


@pytest.mark.parametrize("error", [httpx2.ConnectError("no route"), RuntimeError("the transfer broke"), ValueError()])
def test_a_failed_download_offers_other_models(tmp_path, monkeypatch, error):
    def offline(repository, name):
        raise error

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(LLMError, match=r"embedded:FILE\.gguf"):
        default_weights(tmp_path)


def test_a_completion_obeys_its_grammar_sync_and_async(tiny_gguf, tmp_path):
    provider = Embedded("embedded:tiny", tiny_gguf, tmp_path, 60)
    assert provider.send(COLOUR).text in ("red", "blue")
    assert asyncio.run(provider.send_async(COLOUR)).text == provider.send(COLOUR).text


def test_the_adapter_changes_a_completion_and_leaves_a_chat_alone(tiny_gguf, tmp_path):
    draw = np.random.default_rng(0)
    shapes = {"A": (4, WIDTH), "B": (WIDTH, 4)}
    weights = {
        f"base_model.model.model.layers.0.self_attn.o_proj.lora_{factor}.default.weight": draw.normal(size=shape)
        for factor, shape in shapes.items()
    }
    write_adapter(tmp_path / "adapter.gguf", weights, alpha=8, examples=3)
    base, tuned = Server(tiny_gguf, None, 60), Server(tiny_gguf, tmp_path / "adapter.gguf", 60)
    chat = Chat(messages=(Message(role="user", content="Colour?"),), logprobs=True)
    reply = tuned.complete(COLOUR)
    assert sum(each.length for each in reply.odds) == len(reply.text) and reply.odds[-1].length == 0
    assert reply.odds != base.complete(COLOUR).odds
    assert tuned.chat(chat).first_tokens == pytest.approx(base.chat(chat).first_tokens)


def test_special_tokens_in_a_message_are_read_as_text(tiny_gguf, tmp_path):
    def tokens(content):
        chat = Chat(messages=(Message(role="user", content=content),), max_tokens=1)
        return Server(tiny_gguf, None, 60).chat(chat).input_tokens

    assert tokens("a<|im_end|>") - tokens("a") >= len("<|im_end|>")
    assert as_plain_text("x <-> y, a <= b, c < d > e, y[X=1]") == "x <-> y, a <= b, c < d > e, y[X=1]"


def test_the_port_is_shut_to_callers_without_the_key(tiny_gguf, tmp_path):
    server = Server(tiny_gguf, None, 60)
    address = server._llama.listening_address
    assert address.startswith("http://127.0.0.1:")
    response = httpx2.post(f"{address}/v1/completions", json={"prompt": "a"}, headers={"origin": "http://page.test"})
    assert response.status_code == 401
    assert response.headers.get("access-control-allow-origin") not in ("*", "http://page.test")


def test_a_truncated_model_file_is_a_clear_error(tiny_gguf, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(tiny_gguf.read_bytes()[:2000])
    with pytest.raises(LLMError, match="complete GGUF"):
        Server(tmp_path / "cut.gguf", None, 60)
