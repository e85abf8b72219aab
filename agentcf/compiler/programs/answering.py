"""Answer a question that holds a Python function, with the set of outputs that are possible."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from agentcf.compiler.answering import CERTAIN, answer_question, check_question, evaluate_draft
from agentcf.compiler.draft import CannotCompile, Draft
from agentcf.compiler.programs.mentions import Unplaced
from agentcf.compiler.programs.reading import Asked, NotAboutValues, read_question
from agentcf.compiler.programs.restating import restated
from agentcf.compiler.programs.subject import Subject, subject_of
from agentcf.engine import query
from agentcf.errors import ModelError, QueryError
from agentcf.language import Answer, Model
from agentcf.language.answer import Distribution, Reading
from agentcf.language.functions.ranges import Range
from agentcf.language.functions.translation import FAILS, translate
from agentcf.language.printer import unparse
from agentcf.language.query import read_query
from agentcf.language.statements import Domain, Mechanism
from agentcf.language.tokens import Fault
from agentcf.llm.exchange import Dialogue

SAME_CALL = "Whatever is not changed stays as it was in the call that was seen, hidden inputs and draws included."
NEW_CALL = "The new call has hidden inputs of its own, so the output that was seen says nothing about it."
RESTATED = "The embedded model restated the question. Check that the query says what you meant."
_CHANCE = re.compile(r"(?i)\b(?:probability|chances?|how likely|odds|how often)\b")
_MEAN = re.compile(r"(?i)\b(?:on average|(?:expected|average|mean) (?:value|output|result|return))\b[^\n]*\?")
_POSSIBILITY = re.compile(r"(?im)(?:^|, )(?:could|can|might|is it possible)\b")


def answer_about_function(question: str, small: bool) -> Dialogue[Answer]:
    """A hosted model writes the query. Beside a `small` one, rules do, with its help where they fall short."""
    try:
        subject = subject_of(question)
        check_question(subject.prose.text, small)
        if small:
            with suppress(NotAboutValues):
                return (yield from _by_rules_or_restated(subject))
        model, prose = _for_a_language_model(subject)
        answer = yield from answer_question(prose, model, small, deterministic=False)
        return _with_outputs(answer, model)
    except (CannotCompile, ModelError, QueryError, Fault) as error:
        return Answer(status="abstained", reason=str(error))


def _for_a_language_model(subject: Subject) -> tuple[Model, str]:
    """The model declares the parameters' ranges, so their numbers are taken out of the question."""
    parameters = {*subject.words.parameters}
    declared = tuple(
        each for each in subject.prose.ranges if each.names and {*each.names} <= parameters and each.range.values
    )
    read: Mapping[str, Range] = {}
    with suppress(CannotCompile):
        read = read_question(subject).ranges
    unnamed = [each.range for each in subject.prose.ranges if not each.names]
    ranges = {name: each for name, each in read.items() if each in unnamed}
    ranges |= {name: each.range for each in declared for name in each.names}
    try:
        model = translate(subject.program, ranges)
    except ModelError:  # A loop may be bounded by the values that the question passes.
        model = translate(subject.program, {**ranges, **read})
    return model, subject.prose.without(declared, "in its declared range").replace("\n", "\n\n")


def _by_rules_or_restated(subject: Subject) -> Dialogue[Answer]:
    try:
        return _by_rules(subject)
    except Unplaced as why:
        asks_more = _CHANCE.search(subject.prose.text) or _MEAN.search(subject.prose.text)
        if not asks_more and (plainer := (yield from restated(subject))):
            with suppress(CannotCompile, QueryError):  # An impossible call shows that the restatement is wrong.
                answer = _by_rules(plainer)
                return answer.model_copy(update={"warnings": (*answer.warnings, RESTATED)})
        raise why


def _by_rules(subject: Subject) -> Answer:
    asked, text = read_question(subject), subject.prose.text
    model = translate(subject.program, asked.ranges)
    asked, warnings = _if_it_returns(asked, model, subject)
    target, chance = asked.in_changed_world(asked.target), bool(_CHANCE.search(text))
    if asked.event:
        question = asked.term("P", f"{target} {asked.event}")
    else:
        question = asked.term("E" if _MEAN.search(text) else "distribution", target)
    assumptions = (NEW_CALL,) if asked.afresh else (SAME_CALL,) * bool(asked.changes and asked.given)
    lines, sentences = _declarations(model, subject, asked.ranges), " ".join(text.splitlines())
    draft = Draft(lines, question, sentences, bool(asked.event) and not chance, assumptions, warnings)
    answer = evaluate_draft(draft, model)
    if draft.yes_no and _POSSIBILITY.search(text) and answer.status != "abstained":
        return answer.model_copy(update={"verdict": "yes" if _span(answer)[1] > 0 else "no"})
    return _with_outputs(answer, model)


def _declarations(model: Model, subject: Subject, ranges: Mapping[str, Range]) -> tuple[Reading, ...]:
    stated = {name: each for each in subject.prose.ranges for name in each.names if ranges.get(name) == each.range}
    return tuple(
        Reading(line=str(line), sentence=subject.prose.sentence(stated[line.variable].start))
        for line in model.statements
        if isinstance(line, Domain | Mechanism) and line.variable in stated
    )


def _span(chance: Answer) -> tuple[float, float]:
    return (chance.value, chance.value) if chance.value is not None else chance.bounds or (0, 1)


def _if_it_returns(asked: Asked, model: Model, subject: Subject) -> tuple[Asked, tuple[str, ...]]:
    """Leave out the cases in which the changed call has no output."""
    if FAILS not in model.variables:
        return asked, ()
    fails, name = asked.in_changed_world(FAILS), subject.program.name
    low, high = _span(query(model, asked.term("P", fails)))
    if low > 1 - CERTAIN:
        raise CannotCompile(f"There is no output: `{name}` would raise an exception, or return None.")
    if not high:
        return asked, ()
    warning = f"`{name}` may also raise an exception, or return None. The answer is for the cases in which it does not."
    return replace(asked, given=(*asked.given, f"not {fails}")), (warning,)


def _with_outputs(answer: Answer, model: Model) -> Answer:
    """Give both the possible values and, where there is one, the point or the range."""
    if answer.status == "abstained" or (asked := read_query(answer.query or "")).op not in ("E", "distribution"):
        return answer
    if asked.op == "E":
        return answer.model_copy(update={"result": query(model, unparse(asked._replace(op="distribution"))).result})
    if not isinstance(answer.result, Distribution):
        try:
            mean = query(model, unparse(asked._replace(op="E")))
        except QueryError:  # Text has no range.
            return answer
        span = {key: getattr(mean, key) for key in ("status", "bounds", "sharp", "reason")}
        return answer.model_copy(update=span) if mean.bounds else answer
    possible = answer.result.possible
    numbers = [each for each in possible if not isinstance(each, str)]
    if len(possible) == 1:
        point = {"value": float(numbers[0])} if numbers else {}
        return answer.model_copy(update={"status": "identified", "reason": None, "interval": None, **point})
    if possible and answer.status != "identified":
        ends = {"bounds": (float(min(numbers)), float(max(numbers))), "sharp": True} if numbers else {}
        reason = "several values of the hidden inputs fit, and nothing says how likely each is"
        return answer.model_copy(update={"status": "bounded", "reason": reason, **ends})
    return answer
