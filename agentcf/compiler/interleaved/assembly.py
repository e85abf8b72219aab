"""Turn the story's rules, rates and links into lines of the model language, claiming no more than they say."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.interleaved import cues
from agentcf.compiler.interleaved.notation import OTHERWISE, Rate, Rule, Terms, gives_amount, mentions, written
from agentcf.compiler.interleaved.story import Story
from agentcf.engine import query
from agentcf.language import parse
from agentcf.language.answer import Reading


def assemble(story: Story, truths: set[str], in_query: set[str]) -> tuple[Reading, ...]:
    """`truths` are the names that the question treats as true or false."""
    edges = story.edges()
    confounded = {name for link in story.links if link.hidden for name in (link.cause, link.effect)}
    linked = {name for link in story.links for name in (link.cause, link.effect)}
    lines: list[Reading] = []
    for name in story.variables:
        parents = [cause for cause, effect in edges if effect == name]
        rules = [rule for rule in story.rules if rule.effect.name == name]
        rates = [rate for rate in story.rates if rate.event.name == name]
        children = [effect for cause, effect in edges if cause == name]
        if rules and not rates and {*parents} == {each.name for rule in rules for each in mentions(rule.body)}:
            lines.append(_mechanism(name, rules))
        elif rules or rates or parents:
            whole = None if name in confounded else _whole_distribution(name, parents, rules, rates)
            lines += [whole] if whole else _facts(name, parents, rules, rates, story)
        elif name in linked:
            hidden = any(cues.HIDDEN.search(link.sentence) for link in story.links if link.cause == name)
            conditioned = any(name == each.name for rate in story.rates for each in mentions(rate.given))
            if hidden and len(children) > 1 and name not in in_query and not conditioned:
                lines.append(Reading(line=f"latent {name}"))
        elif children:
            lines.append(Reading(line=f"{name} in {'real' if name in story.operands() - truths else '{0, 1}'}"))
    lines += [Reading(line=f"{e.cause} <-> {e.effect}", sentence=e.sentence) for e in story.links if e.hidden]
    return tuple(lines)


def drop_populations(story: Story, in_query: set[str]) -> None:
    """In "30% of patients smoke", being a patient is no variable: the text never varies it."""
    varied = story.defined() | in_query | {name for link in story.links for name in (link.cause, link.effect)}
    varied |= {each.name for rule in story.rules for each in mentions(rule.body)}
    varied |= {each.name for rate in story.rates for each in mentions(rate.given) if each.negated or "or" in rate.given}
    contrasted = {rate.event.name for rate in story.rates if rate.given == OTHERWISE}
    for index, rate in enumerate(story.statements):
        if not isinstance(rate, Rate) or rate.event.name in contrasted or cues.CONDITION.search(rate.sentence):
            continue
        siblings = [other for other in story.rates if other.event.name == rate.event.name]
        everywhere = set.intersection(*({each.name for each in mentions(other.given)} for other in siblings))
        words = "|".join(re.escape(name.split("_")[0][:5]) for name in everywhere - varied)
        if words and re.search(rf"(?i)\b(?:of|an?|the|each|any|every)(?: \w+)? (?:{words})", rate.sentence):
            story.assumptions += [f"`{name}` holds in every case." for name in sorted(everywhere - varied)]
            kept = [each for each in mentions(rate.given) if each.name not in everywhere - varied]
            story.statements[index] = replace(rate, given=tuple(t for each in kept for t in ("and", each))[1:])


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
    return Reading(line=f"{name} = {body}", sentence=_sentences(rules))


def _whole_distribution(name: str, parents: list[str], rules: list[Rule], rates: list[Rate]) -> Reading | None:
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

    positive = not any(rate.event.negated for rate in rates) and not any(rule.effect.negated for rule in rules)
    separate = all(rate.given in ((), OTHERWISE) or len(rate.given) == 1 for rate in rates)
    distinct_causes = len({each.name for rate in rates for each in mentions(rate.given)}) == sum(
        rate.given not in ((), OTHERWISE) for rate in rates
    )
    added = bool(rules) and not any(map(_is_necessary, rules)) and all(not rate.given for rate in rates)
    several = len(rules) + sum(rate.chance != "0" and rate.given != OTHERWISE for rate in rates) > 1
    leaks = any(rate.given == OTHERWISE and rate.chance != "0" for rate in rates)
    independent = cues.INDEPENDENT.search(sentence) and separate and distinct_causes and several and not leaks
    if positive and (added or independent):
        # The text names separate ways for it to happen, each with its own chance: that is a mechanism.
        ways = [_expression(rule.body) for rule in rules]
        ways += [
            " and ".join([*map(str, mentions(rate.given)), f"bernoulli({rate.chance})"])
            for rate in rates
            if rate.chance != "0"
        ]
        return Reading(line=f"{name} = {' or '.join(ways)}", sentence=sentence)

    rows = _rows(rules, rates)
    if not _partition([condition for condition, _ in rows], parents):
        return None
    table = "".join(f"{chance} if {condition} else " for condition, chance in rows[:-1]) + rows[-1][1]
    return Reading(line=f"{name} ~ bernoulli({table})", sentence=sentence)


def _facts(name: str, parents: list[str], rules: list[Rule], rates: list[Rate], story: Story) -> Iterator[Reading]:
    if parents:
        links = [link for link in story.links if link.effect == name and not link.hidden]
        sentence = " ".join(dict.fromkeys(each.sentence for each in links)) or _sentences([*rules, *rates])
        yield Reading(line=f"{', '.join(parents)} -> {name}", sentence=sentence)
    elif not any(name in edge for edge in story.edges()) and not any(link.hidden for link in story.links):
        yield Reading(line=f"{name} in {{0, 1}}")
    statements: list[Rule | Rate] = [*rules, *rates]
    for statement, (condition, chance) in zip(statements, _rows(rules, rates), strict=True):
        if (
            isinstance(statement, Rate)
            and cues.EXPERIMENT.search(statement.sentence)
            and " " not in condition.removeprefix("not ")
        ):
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


def _partition(conditions: list[str], parents: list[str]) -> bool:
    """Whether exactly one of the conditions holds, whatever the parents are."""
    if not all(conditions):
        return False
    coins = parse("\n".join(f"{parent} = bernoulli(0.5)" for parent in parents))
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
