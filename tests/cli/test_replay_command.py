import json
import shlex
import sys

import pytest

import agentcf

SOURCE = """
import agentcf
print("starting")

@agentcf.tool(read_only=True)
def price(item):
    return {"tea": 3, "jam": 8}[item]

@agentcf.record(score=lambda run: run.outcome == "sold")
def shop(item, limit=5, note="none"):
    return "sold" if price(item) <= limit and isinstance(note, str) else "refused"
"""


@pytest.fixture
def shop(tmp_path, monkeypatch, in_process, capsys):
    """The flags that name the pipeline, and a run that passed and one that failed."""
    (tmp_path / "gated_shop.py").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    from gated_shop import shop

    runs = [(shop(item), agentcf.last_episode().id)[1] for item in ("tea", "jam")]
    capsys.readouterr()
    yield ("--pipeline", "gated_shop:shop"), *runs
    del sys.modules["gated_shop"]


def test_many_runs_exit_by_the_verdict(command, shop):
    pipeline, good, bad = shop
    status, out, _ = command("replay", *pipeline, "--set", "limit=9", "--set", "note=12", "--json")
    assert (status, json.loads(out)["fixed"], json.loads(out)["unchanged"]) == (0, [bad], [good])
    status, out, _ = command("replay", *pipeline, "--result", "price:0=6", "--min-score", 1, "--since", "2020-01-01")
    assert (status, out.splitlines()[0]) == (1, "Regression: of 1 run of shop, the edit broke 1 and fixed 0.")
    status, out, _ = command("replay", good, bad, *pipeline, "--set", "limt=9")
    assert status == 2 and "Did you mean `limit`?" in out


def test_one_run_leads_with_what_would_have_happened(command, shop):
    pipeline, good, bad = shop
    status, out, _ = command("replay", bad[:8], *pipeline, "--set", "limit=9")
    assert (status, out.splitlines()[:2]) == (0, ["With limit = 9, the run scores 1, and not 0.", 'It returns "sold".'])
    status, out, _ = command("replay", good, *pipeline, "--set", "limit=1", "--json")
    assert (status, json.loads(out)["effect"]["value"]) == (1, -1)
    assert command("replay", good, *pipeline)[:2] == (0, "The pipeline repeats the recording.\nExact. Live calls: 0.\n")


def test_the_postmortem_that_patterns_suggests_runs(command, shop):
    suggested = next(x for x in json.loads(command("episodes", "patterns", "--json")[1])["tests"] if "postmortem" in x)
    words = shlex.split(suggested.partition("agentcf ")[2].replace("MODULE:NAME", shop[0][1]))
    status, out, _ = command(*words, "--set", "limit=9")
    assert status == 0 and "limit" in out
    assert json.loads(command(*words, "--set", "limit=9", "--json")[1])["causes"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--pipeline", "gated_shop:shp"], "Did you mean `shop`?"),
        (["--pipeline", "shop"], "my_agent:NAME"),
        (["--prompt", "a"], "needs one --with"),
        (["--set", "limit"], "needs a name, `=` and a value"),
        (["--action", "first=Hi"], "Write --action as"),
        (["--since", "Tuesday"], "2026-01-31"),
        (["--until", "2020-01-01"], "no run of `shop`"),
        (["-k", "5"], "-k is for one episode"),
    ],
)
def test_a_mistake_is_named(command, shop, words, message):
    status, out, err = command("replay", *shop[0], *words)
    assert (status, out) == (2, "") and message in err


def test_a_postmortem_that_cannot_be_held_says_so_and_exits_with_2(command, shop, tmp_path):
    (tmp_path / "gated_shop.py").write_text(SOURCE.replace('"refused"', '"turned down"'))
    del sys.modules["gated_shop"]
    status, out, _ = command("postmortem", shop[2], *shop[0])
    assert status == 2 and "No postmortem was held" in out
