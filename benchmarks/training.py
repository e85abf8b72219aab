"""Train a 135M Proposer from end to end: `python benchmarks/training.py DATA FOLDER`. It needs the `train` extra.

DATA is what `agentcf eval evolve` takes, and is split as there; its test cases are not used. FOLDER gets the examples,
the adapters, the model files and `training.json`. The same command again resumes.
"""

import argparse
import json
import sys
import time
from collections import Counter
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import snapshot_download

from agentcf.evals.evolve.sets import read_set
from agentcf.evolve import Abstention, Proposal, Solver, compact
from agentcf.evolve.edits import BadProposal
from agentcf.evolve.splits import split
from agentcf.evolve.team import Team
from agentcf.evolve.training import Grpo, Tuning, merge, read_examples, tune, write_examples
from agentcf.evolve.training.stages import reinforce_with, sha256
from agentcf.evolve.training.teaching import collect_with
from agentcf.llm.conversion import convert
from agentcf.llm.exchange import Chat
from agentcf.llm.providers import choose_provider
from agentcf.llm.settings import read_settings
from agentcf.llm.weights import FILES, default_weights

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
REPLY_TOKENS = 48


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trace", type=Path, help="reuse and keep the replies here, such as the eval's")
    parser.add_argument("--llm", default="embedded", help="the teacher, Solver and Verifier: embedded[:FILE.gguf]")
    sizes = {"train": 60, "attempts": 1, "validation": 24, "epochs": 8, "steps": 20, "group": 4, "rechecked": 6}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    return parser.parse_args()


def solver_state(llm, cases):
    """Its weights' hash and its answers, asked afresh and not from the trace."""
    settings = read_settings()
    weights = choose_provider(llm, settings).weights or default_weights(settings.cache)
    decisions = [Solver(llm).solve(each.case) for each in cases]
    return {
        "sha256": sha256(weights),
        "answers": [each.answer for each in decisions],
        "confidences": [round(each.confidence, 4) for each in decisions],
    }


def proposals(model, cases, team):
    """What a model file writes for unseen cases, with no grammar."""
    provider = choose_provider(f"embedded:{model}", read_settings())
    counts = Counter(cases=len(cases), executable=0, abstained=0, proposes_the_label=0, draft_is_right=0)
    for each in cases:
        draft = team.solver.solve(each.case)
        counts["draft_is_right"] += draft.answer == each.label
        reply = provider.send(Chat(messages=compact.messages(each.case, draft, False), max_tokens=REPLY_TOKENS))
        try:
            proposal = compact.parse(reply.text, each.case, draft)
        except BadProposal:
            continue
        counts["abstained" if isinstance(proposal, Abstention) else "executable"] += 1
        counts["proposes_the_label"] += isinstance(proposal, Proposal) and proposal.proposed_answer == each.label
    return dict(counts)


def main():
    options = arguments()
    folder = options.folder
    found = read_set(options.data)
    parts = split(found.cases, train=options.train, validation=24, test=120, alike=found.alike)
    unseen = parts.validation[: options.validation]
    team = Team.of(options.llm, trace=options.trace or folder / "trace.jsonl")
    # A small model and few examples need larger steps, and more of them, than the defaults.
    tuning = Tuning(
        base=BASE, epochs=options.epochs, batch=2, learning_rate=1e-3, held_out=0.25, max_tokens=REPLY_TOKENS
    )
    grpo = Grpo(steps=options.steps, group=options.group, learning_rate=5e-5, temperature=0.8, max_tokens=REPLY_TOKENS)

    def export():
        collected = collect_with(team, parts.train, options.attempts)
        write_examples(collected.examples, folder / "examples.jsonl")
        return {"roles": Counter(each.role for each in collected.examples), "left_out": collected.left_out}

    def untuned():
        convert(Path(snapshot_download(BASE, allow_patterns=list(FILES))), folder / "base.gguf")
        return proposals(folder / "base.gguf", unseen, team)

    stages = {
        "solver_before": lambda: solver_state(options.llm, unseen[: options.rechecked]),
        "examples": export,
        "tuning": lambda: tune(read_examples(folder / "examples.jsonl"), folder / "tuned", tuning).model_dump(),
        "unseen_untuned": untuned,
        "unseen_tuned": lambda: proposals(merge(folder / "tuned"), unseen, team),
        "grpo": lambda: reinforce_with(team, folder / "tuned", parts.train, folder / "grpo", grpo).model_dump(),
        "unseen_grpo": lambda: proposals(merge(folder / "grpo"), unseen, team),
        "solver_after": lambda: solver_state(options.llm, unseen[: options.rechecked]),
    }
    setup = {
        "data": found.name,
        "models": team.roles.model_dump(),
        "sizes": {name: value for name, value in vars(options).items() if isinstance(value, int)},
        "tuning": tuning.model_dump(),
        "grpo": grpo.model_dump(),
        "libraries": {name: version(name) for name in ("torch", "transformers", "trl", "peft")},
    }
    file = folder / "training.json"
    folder.mkdir(parents=True, exist_ok=True)
    figures = json.loads(file.read_text()) if file.exists() else {"version": 1, "setup": setup, "seconds": {}}
    if figures["setup"] != setup:
        sys.exit(f"{folder} holds a run with another setup. Name a new folder.")
    for name, stage in stages.items():
        if name not in figures:
            start = time.perf_counter()
            figures[name] = stage()
            figures["seconds"][name] = round(time.perf_counter() - start)
            file.write_text(json.dumps(figures, indent=2) + "\n")
        print(name, json.dumps(figures[name]), flush=True)

    before, after = figures["tuning"]["before"], figures["tuning"]["after"]
    checks = {
        "tuning lowers held-out loss": after["loss"] < before["loss"],
        "tuning raises the executable share": (
            figures["unseen_tuned"]["executable"] > figures["unseen_untuned"]["executable"]
        ),
        "GRPO changes the adapter": len({sha256(path) for path in folder.glob("*/adapter_model.safetensors")}) == 2,
        "the Solver is unchanged": all(
            figures["solver_before"][name] == figures["solver_after"][name] for name in ("sha256", "answers")
        ),
    }
    file.write_text(json.dumps(figures | {"checks": checks}, indent=2) + "\n")
    for claim, holds in checks.items():
        print("yes" if holds else "NO ", claim)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
