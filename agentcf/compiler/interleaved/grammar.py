"""GBNF for the line under a passage. It admits only that passage's numbers, words and connectives."""

import re
from collections.abc import Iterable

from agentcf.compiler.interleaved import cues
from agentcf.compiler.interleaved.lexicon import FUNCTION_WORDS, LIGHT_STEMS, stem, words_of
from agentcf.compiler.interleaved.meaning import Variable, clauses_of, clearly_named, shared
from agentcf.compiler.interleaved.notation import KEYWORDS
from agentcf.compiler.interleaved.passages import Passage
from agentcf.compiler.interleaved.story import Story
from agentcf.llm.exchange import terminal

_NEVER_IN_NAMES = FUNCTION_WORDS | KEYWORDS | {"assume", "latent", "real", "probability", "percent", "likely"}


def statement_grammar(passage: Passage, story: Story, forms: Iterable[str]) -> str:
    """`forms` are among rate, rule, arrow, hidden, seen and skip."""
    effect, condition = passage.effect_and_condition()
    spoken_as_effect = _spoken_of(effect, story)
    only_conditions = _spoken_of(condition, story) - spoken_as_effect
    heads = [name for name in story.variables if name not in only_conditions]
    if passage.continues and story.last_effect:
        heads.append(story.last_effect.name)
    head_words = _name_words(effect) if clauses_of(effect) else []
    words = _name_words(passage.text)
    counts = not passage.chance and passage.has(cues.ARITHMETIC)

    is_conditional = bool(clauses_of(condition)) or passage.has(cues.SUBGROUP)
    if passage.has(cues.OTHERWISE) and not clauses_of(condition):
        given = '" | otherwise"'
    else:
        joint = '" and " | " or "' if passage.has(cues.DISJUNCTION) else '" and "'
        given = f'(" | " condition (({joint}) condition){{0,3}})' + ("" if is_conditional else "?")
    rate = f'"not "? head {given}'
    if passage.continues and story.last_effect:
        rate += f' | "not "? {terminal(story.last_effect.name)} {given.replace("condition", "literal")}'
    # A small model is apt to make each new thing depend on the last, so a condition must be one that the text names.
    may_refer_back = passage.has(cues.CONDITION) or passage.has(cues.REFERS_BACK)
    named = [
        each.name for clause in clauses_of(passage.text) for each in clearly_named(clause, story.variables.values())
    ]

    # In "the pump jams 5% of the time" the pump is no condition, but in "members buy 5% of the time" members are.
    is_generic = re.search(
        r"(?i)^(?:and |but |while )?(?:\w+ )?(?:\w+[^su ]s|people|men|women) |% of |^an? ", passage.text
    )
    may_be_new = (
        is_conditional
        or may_refer_back
        or is_generic
        or re.search(r"\b(?:for|with (?!\w* ?\S* ?(?:prob|chance)))", passage.text)
    )
    conditions = _names(story.variables if may_refer_back else named, words if may_be_new else [])
    if not conditions:
        rate = rate.replace(given, "", 1)

    atoms = ["literal" if passage.numbers else '"not "? cause']
    if passage.chance:
        atoms.append(f'"not "? "chance({passage.chance.literal})"')
    if amounts := [
        number.literal
        for number in passage.numbers
        if number != passage.chance and (counts or passage.has(cues.COMPARISON) or not number.may_be_a_pronoun)
    ]:
        atoms.append(_one_of(amounts))
        if passage.has(cues.GAUSSIAN):
            atoms.append(f'"normal(" {_one_of(["0", *amounts])} ", " {_one_of(amounts)} ")"')
    operators = _operators(passage, bool(amounts))
    more = f"({_one_of(operators or [' and '])} term)"
    grouped = passage.has(cues.GROUPS) or (passage.has(cues.CONJUNCTION) and passage.has(cues.DISJUNCTION))
    causes = [name for name in story.variables if name not in spoken_as_effect - _spoken_of(condition, story)]
    return _rules(
        root=f'({" | ".join(forms)}) "\\n"' if "seen" not in forms else _with_bare_seen(forms),
        rate=f'"P(" ({rate}) ")"',
        rule=f'"not "? head " = " term {more}{{0,8}}' if operators else '"not "? head " = " "not "? cause',
        term=f'atom | "not "? "(" atom {more.replace("term", "atom")}{{1,3}} ")"' if grouped else "atom",
        atom=" | ".join(atoms),
        arrow=f'{_list_of("cause", condition or passage.text)} " -> " {_list_of("head", effect)}',
        cause=(_names(causes, _name_words(condition), counts) if clauses_of(condition) else "") or "name",
        hidden='name " <-> " name',
        skip='"skip"',
        condition=f'"not "? ({conditions})' if conditions else "literal",
        literal='"not "? name',
        head=_names(heads, head_words if heads or head_words else words, counts) or '"it"',
        name=_names(story.variables, words, counts) or '"it"',
    )


def settings_grammar(
    passage: Passage, truths: list[str], amounts: list[str], texts: list[Variable], may_skip: bool
) -> str:
    """Values for known variables, after `seen:` or `suppose:`."""
    options = [f'"not "? {_one_of(truths)}'] if truths else []
    options += [f"{terminal(each.name + ' = ')} {_one_of(map(terminal, each.values))}" for each in texts]
    if amounts:
        number = _one_of([each.literal for each in passage.numbers] or ["0"])
        compares = passage.role == "seen" and passage.has(cues.COMPARISON)
        signs = ((cues.SCALED, "*"), (cues.DECREASED, "-"), (cues.INCREASED, "+"))
        change = next((sign for signal, sign in signs if passage.has(signal)), None)
        if passage.role == "suppose" and passage.numbers and change:
            options += [f"{terminal(f'{name} = {name} {change} ')} {number}" for name in amounts]
        else:
            relations = [" = ", " > ", " < ", " >= ", " <= "] if compares else [" = "]
            options.append(f"{_one_of(amounts)} {_one_of(relations)} {number}")
    line = f'"{passage.role}: " setting (", " setting){{0,7}}'
    return _rules(root=f'({line}{" | skip" * may_skip}) "\\n"', setting=" | ".join(options), skip='"skip"')


def target_grammar(passage: Passage, truths: list[str], amounts: list[str], texts: list[Variable], pair: bool) -> str:
    """What is asked about: one event or amount, or a pair."""
    options = [f'"not "? {_one_of(truths)}'] if truths else []
    options += [f"{terminal(each.name + ' == ')} {_one_of(map(terminal, each.values))}" for each in texts]
    if amounts:
        numbers = [each.literal for each in passage.numbers if not each.may_be_a_pronoun]
        comparisons = [" > ", " < ", " >= ", " <= "] if passage.has(cues.COMPARISON) else [" == "]
        options.append(_one_of(amounts) + (f" ({_one_of(comparisons)} {_one_of(numbers)})?" if numbers else ""))
    joints = [" -> "] + [" and "] * bool(re.search(r"\b(?:and|but|nor)\b", passage.text))
    joints += [" or "] * passage.has(cues.DISJUNCTION)
    second = f"{_one_of(joints)} target" if pair else ""
    return _rules(root=f'"ask: " target {second} "\\n"', target=" | ".join(options))


def _list_of(rule: str, text: str) -> str:
    return f'{rule} (", " {rule}){{0,3}}' if re.search(r", |\b(?:and|or)\b", text) else rule


def _with_bare_seen(forms: Iterable[str]) -> str:
    # An observation is read once all the variables are known, so for now its label is enough.
    return f'({" | ".join(form for form in forms if form != "seen")}) "\\n" | "seen:"'


def _operators(passage: Passage, has_amounts: bool) -> list[str]:
    operators = []
    if passage.has(cues.CONJUNCTION) or len(cues.CONDITION.findall(passage.text)) > 1 or " who " in passage.text:
        operators.append("and")
    if passage.has(cues.DISJUNCTION) or passage.has(cues.EXCEPTION) or passage.chance:
        operators.append("or")
    if has_amounts or passage.has(cues.ARITHMETIC):
        operators += ["+", "-", "*", "/"]
    if passage.has(cues.COMPARISON):
        operators += [">", "<", ">=", "<="]
    elif passage.has(cues.EXCLUSIVE) or (has_amounts and passage.has(cues.CONDITION)):
        operators += ["==", "!="]
    if has_amounts and passage.has(cues.CONDITION):
        operators += ["if", "else"]
    return [f" {operator} " for operator in operators]


def _spoken_of(text: str, story: Story) -> set[str]:
    clauses = clauses_of(text)
    return {name for name, each in story.variables.items() if any(shared(clause, each.stems) for clause in clauses)}


def _name_words(text: str) -> list[str]:
    """The words that a new name may be made of, with and without their endings."""
    words = [word.lower() for word in words_of(text) if word not in _NEVER_IN_NAMES]
    bare = [word.removesuffix(ending) for word in words for ending in ("s", "es", "ed", "ing") if len(word) > 4]
    return [word for word in dict.fromkeys(words + bare) if word == "a" or word not in _NEVER_IN_NAMES]


def _names(known: Iterable[str], words: list[str], counts: bool = False) -> str:
    """A known name, or up to four words, one of which says something. What is counted may be named by a light word."""
    options = [terminal(name) for name in dict.fromkeys(known)]
    parts = [word for word in words if f"_{word}".isidentifier()]
    if starts := [word for word in parts if word.isidentifier()]:
        light = [word for word in starts if stem(word) in LIGHT_STEMS and not counts]
        telling = [word for word in starts if word not in light]
        opening = f'({_one_of(light)} "_")? {_one_of(telling)}' if light and telling else _one_of(starts)
        options.append(f'{opening} ("_" {_one_of(parts)}){{0,2}}')
    return " | ".join(options)


def _one_of(texts: Iterable[str]) -> str:
    return f"({' | '.join(map(terminal, dict.fromkeys(texts)))})"


def _rules(**rules: str) -> str:
    """Only the rules that the root reaches."""
    reached = ["root"]
    for name in reached:
        used = re.findall(r"[a-z]+", re.sub(r'"(?:\\.|[^"\\])*"', "", rules[name]))
        reached += [each for each in dict.fromkeys(used) if each not in reached]
    return "".join(f"{name} ::= {rules[name]}\n" for name in reached)
