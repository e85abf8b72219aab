"""Turn the story's rules, rates and links into lines of the model language, claiming no more than they say."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.stories.notation import (
    OTHERWISE,
    Rate,
    Rule,
    Terms,
    gives_amount,
    mentions,
    share_a_cause,
    written,
)
from agentcf.compiler.stories.story import Story
from agentcf.engine import query
from agentcf.language import parse
from agentcf.language.answer import Reading


def assemble(story: Story, in_query: set[str]) -> tuple[Reading, ...]:
    edges = story.edges()
    confounded = {name for link in story.links if link.hidden for name in (link.cause, link.effect)}
    inputs: list[str] = []
    chosen = story.chosen()
    measured = {each.name for rate in story.rates for each in mentions((rate.event, *rate.given))}
    measured |= story.in_joints()
    lines = [line for name, members in story.choices.items() for line in _choice(name, members, story)]
    for name in (each for each in story.variables if each not in chosen):
        parents = [cause for cause, effect in edges if effect == name]
        rules = [rule for rule in story.rules if rule.effect.name == name]
        rates = [rate for rate in story.rates if rate.event.name == name]
        if rules and not rates:
            lines.append(_mechanism(name, rules))
        elif rules or rates or parents:
            whole = None if name in confounded else _whole_distribution(name, parents, rules, rates, story)
            lines += [whole] if whole else _facts(name, parents, rules, rates, story)
        elif name in story.unobserved - in_query - measured and not story.rules:
            lines.append(Reading(line=f"latent {name}"))
        else:
            inputs.append(name)
    in_arrows = confounded.union(*(re.findall(r"\w+", each.line) for each in lines if " -> " in each.line))
    lines += [
        Reading(line=f"{name} in {'real' if name in story.amounts() else '{0, 1}'}")
        for name in inputs
        if name not in in_arrows or name in story.amounts()
    ]
    for joint in story.joints:
        condition = f" | {written(joint.given)}" if joint.given else ""
        lines.append(Reading(line=f"P({written(joint.event)}{condition}) = {joint.chance}", sentence=joint.sentence))
    lines += [Reading(line=f"{e.cause} <-> {e.effect}", sentence=e.sentence) for e in story.links if e.hidden]
    return tuple(lines)


def _choice(name: str, members: list[str], story: Story) -> Iterator[Reading]:
    rates = [rate for rate in story.rates if rate.event.name in members and not rate.given]
    for one, other in combinations(rates, 2):
        if one.event.name == other.event.name:
            raise CannotCompile(
                f"`{one.event.name}` is one of several kinds, and its share is given twice. "
                f'Give each kind one share in "{_sentences([one, other])}"'
            )
    shares = ", ".join(f'"{rate.event.name}": {rate.chance}' for rate in rates)
    kinds = ", ".join(f'"{member}"' for member in members)
    line = f"{name} = categorical({{{shares}}})" if rates else f"{name} in {{{kinds}}}"
    yield Reading(line=line, sentence=_sentences(rates) or None)
    yield from (Reading(line=f'{member} = {name} == "{member}"') for member in members)


def _mechanism(name: str, rules: list[Rule]) -> Reading:
    """Any one of several stated causes is enough, unless a stated preventer holds."""
    if len(rules) > 1 and any(gives_amount(rule.body) for rule in rules):
        raise CannotCompile(f'`{name}` is defined twice: "{rules[0].sentence}" and "{rules[1].sentence}"')
    needs = [rule for rule in rules if not rule.effect.negated and _is_necessary(rule) and len(rules) > 1]
    causes = [_expression(rule.body) for rule in rules if not rule.effect.negated and rule not in needs]
    parts = [" or ".join(dict.fromkeys(causes))] if causes else []
    parts += [_expression(rule.body) for rule in needs]
    parts += [_negation(rule.body) for rule in rules if rule.effect.negated]
    parts = list(dict.fromkeys(parts))
    body = " and ".join(f"({part})" if " or " in part and len(parts) > 1 else part for part in parts)
    assumed = "assume " if any(rule.is_assumed for rule in rules) else ""
    return Reading(line=f"{assumed}{name} = {body}", sentence=_sentences(rules))


def _whole_distribution(
    name: str, parents: list[str], rules: list[Rule], rates: list[Rate], story: Story
) -> Reading | None:
    """One line, if the text gives the variable's chance for every setting of its parents."""
    sentence = _sentences([*rules, *rates])
    conditions = [rate.given for rate in rates] + [rule.body for rule in rules]
    if {*parents} != {each.name for terms in conditions for each in mentions(terms)} or not rates:
        return None
    if not parents:
        distinct = {_chance(rate) for rate in rates}
        return (
            Reading(line=f"{name} = bernoulli({_chance(rates[0])})", sentence=sentence) if len(distinct) == 1 else None
        )

    if ways := _separate_ways(name, rules, rates, story):
        return ways
    rows = _rows(rules, rates)
    if not _partition([condition for condition, _ in rows], parents, story):
        return None
    table = "".join(f"{chance} if {condition} else " for condition, chance in rows[:-1]) + rows[-1][1]
    return Reading(line=f"{name} ~ bernoulli({table})", sentence=sentence)


def _separate_ways(name: str, rules: list[Rule], rates: list[Rate], story: Story) -> Reading | None:
    """A mechanism, if the text names separate ways for it to happen, each with its own chance."""
    if any(rate.event.negated for rate in rates) or any(rule.effect.negated for rule in rules):
        return None
    sentence, possible = _sentences([*rules, *rates]), [rate for rate in rates if rate.chance != "0"]
    several = len(rules) + sum(rate.given != OTHERWISE for rate in possible) > 1
    added = rules and not any(map(_is_necessary, rules)) and not any(rate.given for rate in rates)
    has_one_cause_each = all(len(rate.given) < 2 for rate in rates) and not share_a_cause(rates)
    leaks = any(rate.given == OTHERWISE for rate in possible)
    independent = cues.INDEPENDENT.search(sentence) and has_one_cause_each and several and not leaks
    are_ways = all(rate.is_way for rate in possible) and not share_a_cause(rates)
    if not (added or independent or are_ways):
        return None
    ways = [_expression(rule.body) for rule in rules]
    ways += [" and ".join([*_factors(rate.given), f"bernoulli({rate.chance})"]) for rate in possible]
    # That they work independently is a guess, unless the text says so.
    assumed = "assume " if are_ways and several and not cues.INDEPENDENT.search(story.text) else ""
    return Reading(line=f"{assumed}{name} = {' or '.join(ways) or 0}", sentence=sentence)


def _factors(condition: Terms) -> list[str]:
    return (
        [] if condition in ((), OTHERWISE) else [f"({written(condition)})" if "or" in condition else written(condition)]
    )


def _facts(name: str, parents: list[str], rules: list[Rule], rates: list[Rate], story: Story) -> Iterator[Reading]:
    if parents:
        links = [link for link in story.links if link.effect == name and not link.hidden]
        sentence = " ".join(dict.fromkeys(each.sentence for each in links)) or _sentences([*rules, *rates])
        yield Reading(line=f"{', '.join(parents)} -> {name}", sentence=sentence)
    elif not any(name in edge for edge in story.edges()) and not any(link.hidden for link in story.links):
        yield Reading(line=f"{name} in {{0, 1}}")
    statements: list[Rule | Rate] = [*rules, *rates]
    for statement, (condition, chance) in zip(statements, _rows(rules, rates), strict=True):
        if isinstance(statement, Rate) and statement.is_forced and " " not in condition.removeprefix("not "):
            condition = condition and f"do({condition.removeprefix('not ')}={int(not condition.startswith('not '))})"
        yield Reading(line=f"P({name}{f' | {condition}' if condition else ''}) = {chance}", sentence=statement.sentence)


def _rows(rules: list[Rule], rates: list[Rate]) -> list[tuple[str, str]]:
    """Each statement as a condition and the chance that the variable is true under it."""
    rows = []
    for rule in rules:
        if "chance" in rule.body or gives_amount(rule.body):
            raise CannotCompile(
                f'"{rule.sentence}" and another sentence both say how `{rule.effect.name}` comes about.'
            )
        if _is_necessary(rule) and not rule.effect.negated:
            rows.append((_negation(rule.body), "0"))
        else:
            rows.append((written(rule.body), "0" if rule.effect.negated else "1"))
    stated = [condition for condition, _ in rows] + [written(r.given) for r in rates if r.given not in ((), OTHERWISE)]
    if not stated and any(rate.given == OTHERWISE for rate in rates):
        raise CannotCompile(f'"{rates[0].sentence}" says "otherwise", but no condition comes before it.')
    rest = _negated(" or ".join(dict.fromkeys(stated)))
    return rows + [(rest if rate.given == OTHERWISE else written(rate.given), _chance(rate)) for rate in rates]


def _partition(conditions: list[str], parents: list[str], story: Story) -> bool:
    """Whether exactly one of the conditions holds, whatever the parents are."""
    if not all(conditions):
        return False
    chosen = story.chosen()
    lines = [each.line for name, members in story.choices.items() for each in _choice(name, members, story)]
    coins = parse("\n".join([*lines, *(f"{parent} = bernoulli(0.5)" for parent in parents if parent not in chosen)]))
    chance = query(coins, f"P({' + '.join(f'(1 if {condition} else 0)' for condition in conditions)} != 1)").value
    return chance == 0


def _is_necessary(rule: Rule) -> bool:
    return bool(cues.NECESSARY.search(rule.sentence)) and "and only" not in rule.sentence


def _chance(rate: Rate) -> str:
    if not rate.event.negated:
        return rate.chance
    return "1" if rate.chance == "0" else f"1 - {rate.chance}"


def _expression(body: Terms) -> str:
    return re.sub(r"\bchance\(", "bernoulli(", written(body))


def _negation(body: Terms) -> str:
    return _negated(_expression(body))


def _negated(condition: str) -> str:
    if condition.removeprefix("not ").isidentifier():
        return condition.removeprefix("not ") if condition.startswith("not ") else f"not {condition}"
    return f"not ({condition})"


def _sentences(statements: Iterable[Rule | Rate]) -> str:
    return " ".join(dict.fromkeys(statement.sentence for statement in statements))
