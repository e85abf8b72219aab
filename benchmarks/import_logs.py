"""Whether tau-bench's agent runs survive import: each is saved, read back and compared with its record.

python benchmarks/import_logs.py gpt-4o-airline.json
"""

import json
import sys
import tempfile
from pathlib import Path

import agentcf

records = json.loads(Path(sys.argv[1]).read_text())
with tempfile.TemporaryDirectory() as folder:
    episodes = [agentcf.load_episode(each.path) for each in agentcf.import_episodes(sys.argv[1], folder=folder)]
whole = paired = 0
for record, episode in zip(records, episodes, strict=True):
    whole += (
        episode.inputs | episode.config | {"traj": episode.messages} == record and episode.score == record["reward"]
    )
    asked = [call["function"] for message in record["traj"] for call in message.get("tool_calls") or ()]
    answers = [message["content"] for message in record["traj"] if message["role"] == "tool"]
    expected = [(x["name"], json.loads(x["arguments"]), answer) for x, answer in zip(asked, answers, strict=True)]
    paired += [(call.name, call.input, call.output) for call in episode.calls if call.kind == "tool"] == expected
print(f"{whole} of {len(records)} runs equal their records, and {paired} have every tool call paired with its result")
