import itertools

import pytest
from support.fake_providers import Provider

import agentcf

TOOL = {"name": "find", "description": "Finds an order.", "input_schema": {"type": "object"}}
RULES = "You help customers.\nBe brief.\nNever guess an amount.\n"
OLD = {"rules": RULES, "wrapper": "Here is the draft: {}\nCheck it.", "examples": [], "tools": [TOOL], "model": "old"}


def agent(client, rules, wrapper, examples, **fields):
    def ask(text):
        messages = [*examples, {"role": "user", "content": text}]
        return client.messages.create(system=rules, messages=messages, max_tokens=9, **fields).content[-1].text

    return agentcf.record(name="agent")(lambda: ask(wrapper.format(ask("Write a draft."))).startswith("reply"))


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize(
    "edit",
    [
        {"rules": RULES + "Be kind."},
        {"rules": "You help customers.\nBe brief.\n"},
        {"rules": "First.\n" + RULES.replace("brief", "very brief").replace("an amount", "")},
        {"rules": ""},
        {"rules": "Hi", "wrapper": "Draft follows. {}\nCheck it twice."},
        {"examples": [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]},
        {"tools": [TOOL | {"description": "Looks."}, TOOL | {"name": "pay"}]},
        {"tools": [], "stop_sequences": ["END"], "model": "new"},
    ],
)
def test_the_control_sends_what_the_old_code_would_even_where_the_replies_are_new(edit):
    count = itertools.count()
    provider = Provider(lambda body: f"reply {next(count)} of this test")
    client = agentcf.wrap(provider.anthropic())
    agent(client, **OLD)()
    first, second = provider.requests
    result = agentcf.replay(agentcf.last_episode(), agent(client, **OLD | edit), k=2)
    for run in result.control:
        draft, check = run.calls
        expected = OLD["wrapper"].format(draft.output["json"]["content"][-1]["text"])
        assert (draft.source, draft.input["body"]) == ("live", first)
        assert check.input["body"] == second | {"messages": [{"role": "user", "content": expected}]}
    assert len(result.control) == 2
