"""An endless, seeded sequence of problems, any beginning of which is spread over templates, namings and wordings."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import replace

from agentcf.evals.items import Item
from agentcf.evals.twin_world.development import DEVELOPMENT
from agentcf.evals.twin_world.english import Phrasebook
from agentcf.evals.twin_world.held_out import HELD_OUT
from agentcf.evals.twin_world.narration import NAMINGS, Telling, draw_names
from agentcf.evals.twin_world.oracle import Question, Survey
from agentcf.evals.twin_world.templates import STRUCTURES, draw_problem, draw_survey

ROUND = (
    "fork",
    "confounded",
    "chain",
    "deterministic",
    "randomised",
    "probabilistic",
    "collider",
    "no_base_rate",
    "mediation",
    "temporal",
    "experiment",
    "overdetermination",
    "confounded",
    "scrambled",
)
"""With the probes, 60 questions: 45 identified, 7 bounded and 8 not identified."""

PROBES = {"fork": "no_backtracking", "chain": "composition", "mediation": "effectiveness", "temporal": "composition"}


def phrasebook(development: bool) -> Phrasebook:
    return DEVELOPMENT if development else HELD_OUT


def tellings(seed: int, development: bool = False) -> Iterator[Telling]:
    book = phrasebook(development)
    rng = random.Random(f"twin-world {seed} {development}")
    themes = itertools.cycle(rng.sample(book.themes, len(book.themes)))
    numbers = itertools.count(1)
    for lap in itertools.count(seed):
        determined: list[Telling] = []
        for place, kind in enumerate(ROUND):
            name, turn = f"{next(numbers):03}", lap + place
            if kind == "scrambled":
                original = rng.choice(determined)
                naming = rng.choice([naming for naming in NAMINGS if naming != original.naming])
                yield replace(original, id=name, template=kind, naming=naming)
                continue
            if kind in STRUCTURES:
                # The `lap // 3` keeps a structure from always meeting the same naming.
                structure = STRUCTURES[kind][(lap + lap // 3) % len(STRUCTURES[kind])]
                template, problem = kind, draw_problem(structure, rng)
            else:
                template, problem = "non-identifiable", draw_survey(kind, rng)
            wording, naming = book.wordings[turn % len(book.wordings)], NAMINGS[turn % len(NAMINGS)]
            telling = Telling(name, template, problem, wording, naming, draw_names(next(themes), rng))
            if not isinstance(problem.known, Survey):
                determined.append(telling)
            yield telling


def _probe(telling: Telling, axiom: str) -> Item:
    """A question whose answer follows from the axiom alone."""
    doing, case = telling.problem.doing, telling.problem.twins[0]
    ((cause, setting),) = doing.do.items()
    question = {
        "composition": replace(case, do={cause: not setting}, held=None),
        "effectiveness": Question(cause, do=doing.do),
        "no_backtracking": Question("z", do=doing.do),
    }[axiom]
    return telling.item(axiom, question, axiom=axiom)


def generate(count: int, seed: int = 0, development: bool = False) -> list[Item]:
    """Whole problems, until there are `count` questions. A larger count extends a smaller one."""
    items: list[Item] = []
    source = tellings(seed, development)
    while len(items) < count:
        telling = next(source)
        items += telling.items()
        if telling.template in PROBES:
            items.append(_probe(telling, PROBES[telling.template]))
    return items
