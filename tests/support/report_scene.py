"""A home folder that the product fills, with markup wherever a user's text can go. The language model is scripted."""

import json
from dataclasses import dataclass, field
from html.parser import HTMLParser

from typer.testing import CliRunner

import agentcf
from agentcf.cli import app
from agentcf.evolve import Bank, evolve
from support.fake_providers import Provider
from support.refund_cases import ROLES, refunds
from support.scripted_server import Says, translation

MARKUP = "</script></title></svg></style><img src=missing.png onerror=console.error()><b>$x^$ &amp;</b>"
RAIN = """
rain = bernoulli(0.3)
sprinkler = bernoulli(0.1)
wet = rain or sprinkler
slippery = (wet and bernoulli(0.9)) or (rain and bernoulli(0.5))
"""
DRY = "P(slippery[wet=0] | rain, wet, slippery)"
QUESTION = f"It rains on 30% of days. The ground is wet if it rains. Had it not rained, would it be wet {MARKUP}?"
LINES = [([1], "rain = bernoulli(0.3)"), ([2], "wet = rain")]


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def reply(body):
    return translation(LINES, "P(wet[rain=0])") if "unused_numbers" in json.dumps(body) else Says(f"said {MARKUP}")


@agentcf.tool
def look_up(order):
    return {"order": order, "amount": 180}


@agentcf.tool
def pay(amount):
    return f"paid {amount}"


@agentcf.record
def settle(order, limit=100):
    amount = look_up(order)["amount"]
    return pay(min(amount, limit))


BAD_LINE = f"Never refund {MARKUP}."


def misled():
    """A run that one line of its prompt spoils, with the postmortem that shows it."""
    client = agentcf.wrap(Provider(lambda body: "No." if "Never" in json.dumps(body) else "Refunded.").openai())

    @agentcf.record(score=lambda run: run.outcome == "Refunded.")
    def support(complaint):
        messages = [{"role": "system", "content": f"Be kind.\n{BAD_LINE}"}, {"role": "user", "content": complaint}]
        return client.chat.completions.create(model="m", messages=messages).choices[0].message.content

    support("My kettle broke.")
    episode = agentcf.last_episode()
    agentcf.keep_finding(episode, agentcf.postmortem(episode, support, [agentcf.Change.prompt(BAD_LINE, "")], k=4))
    return episode


def gated():
    """Two runs, and the kept result of an edit that breaks the first and fixes the second."""
    label = agentcf.record(name="label", score=lambda run: run.outcome == run.inputs["wanted"])(
        lambda wanted, word="plain": word
    )
    episodes = [(label(wanted), agentcf.last_episode())[1] for wanted in ("plain", MARKUP)]
    agentcf.replay_all(episodes, label, agentcf.Change.setting("word", MARKUP)).keep()
    return episodes


def fill(server, folder):
    server.script = reply
    run("ask", QUESTION, "--llm", "openai:big")
    settle(f"order {MARKUP}")
    settle(f"order {MARKUP}", limit=500)
    with agentcf.Store() as store:
        ledger = agentcf.Ledger(store)
        for chance, outcome in ((0.2, False), (0.2, True), (0.9, True)):
            answer = agentcf.Answer(status="identified", value=chance)
            ledger.resolve(ledger.record(answer, query=f"claim {MARKUP}", route="model", kind="probability"), outcome)
        beliefs = agentcf.Beliefs(store)
        belief = beliefs.add(f"belief {MARKUP}", 0.5)
        for outcome in ("success", "failure", "failure"):
            beliefs.feedback(beliefs.decide(f"action {MARKUP}", [belief], weights={belief.id: 1.0}), outcome)
        evolve(refunds(2), validation=refunds(2, start=50), bank=Bank(store, "<i>bank"), rounds=1, **ROLES)
    items = folder / "items.jsonl"
    items.write_text(json.dumps({"id": "<i>one", "question": QUESTION, "status": "identified", "value": 0}) + "\n")
    run("eval", "questions", "--data", items, "--llm", "openai:big")


@dataclass
class Page(HTMLParser):
    """A page's elements, and its text by section."""

    html: str
    elements: list = field(default_factory=list)
    texts: dict = field(default_factory=dict)
    data: dict = field(default_factory=dict)

    def __post_init__(self):
        super().__init__()
        self.section = ""
        self.feed(self.html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        self.section = dict(attrs)["id"] if tag == "section" else self.section

    def handle_data(self, data):
        if self.cdata_elem == "script" and "id" in self.elements[-1][1]:
            self.data[self.elements[-1][1]["id"]] = json.loads(data)
        elif self.cdata_elem is None:
            self.texts[self.section] = " ".join(f"{self.texts.get(self.section, '')} {data}".split())
