import pytest

from agentcf.errors import DataError
from agentcf.evolve.training.runs import open_run


def test_a_run_resumes_only_with_the_inputs_that_it_began_with(tmp_path):
    with open_run(tmp_path, {"rank": 16}) as run:
        run.keep(before=3.5)
    with pytest.raises(DataError, match="`rank` was 16, not 8"), open_run(tmp_path, {"rank": 8}):
        pass
    with open_run(tmp_path, {"rank": 16}) as run:
        assert run.figures("before") == 3.5


def test_a_run_that_failed_before_any_work_does_not_claim_its_folder(tmp_path):
    with open_run(tmp_path, {"base": "mistyped"}):
        pass
    with open_run(tmp_path, {"base": "right"}) as run:
        assert run.figures("before") is None


def test_a_folder_that_holds_other_files_or_another_process_is_refused(tmp_path):
    with open_run(tmp_path, {}), pytest.raises(DataError, match="Another process"), open_run(tmp_path, {}):
        pass
    (tmp_path / "run.py").write_text("mine")
    with pytest.raises(DataError, match="not empty"), open_run(tmp_path, {}):
        pass


def test_the_last_checkpoint_is_the_highest_complete_one(tmp_path):
    with open_run(tmp_path, {}) as run:
        for name in ("checkpoint-9", "checkpoint-10", "checkpoint.partial"):
            (tmp_path / name).mkdir()
        assert run.last_checkpoint().name == "checkpoint-10"
