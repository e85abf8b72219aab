"""Hold a draft against its text. No check knows a word of any language.

A fault is never right. A doubt is usually a misreading, but a text can mean it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction

from agentcf.compiler.context import Context, Interpretation
from agentcf.compiler.draft import Draft, Rejected, parts_of
from agentcf.compiler.merging import misspelt, statement_of, subject_of, unsigned
from agentcf.compiler.queries import VALUED
from agentcf.compiler.text import literals_in, numerals_in
from agentcf.language.arithmetic import constant
from agentcf.language.expression import DISTRIBUTIONS, Expr, name, names_in, settings_in, walk
from agentcf.language.printer import unparse
from agentcf.language.statements import Domain, Fact, Latent, Mechanism, Statement

FREE = frozenset(map(Fraction, (0, 1)))
_ROUTED = re.compile(r"(E|P|change|why)\((\w+)\)")


def faults_of_draft(draft: Draft, sentences: list[str], context: Context) -> Iterator[str]:
    """Its citations, conversions and numbers must all be the text's."""
    parts, text = parts_of(draft), " ".join(sentences)
    if any(not 1 <= number <= len(sentences) for part in parts for number in part.sentences):
        yield f"A sentence is cited that does not exist. They run from 1 to {len(sentences)}."
    if any(each.name == draft.about and not each.is_only_named for each in context.subjects):
        routed_target(draft)
    for each in draft.conversions:
        shares = [numeral for numeral in numerals_in(each.written) if numeral.is_percentage]
        if not each.written.strip() or _folded(each.written) not in _folded(text):
            yield f'The conversion of "{each.written}" quotes words that the text does not have.'
        elif shares and not {*literals_in(each.value).values()} <= FREE.union(*(one.values for one in shares)):
            yield f'"{each.written}" is not {each.value}.'
    for asked in draft.questions:
        earlier = [each.sentence or "" for each in context.story.lines] if context.story else []
        if _folded(asked.unit) not in _folded(" ".join([text, known_text(context), *earlier, str(context.model)])):
            yield f'The unit "{asked.unit}" is not in the text. Copy it, or leave it empty.'
    given = FREE.union(
        *(each.values for each in numerals_in(f"{text} {known_text(context)}")),
        *(literals_in(each.value).values() for each in draft.conversions),
    )
    for part in parts:
        is_guess = part in draft.lines and (part.text.startswith("assume ") or not part.sentences)
        for written, value in literals_in(part.text).items():
            if value not in given and not is_guess:
                yield (
                    f"`{part.text}` has the number {written}, which the text does not write in digits. Declare it in "
                    "`conversions`, or write arithmetic on the text's numbers. An input with no rate needs no line."
                )


def routed_target(draft: Draft) -> tuple[str, str]:
    """What a draft asks of a pipeline or an experiment, and of which metric."""
    if len(draft.questions) != 1 or not (target := _ROUTED.fullmatch(draft.questions[0].target.strip())):
        raise Rejected("Give one question, whose target is `E(METRIC)`, `change(METRIC)` or `why(success)`.")
    return target[1], target[2]


def known_text(context: Context) -> str:
    """Where else a draft's numbers may come from."""
    if (story := context.story) is None:
        return " ".join(map(str, context.subjects))
    question = [story.question.query, story.question.unit] if story.question else []
    return " ; ".join([*(each.line for each in story.lines), *story.observed, *question])


def faults_of_model(read: Interpretation, context: Context) -> Iterator[str]:
    new = _new_statements(read, context)
    is_all_guessed = all(each.assumed or isinstance(each, Domain | Latent) for each in new)
    for each in new:
        if not isinstance(each, Mechanism):
            continue
        draws = [node for node in walk(each.expression) if node.op in DISTRIBUTIONS]
        is_prior = each.expression in draws and not names_in(each.expression)
        unsourced = [] if each.assumed else [node for node in draws if _is_made_of_ones(node, each.note or "")]
        if unsourced or (is_prior and each.assumed and not each.note and not is_all_guessed):
            yield f"`{each.body()}` invents a distribution. Leave it out: an input with no rate needs no line."
        elif not each.assumed and _picks_a_coin(each.expression, coins=()):
            yield f"`{each.body()}` turns rates into a mechanism. Give each rate as `P({each.variable} | ...) = ...`."


def doubts_about(draft: Draft, sentences: list[str], read: Interpretation, context: Context) -> Iterator[str]:
    for question in read.questions:
        for node in dict.fromkeys(each for each in walk(question.expression) if each.op in VALUED):
            yield from _idle(node, is_alone=node == question.expression)
    new = [each for each in _new_statements(read, context) if isinstance(each, Mechanism)]
    coins = {each.variable: each.note for each in new if each.expression.op == "bernoulli"}
    for each in new:
        # Chance events of their own are seldom told in the very sentence that gives the rule.
        if _picks_a_coin(each.expression, [key for key, note in coins.items() if note == each.note]):
            yield f"`{each.body()}` takes its branches' chances to be independent. Are they only rates?"
    if read.questions and not (context.story and context.story.lines):
        yield from _idle_priors(new, read)
        yield from _lone_rates(_new_statements(read, context))
    yield from _near_names(_new_statements(read, context), read)
    yield from _unused_numbers(draft, sentences)


def unused_sentences(draft: Draft, sentences: list[str]) -> list[int]:
    used = {*draft.unused_sentences, *(number for part in parts_of(draft) for number in part.sentences)}
    return [number for number in range(1, len(sentences) + 1) if number not in used]


def _unused_numbers(draft: Draft, sentences: list[str]) -> Iterator[str]:
    """Only percentages and decimals: whole numbers are as often dates, times and names."""
    parts = [*(each.text for each in parts_of(draft)), *(each.written for each in draft.conversions)]
    used = {value for each in (*parts, *draft.unused_numbers) for value in literals_in(each).values()}
    used |= {value for each in (*parts, *draft.unused_numbers) for one in numerals_in(each) for value in one.values}
    cited = {number for part in parts_of(draft) for number in part.sentences}
    for number, sentence in enumerate(sentences, 1):
        for each in numerals_in(sentence) if number in cited or number not in draft.unused_sentences else ():
            if each.is_rate and not (each.values - FREE) & used:
                yield f"The number {each.written} is not used."


def _near_names(new: Sequence[Statement], read: Interpretation) -> Iterator[str]:
    defined = [subject_of(each) or "" for each in map(statement_of, read.story.lines) if not isinstance(each, Domain)]
    for each in new:
        if isinstance(each, Domain) and not each.note and (meant := misspelt(each.variable, defined)):
            yield f"Nothing defines `{each.variable}`. Did you mean `{meant}`?"


def _lone_rates(new: Sequence[Statement]) -> Iterator[str]:
    """A rule's cause with a rate in one group, and nothing else, is most often a prior that gained a condition."""
    facts = [each for each in new if isinstance(each, Fact)]
    rated = Counter(map(subject_of, facts))
    causes = {variable for each in new if isinstance(each, Mechanism) for variable in names_in(each.expression)}
    for each in facts:
        if (variable := subject_of(each)) in causes and rated[variable] == 1 and each.left.given:
            yield f"`{each.body()}` is the only rate of `{variable}`. Does it hold in that group alone?"


def _idle_priors(mechanisms: Sequence[Mechanism], read: Interpretation) -> Iterator[str]:
    """A rate that nothing reads is most often one thing under two names."""
    written = [*(each.line for each in read.story.lines), *(each.query for each in read.questions)]
    words = Counter(word for each in written for word in {*re.findall(r"\w+", each)})
    for each in mechanisms:
        if each.expression.op in DISTRIBUTIONS and words[each.variable] == 1:
            yield f"`{each.variable}` has a rate, and nothing reads it. Does another name stand for it?"


def _new_statements(read: Interpretation, context: Context) -> list[Statement]:
    standing = context.story.lines if context.story else ()
    return [] if read.given else [statement_of(each) for each in read.story.lines if each not in standing]


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _is_made_of_ones(draw: Expr, sentence: str) -> bool:
    """`bernoulli(1 / (1 + 1))` and `uniform(0, 1)` need no number from the text, and so may have none."""
    is_certain = draw.op == "bernoulli" and constant(draw.args[0]) in FREE
    is_free = all(node.number in FREE for node in walk(draw) if node.op == "number")
    is_stated = any("1" in each.readings for each in numerals_in(sentence))
    return is_free and not (is_certain or is_stated or names_in(draw))


def _picks_a_coin(rule: Expr, coins: Sequence[str]) -> bool:
    """Whether some cause decides which of two unrelated coins is read. Two rates do not say that they are unrelated."""
    for cause in {*names_in(rule)} - {*coins}:
        off, on = (_live_coins(rule, cause, value, coins) for value in (False, True))
        if isinstance(off, set) and isinstance(on, set) and off and on and off.isdisjoint(on):
            return True
    return False


def _live_coins(node: Expr, cause: str, value: bool, coins: Sequence[str]) -> bool | set[Expr]:
    """The truth value that a rule has once the cause is set, or else the coins that it still reads."""
    if node.op == "bernoulli" or (node.op == "name" and node.text in coins):
        return {node}
    if node.op == "name" and node.text == cause:
        return value
    parts = [_live_coins(each, cause, value, coins) for each in node.args]
    if node.op == "not" and isinstance(parts[0], bool):
        return not parts[0]
    if node.op == "if" and isinstance(parts[1], bool):
        return parts[0] if parts[1] else parts[2]
    if node.op in ("and", "or") and any(each is (node.op == "or") for each in parts):
        return node.op == "or"
    return {coin for each in parts if isinstance(each, set) for coin in each}


def _idle(term: Expr, is_alone: bool) -> Iterator[str]:
    """A term that the evidence answers by itself."""
    subjects, given, _ = term.parts
    seen = dict(filter(None, map(_pinned, given)))
    changes = [each for each in settings_in(term) if each.args != (name(each.text),)]
    asked = {variable for each in subjects for variable in names_in(each)}
    if not settings_in(term) and is_alone and asked <= seen.keys():
        yield f"`{unparse(term)}` asks about what was observed. Is something supposed, or was it not observed?"
    elif (
        is_alone
        and changes
        and all(each.op == "set" and seen.get(each.text) == _value(each.args[0]) for each in changes)
    ):
        yield f"`{unparse(term)}` supposes what was observed anyway. Is a value the wrong way round?"
    elif any(each.op == "name" and each.text in {one.text for one in changes} for each in map(_outcome, subjects)):
        yield f"`{unparse(term)}` asks about the very thing that it supposes. Which outcome is meant?"


def _pinned(event: Expr) -> tuple[str, object] | None:
    if (variable := unsigned(event)).op == "name":
        return variable.text, float(event.op == "name")
    if event.op == "compare" and event.text == "==" and event.args[0].op == "name":
        return event.args[0].text, _value(event.args[1])
    return None


def _value(expr: Expr) -> object:
    return expr if (number := constant(expr)) is None else number


def _outcome(subject: Expr) -> Expr:
    subject = unsigned(subject)
    return subject.args[0] if subject.op == "world" else subject
