"""Record the refund agent on the embedded model, then ask what a different prompt would have done.

    python examples/record_refund_agent.py FOLDER

The first use downloads the model.
"""

import secrets
import sys
from pathlib import Path

from refund_agent import client, support

import agentcf
from agentcf.llm.embedded import _start
from agentcf.llm.settings import read_settings
from agentcf.llm.weights import default_weights
from agentcf.report.answer import describe

CASES = {
    "kettle": ("My kettle from order A17 arrived broken.", {}),
    "laptop": ("The laptop from order B42 is broken: its screen is cracked.", {"paused": True}),
    "unknown": ("Order C99 came with a broken lamp.", {}),
}

cache = read_settings().cache
weights = default_weights(cache)
client.api_key = secrets.token_hex()
server = _start(weights, cache / "prompts", client.api_key)
client.base_url = f"{server.listening_address}/v1"
# The server names the model by its path, which is no one else's business.
recorded = agentcf.record(redact=lambda text: text.replace(f"{weights.parent}/", ""))(support.__wrapped__)

episodes = {}
for name, (complaint, settings) in CASES.items():
    print(f"{name}: {recorded(complaint, **settings)}")
    episodes[name] = agentcf.last_episode().save(Path(sys.argv[1]) / f"{name}.jsonl")

change = agentcf.Change.prompt("What do you do?", "The customer now says that it works. What do you do?")
result = agentcf.replay(episodes["kettle"], support, change, score=lambda run: run.outcome == "refunded", k=10)
print(describe(result.answer), describe(result.effect), sep="\n\n")
