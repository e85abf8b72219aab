"""Read the corpus: each example with the context that the compiler would give it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentcf.compiler.context import Context, Listing, Story
from agentcf.compiler.draft import Rejected
from agentcf.compiler.functions import program_in
from agentcf.compiler.interpreting import interpret
from agentcf.compiler.transcript import prompt_for, read_reply
from agentcf.errors import AgentCFError
from agentcf.events import digest
from agentcf.language import parse

FOLDER = Path(__file__).parent / "corpus"
HELD_OUT = 0.08
"""The share of stories that is never trained on, and calibrates the reader's confidence."""


@dataclass(frozen=True)
class Example:
    place: str
    sentences: list[str]
    context: Context
    reply: str
    expected: str
    held_out: bool

    @property
    def prompt(self) -> str:
        return prompt_for(self.sentences, self.context)


def blocks(files: Sequence[Path] = ()) -> Iterator[tuple[str, str]]:
    """Each example or chat as text, with its file and line."""
    for file in files or sorted(FOLDER.glob("*.txt")):
        line = 1
        for block in file.read_text(encoding="utf-8").split("\n\n"):
            if block.strip():
                yield f"{file.name}:{line}", block.strip("\n")
            line += block.count("\n") + 2


def turns(place: str, block: str) -> Iterator[Example]:
    """A turn's story is what the labels before it compile to."""
    texts = block.split("\n>>\n")
    story = Story() if len(texts) > 1 else None
    held_out = int(digest(texts[0].partition("\n--\n")[0])[:8], 16) < HELD_OUT * 16**8
    for text in texts:
        above, below = (part.splitlines() for part in text.split("\n--\n"))
        model, code, known = (
            [line.removeprefix(f"{kind}:").removeprefix(" ") for line in above if line.startswith(f"{kind}:")]
            for kind in ("model", "code", "known")
        )
        sentences = [line.partition(" ")[2] for line in above if line[0].isdigit()]
        reply = "".join(f"{line}\n" for line in below if not line.startswith("="))
        expected = "".join(line[1:].strip() for line in below if line.startswith("="))
        context = Context(
            story=story,
            model=parse("\n".join(model)) if model else None,
            program=program_in("\n".join(code), " ".join(sentences)) if code else None,
            subjects=[Listing(*re.split(":? ", each, maxsplit=2)) for each in known],
            deterministic="=>" in reply and expected in ("yes", "no"),
        )
        yield Example(place, sentences, context, reply, expected, held_out)
        if story is not None and not (draft := read_reply(reply)).cannot_answer:
            story = interpret(draft, sentences, context).story


def examples() -> Iterator[Example]:
    for place, block in blocks():
        with suppress(AgentCFError, Rejected, ValueError):  # `reader.check` reports these.
            yield from turns(place, block)
