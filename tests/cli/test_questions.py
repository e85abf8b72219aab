import json
import subprocess
import sys

import pytest
from support import ROOT

RAIN = str(ROOT / "examples" / "rain.causal")


def test_an_answer_leads_with_the_result(command):
    code, out, _ = command("query", RAIN, "P(slippery[wet=0] | rain, wet, slippery)")
    assert (code, *out.splitlines()[:2]) == (
        0,
        "52.6%  identified, exact (counterfactual)",
        "Setting wet=0 without looking at this case would give 15.0%.",
    )


@pytest.mark.parametrize(
    ("arguments", "kind", "shown"),
    [
        (("causes", RAIN, "slippery", "--given", "rain, not sprinkler"), "causes", "rain=1"),
        (("abduce", RAIN, "wet, not rain"), "abduction", "10.0% -> 100.0%"),
        (("knockout", RAIN, "rain"), "knockout", "0.37 -> 0.1"),
        (("rank-interventions", RAIN, "not slippery", "--cost", "rain=inf"), "ranking", "Best change: wet=0"),
        (("query", RAIN, "cause(rain, wet)"), "cause_role", "but-for cause (90.0%)"),
        (("query", RAIN, "distribution(rain + wet)"), "distribution", "63.0%"),
    ],
)
def test_each_verb_prints_text_or_json(command, arguments, kind, shown):
    assert shown in command(*arguments)[1]
    assert json.loads(command(*arguments, "--json")[1])["result"]["kind"] == kind


def test_bounds_come_with_their_reason_and_identify_needs_no_numbers(command, tmp_path):
    (tmp_path / "m.causal").write_text("x -> m -> y\nx <-> y\nP(m | x) = 0.8\nP(m | not x) = 0.6")
    out = command("query", tmp_path / "m.causal", "necessity(x, m)")[1]
    assert out.startswith("25.0% to 50.0%  bounded, sharp") and "Assuming monotonicity" in out
    assert "front door   {m}" in command("identify", tmp_path / "m.causal", "P(y | do(x=1))")[1]


def test_a_table_gives_an_estimate(command, tmp_path):
    (tmp_path / "m.causal").write_text("x -> y")
    (tmp_path / "rows.tsv").write_text("x\ty\n" + "1\t1\n1\t0\n0\t0\n1\t1\n1\t1\n" * 20)
    answer = json.loads(
        command("query", tmp_path / "m.causal", "P(y | do(x=1))", "--data", tmp_path / "rows.tsv", "--json")[1]
    )
    assert (answer["value"], answer["exact"], answer["interval"]["kind"]) == (0.75, False, "confidence")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("P(slipery)",), "Did you mean `slippery`?"),
        (("P(wet)", "--cost", "rain"), "has no number"),
        (("P(wet)", "--cost", "rian=2"), "Did you mean `rain`?"),
        (("P(wet)", "--time-limit", "0"), "above 0"),
        (("P(wet)", "--randomized", "rain"), "Give the table"),
    ],
)
def test_a_mistake_exits_with_2_and_a_message(command, arguments, message):
    code, out, err = command("query", RAIN, *arguments, "--json")
    assert (code, out) == (2, "") and message in err


def test_text_in_a_model_cannot_steer_the_terminal(command, tmp_path):
    (tmp_path / "m.causal").write_text('p = categorical({"\x1b[2J\u202e": 1})', encoding="utf-8")
    out = command("query", tmp_path / "m.causal", "distribution(p)")[1]
    assert "100.0%" in out and "\x1b" not in out and "\u202e" not in out


def test_a_query_loads_no_sdk_or_solver():
    script = (
        "import sys, agentcf; assert 'numpy' not in sys.modules; import agentcf.cli;"
        "agentcf.query(agentcf.parse('x = bernoulli(0.5)'), 'P(x[x=1] | x)').model_dump();"
        "print(sorted({'openai', 'anthropic', 'xllamacpp', 'scipy', 'sympy', 'duckdb'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
