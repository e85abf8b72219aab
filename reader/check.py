"""Check every label of the corpus with the compiler and the engine: `python -m reader.check [FILE ...]`."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path

from agentcf.compiler.draft import Rejected
from agentcf.compiler.outcome import outcome_of
from agentcf.compiler.queries import read_settings
from agentcf.compiler.transcript import read_reply
from agentcf.errors import AgentCFError
from agentcf.language import Answer
from agentcf.language.arithmetic import constant
from agentcf.language.query import read_events, read_query
from reader.corpus import Example, blocks, turns


def problems(example: Example) -> Iterator[str]:
    draft = read_reply(example.reply)
    answers = outcome_of(draft, example.sentences, example.context).answers
    if names := [each.name for each in example.context.subjects]:
        if draft.about not in (*names, "none"):
            yield "It is about nothing that is known."
        for each in draft.observed:
            read_events(each.text)
        for each in (change for asked in draft.questions for change in asked.supposed):
            read_settings(each.text)
    yield from (f"The engine abstains: {each.reason}" for each in answers if each.status == "abstained")
    for expected, answer in zip(example.expected.split(";"), answers, strict=False):
        if expected.strip() and not _agrees(expected.strip(), answer):
            got = answer.verdict or answer.bounds or answer.value
            yield f"Expected {expected}, and the engine gives {got} for `{answer.query}`."


def _agrees(expected: str, answer: Answer) -> bool:
    if expected in ("yes", "no", "unknown"):
        return (answer.verdict or (expected == "unknown" and answer.value is None and expected)) == expected
    ends = [float(each) if "inf" in each else constant(read_query(each)) for each in expected.split("..")]
    found = (answer.value,) * len(ends) if answer.value is not None else answer.bounds or ()
    slack = 0.002 if answer.exact else 0.03
    return len(ends) == len(found) and all(
        end is not None and math.isclose(end, each, rel_tol=slack, abs_tol=slack)
        for end, each in zip(ends, found, strict=True)
    )


def main(files: list[Path]) -> int:
    count = faulty = 0
    for place, block in blocks(files):
        found: list[str] = []
        try:
            for example in turns(place, block):
                count += 1
                found += problems(example)
        except (AgentCFError, Rejected, ValueError) as error:
            found.append(f"{type(error).__name__}: {error}")
        if found:
            faulty += 1
            print(f"{place}: {' '.join(found)}")
    print(f"{count} examples, {faulty} faulty")
    return int(faulty > 0)


if __name__ == "__main__":
    sys.exit(main([Path(each) for each in sys.argv[1:]]))
