"""Read a draft's lines as statements, with the two short forms that only drafts have: `=>` and `1..6`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from agentcf.compiler.completion import implied_edges
from agentcf.compiler.draft import Cited, source_of
from agentcf.compiler.merging import statement_in
from agentcf.errors import ModelError
from agentcf.language.expression import Expr, all_of, name, names_in, walk
from agentcf.language.functions.ranges import MAX_VALUES
from agentcf.language.query import read_events
from agentcf.language.statements import Arrows, Conditional, Confounded, Domain, Fact, Latent, Mechanism, Statement

_RANGE = re.compile(r"(\w+) (in|~) \(?(-?\d{1,15})\)? ?\.\. ?\(?(-?\d{1,15})\)?")
_LOGICAL_ARROW = re.compile(r"(?=.*\b(?:and|or|not)\b)([\w ,()]+)->([\w ,()]+)")
"""An arrow joins only names, so with `and`, `or` or `not` it can only mean `=>`."""


def whole_numbers(text: str) -> tuple[str, range, bool] | None:
    """For `r in 0..9` or `r ~ 0..9`: the variable, its values, and whether they are equally likely."""
    if not (match := _RANGE.fullmatch(text.strip())):
        return None
    values = range(int(match[3]), int(match[4]) + 1)
    if not 0 < len(values) <= MAX_VALUES:
        raise ModelError(f"`{text}`: a range holds from 1 to {MAX_VALUES:,} values, lowest first.")
    return match[1], values, match[2] == "~"


def statements_of(
    lines: Sequence[Cited], sentences: list[str], deterministic: bool, standing: Sequence[Statement] = ()
) -> list[Statement]:
    """Each carries its sentence, or is marked `assume`. A bare declaration claims nothing, and needs neither."""
    stated, influences = [], []
    for line in lines:
        if "=>" in line.text or _LOGICAL_ARROW.fullmatch(line.text):
            influences.append(Cited(sentences=line.sentences, text=line.text.replace("->", "=>")))
        else:
            statement = statement_in(_spelt_out(line.text))
            assumed = statement.assumed or not (line.sentences or isinstance(statement, Domain | Latent))
            stated.append(replace(statement, assumed=assumed, note=source_of(line.sentences, sentences) or None))
    return _with_influences(influences, stated, sentences, deterministic, standing)


def _spelt_out(text: str) -> str:
    if not (found := whole_numbers(text)):
        return text
    variable, values, uniform = found
    if uniform:
        return f"{variable} = categorical({{{', '.join(f'{each}: 1/{len(values)}' for each in values)}}})"
    return f"{variable} in {{{', '.join(map(str, values))}}}"


class _Influence(NamedTuple):
    cause: Expr
    prevents: bool
    note: str | None


def _with_influences(
    lines: Sequence[Cited],
    stated: Sequence[Statement],
    sentences: list[str],
    deterministic: bool,
    standing: Sequence[Statement],
) -> list[Statement]:
    """Under `deterministic` each effect gets a rule, arrows included, unless the text says more about it."""
    effects: dict[str, list[_Influence]] = {}
    for line in lines:
        left, _, right = line.text.removeprefix("assume ").partition("=>")
        for event in (part for each in read_events(right) for part in (each.args if each.op == "and" else [each])):
            effect = event.args[0] if event.op == "not" else event
            if effect.op != "name":
                raise ModelError(f"`{line.text}`: after `=>` come variables, each with or without `not`.")
            influence = _Influence(all_of(read_events(left)), event is not effect, source_of(line.sentences, sentences))
            effects.setdefault(effect.text, []).append(influence)
    ruled = {each.variable for each in stated if isinstance(each, Mechanism)}
    open_ended = ruled | _left_to_chance([*standing, *stated], effects)
    kept: list[Statement] = []
    for each in stated:
        edges = each.edges if isinstance(each, Arrows) and deterministic else ()
        if not (ruling := [(cause, effect) for cause, effect in edges if effect not in open_ended]):
            kept.append(each)
            continue
        kept += [Arrows(((x,), (y,)), assumed=each.assumed, note=each.note) for x, y in edges if y in open_ended]
        for parent, child in ruling:
            if all(parent not in names_in(known.cause) for known in effects.setdefault(child, [])):
                effects[child].append(_Influence(name(parent), False, each.note))
    wanted = {variable: found for variable, found in effects.items() if variable not in ruled}
    for each in standing if deterministic else ():
        if isinstance(each, Mechanism) and each.variable in wanted:
            wanted[each.variable] = _on_top_of(each, wanted[each.variable])
    return [*(_joined(key, found, deterministic and key not in open_ended) for key, found in wanted.items()), *kept]


def _on_top_of(rule: Mechanism, found: list[_Influence]) -> list[_Influence]:
    """A later turn adds to an effect's rule, or restates it. A `not` in the rule may or may not stop a new cause."""
    old, new = {*names_in(rule.expression)}, {parent for each in found for parent in names_in(each.cause)}
    if old <= new:
        return found
    unclear = {node.op for node in walk(rule.expression)} - {"name", "and", "or"}
    if old & new or (unclear and not all(each.prevents for each in found)):
        raise ModelError(f"It is not clear how that changes `{rule.body()}`. Give the whole rule.")
    return [_Influence(rule.expression, False, rule.note), *found]


def _left_to_chance(stated: Sequence[Statement], effects: dict[str, list[_Influence]]) -> set[str]:
    """What has a rate, more than two values or a hidden cause, or is the group in which its cause has a rate."""
    links = {edge for each in stated if isinstance(each, Arrows) for edge in each.edges}
    links |= {(cause, effect) for effect, found in effects.items() for each in found for cause in names_in(each.cause)}
    hidden = {variable for each in stated if isinstance(each, Latent) for variable in each.variables}
    return {
        *(variable for each in stated if isinstance(each, Fact) for variable in names_in(each.left.args[0])),
        *(each.variable for each in stated if isinstance(each, Conditional)),
        *(each.variable for each in stated if isinstance(each, Domain) and each.values != (0, 1)),
        *(variable for each in stated if isinstance(each, Confounded) for variable in each.variables),
        *(effect for cause, effect in links if cause in hidden),
        *(group for group, rated in implied_edges(stated) if (rated, group) in links),
    }


def _joined(variable: str, found: Sequence[_Influence], is_rule: bool) -> Statement:
    """As a rule, an effect happens if something causes it and nothing prevents it."""
    note = " ".join(dict.fromkeys(each.note for each in found if each.note)) or None
    if not is_rule:
        parents = tuple({parent: None for each in found for parent in names_in(each.cause)})
        return Arrows((parents, (variable,)), assumed=not note, note=note)
    causing, preventing = ([each.cause for each in found if each.prevents == wanted] for wanted in (False, True))
    parts = [_any_of(causing)] if causing else []
    parts += [Expr("not", (_any_of(preventing),))] if preventing else []
    return Mechanism(variable, all_of(tuple(parts)), assumed=True, note=note)


def _any_of(parts: list[Expr]) -> Expr:
    return parts[0] if len(parts) == 1 else Expr("or", tuple(parts))
