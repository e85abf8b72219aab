import ast
import json
import random
import shlex
from collections import Counter

import pytest
from support.fake_providers import Provider
from typer.testing import CliRunner

import agentcf
from agentcf.cli import app
from agentcf.episodes.alignment import aligned, is_prose, parting
from agentcf.episodes.patterns import rate_of
from agentcf.episodes.transcripts import Action


def trial(task, reward, *calls, asks="Please help."):
    messages = [{"role": "user", "content": asks}]
    for name, arguments, *result in calls:
        call = {"id": "1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": "1", "content": "".join(result) or "ok"})
    return {
        "case": {"number": task},
        "reward": reward,
        "model": "m",
        "messages": [*messages, {"role": "assistant", "content": asks}],
    }


def command(*words):
    return CliRunner().invoke(app, ["episodes", *map(str, words)], catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The customer wants a refund for the broken kettle.", True),
        ("User asked to change the flight but is not eligible", True),
        ("The total is 105 + 102 = 207. That is more than the card holds, so it fails.", True),
        ("お客様は壊れたやかんの返金を希望していますが期限を過ぎています", True),
        ("12 Main Street, Springfield, Illinois", False),
        ("select name from users where active order by age desc", False),
        ("git push --force origin main and then some more", False),
        ("basic economy", False),
    ],
)
def test_prose_is_told_from_values_and_code(text, expected):
    assert is_prose(text) == expected


def test_runs_part_at_an_action_and_not_at_the_wording(tmp_path):
    good = trial(1, 1, ("note", {"text": "The kettle came in two pieces."}), ("refund", {"amount": 98.0, "to": None}))
    same = trial(1, 1, ("note", {"text": "It was broken when it arrived."}), ("refund", {"amount": 98}), asks="Help!")
    bad = trial(1, 0, ("note", {"text": "They say that it is broken."}), ("refund", {"amount": 980}), asks="Hi")
    first, second, third = (each.path for each in agentcf.import_episodes([good, same, bad], folder=tmp_path))
    assert agentcf.diff_episodes(first, second).parting is None
    assert agentcf.diff_episodes(first, third).parting.arguments() == {"amount": (98, 980)}
    assert command("diff", first, second).startswith("The runs take the same actions.")
    assert "B calls refund with amount=980, not 98.0." in command("diff", first, third)


def test_partings_and_alignments_agree_with_plain_counting():
    rng = random.Random(0)

    def run():
        return [Action(step, rng.choice("ab"), {"x": rng.randrange(2)}) for step in range(rng.randrange(4))]

    for _ in range(500):
        others, own = [run() for _ in range(rng.randint(1, 3))], run()
        rows = aligned(others[0], own)
        assert ([a for a, _ in rows if a], [b for _, b in rows if b]) == (others[0], own)
        found, counts = parting(others, own), [Counter(map(str, each)) for each in (own, *others)]
        if any(list(map(str, each)) == list(map(str, own)) for each in others):
            assert found is None
            continue
        beyond = {x for x in counts[0] if all(counts[0][x] > each[x] for each in counts[1:])}
        short = {x for x in counts[1] if all(counts[0][x] < each[x] for each in counts[1:])}
        assert found and (not (beyond or short) or str(found.action) in beyond or str(found.instead) in short)
        assert (found.kind == "reordered") == (counts[0] in counts[1:])


def test_a_tool_in_which_passing_runs_differ_counts_last():
    look, other, pay, overpay = ("look", {"at": 1}), ("look", {"at": 2}), ("pay", {"n": 1}), ("pay", {"n": 2})
    logs = [trial(1, 1, look), trial(1, 1, other), trial(2, 1, look, pay), trial(2, 0, other, overpay), trial(3, 0)]
    found = agentcf.find_patterns(agentcf.import_episodes(logs), task="case.number")
    assert [(task.name, task.kind) for task in found.tasks] == [("2", "flaky"), ("3", "failing"), ("1", "passing")]
    assert (found.varying, found.tasks[0].failures[0].parting.arguments()) == (["look"], {"n": (1, 2)})
    with pytest.raises(agentcf.DataError, match="nubmer"):
        agentcf.find_patterns(agentcf.import_episodes(logs), task="case.nubmer")


def test_a_planted_error_leads_and_the_suggested_test_runs(tmp_path):
    logs = []
    for task in range(12):
        logs += [trial(task, 1, ("pay", {"n": 1})), trial(task, 0, ("pay", {"n": 2}, f"Error: card {task} declined"))]
    agentcf.import_episodes(logs, folder=tmp_path / "my runs")
    options = ("patterns", "--folder", tmp_path / "my runs", "--task", "case.number")
    found = json.loads(command(*options, "--json"))
    clear = {each["feature"] for each in found["associations"] if each["interval"][0] > 0}
    assert clear == {"a tool returns an error", "pay fails: Error: card … declined"}
    assert "12 flaky" in command(*options) and "associations, not causes" in command(*options)
    assert "pay with n=2, not 1" in command(*shlex.split(found["tests"][0].partition("agentcf episodes ")[2]))

    path, _, change = ast.parse(found["tests"][-1].strip()).body[0].value.args
    change = agentcf.Change.action(change.args[0].value, **{x.arg: ast.literal_eval(x.value) for x in change.keywords})
    client = Provider(lambda body: body["messages"][-1]["content"]).openai()
    options = {"k": 2, "simulate": {"pay": lambda n: "ok"}, "score": lambda run: run.outcome == "ok"}
    assert agentcf.fork(path.value, client, change, **options).effect.value == 1


@pytest.mark.parametrize(("tasks", "spread"), [(6, 0.3), (30, 0.3), (30, 50)])
def test_intervals_cover_when_the_trials_of_a_task_are_alike(tasks, spread):
    rng, covered = random.Random(1), 0
    for _ in range(400):
        chances = [(rng.betavariate(spread, 2 * spread), rng.randint(2, 12)) for _ in range(tasks)]
        low, high = rate_of([(sum(rng.random() < p for _ in range(n)), n) for p, n in chances]).interval
        covered += low <= 1 / 3 <= high
    assert covered >= 0.93 * 400
