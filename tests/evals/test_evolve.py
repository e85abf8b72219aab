import json
import math
import sys
from collections import Counter
from contextlib import nullcontext

import pytest
from support.refund_cases import (
    as_csv,
    day_in,
    due,
    leaning,
    learner,
    other,
    refund,
    refunds,
    server_script,
    shown_memories,
)

from agentcf.cli import main
from agentcf.errors import AgentCFError, DataError
from agentcf.evals.evolve import run
from agentcf.evals.evolve.sets import read_set
from agentcf.evals.suites import Run
from agentcf.events import Trace
from agentcf.evolve.splits import split
from agentcf.llm.exchange import Reply


class Scripted:
    """The server's script with no server, which is many times faster."""

    name, completes = "scripted", False

    def __init__(self, solve=learner):
        self.script, self.prompts = server_script(solve), []

    def send(self, request):
        self.prompts.append(json.dumps(request.content()))
        says = self.script(request.content() | ({"response_format": True} if request.shape else {}))
        return Reply(text=says.text, first_tokens=says.first_tokens)


def evaluate(data, provider, trace, arms=(), limit=12, **settings):
    settings = {name: str(value) for name, value in ({"train": 4, "validation": 6} | settings).items()}
    return run(Run(data, arms, limit, 0, settings, Trace(trace), lambda: nullcontext(provider), 1, False))


def write_fever(folder, groups=30, flipped=()):
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for group in range(groups):
        for suffix, day in [
            ("", 11 + group % 2 * 30),
            ("0000002", 42 - group % 2 * 30),
            ("0000003", 13),
            ("0000004", 44),
        ]:
            id, evidence = f"{group + 1}{suffix}", f"Order{group} -LRB- a lamp -RRB- came back on day {day} ."
            label = "SUPPORTS" if (day <= 30) != (id in flipped) else "REFUTES"
            lines.append(json.dumps({"id": id, "claim": "It is refunded .", "evidence": evidence, "label": label}))
    (folder / "fever_symmetric_v0.2.jsonl").write_text("\n".join(lines))
    return folder


def test_changing_every_test_label_changes_no_prompt(tmp_path):
    before, after = Scripted(), Scripted()
    first = evaluate(write_fever(tmp_path / "a"), before, tmp_path / "a.jsonl")
    flipped = {each.id for each in first.outcomes}
    second = evaluate(write_fever(tmp_path / "b", flipped=flipped), after, tmp_path / "b.jsonl")

    assert [other(each.label) for each in first.outcomes] == [each.label for each in second.outcomes]
    assert before.prompts == after.prompts
    assert all(any(f"came back on day {day}" in prompt for prompt in before.prompts) for day in (13, 44))
    assert [each.answers for each in first.outcomes] == [each.answers for each in second.outcomes]
    assert (first.arms["both"].accuracy, second.arms["both"].accuracy) == (1, 0)


def test_changing_a_training_label_does_change_a_prompt(tmp_path):
    before, after = Scripted(), Scripted()
    taught = split(read_set(write_fever(tmp_path / "a")).cases, train=4, validation=6, test=12).train[0]
    evaluate(tmp_path / "a", before, tmp_path / "a.jsonl", ["memory"], 12)
    evaluate(write_fever(tmp_path / "b", flipped={taught.case.id}), after, tmp_path / "b.jsonl", ["memory"], 12)
    assert before.prompts != after.prompts


def test_a_real_gain_is_reported_with_its_counts_and_exact_p(tmp_path):
    def solve(case, notes):
        return learner(case, [note for note in notes if "day 99" in note or '"day 1"' in note])

    table = as_csv(tmp_path / "cases.csv", refunds(60))
    results = evaluate(table, Scripted(solve), tmp_path / "trace.jsonl", limit=16)
    wrong = results.labels["no"]

    assert list(results.arms) == [
        *("zero_shot", "calibrated", "examples", "second_look", "proposal"),
        *("memory_round_1", "memory_round_2", "memory", "both"),
    ]
    both = results.arms["both"]
    assert (both.accuracy, both.corrected, both.harmed) == (1, wrong, 0)
    assert both.p_value == pytest.approx(2 * 0.5**wrong)
    assert both.change_interval[0] < wrong / 16 < both.change_interval[1]
    assert both.rule == results.rounds[-1].rule
    assert (results.arms["zero_shot"].balanced_accuracy, results.arms["zero_shot"].auroc, both.auroc) == (0.5, 0.5, 1)
    assert results.verdict.startswith("Gain")


def test_context_that_only_shifts_a_bias_is_a_null_result(tmp_path):
    def biased(case, notes):
        log_odds = (30.5 - int(day_in(case.text))) / 10 + (0 if shown_memories(notes) else 4)
        return leaning("yes", 1 / (1 + math.exp(-log_odds)))

    cases = [refund(number, 15 if number % 2 else 45) for number in range(60)]
    results = evaluate(as_csv(tmp_path / "cases.csv", cases), Scripted(biased), tmp_path / "trace.jsonl", limit=16)

    assert results.arms["zero_shot"].balanced_accuracy == 0.5
    assert results.arms["both"].accuracy == results.arms["calibrated"].accuracy == 1
    assert results.arms["both"].auroc == results.arms["zero_shot"].auroc
    assert results.verdict.startswith("Null result: `both` is not above calibrated")


def test_an_undone_round_is_still_measured_and_leaves_memory_empty(tmp_path):
    def misled(case, notes):
        return leaning(other(due(case.text)) if shown_memories(notes) else due(case.text))

    results = evaluate(as_csv(tmp_path / "c.csv", refunds(30)), Scripted(misled), tmp_path / "t.jsonl", rounds=1)

    assert results.arms["memory_round_1"].forms["unguarded"].accuracy == 0
    assert (results.arms["memory"].with_context, results.arms["both"].accuracy) == (0, 1)
    assert "memory_round_1 (undone)" in results.as_table()


def test_a_second_run_is_answered_from_the_trace(tmp_path):
    table, again = as_csv(tmp_path / "cases.csv", refunds(30)), Scripted()
    first = evaluate(table, Scripted(), tmp_path / "trace.jsonl", limit=3)
    assert evaluate(table, again, tmp_path / "trace.jsonl", limit=3).arms == first.arms
    assert again.prompts == []


def test_the_command_runs_on_a_hosted_model_and_leaves_no_bank(hosted, tmp_path, monkeypatch, capsys):
    hosted.script = server_script()
    table = as_csv(tmp_path / "cases.csv", refunds(8))
    monkeypatch.setenv("AGENTCF_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sys, "argv", ["agentcf", "eval", "evolve", "--data", str(table), "--llm", "openai", "--json"])
    with pytest.raises(SystemExit):
        main()
    results = json.loads(capsys.readouterr().out)
    assert (results["suite"], results["n"], results["train"], results["validation"]) == ("evolve", 5, 2, 1)
    assert not (tmp_path / "home" / "store.db").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"limit": 30}, "30 test cases leave 0"), ({"rounds": 0}, "1 or more"), ({"size": 1}, "no setting `size`")],
)
def test_settings_that_cannot_work_are_refused_before_any_request(tmp_path, settings, message):
    provider = Scripted()
    with pytest.raises(AgentCFError, match=message):
        evaluate(as_csv(tmp_path / "cases.csv", refunds(30)), provider, tmp_path / "trace.jsonl", **settings)
    assert provider.prompts == []


@pytest.fixture
def published(tmp_path):
    write_fever(tmp_path / "fever_symmetric")
    for part, premises in {"original": ["A", "B"], "revised_premise": ["A1", "A2", "B1", "B2"]}.items():
        (tmp_path / "cad_nli" / part).mkdir(parents=True)
        rows = [f"Dog {premise} runs.\tIt moves.\tneutral" for premise in premises]
        (tmp_path / "cad_nli" / part / "test.tsv").write_text("\n".join(["sentence1\tsentence2\tgold_label", *rows]))
    abstract = {"QUESTION": "Does it work?", "CONTEXTS": ["One.", "Two."], "final_decision": "maybe"}
    leaks = {"LONG_ANSWER": "LEAK", "reasoning_free_pred": "LEAK", "reasoning_required_pred": "LEAK"}
    (tmp_path / "pubmedqa").mkdir()
    (tmp_path / "pubmedqa" / "ori_pqal.json").write_text(json.dumps({"17": abstract | leaks}))
    return tmp_path


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (".", "fever_symmetric"),
        ("fever_symmetric/fever_symmetric_v0.2.jsonl", "fever_symmetric"),
        ("cad_nli", "cad_nli"),
        ("cad_nli/original/test.tsv", "cad_nli"),
        ("cad_nli/revised_premise/test.tsv", "cad_nli"),
        ("pubmedqa", "pubmedqa"),
        ("pubmedqa/ori_pqal.json", "pubmedqa"),
    ],
)
def test_a_set_is_known_by_its_folder_or_its_file(published, path, name):
    assert read_set(published / path).name == name


def test_a_renamed_fever_file_keeps_its_groups(published):
    cases = read_set(published).cases
    renamed = (published / "fever_symmetric" / "fever_symmetric_v0.2.jsonl").rename(published / "dev.jsonl")
    assert read_set(renamed).cases == cases


def test_a_sets_file_is_known_in_any_letter_case(published):
    assert read_set((published / "pubmedqa/ori_pqal.json").rename(published / "ORI_PQAL.JSON")).name == "pubmedqa"


def test_edits_share_their_originals_group_and_no_field_leaks_the_label(published):
    fever, nli, pubmed = (read_set(published / name).cases for name in ("fever_symmetric", "cad_nli", "pubmedqa"))
    assert [each.group for each in fever[:5]] == ["1", "1", "1", "1", "2"]
    assert (fever[0].case.text, fever[0].label) == ("Order0 (a lamp) came back on day 11.", "yes")
    assert [(each.group, each.case.text[4:6]) for each in nli[3:]] == [("1", "B "), ("1", "B1"), ("1", "B2")]
    assert (pubmed[0].case.text, pubmed[0].label) == ("One. Two.", "maybe")
    assert "LEAK" not in pubmed[0].model_dump_json()


def test_a_damaged_set_is_refused_with_the_place(published):
    (published / "pubmedqa" / "ori_pqal.json").write_text('{"17": {"QUESTION": "?"}}')
    with pytest.raises(DataError, match="`17`: `CONTEXTS`"):
        read_set(published / "pubmedqa")
    (published / "cad_nli/original/test.tsv").write_text("sentence1\tsentence2\tgold_label\nA.\tB.\tneutral\n")
    with pytest.raises(DataError, match="not two for each"):
        read_set(published / "cad_nli")


@pytest.mark.parametrize("seed", range(5))
def test_groups_and_copies_stay_on_one_side_with_one_test_case_a_group(seed):
    cases = [refund(number, group=f"g{number // 4}") for number in range(160)]
    cases += [each.model_copy(update={"group": f"copy{at}"}) for at, each in enumerate(cases[:40:4])]
    parts = split(cases, train=50, validation=6, test=20, seed=seed)
    sides = [parts.train, parts.validation, parts.test]

    assert [len(side) for side in sides] == [50, 6, 20]
    for key in (lambda each: each.group, lambda each: each.case.text):
        assert max(Counter(name for side in sides for name in set(map(key, side))).values()) == 1
    assert len({each.group for each in parts.test}) == 20
    assert split(cases, train=50, validation=6, test=5, seed=seed).test == parts.test[:5]


def test_each_kind_of_edit_is_tested_equally_often(published):
    parts = split(read_set(published).cases, train=4, validation=2, test=20)
    assert Counter(each.case.id.removeprefix(each.group) for each in parts.test) == dict.fromkeys(
        ("", "0000002", "0000003", "0000004"), 5
    )
