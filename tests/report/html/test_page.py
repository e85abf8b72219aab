import json
import os
from pathlib import Path

import pytest
from support import ROOT
from support.fake_providers import Provider
from support.report_scene import BAD_LINE, DRY, MARKUP, QUESTION, RAIN, Page, fill, gated, misled, run, settle

import agentcf
from agentcf.report import kept_answers
from agentcf.report.html import beliefs
from agentcf.report.html.episodes import marked
from agentcf.report.html.rendering import clipped

SECTIONS = ["runs", "answers", "calibration", "liveness", "beliefs", "memory", "evals"]
EVALS = ROOT / "evals"


@pytest.fixture
def report(tmp_path):
    def written(*options):
        run("report", "--out", tmp_path / "report.html", *options)
        return Page((tmp_path / "report.html").read_text("utf-8"))

    return written


def test_with_nothing_stored_no_section_is_shown_and_no_store_is_made(report):
    page = report()
    assert list(page.texts) == [""] and "agentcf episodes import" in page.texts[""]
    assert not Path(os.environ["AGENTCF_HOME"]).exists()


def test_the_default_report_shows_what_the_product_stored_and_markup_stays_text(report, hosted, tmp_path):
    fill(hosted, tmp_path)
    page = report()
    expected = {
        "answers": [QUESTION, "Actual world", "Imagined world", "rain 30.0% false (set)"],
        "calibration": ["3 of 4 claims resolved", "20.0% 50.0% 2", "90.0% 100.0% 1", f"claim {MARKUP}"],
        "liveness": ["Resolved 75.0% of 4"],
        "beliefs": [f"belief {MARKUP}", "0.50 → 0.35. Successes: 1. Failures: 2.", "0.650", "0.500", "0.350"],
        "memory": ["The bank <i>bank: 2 memories in use", "round 1, kept 2 1 → 2 of 2"],
        "evals": ["Pass table", "Lift over llm_only", "1 failure", f"said {MARKUP}"],
    }
    assert [text for section, texts in expected.items() for text in texts if text not in page.texts[section]] == []
    assert list(page.texts)[1:] == SECTIONS
    assert {"img", "iframe", "object"}.isdisjoint(dict(page.elements))
    assert [tag for tag, _ in page.elements].count("script") == 3
    assert any(MARKUP in each for each in page.data["run-details"]["texts"])
    attributes = [pair for _, each in page.elements for pair in each.items()]
    assert all(value.startswith(("#", "data:")) for name, value in attributes if name.endswith(("href", "src")))
    assert any(name == "content" and value.startswith("default-src 'none'") for name, value in attributes)
    ids = [value for name, value in attributes if name == "id"]
    assert len(ids) == len(set(ids))


def test_a_named_answer_comes_alone_so_that_sharing_it_shares_nothing_else(report, tmp_path):
    agentcf.Beliefs().add("a private belief")
    (model := tmp_path / "rain.causal").write_text(RAIN)
    saved = agentcf.query(agentcf.parse(RAIN), DRY).model_copy(update={"model": RAIN, "query": DRY})
    (tmp_path / "answer.json").write_text(saved.model_dump_json())
    fresh, again = report("--model", model, "--query", DRY), report("--answer", tmp_path / "answer.json")
    assert list(fresh.texts)[1:] == ["answers"]
    assert "slippery true (observed) 52.6% (changed)" in fresh.texts["answers"]
    assert fresh.texts["answers"].partition("Actual")[2] in again.texts["answers"].replace(
        f"How I read your question {DRY} ", ""
    )
    assert "private" not in fresh.html and "store.db" not in fresh.html


def test_only_the_latest_answers_are_kept_and_a_damaged_one_is_passed_over(report, monkeypatch):
    monkeypatch.setattr(kept_answers, "KEPT", 3)
    for number in range(5):
        kept_answers.keep_answer(agentcf.Answer(status="identified", value=1000 + number))
    kept_answers.kept_answers()[0].write_text("{")
    text = report().texts["answers"]
    assert [f"1,00{number}" in text for number in range(5)] == [False, False, True, True, False]
    assert "is not a saved answer" in text


def test_two_named_runs_are_aligned_by_their_actions(report):
    ids = []
    for limit in (100, 500, 500):
        settle(("a", 1), limit=limit)
        ids.append(agentcf.last_episode().id[:8])
    text = report("--episodes", *ids[:2]).texts["episodes"]
    assert "B calls pay with amount=180, not 100" in text and "1 earlier action agrees" in text
    assert '["a", 1]' in text and "$type" not in text
    assert "make the same calls and end alike" in report("--episodes", *ids[1:]).texts["episodes"]


def marks_in(page, episode):
    """The text of each marked entry of a run, with the piece that is marked, and the panels."""
    texts, (entries, panels) = page.data["run-details"]["texts"], page.data["run-details"]["runs"][episode.id]
    return [(texts[entries[at][1]], piece) for each in panels for at, piece in each["marks"]], panels


def test_a_finding_leads_and_its_piece_is_marked_with_the_control_beside_it(report):
    episode = misled()
    page = report()
    assert page.texts["runs"].startswith("Runs Findings") and f'remove "{BAD_LINE}"' in page.texts["runs"]
    marks, (panel,) = marks_in(page, episode)
    assert marks == [(f"Be kind.\n{BAD_LINE}", BAD_LINE)]
    assert panel["sides"] == [
        ["With the change", "4 of 4 pass", ['returns "Refunded."']],
        ["Control", "0 of 4 pass", ['returns "No."']],
    ]
    assert [(row["passed"], row["findings"] != []) for row in page.data["run-rows"]] == [(False, True)]


@pytest.mark.parametrize(
    ("guilty", "role", "marked"),
    [
        ("Never pay", "system", "Never pay."),
        ("Seldom", "tools", "Seldom needed."),
        ("frozen", "result", 'frozen": true'),
    ],
)
def test_a_cause_that_the_search_found_is_marked_where_the_model_read_it(report, in_process, guilty, role, marked):
    def reply(body):
        return [("account", {})] if len(body["messages"]) == 1 else "No." if guilty in json.dumps(body) else "Paid."

    client = agentcf.wrap(Provider(reply).openai())
    account = agentcf.tool(name="account", read_only=True)(lambda: {"id": 7, "frozen": True})
    tools = [{"type": "function", "function": {"name": "account", "description": "Reads an account. Seldom needed."}}]

    @agentcf.record
    def pay():
        messages = [{"role": "system", "content": "Be kind. Never pay."}]
        asked = client.chat.completions.create(model="m", messages=messages, tools=tools).choices[0].message
        messages += [
            asked.to_dict(),
            {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": str(account())},
        ]
        return (
            client.chat.completions.create(model="m", messages=messages, tools=tools).choices[0].message.content
            == "Paid."
        )

    pay()
    agentcf.postmortem(episode := agentcf.last_episode(), pay, progress=lambda _: None)
    entries, (panel,) = report().data["run-details"]["runs"][episode.id]
    assert [(entries[at][0], piece) for at, piece in panel["marks"]] == [(role, marked)]
    assert [(name, tally[:2] == "0 ") for name, tally, _ in panel["sides"]] == [
        ("With the change", False),
        ("Control", True),
    ]


def test_the_gates_broken_and_fixed_runs_lead_and_open_with_their_controls(report, in_process):
    broken, fixed = gated()
    (broken.path.parent / "findings" / "replay-later.json").write_text('{"version": 2}')
    page = report()
    assert page.texts["runs"].startswith("Runs Regression: of 2 runs of label, the edit broke 1 and fixed 1.")
    assert MARKUP in page.texts["runs"] and "replay-later.json is not" in page.texts["runs"]
    assert {row["id"]: row["edit"] for row in page.data["run-rows"]} == {broken.id: "broken", fixed.id: "fixed"}
    changed, control = marks_in(page, broken)[1][0]["sides"]
    assert (changed[1][:5], changed[2], control[2]) == ("0 of ", [f'returns "{MARKUP}"'], ['returns "plain"'])


def test_a_guilty_belief_is_shown_by_its_words(report):
    kept = agentcf.Beliefs()
    belief = kept.add("Kettles never break")

    @agentcf.record
    def decide():
        return not kept.all()

    decide()
    episode = agentcf.last_episode()
    found = agentcf.postmortem(episode, decide, [agentcf.Beliefs.withhold(belief)])
    agentcf.keep_finding(episode, found)
    agentcf.Ledger().record(found.answer, query=found.answer.query, route="replay")
    page = report()
    assert all(
        "Kettles never break" in page.texts[x] and belief.id not in page.texts[x] for x in ("runs", "calibration")
    )
    assert [piece for _, piece in marks_in(page, episode)[0]] == ["Kettles never break"]


def test_a_chart_needs_three_points(report):
    kept = agentcf.Beliefs()
    belief, charts = kept.add("a belief"), []
    for _ in range(2):
        kept.feedback(kept.decide("act", [belief], weights={belief.id: 1}), "failure")
        charts.append(report().html.count('class="chart"'))
    assert charts == [0, 1]


def test_a_difference_deep_in_a_long_text_is_found_and_marked():
    first, second = marked(*("same words " * 5000 + each + " and more" * 5000 for each in ("refund", "decline")))
    assert [next(text.strip() for text, differs in side if differs) for side in (first, second)] == [
        "refund",
        "decline",
    ]
    assert sum(len(text) for text, _ in first) < 1100


def test_of_many_beliefs_those_that_moved_most_come_first_and_the_rest_are_counted(report, monkeypatch):
    monkeypatch.setattr(beliefs, "LISTED", 2)
    kept = agentcf.Beliefs()
    held = [kept.add(f"belief {name}") for name in ("still", "nudged", "shaken\x1b")]
    kept.feedback(kept.decide("act", held, weights={held[0].id: 0, held[1].id: 0.25, held[2].id: 0.75}), "failure")
    text = report("--rule", "calibrated").texts["beliefs"]
    assert text.index("shaken") < text.index("nudged") and "still" not in text and "\x1b" not in text
    assert "0.50 → 0.36" in text  # (2 * 0.5) / (2 + 0.75)
    assert "1 more left out" in text


def test_the_published_results_of_every_suite_are_shown_and_failures_past_the_limit_are_counted(report, tmp_path):
    results = json.loads((EVALS.parent / "tests" / "released" / "results.json").read_bytes())
    results["outcomes"] = [each | {"grade": "wrong"} for each in results["outcomes"] * 2]
    (tmp_path / "failed.json").write_text(json.dumps(results))
    text = report("--eval", EVALS, "--eval", tmp_path / "failed.json", "--failures", 1).texts["evals"]
    for saved in (json.loads(path.read_bytes()) for path in EVALS.glob("*.json")):
        assert "suite" not in saved or f"n = {saved['n']:,}" in text
    assert "Raise --failures" in text


def test_a_long_text_keeps_both_ends():
    assert clipped("a" * 50 + "b" * 50, 4) == "aa [… 96 characters left out …] bb"


def test_a_file_that_is_not_a_report_is_replaced_only_by_force(report, tmp_path):
    (out := tmp_path / "report.html").write_text("<!doctype html>\n<p>my notes")
    with pytest.raises(agentcf.AgentCFError, match=r"is not a report.*--force"):
        report()
    assert out.read_text() == "<!doctype html>\n<p>my notes"
    report("--force")
    written = json.loads(run("report", "--out", out, "--json"))
    assert written == {"path": str(out), "bytes": out.stat().st_size, "sections": []}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out .", "is a folder"),
        ("--out absent/report.html", "no folder absent"),
        ("--store absent.db", "no store at"),
        ("--query P(x)", "go together"),
        ("--answer absent.json", "Cannot read the answer"),
        ("--answer odd.json", "is not a saved answer"),
        ("--eval odd.json", "is not the result of an eval"),
        ("--episodes odd.json odd.json", "odd.json"),
        ("--folder absent", "is not a folder"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    Path("odd.json").write_text('{"version": 1, "suite": "odd", "n": 1, "arms": {"tools": 3}}')
    with pytest.raises(agentcf.AgentCFError, match=message):
        run("report", *options.split())
    assert os.listdir() == ["odd.json"]
