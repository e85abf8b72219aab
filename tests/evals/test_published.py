"""CLadder and CounterBench, on small files that are written here in their layouts."""

import csv
import hashlib
import itertools
import json
import random
import sys
from collections import Counter

import httpx2
import pytest
from support.scripted_server import Says, translation

import agentcf
from agentcf.cli import main
from agentcf.errors import DataError
from agentcf.evals.cladder import read_cladder
from agentcf.evals.cladder.truth import Meta, Story, true_model_and_query
from agentcf.evals.counterbench import RELEASE, read_counterbench
from agentcf.evals.published import Question, sample
from agentcf.evals.suites import NoData

ALPHA, BACKDOOR = RELEASE.files
STORY = {"model_id": 1, "story_id": "kettle", "graph_id": "mediation", "background": "Heat acts on steam and tea."}
PARAMS = {"p(X)": [0.3], "p(V2 | X)": [0.2, 0.9], "p(Y | X, V2)": [[0.1, 0.5], [0.4, 0.8]]}


def record(number, answer="yes", **meta):
    about = {"model_id": 1, "story_id": "kettle", "graph_id": "mediation", "query_type": "ate", "rung": 2} | meta
    texts = {"given_info": "Tea is likelier with heat.", "question": "Will heat help tea?", "reasoning": "hidden"}
    return {"question_id": number, "answer": answer, "meta": about, **texts}


def row(number, **cells):
    about = {"rung": 1, "query_type": "marginal", "graph_id": "fork", "story_id": "pond", "question_property": "hard"}
    return {"id": number, "prompt": "Frogs, mostly.  Is it so?", "label": "no", "reasoning": "a\nb"} | about | cells


def puzzle(number, answer="no"):
    texts = {"given_info": f"Quib causes Nolt{'o' * (number % 9)}. ", "question": "Would it occur without Quib?"}
    return {"question_id": str(number), "answer": answer, "type": "basic", "meta": {"graph_id": "graph5"}, **texts}


def write(path, rows, **dialect):
    if path.suffix == ".json":
        path.write_text(json.dumps(rows))
    else:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), **dialect)
            writer.writeheader()
            writer.writerows(rows)
    return path


@pytest.fixture
def cladder(tmp_path):
    write(tmp_path / "full_v1.5_default.csv", [row(1), row(2, story_id="nonsense3", question_property="nonsense")])
    write(tmp_path / "cladder-v1-q-balanced.json", [record(2), record(3)])
    write(tmp_path / "cladder-v1-meta-models.json", [STORY])
    other = {"story_id": "urn", "background": "An urn.", "params": PARAMS, "anticommonsense": "Y"}
    write(tmp_path / "test-model-meta.json", [STORY | other])
    questions = [record(1, story_id="urn"), record(2, "no", story_id="urn", polarity=False)]
    write(tmp_path / "test-generate-anti.json", questions)
    return tmp_path


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["agentcf", "eval", *map(str, words), "--llm", "openai:m"])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


def test_a_folder_gives_the_release_with_each_id_once(cladder):
    assert [(each.id, each.text, each.tags["story"]) for each in read_cladder(cladder)] == [
        ("full_v1.5_default/1", "Frogs, mostly. Is it so?", "commonsense"),
        ("full_v1.5_default/2", "Frogs, mostly. Is it so?", "nonsense"),
        (
            "cladder-v1-q-balanced/3",
            "Heat acts on steam and tea. Tea is likelier with heat. Will heat help tea?",
            "real words, unsorted",
        ),
    ]


def test_a_file_of_questions_finds_its_own_stories(cladder):
    first = read_cladder(cladder / "test-generate-anti.json")[0]
    assert first.text.startswith("An urn.") and first.tags["story"] == "anticommonsense"
    (cladder / "test-model-meta.json").unlink()
    with pytest.raises(DataError, match=r"test-model-meta\.json"):
        read_cladder(cladder / "test-generate-anti.json")


def test_a_table_saved_another_way_gives_the_same_questions(tmp_path):
    clean = read_cladder(write(tmp_path / "a.csv", [row(1), row(2)]))
    loud = [{name.upper(): cell for name, cell in row(number, label="No ").items()} for number in (1, 2)]
    assert read_cladder(write(tmp_path / "a.csv", loud, delimiter=";")) == clean


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("a.csv", [row(1), row(2, label="maybe")], "data row 2: `label`"),
        ("a.csv", [row(1), row(1)], "the id 1 is used 2 times"),
        ("a.csv", [row(1, prompt="Only a story.")], "no prompt asks a question"),
        ("a.csv", [{"id": 1, "text": "?"}], "no column `prompt`"),
        ("a.json", [record(1), record(2, rung=4)], "record 2: `meta.rung`"),
        ("a.json", [STORY], "record 1: `question_id`"),
        ("a.json", {"questions": []}, "CLadder's questions"),
        ("a.json", [], "empty list"),
    ],
)
def test_a_file_in_another_layout_is_refused_by_its_place(tmp_path, name, rows, message):
    with pytest.raises(DataError, match=message):
        read_cladder(write(tmp_path / name, rows))


@pytest.mark.parametrize("read", [read_cladder, read_counterbench])
def test_a_folder_without_the_files_is_refused(tmp_path, read):
    with pytest.raises(DataError, match="holds no"):
        read(tmp_path)
    with pytest.raises(DataError, match="does not exist"):
        read(tmp_path / "typo")


def test_counterbench_clusters_by_id_within_a_file(tmp_path):
    write(tmp_path / ALPHA.lower(), [puzzle(7), puzzle(207), puzzle(8)])
    write(tmp_path / BACKDOOR, [puzzle(7)])
    questions = read_counterbench(tmp_path)
    assert list(Counter(each.problem for each in questions).values()) == [2, 1, 1]
    assert len({each.id for each in questions}) == 4


def test_only_a_label_that_contradicts_its_text_is_corrected(tmp_path):
    findings = [
        (1, "yes", "label-contradicts-text"),
        (2, "yes", "printed-numbers-disagree"),
        (3, "tie", "printed-numbers-tie"),
        (4, "yes", "not-identified-from-text"),
        (5, "impossible-evidence", ""),
        (6, "yes", ""),
    ]
    audit = [{"file": "a.csv", "id": n, "label": "no", "recomputed": said, "kind": kind} for n, said, kind in findings]
    write(tmp_path / "label_audit.csv", [*audit, audit[0] | {"file": "other.csv", "id": 7}])
    questions = read_cladder(write(tmp_path / "a.csv", [row(number) for number in range(1, 8)]))
    assert [each.corrected for each in questions] == ["yes", "no", "no", "no", "no", "yes", "no"]
    assert {each.published for each in questions} == {"no"}
    with pytest.raises(DataError, match="another release"):
        read_cladder(write(tmp_path / "a.csv", [row(1, label="yes")]))


def test_a_sample_is_proportional_spread_nested_and_blind_to_labels():
    def questions(label):
        types = ["common"] * 600 + ["middling"] * 390 + ["rare"] * 10
        return [Question("f.json", at, "?", label, str(at // 5), 3, kind, {}) for at, kind in enumerate(types)]

    for seed in range(5):
        chosen = sample(questions("yes"), 50, seed)
        counts = Counter(each.query_type for each in chosen)
        assert abs(counts["common"] - 30) <= 1 and counts["rare"] == 1
        assert len({each.problem for each in chosen}) == 50
        assert [each.id for each in sample(questions("no")[::-1], 20, seed)] == [each.id for each in chosen[:20]]


@pytest.mark.parametrize("seed", range(4))
def test_the_true_query_agrees_with_sums_over_the_tables(seed):
    draw = random.Random(seed).random
    px, pm, py = draw(), [draw(), draw()], [[draw(), draw()], [draw(), draw()]]
    story = Story(**STORY, params={"p(X)": px, "p(V2 | X)": pm, "p(Y | X, V2)": py})

    def y(x, source):
        return py[x][1] * pm[source] + py[x][0] * (1 - pm[source])

    effect = y(1, 1) - y(0, 0)
    leans = {"ate": effect, "correlation": effect, "ett": -effect, "nde": y(1, 0) - y(0, 0), "nie": y(0, 1) - y(0, 0)}
    leans["marginal"] = px * y(1, 1) + (1 - px) * y(0, 0) - 0.5
    for (kind, lean), polarity in itertools.product(leans.items(), (True, False)):
        meta = Meta(**record(1, query_type=kind, polarity=polarity, mediators=["V2"])["meta"])
        model, query = true_model_and_query(story, meta)
        holds = (lean if polarity else -lean) > (0 if kind == "marginal" else 0.005)
        assert agentcf.query(agentcf.parse(model), query).verdict == ("yes" if holds else "no"), (kind, polarity)


CONFOUNDED = {"p(V1)": 0.4, "p(X | V1)": [0, 1], "p(Y | V1, X)": [[0, 0], [1, 1]]}
NOISY = CONFOUNDED | {"p(X | V1)": [0.2, 0.7], "p(Y | V1, X)": [[0.1, 0.2], [0.6, 0.9]]}
COLLIDING = {"p(X)": 0.5, "p(Y)": 0.5, "p(V3 | X, Y)": [[0.1, 0.8], [0.8, 0.9]]}


@pytest.mark.parametrize(
    ("params", "meta", "verdict"),
    [
        (NOISY, {"query_type": "backadj", "given_info": [["V1"], []]}, "yes"),
        (NOISY, {"query_type": "backadj", "given_info": [[], ["V1"]]}, "no"),
        (PARAMS, {"query_type": "backadj", "given_info": [["V2"], []]}, "no"),
        (PARAMS, {"query_type": "backadj", "given_info": [[], ["V2"]]}, "yes"),
        (COLLIDING, {"query_type": "exp_away", "collider": "V3", "polarity": False}, "yes"),
        (COLLIDING, {"query_type": "collider_bias"}, "no"),
        (CONFOUNDED, {"query_type": "det-counterfactual", "given_info": {"V1": 1}, "action": 0}, "yes"),
        (CONFOUNDED, {"query_type": "det-counterfactual", "given_info": {"V1": 0}, "action": 1}, "no"),
    ],
)
def test_the_true_query_for_adjustment_colliders_and_rules(params, meta, verdict):
    story = Story(**STORY, params=params, equation_type="deterministic" if params is CONFOUNDED else "bernoulli")
    model, query = true_model_and_query(story, Meta(**record(1, **meta)["meta"]))
    assert agentcf.query(agentcf.parse(model), query).verdict == verdict


def test_gold_model_runs_only_where_the_metadata_gives_one(cladder, command, hosted):
    code, _, error = command("cladder", "--data", cladder, "--arm", "gold_model")
    assert code == 2 and "--set generated=1" in error
    found = json.loads(
        command("cladder", "--data", cladder, "--arm", "gold_model", "--set", "generated=1", "--json")[1]
    )
    assert (found["n"], found["arms"]["gold_model"]["accuracy"]) == (2, 1) and not hosted.requests


def test_eval_all_passes_over_benchmarks_that_have_no_true_models(cladder, command):
    write(cladder / ALPHA, [puzzle(7)])
    (plan := cladder / "plan.toml").write_text("[cladder]\ndata = '.'\n[counterbench]\ndata = '.'")
    code, out, _ = command("all", "--data", plan, "--arm", "gold_model")
    assert (code, out.count("skipped. The arm gold_model is not available")) == (0, 2)


def test_both_labels_are_scored_and_arms_see_only_the_text(tmp_path, command, hosted):
    def scripted(body):
        if "probability_of_yes" in json.dumps(body["response_format"]):
            return Says('{"reasoning": "", "answer": "yes", "probability_of_yes": 0.9}')
        return translation([([1], "quib in {0, 1}"), ([1], "nolt = quib")], "P(nolt[quib=0])", True)

    hosted.script = scripted
    write(tmp_path / ALPHA, [puzzle(1), puzzle(201), puzzle(2), puzzle(3, "yes")])
    write(tmp_path / "label_audit.csv", [{"file": ALPHA, "question_id": 3, "label": "yes", "recomputed": "no"}])
    found = json.loads(command("counterbench", "--data", tmp_path, "--json")[1])
    scores = {name: (arm["accuracy"], arm["published"]["accuracy"]) for name, arm in found["arms"].items()}
    assert scores == {"tools": (1, 0.75), "llm_only": (0, 0.25)}
    assert found["arms"]["tools"]["groups"]["query=basic"]["n"] == 4
    assert [each["value"] for each in found["findings"]] == [1, None]
    for request in map(json.dumps, hosted.requests):
        assert (
            ("A causes B" in request or "read as rules" in request)
            and "graph5" not in request
            and ALPHA[:-5] not in request
        )


@pytest.fixture
def publisher(monkeypatch):
    """The real download client, over a transport that serves from a dict."""
    import huggingface_hub
    from huggingface_hub.utils._http import default_client_factory

    served = {}

    def answer(request):
        if (body := served.get(request.url.path)) is None:
            return httpx2.Response(404, headers={"x-error-code": "EntryNotFound"})
        headers = {"x-repo-commit": RELEASE.revision, "etag": hashlib.sha1(body).hexdigest()}
        content = body * (request.method == "GET")
        return httpx2.Response(200, headers=headers | {"content-length": str(len(body))}, content=content)

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    huggingface_hub.set_client_factory(lambda: httpx2.Client(transport=httpx2.MockTransport(answer)))
    yield served
    huggingface_hub.set_client_factory(default_client_factory)


def test_without_data_the_pinned_release_is_downloaded_once(publisher):
    for name in RELEASE.files:
        address = f"/datasets/CounterBench/CounterBench/resolve/{RELEASE.revision}/{name}"
        publisher[address] = json.dumps([puzzle(1)]).encode()
    first = read_counterbench(None)
    publisher.clear()
    assert len(first) == 2 and read_counterbench(None) == first


@pytest.mark.parametrize("offline", [True, False])
def test_a_failed_download_says_how_to_do_without(publisher, monkeypatch, offline):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", offline)
    with pytest.raises(NoData, match=r"(?s)Could not download CLadder.*--data"):
        read_cladder(None)
