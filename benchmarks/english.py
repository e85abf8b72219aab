"""How the compiler reads what `agentcf eval` has no suite for: other people's questions, and chats.

    python benchmarks/english.py openstax FOLDER > items.jsonl       # then: agentcf eval questions --data items.jsonl
    python benchmarks/english.py vignettes FOLDER > items.jsonl
    python benchmarks/english.py other-verb FOLDER > items.jsonl
    python benchmarks/english.py chats evals/chats-blind.jsonl [--llm PROVIDER:MODEL]

The first three turn a public data set into items: OpenStax's Introductory Statistics, the actual causality vignettes
of Kiciman et al., and the 60 CounterBench questions of `agentcf eval counterbench --limit 60` with another verb.
"""

import argparse
import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import agentcf
from agentcf.agent.chat import Conversation
from agentcf.evals.arms import responded
from agentcf.evals.counterbench import read_counterbench
from agentcf.evals.items import Item, grade
from agentcf.evals.published import sample


def openstax(folder: Path) -> Iterator[Item]:
    for row in map(json.loads, (folder / "questions.jsonl").read_text("utf-8").splitlines()):
        question = f"{row['story']} {row['question']}"
        yield Item(id=row["id"], question=question, status="identified", value=row["answer"], problem=row["story"][:40])


def vignettes(folder: Path) -> Iterator[Item]:
    for name in ("data.csv", "lab_data.csv"):
        for number, row in enumerate(csv.DictReader((folder / name).read_text("utf-8-sig").splitlines())):
            for kind in ("necessary", "sufficient"):
                story = row["input"].removeprefix("Input:").strip()
                yield Item(
                    id=f"{name}/{number}/{kind}",
                    question=f"{story} Is {row['action'].strip()} a {kind} cause of {row['event'].strip()}?",
                    status="identified",
                    verdict="yes" if row[kind].strip().lower() == "yes" else "no",
                    form="binary",
                    level=kind,
                    problem=f"{name}/{number}",
                )


def other_verb(folder: Path) -> Iterator[Item]:
    for item in (each.as_item() for each in sample(read_counterbench(folder), 60, 0)):
        yield item.model_copy(update={"question": re.sub(r"\bcause(s?)\b", r"activate\1", item.question)})


def chats(file: Path, llm: str | None, trace: Path | None) -> None:
    grades: Counter[str] = Counter()
    for row in map(json.loads, file.read_text("utf-8").splitlines()):
        chat = Conversation(agentcf.Router(llm=llm, trace=trace))
        for turn in row["turns"]:
            try:
                answer = chat.say(turn["said"]).answer
            except agentcf.AgentCFError:
                answer = None
            item = Item(id=row["id"], question=turn["said"], **turn)
            grades[grade(item, responded(answer)) if answer else "abstained"] += 1
    print(dict(grades))


if __name__ == "__main__":
    sets = {"openstax": openstax, "vignettes": vignettes, "other-verb": other_verb}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=[*sets, "chats"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--llm")
    parser.add_argument("--trace", type=Path)
    arguments = parser.parse_args()
    if arguments.what == "chats":
        chats(arguments.path, arguments.llm, arguments.trace)
    else:
        print("\n".join(each.model_dump_json(exclude_defaults=True) for each in sets[arguments.what](arguments.path)))
