"""A model's probabilities over a few options: from its first token where it tells them, or else by sampling."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from agentcf.llm.errors import NoChoice
from agentcf.llm.exchange import Chat, Dialogue, Message, terminal

LEAST_MASS = 0.05
"""If the options have less of the first token's probability than this, the model was about to say something else."""
_DECORATION = " \t\n*_`'\"([.)]"


@dataclass(frozen=True)
class Choice:
    probabilities: dict[str, float]
    source: Literal["logprobs", "samples"]

    @property
    def best(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)


def choose(
    messages: Sequence[Message], options: Sequence[str], *, opening: str = "", samples: int = 5
) -> Dialogue[Choice]:
    """The messages must list the options, and ask for one of them alone."""
    first = yield Chat(messages=tuple(messages), opening=opening, logprobs=True)
    # In "The answer is fraud", the first token is no start of `theft`. A reply that was cut short cannot show that.
    direct = first.stop == "length" or _opens_with_option(first.text, options)
    if first.first_tokens and direct and (mass := _mass(first.first_tokens, options)):
        return Choice(_shares(mass), "logprobs")

    # A reply that came with its probabilities may have been greedy, or cut to one token, so it is no sample.
    texts = [] if first.first_tokens else [first.text]
    grammar = f'root ::= " "? ({" | ".join(map(terminal, options))})'
    for seed in range(len(texts), samples):
        texts.append((yield Chat(messages=tuple(messages), opening=opening, grammar=grammar, seed=seed)).text)
    named = [_named(text, options) for text in texts]
    if not any(named):
        raise NoChoice(f"The language model chose none of: {', '.join(options)}. Reword the question or its options.")
    return Choice(_shares({option: named.count(option) for option in options}), "samples")


def _mass(tokens: Mapping[str, float], options: Sequence[str]) -> dict[str, float] | None:
    """Each option's probability, or None if first tokens cannot tell."""
    mass = dict.fromkeys(options, 0.0)
    shared = 0.0
    for token, probability in tokens.items():
        start = _plain(token)
        begun = [option for option in options if start and _plain(option).startswith(start)]
        # "no" is the option `no`, and not the start of `not sure`; but it could be the start of `no idea`.
        whole = [option for option in begun if re.match(rf"{re.escape(start)}(?![^\W\d])", _plain(option))]
        match whole or begun:
            case [option]:
                mass[option] += probability
            case [_, *_]:
                shared += probability
    total = sum(mass.values())
    return mass if total >= LEAST_MASS and shared <= total / 10 else None


def _opens_with_option(text: str, options: Sequence[str]) -> bool:
    return any(re.match(rf"{re.escape(_plain(option))}(?!\w)", _plain(text)) for option in options)


def _named(text: str, options: Sequence[str]) -> str | None:
    """The option that a reply starts with, or else the only one that it mentions."""
    by_plain = {_plain(option): option for option in options}
    pattern = "|".join(map(re.escape, sorted(by_plain, key=len, reverse=True)))
    found = list(re.finditer(rf"(?<!\w)(?:{pattern})(?!\w)", _plain(text)))
    if found and (found[0].start() == 0 or len({each[0] for each in found}) == 1):
        return by_plain[found[0][0]]
    return None


def _plain(text: str) -> str:
    return text.strip(_DECORATION).casefold()


def _shares(weights: Mapping[str, float]) -> dict[str, float]:
    total = sum(weights.values())
    return {option: weight / total for option, weight in weights.items()}
