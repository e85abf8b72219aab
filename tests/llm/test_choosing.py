"""Probabilities over options, through the real SDKs and real llama.cpp."""

import pytest
from support.scripted_server import Fails, Says

from agentcf.llm.choosing import choose
from agentcf.llm.errors import NoChoice
from agentcf.llm.exchange import Chat, Message
from agentcf.llm.providers import connect

ASK = (Message(role="user", content="Yes or no?"),)


def test_spellings_of_an_option_are_summed_and_other_tokens_left_out(hosted):
    hosted.script = [Says("Yes", first_tokens={"Yes": 0.4, " yes": 0.2, "No": 0.2, "Well": 0.2})]
    choice = connect("openai", None).run(choose(ASK, ["yes", "no", "not sure"]))
    assert choice.probabilities == pytest.approx({"yes": 0.75, "no": 0.25, "not sure": 0})
    assert (choice.best, choice.source, len(hosted.requests)) == ("yes", "logprobs", 1)


@pytest.mark.parametrize(("options", "token"), [(["plan a", "plan b"], "plan"), (["1", "10"], "1")])
def test_options_that_share_their_first_token_are_sampled(hosted, options, token):
    hosted.script = [Says(options[0], first_tokens={token: 1}), *[Says(options[1])] * 3, Says(options[0])]
    choice = connect("openai", None).run(choose(ASK, options, samples=4))
    assert (choice.probabilities, choice.source) == ({options[0]: 0.25, options[1]: 0.75}, "samples")


def test_a_provider_without_logprobs_is_sampled_and_unclear_replies_do_not_count(hosted):
    hosted.script = saying("**Yes**, no doubt.", "I would say no.", "yes", "Either yes or no.", "YES.")
    assert connect("anthropic", None).run(choose(ASK, ["yes", "no"])).probabilities == {"yes": 0.75, "no": 0.25}


def test_a_model_that_rejects_logprobs_is_asked_for_them_once(hosted):
    hosted.script = [Fails(400, "Unsupported parameter: 'logprobs'"), *saying("no", "yes")]
    client = connect("openai", None)
    assert [client.run(choose(ASK, ["yes", "no"], samples=1)).best for _ in range(2)] == ["no", "yes"]
    assert ["logprobs" in request for request in hosted.requests] == [True, False, False]


def test_a_first_token_that_only_looks_like_the_start_of_an_option_is_not_believed(hosted):
    hosted.script = [Says("The answer is fraud.", first_tokens={"The": 0.9, "fr": 0.1}), Says("fraud")]
    assert connect("openai", None).run(choose(ASK, ["theft", "fraud"], samples=1)).best == "fraud"


def test_naming_no_option_is_an_error(hosted):
    hosted.script = lambda body: Says("Nobody knows.")
    with pytest.raises(NoChoice, match="none of: yes, no"):
        connect("anthropic", None).run(choose(ASK, ["yes", "no"]))


def test_the_embedded_model_gives_first_tokens_and_keeps_to_a_grammar(tiny_gguf):
    client = connect(f"embedded:{tiny_gguf}", None)
    tokens = client.send(Chat(messages=ASK, opening="It is", logprobs=True)).first_tokens
    assert len(tokens) > 1 and 0 < sum(tokens.values()) <= 1.001
    assert client.send(Chat(messages=ASK, opening="It is", grammar='root ::= " red"')).text == " red"
    assert sum(client.run(choose(ASK, ['say "é"', "say no"])).probabilities.values()) == pytest.approx(1)


def test_a_request_without_options_keeps_its_stored_form():
    stored = {"messages": [{"role": "user", "content": "Yes or no?"}], "max_tokens": 16000, "schema": None}
    assert Chat(messages=ASK).content() == stored


def saying(*texts):
    return [Says(text) for text in texts]
