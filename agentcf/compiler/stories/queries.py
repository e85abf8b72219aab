"""Write a question as a query."""

import re
from dataclasses import replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.stories.asking import LOWERS, YES_NO, Asking
from agentcf.compiler.stories.case import Case
from agentcf.compiler.stories.notation import Mention, Terms, head, mentions, split, written
from agentcf.compiler.stories.story import Story

_AMOUNT = cue(r"how (?:likely|probable|often)|(?:what|which) (?:proportion|percent\w*|part)|expect")
_FALLS = cue(r"fewer|save|drop|fall|shorter")
_OPEN_QUESTION = cue(r"what|how")
_DENIAL = re.compile(r"\b(?:not|no)\b")
_OF_WHAT_HAPPENED = ("abduce", "causes", "cause", "affects", "necessity", "sufficiency")


def write_query(asking: Asking, target: Terms, case: Case, story: Story, imagined: bool) -> tuple[str, bool]:
    """The query, and whether it stands for a yes/no question."""
    kind = asking.kind
    *premise, target = split(target, "->")
    case.supposed = [_as_a_choice(each, story) for each in case.supposed]
    if case.supposed and kind in _OF_WHAT_HAPPENED:
        raise CannotCompile(f'"{asking.text}" can be asked only of what happened, not of what is supposed.')
    if query := _about_causes(asking, premise, target, case, story) or _of_two_events(asking, premise, target, case):
        return query, False

    term = "E" if len(target) == 1 and head(target).name in story.amounts() else "P"
    yes_no = _is_yes_no(asking.text, imagined)
    if kind in ("necessity", "sufficiency") and premise and len(premise[0]) == len(target) == 1:
        return _attribution(kind, head(premise[0]), head(target), case.seen), yes_no
    if kind in ("difference", "comparison"):
        if premise and (case.held or case.through):
            return _along_some_paths(asking, term, target, head(premise[0]), case), False
        return _contrast(asking, term, target, premise, case), False
    wants_a_number = term == "E" or cues.CHANCE.search(asking.text) or _AMOUNT.search(asking.text)
    if not (yes_no or wants_a_number or imagined or case.supposed):
        raise CannotCompile(f'"{asking.text}" asks for something that is not a probability, an amount or a yes or no.')
    query = _value(asking, term, target, premise, case, imagined)
    if threshold := asking.threshold:
        return f"{query} {threshold[0]} {threshold[1]}", False
    return query, yes_no and term == "P"


def _is_yes_no(text: str, imagined: bool) -> bool:
    return bool(YES_NO.search(text)) or (imagined and not _OPEN_QUESTION.search(text) and not cues.CHANCE.search(text))


def _about_causes(asking: Asking, premise: list[Terms], target: Terms, case: Case, story: Story) -> str | None:
    """The questions that the language has a verb for, such as `causes` for "why?"."""
    given = _given([*case.seen, *case.supposed])
    match asking.kind:
        case "knockout":
            return f"knockout({head(target).name})"
        case "abduce":
            return f"abduce({written_evidence([each for each in (*case.seen, *premise, target) if each])})"
        case "rank":
            goal = head(target)
            lowers = asking.says(LOWERS) != (goal.negated and goal.guessed_from is None)
            opposite = "-" if goal.name in story.amounts() else "not "
            return f"rank_interventions({opposite if lowers else ''}{goal.name}{given})"
        case "causes":
            return f"causes({written_setting(_as_observed(target, case))}{given})"
        case "cause":
            cause, effect = (written_setting(_as_observed(each, case)) for each in (premise[0], target))
            return f"cause({cause}, {effect}{given})"
        case "affects":
            denial = "not " if _DENIAL.search(asking.text) else ""
            return f"{denial}affects({head(premise[0]).name}, {head(target).name})"
    return None


def _of_two_events(asking: Asking, premise: list[Terms], target: Terms, case: Case) -> str | None:
    """As in "how likely is B with A and not without it?" and "is A more likely than B?"."""
    if asking.kind == "only with":
        cause, effect = head(premise[0]), head(target)
        return f"P({_in_world((effect,), [(cause,)])}, {_in_world((~effect,), [(~cause,)])}{_given(case.seen)})"
    if asking.kind == "likelier":
        target = (~head(target),) if target == premise[0] else target
        one, other = (_measure("P", each, case.supposed, case.seen) for each in (premise[0], target))
        return f"{one} {'<' if ' less ' in asking.text else '>'} {other}"
    return None


def _attribution(kind: str, cause: Mention, effect: Mention, seen: list[Terms]) -> str:
    """The probability of necessity or of sufficiency."""
    if kind == "necessity":
        return _measure("P", (~effect,), [(~cause,)], [*seen, (cause,), (effect,)])
    return _measure("P", (effect,), [(cause,)], seen or [(~cause,), (~effect,)])


def _value(asking: Asking, term: str, target: Terms, premise: list[Terms], case: Case, imagined: bool) -> str:
    """With `do` if nothing was seen before the change, and otherwise in the imagined world."""
    if imagined or cues.DOING.search(asking.text):
        supposed, seen = [*case.supposed, *premise], case.seen
    else:
        supposed, seen = [*case.supposed], [*case.seen, *premise]
    if not supposed:
        return _measure(term, target, [], seen)
    supposed += [(Mention(name), "=", Mention(name)) for name in case.held]
    looks_back = seen and (imagined or seen != case.seen_after_acting)
    if looks_back or any(len(mentions(each)) > 1 for each in supposed):
        return _measure(term, target, supposed, seen)
    evidence = f", {written_evidence(seen)}" if seen else ""
    return f"{term}({written(target)} | do({', '.join(map(written_setting, supposed))}){evidence})"


def _measure(term: str, target: Terms, world: list[Terms], seen: list[Terms]) -> str:
    return f"{term}({_in_world(target, world)}{_given(seen)})"


def _contrast(asking: Asking, term: str, target: Terms, premise: list[Terms], case: Case) -> str:
    """The target with a change, against the target without it."""
    seen = case.seen
    if premise or case.supposed:
        one, other = (_measure(term, target, world, seen) for world in _two_worlds(premise, case))
    elif seen and len(seen[-1]) == 1:
        # "Is it likelier when ...?" compares two observations.
        name = head(seen[-1]).name
        rest = [each for each in seen if head(each).name != name]
        first = next(head(each) for each in seen if head(each).name == name)
        one, other = (_measure(term, target, [], [*rest, (each,)]) for each in (first, ~first))
    else:
        raise CannotCompile(f'"{asking.text}" does not say what is changed.')
    return _compared(asking, one, other)


def _two_worlds(premise: list[Terms], case: Case) -> tuple[list[Terms], list[Terms]]:
    """The changes and their baseline: a second value that is named, or their opposites, or what happened."""
    changes = [*premise, *case.supposed]
    alike = [each for each in changes if head(each).name == head(changes[0]).name]
    changes = [each for each in changes if each not in alike[1:]] or alike[:1]
    if len(alike) > 1 and alike[0] != alike[1]:
        return changes, alike[1:2]
    return changes, _opposites([] if case.seen else changes) or _opposites(premise)


def _opposites(settings: list[Terms]) -> list[Terms]:
    return [(~head(each),) for each in settings if len(each) == 1]


def _along_some_paths(asking: Asking, term: str, target: Terms, cause: Mention, case: Case) -> str:
    """The natural indirect effect, through some variables, or the natural direct one, with them held."""
    start, change = ((~cause,), (cause,)) if case.through else ((cause,), (~cause,))
    carried: list[Terms] = [
        (Mention(name), "=", _in_world((Mention(name),), [change])) for name in case.through or case.held
    ]
    worlds: list[list[Terms]] = [[start, *carried], [(~cause,)]]
    one, other = (_measure(term, target, world, case.seen) for world in worlds)
    return _compared(asking, one, other)


def _as_a_choice(setting: Terms, story: Story) -> Terms:
    """To be of one kind is to be of no other."""
    for name, members in story.choices.items():
        if len(setting) == 1 and str(setting[0]) in members:
            return (Mention(name), "=", f'"{setting[0]}"')
    return setting


def _compared(asking: Asking, one: str, other: str) -> str:
    lowers = asking.says(LOWERS) or asking.says(_FALLS)
    if asking.kind == "comparison":
        return f"{one} {'<' if lowers else '>'} {other}"
    return f"{other} - {one}" if lowers else f"{one} - {other}"


def _as_observed(event: Terms, case: Case) -> Terms:
    """A cause or an effect is something that happened, so an observed value outranks a guessed one."""
    mention = head(event)
    observed = [each for each in case.seen if head(each).name == mention.name and (len(each) == 1 or "=" in each)]
    return observed[0] if observed and (mention.guessed_from or len(observed[0]) > 1) else event


def written_setting(terms: Terms) -> str:
    mention = head(terms)
    if len(terms) == 1:
        return f"{mention.name}={int(not mention.negated)}"
    if len(terms) == 5 and terms[3] in ("+", "-") and str(terms[4]).endswith("%"):
        return f"{mention.name}={mention.name} * (1 {terms[3]} {terms[4]})"
    return f"{mention.name}={written(terms[2:])}" if terms[1] in ("=", "==") else written(terms)


def _in_world(target: Terms, settings: list[Terms]) -> str:
    world = f"[{', '.join(dict.fromkeys(map(written_setting, settings)))}]" if settings else ""
    return written(
        tuple(replace(each, name=each.name + world) if isinstance(each, Mention) else each for each in target)
    )


def written_evidence(settings: list[Terms]) -> str:
    return ", ".join(
        dict.fromkeys(
            written(each) if len(each) == 1 or each[0] in ("(", "not") else written_setting(each) for each in settings
        )
    )


def _given(settings: list[Terms]) -> str:
    return f" | {written_evidence(settings)}" if settings else ""
