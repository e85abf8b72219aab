"""The tools that put a question to a causal model."""

import math
import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from agentcf import engine
from agentcf.agent.router import Router
from agentcf.errors import ModelError
from agentcf.language import Answer, Model, parse, parse_query
from agentcf.language.expression import term
from agentcf.language.printer import unparse
from agentcf.language.query import read_events
from agentcf.quoting import did_you_mean, quote
from agentcf.tools.definition import CHECKED, ToolError

MODEL_NOTATION = """\
A registered model's name, or a model's text: one statement a line, saying only what is known.
- A rule (the mechanism): `jam = bernoulli(0.2)`, `stall = jam or not power`, `cost = 4 + 2 * items + normal(0, 1)`. \
Expressions are as in Python. Each distribution call is its own noise, with constant arguments. \
Also categorical({"a": 0.3, "b": 0.7}), uniform, lognormal, exponential, poisson, binomial.
- Rates alone, never written as a rule: `late ~ bernoulli(0.9 if stall else 0.1)`.
- Structure alone, with any facts: `patch -> ok`, `P(ok | patch) = 0.9`, `P(ok | do(patch=0)) = 12 of 20`.
- A hidden common cause: `patch <-> ok`.
- An input of unknown frequency; never invent a prior: `power in {0, 1}`, `items in real`.
- Start each line that is your own guess with assume: `assume refund = late`.
What happened in the case at hand goes in the query, not here."""
QUERY_NOTATION = """\
One query. A comma means "and", and a bare name means "is true".
- Seeing: `P(jam | stall, power)`.
- Doing, in general: `P(late | do(stall=0))`.
- In this very case, had it been otherwise, with everything observed after the bar: \
`P(stall[jam=0] | jam, stall, power)`, `E(cost[items=items + 1] | items=3, cost=12)`.
- Yes or no: `P(late | do(stall=1)) > P(late | do(stall=0))`, `affects(jam, late)`.
- Also `average_effect(stall, late)`, `necessity(jam, stall)`, `distribution(cost | items=3)`, \
`P(jam[redraw(jam)] | jam)` for a retry."""

ModelText = Annotated[str, Field(description="A registered model's name, or a model's text, written as for evaluate.")]
Given = Annotated[
    str | None, Field(description="What was observed in this case, such as `jam, power=1`. May be empty.")
]
_A_NAME_OR_PATH = re.compile(r"[^\s=>{(]+")


class Cost(BaseModel):
    model_config = CHECKED

    variable: str
    cost: Annotated[float | None, Field(description="Above 0, or null if it cannot be changed.")]


@dataclass(frozen=True)
class ModelTools:
    router: Router

    def what_if(
        self,
        question: Annotated[
            str, Field(description="In English, complete in itself: the rules or rates, what happened, what is asked.")
        ],
        model: Annotated[
            str | None, Field(description="The name or text of a causal model to ask. Usually empty.")
        ] = None,
    ) -> Answer:
        """Answer a what-if or why question that is put in English. Call it before a costly or irreversible action,
        after a failure or a surprise, and before crediting a change with an improvement. It tries a replay, a logged
        experiment, a registered causal model, and then has a language model write one; `route` says which answered.
        Check that the `model` and `query` in the result say what you meant. If you can write them yourself, evaluate
        is faster and surer.
        """
        return self.router.ask(question, model=self._model(model) if model else None)

    def evaluate(
        self,
        model: Annotated[str, Field(description=MODEL_NOTATION)],
        query: Annotated[str, Field(description=QUERY_NOTATION)],
    ) -> Answer:
        """Compute a query on a causal model that you write. Call it for any question of what would happen or would
        have happened, instead of working it out yourself. If `status` is identified, `value` is the answer. If it is
        bounded or not_identified, the model determines no single number: report `bounds`, never a midpoint, and see
        `next_experiment` for what would settle it. Pass on any `assumptions` and `warnings`.
        """
        if isinstance(source := self._model(model), str):
            return self.router.ask(parse_query(query), model=source)
        # The caller wrote this model, so its claim is scored apart from those of the operator's models.
        answer = engine.query(source, query).model_copy(update={"model": model, "query": query})
        return self.router.log(answer, route="llm").model_copy(update={"model": None})

    def causes(
        self,
        model: ModelText,
        effect: Annotated[str, Field(description="What happened, such as `stall=1`.")],
        given: Given = None,
    ) -> Answer:
        """List the actual causes of something that happened, the abnormal ones first. Call it for "why?" and "what
        was to blame?". It handles a backup that would have fired anyway, and faults that were each enough. The model
        needs rules (`=`) over variables with few values.
        """
        return self.evaluate(model, _verb("causes", effect, given))

    def knockout(
        self,
        model: ModelText,
        variable: Annotated[str, Field(description="Its name, or `name=value` for what its effects then read (0).")],
    ) -> Answer:
        """Show what lies downstream of a variable, and how each part shifts once its influence is removed. Call it
        for "what breaks if this goes?". Arrows alone (`a -> b`) are enough for the structure. It looks at no
        particular case, so it is not a counterfactual.
        """
        return self.evaluate(model, _verb("knockout", variable, None))

    def rank_interventions(
        self,
        model: ModelText,
        outcome: Annotated[str, Field(description="What to raise. To lower something, write `not stall` or `-cost`.")],
        given: Given = None,
        costs: Annotated[
            list[Cost] | None, Field(description="Of changing a variable, if not 1. May be empty.")
        ] = None,
    ) -> Answer:
        """Rank single changes by how far each is certain to improve an outcome, per unit of cost. Call it to choose
        what to fix or try first.
        """
        prices = {each.variable: math.inf if each.cost is None else each.cost for each in costs or ()}
        source, query = self._model(model), _verb("rank_interventions", outcome, given)
        answer = engine.query(self.router.models[source] if isinstance(source, str) else source, query, costs=prices)
        return self.router.log(answer, route="model" if isinstance(source, str) else "llm", question=query)

    def _model(self, text: str) -> Model | str:
        """A registered model's name, or the model that the text spells."""
        models, name = self.router.models, text.strip()
        if name in models:
            return name
        try:
            return parse(text)
        except ModelError:
            if not _A_NAME_OR_PATH.fullmatch(name):
                raise
        known = did_you_mean(name, models, f"Registered: {', '.join(models) or 'none'}.")
        raise ToolError(
            f"{quote(name)} is not a registered model, and no file is read. {known} Or give a model's text."
        )


def _verb(verb: str, subject: str, given: str | None) -> str:
    return unparse(term(verb, read_events(subject), read_events(given or "")))
