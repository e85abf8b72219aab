"""Instruction-tuning examples, their file, and how they are parted and paired for tuning."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import model_validator

from agentcf.errors import AgentCFError, DataError
from agentcf.evolve import compact
from agentcf.evolve.cases import Case, Labelled, Record
from agentcf.evolve.memory import Roles
from agentcf.evolve.proposal import Abstention, Proposal
from agentcf.evolve.solver import Decision
from agentcf.evolve.splits import group_of, identity, split
from agentcf.llm.embedded import as_plain_text
from agentcf.quoting import quote
from agentcf.writing import write_atomically

Role = Literal["preserving", "sufficient", "insufficient"]
ROLES: tuple[Role, ...] = get_args(Role)
Turns = list[dict[str, str]]
MODEL_LABELLED = "model-labelled"
_DERIVED = ("prompt", "completion")


class Example(Record):
    """A case, the Solver's draft, and a proposal for the Proposer to learn. Building one checks that they agree."""

    version: Literal[1] = 1
    role: Role
    """`preserving` if the draft is right and stays so, `sufficient` if the proposal corrects it, and `insufficient` if
    it does not. In tuning, that becomes the `Too weak:` line of a sufficient one for the same case.
    """
    source: str
    """`model-labelled`, or where a user's own example came from."""
    models: Roles | None = None
    """For a model-labelled example, its Solver, Proposer and Verifier."""
    labelled: Labelled
    draft: Decision
    reply: str
    """The proposal, in the compact form."""

    @property
    def proposal(self) -> Proposal | Abstention:
        return compact.parse(self.reply, self.labelled.case, self.draft)

    @property
    def prompt(self) -> Turns:
        return prompt_for(self.labelled.case, self.draft)

    @property
    def completion(self) -> Turns:
        return [{"role": "assistant", "content": as_plain_text(self.reply)}]

    @model_validator(mode="after")
    def _check(self) -> Self:
        label, drafted, proposal = self.labelled.label, self.draft.answer, self.proposal
        if (self.role == "preserving") != (drafted == label):
            raise DataError(
                f"The role is `preserving` exactly when the draft is right, but this is `{self.role}`, with the draft "
                f"{quote(drafted)} and the label {quote(label)}. Mend one of them."
            )
        if self.role != "insufficient":
            leads_to = drafted if isinstance(proposal, Abstention) else proposal.proposed_answer
            if leads_to != label:
                raise DataError(
                    f"A {self.role} proposal must lead to the label, {quote(label)}, and this leads to "
                    f"{quote(leads_to)}. Mend its line `Real:`."
                )
        return self


def require_all(items: object, kind: type, way_out: str) -> None:
    if not (isinstance(items, Sequence) and items and all(isinstance(each, kind) for each in items)):
        raise DataError(f"Training needs a list of one or more of `{kind.__name__}`. {way_out}")


def prompt_for(case: Case, draft: Decision) -> Turns:
    """What a tuned Proposer is sent. A `Case` has no label, so none can be in it."""
    messages = compact.messages(case, draft, examples=False)
    return [{"role": message.role, "content": as_plain_text(message.content)} for message in messages]


def write_examples(examples: Iterable[Example], path: str | Path) -> None:
    """JSON Lines. `prompt` and `completion` are there for other trainers, and are not read back."""
    path = Path(path)
    check_replaceable(path)
    rows = [each.model_dump(mode="json") | {name: getattr(each, name) for name in _DERIVED} for each in examples]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}.") from None
    write_atomically(path, "".join(f"{json.dumps(row)}\n" for row in rows))


def check_replaceable(path: Path) -> None:
    """A file that holds anything but model-labelled examples could not be made again."""
    try:
        if not path.exists() or all(each.source == MODEL_LABELLED for each in read_examples(path)):
            return
    except (DataError, OSError):
        pass
    raise DataError(f"{path} exists, and holds something other than model-labelled examples. Name another file.")


def read_examples(path: str | Path) -> list[Example]:
    try:
        lines = Path(path).read_bytes().splitlines()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    examples = []
    for number, line in enumerate(lines, 1):
        try:
            examples += [_example(line)] if line.strip() else []
        except AgentCFError as error:
            raise DataError(f"{path}, line {number}: {error}") from None
    return examples


def _example(line: bytes) -> Example:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict) or "version" not in row:
        raise DataError("not an example that `agentcf train export` wrote. Give a table of your own as `--reviewed`.")
    if row["version"] != 1:
        raise DataError(f"version {quote(str(row['version']))} is not one that this agentcf reads. Upgrade it.")
    return Example(**{name: value for name, value in row.items() if name not in _DERIVED})


def hold_out(examples: Sequence[Example], share: float, seed: int) -> tuple[list[Example], list[Example]]:
    """The examples to train on, and the rest. A group, and any other with a case in common, stays on one side."""
    cases = [each.labelled for each in examples]
    groups = len(set(map(group_of, cases)))
    training = split(cases, train=len(cases), validation=max(1, round(share * groups)), seed=seed).train
    kept = set(map(group_of, training))
    return (
        [each for each in examples if group_of(each.labelled) in kept],
        [each for each in examples if group_of(each.labelled) not in kept],
    )


def paired(examples: Sequence[Example]) -> list[Example]:
    """Where a case has a sufficient proposal, an insufficient one is taught as its contrast, and not by itself."""
    solved = {identity(each.labelled.case) for each in examples if each.role == "sufficient"}
    weaker: dict[Case, list[Proposal]] = {}
    kept = []
    for each in examples:
        if each.role != "insufficient" or identity(each.labelled.case) not in solved:
            kept.append(each)
        elif isinstance(proposal := each.proposal, Proposal):
            weaker.setdefault(each.labelled.case, []).append(proposal)
    return [_with_contrast(each, weaker.get(each.labelled.case, [])) for each in kept]


def _with_contrast(example: Example, weaker: Sequence[Proposal]) -> Example:
    proposal = example.proposal
    if example.role != "sufficient" or isinstance(proposal, Abstention) or proposal.contrast:
        return example
    for other in weaker:
        reply = compact.write(proposal.model_copy(update={"contrast": other.edits}))
        try:
            return Example.model_validate(dict(example) | {"reply": reply})
        except AgentCFError:
            continue  # Its edits give the same evidence.
    return example
