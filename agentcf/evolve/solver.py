"""The Solver: a frozen model or function that answers a case, with or without context."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from string import ascii_uppercase
from typing import Literal

from agentcf.errors import DataError
from agentcf.evolve.cases import Case, Record, option_named, unlabelled
from agentcf.evolve.prompting import case_lines, client_for, function_name, named
from agentcf.llm.choosing import choose
from agentcf.llm.client import LLM
from agentcf.llm.exchange import Chat, Dialogue, Message
from agentcf.prompts import render
from agentcf.quoting import listed, quote

REASONING_TOKENS = 80
WHY = "Say in one or two sentences which evidence decides it."

Source = Literal["logprobs", "samples", "function"]


class Decision(Record):
    answer: str
    probabilities: dict[str, float]
    source: Source = "function"
    reasoning: str = ""

    @property
    def confidence(self) -> float:
        return self.probabilities[self.answer]


SolverFunction = Callable[[Case, Sequence[str]], str | Mapping[str, float] | Decision]


class Solver:
    """A function is given the case and the lines of context. It returns an option, each option's weight, or a
    `Decision`. One that returns an option is called `samples` times, as is a model that gives no probabilities.

    `trace` is a file that keeps the exchanges with a model given by name, and whose replies are reused.

    A model's probabilities come from the first token of one reply, if it gives logprobs and the options start
    differently. Anthropic gives none.
    """

    def __init__(
        self,
        llm: LLM | str | SolverFunction | None = None,
        *,
        samples: int = 5,
        trace: str | os.PathLike[str] | None = None,
    ) -> None:
        if samples < 1:
            raise DataError(f"`samples` must be 1 or more, not {samples}.")
        self._model = llm if callable(llm) else client_for(llm, trace)
        self._samples = samples
        self.name = self._model.provider.name if isinstance(self._model, LLM) else function_name(self._model)

    def solve(self, case: Case, context: Sequence[str] = (), *, explain: bool = False) -> Decision:
        """Answer `case` itself, whatever the context supposes. A model's reasoning costs a request: see `explain`."""
        case, notes = unlabelled(case), [context] if isinstance(context, str) else list(context)
        if isinstance(self._model, LLM):
            return self._model.run(_solving(case, notes, self._samples, explain, self._model.provider.completes))
        result = self._model(case, notes)
        if isinstance(result, Decision):
            shares = _shares(case, result.probabilities)
            return result.model_copy(update={"answer": _option(case, result.answer), "probabilities": shares})
        if isinstance(result, Mapping):
            return _decided(_shares(case, result), "function")
        answers = [
            _option(case, each) for each in (result, *(self._model(case, notes) for _ in range(1, self._samples)))
        ]
        return _decided({option: answers.count(option) / len(answers) for option in case.options}, "samples")


def _solving(case: Case, notes: Sequence[str], samples: int, explain: bool, small: bool) -> Dialogue[Decision]:
    lettered = not _told_apart_at_once(case.options)
    marks = list(ascii_uppercase[: len(case.options)] if lettered else case.options)
    options = ", ".join(f"{mark}) {named(option)}" for mark, option in zip(marks, case.options, strict=True))
    lines = [case_lines(case, options if lettered else ""), *(f"Note: {' '.join(note.split())}" for note in notes)]
    messages = [
        Message(role="system", content=render("solver", lettered=lettered)),
        Message(role="user", content="\n".join(lines)),
    ]
    choice = yield from choose(messages, marks, opening="Answer:", samples=samples)
    decision = _decided(
        dict(zip(case.options, map(choice.probabilities.__getitem__, marks), strict=True)), choice.source
    )
    if not explain:
        return decision
    messages += [Message(role="assistant", content=f"Answer: {choice.best}"), Message(role="user", content=WHY)]
    request = Chat(messages=tuple(messages))
    reply = yield request.model_copy(update={"max_tokens": REASONING_TOKENS}) if small else request
    return decision.model_copy(update={"reasoning": " ".join(reply.text.split())})


def _told_apart_at_once(options: Sequence[str]) -> bool:
    """Whether the options can stand for themselves, which a small model finds easier than letters."""
    return all(map(str.isalnum, options)) and len({option[0].casefold() for option in options}) == len(options)


def _decided(probabilities: dict[str, float], source: Source) -> Decision:
    return Decision(
        answer=max(probabilities, key=probabilities.__getitem__), probabilities=probabilities, source=source
    )


def _option(case: Case, answer: object) -> str:
    if (option := option_named(str(answer), case.options)) is None:
        raise DataError(f"The Solver's function gave {quote(str(answer))}. Return one of {listed(case.options)}.")
    return option


def _shares(case: Case, weights: Mapping[str, float]) -> dict[str, float]:
    if not all(isinstance(each, Real) and 0 <= each < math.inf for each in weights.values()) or not any(
        weights.values()
    ):
        raise DataError("The Solver's function must give weights from 0 up, and at least one above 0.")
    shares = dict.fromkeys(case.options, 0.0)
    for answer, weight in weights.items():
        shares[_option(case, answer)] += float(weight / sum(weights.values()))
    return shares
