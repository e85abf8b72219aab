"""Read a draft's lines as statements, with the two short forms that only drafts have: `=>` and `1..6`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentcf.compiler.draft import Cited, source_of
from agentcf.compiler.merging import statement_in
from agentcf.errors import ModelError
from agentcf.language.expression import Expr, all_of, names_in
from agentcf.language.functions.ranges import MAX_VALUES
from agentcf.language.query import read_events
from agentcf.language.statements import Arrows, Domain, Fact, Latent, Mechanism, Statement

_RANGE = re.compile(r"(\w+) (in|~) \(?(-?\d{1,15})\)? ?\.\. ?\(?(-?\d{1,15})\)?")


def whole_numbers(text: str) -> tuple[str, range, bool] | None:
    """For `r in 0..9` or `r ~ 0..9`: the variable, its values, and whether they are equally likely."""
    if not (match := _RANGE.fullmatch(text.strip())):
        return None
    values = range(int(match[3]), int(match[4]) + 1)
    if not 0 < len(values) <= MAX_VALUES:
        raise ModelError(f"`{text}`: a range holds from 1 to {MAX_VALUES:,} values, lowest first.")
    return match[1], values, match[2] == "~"


def statements_of(lines: Sequence[Cited], sentences: list[str], deterministic: bool) -> list[Statement]:
    """Each carries its sentence, or is marked `assume`. A bare declaration claims nothing, and needs neither."""
    stated = []
    for line in lines:
        if "=>" not in line.text:
            statement = statement_in(_spelt_out(line.text))
            assumed = statement.assumed or not (line.sentences or isinstance(statement, Domain | Latent))
            stated.append(replace(statement, assumed=assumed, note=source_of(line.sentences, sentences) or None))
    return [*_influences([each for each in lines if "=>" in each.text], stated, sentences, deterministic), *stated]


def _spelt_out(text: str) -> str:
    if not (found := whole_numbers(text)):
        return text
    variable, values, uniform = found
    if uniform:
        return f"{variable} = categorical({{{', '.join(f'{each}: 1/{len(values)}' for each in values)}}})"
    return f"{variable} in {{{', '.join(map(str, values))}}}"


def _influences(
    lines: Sequence[Cited], stated: Sequence[Statement], sentences: list[str], deterministic: bool
) -> Iterator[Statement]:
    """As a rule, an effect happens if something causes it and nothing prevents it."""
    effects: dict[str, list[tuple[Expr, bool, Cited]]] = {}
    for line in lines:
        left, _, right = line.text.removeprefix("assume ").partition("=>")
        for event in (part for each in read_events(right) for part in (each.args if each.op == "and" else [each])):
            effect = event.args[0] if event.op == "not" else event
            if effect.op != "name":
                raise ModelError(f"`{line.text}`: after `=>` come variables, each with or without `not`.")
            effects.setdefault(effect.text, []).append((all_of(read_events(left)), event is effect, line))
    ruled = {each.variable for each in stated if isinstance(each, Mechanism)}
    rated = {name for each in stated if isinstance(each, Fact) for name in names_in(each.left.args[0])}
    for variable, found in effects.items():
        note = source_of([number for *_, line in found for number in line.sentences], sentences) or None
        if variable in ruled:
            continue
        if not deterministic or variable in rated:
            parents = tuple({name: None for cause, *_ in found for name in names_in(cause)})
            yield Arrows((parents, (variable,)), assumed=not note, note=note)
            continue
        causing, preventing = ([cause for cause, sign, _ in found if sign == wanted] for wanted in (True, False))
        parts = [_any_of(causing)] if causing else []
        parts += [Expr("not", (_any_of(preventing),))] if preventing else []
        yield Mechanism(variable, all_of(tuple(parts)), assumed=True, note=note)


def _any_of(parts: list[Expr]) -> Expr:
    return parts[0] if len(parts) == 1 else Expr("or", tuple(parts))
