"""Real training, on a tiny random model. It needs the `train` extra, and `make test-training` runs it."""

import itertools

import numpy as np
import pytest
from support.training_cases import example, refund, solver, verifier

from agentcf.evolve.training import Grpo, Tuning, reinforce, stages, tune
from agentcf.evolve.training.rewards import Rewarded
from agentcf.llm.conversion import read_tensors

CHATML = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{{ turn.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
EXAMPLES = [example(day) for day in range(25, 35)]


@pytest.fixture
def settings(tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers", reason="needs the `train` extra")
    from tokenizers import ByteLevelBPETokenizer

    pieces, special = ByteLevelBPETokenizer(), ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    texts = [turn["content"] for each in EXAMPLES for turn in each.prompt]
    pieces.train_from_iterator(texts, vocab_size=700, special_tokens=special, show_progress=False)
    pieces.save(str(tmp_path / "pieces.json"))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(tmp_path / "pieces.json"), pad_token=special[0], eos_token=special[2], chat_template=CHATML
    )
    transformers.set_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(
        tmp_path / "base"
    )
    tokenizer.save_pretrained(tmp_path / "base")
    monkeypatch.setattr("agentcf.evolve.training.checkpoints.SECONDS_BETWEEN", 0)
    return Tuning(base=str(tmp_path / "base"), batch=3, learning_rate=0.01, max_tokens=4)


def weights(folder):
    return np.concatenate([tensor.ravel() for _, tensor in read_tensors(folder / "adapter_model.safetensors")])


def interrupted(train, folder, step, monkeypatch):
    from agentcf.evolve.training import checkpoints

    steps, seed = itertools.count(1), checkpoints.set_seed

    def stop_at_the_step(number):
        if next(steps) == step:
            raise KeyboardInterrupt
        seed(number)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "set_seed", stop_at_the_step)
        train(folder)
    assert [path.name for path in folder.glob("checkpoint*")] == [f"checkpoint-{step - 1}"]
    assert {path.suffix for path in folder.rglob("*.*")} <= {".json", ".safetensors", ".lock"}
    return train(folder)


@pytest.mark.parametrize("step", [3, 4, 5])
def test_resumed_tuning_ends_where_an_unbroken_run_does(tmp_path, settings, monkeypatch, step):
    whole = tune(EXAMPLES, tmp_path / "whole", settings)
    resumed = interrupted(lambda folder: tune(EXAMPLES, folder, settings), tmp_path / "resumed", step, monkeypatch)
    assert whole.after.loss < whole.before.loss
    assert (resumed.steps, resumed.after.loss) == (6, pytest.approx(whole.after.loss))
    np.testing.assert_allclose(weights(tmp_path / "resumed"), weights(tmp_path / "whole"), atol=1e-6)


def test_resumed_grpo_ends_where_an_unbroken_run_does(tmp_path, settings, monkeypatch):
    tune(EXAMPLES, tmp_path / "tuned", settings)
    before = weights(tmp_path / "tuned")
    # This model writes only noise, so its replies are told apart by their length.
    monkeypatch.setattr(stages, "try_reply", lambda team, labelled, draft, reply: Rewarded(len(reply) / 100))

    def train(folder):
        cases, grpo = [refund(12), refund(41)], Grpo(steps=4, group=3, batch=2, learning_rate=0.01, max_tokens=4)
        return reinforce(tmp_path / "tuned", cases, folder, grpo, solver=solver, verifier=verifier)

    whole = train(tmp_path / "whole")
    assert interrupted(train, tmp_path / "resumed", 3, monkeypatch) == whole
    assert len(whole.steps) == 4 and whole.mean.unequal_groups > 0.5
    np.testing.assert_allclose(weights(tmp_path / "resumed"), weights(tmp_path / "whole"), atol=1e-6)
    assert np.abs(weights(tmp_path / "whole") - before).max() > 0.001
    np.testing.assert_array_equal(weights(tmp_path / "tuned"), before)
