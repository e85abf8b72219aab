"""The suite's items: one program and one observed call, asked about with the hidden input shown and without it."""

import random
from collections.abc import Sequence

from agentcf.evals.executable.programs import SHAPES, Block, output, source
from agentcf.evals.executable.wordings import Wording
from agentcf.evals.items import Item
from agentcf.language.files import parse_function

MOST_OUTPUTS = 4
_NAMES = (("f", "x", "r"), ("score", "n", "k"), ("g", "a", "u"), ("step", "size", "noise"), ("calc", "v", "h"))


def pair(seed: int, index: int, wordings: Sequence[Wording]) -> tuple[Item, Item]:
    """The interventional item and the counterfactual one. Each shape meets each wording in turn."""
    rng = random.Random(f"executable {seed} {index}")
    rounds, place = divmod(index, len(SHAPES))
    shape, worded = list(SHAPES)[place], (rounds + place) % len(wordings)
    f, x, r = rng.choice(_NAMES)
    low = rng.randint(0, 1)
    hidden = range(low, rng.randint(6, 9) + 1)
    drawn, open_ended = rng.random() < 0.25, rng.random() < 0.6
    while True:
        body = SHAPES[shape](rng, x, r)
        (x0, x1), r0 = rng.sample(range(1, 10), 2), rng.choice(hidden)
        seen, changed = (_outputs(body, x, given, r, hidden) for given in (x0, x1))
        possible = {changed[each] for each in hidden if seen[each] == seen[r0]}
        # Neither ignoring the observed call nor repeating its output may give the answer.
        needs_abduction = possible not in (set(changed.values()), {seen[r0]})
        if needs_abduction and len(possible) <= MOST_OUTPUTS and (len(possible) > 1) == open_ended:
            break
    if drawn:
        code = source(f"def {f}({x}):", [("=", r, f"random.randint({low}, {hidden[-1]})"), *body])
    else:
        code = source(f"def {f}({x}, {r}):", body)
    words = {"code": code, "f": f, "x": x, "r": r, "low": low, "high": hidden[-1]}
    words |= {"x0": x0, "y0": seen[r0], "r0": r0, "x1": x1}

    model = str(parse_function(code, ranges={x: (x0, x1)} | ({} if drawn else {r: hidden})))

    def item(kind: str, rung: int, ending: str, outputs: set[int], query: str) -> Item:
        return Item.model_validate(
            {
                "id": f"{seed}-{index}-{kind}",
                "problem": f"{seed}-{index}",
                "question": f"{wordings[worded].opening} {ending}".format(**words),
                "status": "identified" if len(outputs) == 1 or drawn else "bounded",
                "outputs": sorted(outputs),
                "form": "outputs",
                "model": model,
                "query": f"distribution({query})",
                "kind": kind,
                "rung": rung,
                "labels": {"shape": shape, "wording": str(worded + 1), "hidden": "draw" if drawn else "parameter"},
            }
        )

    return (
        item("interventional", 2, wordings[worded].interventional, {changed[r0]}, f"result | do({x}={x1}), {r}={r0}"),
        item(
            "counterfactual",
            3,
            wordings[worded].counterfactual,
            possible,
            f"result[{x}={x1}] | {x}={x0}, result={seen[r0]}",
        ),
    )


def _outputs(body: Block, x: str, given: int, r: str, hidden: range) -> dict[int, int]:
    """The output for each value of the hidden input."""
    return {each: y for each in hidden if (y := output(body, {x: given, r: each})) is not None}
