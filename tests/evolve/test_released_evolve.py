"""A memory export, training examples and two training runs, as a release wrote them. They are never rewritten.

The runs trained a tiny random model, and the roles were the functions in `training_cases`.
"""

import json
import shutil

import pytest
from support import ROOT
from support.training_cases import solver, verifier

from agentcf.evolve.memory import Memory, memory_id
from agentcf.evolve.team import Team
from agentcf.evolve.training import Grpo, Tuning, read_examples, stages, tune, write_examples
from agentcf.evolve.training.runs import read_adapter
from agentcf.llm.conversion import read_tensors

RELEASED = ROOT / "tests" / "released"


def test_exported_memories_lose_no_field_and_keep_their_ids():
    lines = (RELEASED / "memories.jsonl").read_text(encoding="utf-8").splitlines()
    memories = list(map(Memory.model_validate_json, lines))
    assert [each.retired for each in memories] == [2, None, None]
    for line, memory in zip(lines, memories, strict=True):
        assert json.loads(line).items() <= memory.model_dump(mode="json").items()
        assert memory_id(memory.case, memory.proposal) == memory.id


def test_examples_are_written_back_as_they_were_read_prompts_included(tmp_path):
    examples = read_examples(RELEASED / "examples.jsonl")
    assert [each.role for each in examples] == ["preserving", "preserving", "sufficient", "insufficient"]
    write_examples(examples, tmp_path / "again.jsonl")
    assert (tmp_path / "again.jsonl").read_bytes() == (RELEASED / "examples.jsonl").read_bytes()


@pytest.mark.parametrize("stage", ["tuned", "reinforced"])
def test_a_finished_run_is_known_by_its_inputs_and_gives_its_report_without_training(stage, tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "prepare_torch", lambda: None)
    examples, run = read_examples(RELEASED / "examples.jsonl"), shutil.copytree(RELEASED / stage, tmp_path / stage)
    saved, adapter = json.loads((run / "run.json").read_bytes()), read_adapter(run)
    if stage == "tuned":
        report = tune(
            examples, run, Tuning(base=adapter.base, epochs=1, rank=2, batch=2, learning_rate=0.01, max_tokens=4)
        )
    else:
        team, cases = Team.of(solver, solver, verifier), [each.labelled for each in examples]
        report = stages.reinforce_with(team, RELEASED / "tuned", cases, run, Grpo(steps=2, group=2, max_tokens=4))
    assert report.model_dump(mode="json") == saved["figures"]["report"]
    assert adapter.rank == 2
    # Two factors of 2 by 8 for each of seven projections.
    assert sum(tensor.size for _, tensor in read_tensors(run / "adapter_model.safetensors")) == 2 * 16 * 7
