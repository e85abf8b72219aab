"""The defaults of training. They stand apart, so that `--help` can show them without importing the trainer."""


class TUNING:
    """Down to `learning_rate`, those of the paper's Table 5."""

    base = "Qwen/Qwen2.5-7B-Instruct"
    epochs = 2
    rank = 16
    alpha = 32
    dropout = 0.05
    learning_rate = 1e-4
    batch = 8
    held_out = 0.1


class GRPO:
    steps = 200
    group = 8
    batch = 1
    learning_rate = 1e-5
    kl = 0.04
    temperature = 1.0


MAX_TOKENS = 256
