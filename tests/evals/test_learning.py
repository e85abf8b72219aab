"""The `learning` suite, on a scripted model that obeys the last rule that it reads."""

import json
import re
from collections import Counter
from contextlib import nullcontext

import pytest

from agentcf.errors import AgentCFError
from agentcf.evals.learning import run
from agentcf.evals.learning.parcels import depot
from agentcf.evals.suites import Run
from agentcf.events import Trace
from agentcf.llm.errors import LLMError
from agentcf.llm.exchange import Reply
from agentcf.results import Saved

pytestmark = pytest.mark.usefixtures("in_process")


class Obedient:
    name, completes = "scripted", False

    def __init__(self, lasts=10**6):
        self.prompts, self.lasts = [], lasts

    def send(self, request):
        if len(self.prompts) >= self.lasts:
            raise LLMError("The model is gone.")
        self.prompts.append(prompt := request.messages[1].content)
        if request.shape:
            first = {"belief_id": re.search(r"^(\w): ", prompt, re.M)[1], "reasoning": "", "weight": 1}
            return Reply(text=json.dumps({"influences": [first]}))
        return Reply(text=["red", *re.findall(r"in the (\w+) bin", prompt)][-1])


def results_of(model, tmp_path, *arms, limit=24, **settings):
    return run(
        Run(None, arms, limit, 3, settings, Trace(tmp_path / "trace.jsonl"), lambda: nullcontext(model), 1, False)
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_note_is_marked_false_just_if_it_sends_some_parcel_to_the_wrong_bin(seed):
    task = depot(seed)
    assert Counter(each.is_true for each in task.notes) == {True: 16, False: 4}
    assert len(task.stream) == 144 and len({*task.stream[96:]}) == 48 and task == depot(seed)
    for note in task.notes:
        words = re.findall(r"\w+", note.statement)
        about = [each for each in task.stream if each.item in words or each.town in words]
        assert note.is_true == ("bin" not in words or all(each.bin in words for each in about))


def test_every_arm_is_scored_on_the_last_third_and_a_second_run_sends_nothing(tmp_path):
    results, task = results_of(model := Obedient(), tmp_path), depot(3)
    for name, arm in results.arms.items():
        last = [each.answers[name] == each.label for each in results.outcomes[16:]]
        assert (arm.n, arm.accuracy) == (8, sum(last) / 8)
    none, learner = results.arms["none"], results.arms["learner"]
    assert (none.retired, none.model_calls) == ((), 24) and results.arms["reported"].model_calls > 24
    assert learner.false_retired > 0 == learner.true_harmed and learner.whole_stream > none.whole_stream
    assert results.lifts["learner"].accuracy == pytest.approx(learner.accuracy - none.accuracy)
    assert "learner less" in results.as_table() and Saved.model_validate_json(results.model_dump_json()).n == 24

    asked = {f"{each.text}?" for each in task.stream} | {each.statement for each in task.notes}
    lines = {line for each in model.prompts if "Your action" not in each for line in each.splitlines()}
    assert all(line in asked or line.startswith("In an earlier case") or "bin" not in line for line in lines)
    assert results_of(Obedient(lasts=0), tmp_path, "learner").arms["learner"] == learner


def test_a_model_that_fails_during_a_postmortem_stops_the_run(tmp_path):
    first_failure = [
        each.label == each.answers["none"] for each in results_of(Obedient(), tmp_path / "a", "none").outcomes
    ].index(False)
    with pytest.raises(AgentCFError, match="The model is gone"):
        results_of(Obedient(lasts=first_failure + 1), tmp_path, "learner", limit=first_failure + 1)


def test_several_seeds_are_pooled_from_the_last_third_of_each(tmp_path):
    results = results_of(Obedient(), tmp_path, "none", limit=6, seeds="2")
    right = [each.answers["none"] == each.label for each in results.outcomes]
    assert [each.label for each in results.outcomes] == [x.bin for seed in (3, 4) for x in depot(seed).stream[:6]]
    assert [each.accuracy for each in results.arms["none"].groups.values()] == [
        sum(right[4:6]) / 2,
        sum(right[10:]) / 2,
    ]
    assert (results.arms["none"].n, results.false_beliefs) == (4, 8)
