"""Questions about a Python function: its ranges come from the prose, and the answer is the set of possible outputs."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agentcf.compiler.context import Interpretation
from agentcf.compiler.draft import CannotCompile, Cited, Rejected, source_of
from agentcf.compiler.merging import statement_in
from agentcf.compiler.queries import VALUED, evidence_in, with_evidence
from agentcf.compiler.shorthand import whole_numbers
from agentcf.engine import query
from agentcf.errors import ModelError, QueryError
from agentcf.language import Answer, Model
from agentcf.language.answer import Distribution, Reading
from agentcf.language.arithmetic import constant
from agentcf.language.expression import Expr, equals, had, literal, name, names_in, rewrite, settings_in, term
from agentcf.language.functions.parameters import OTHER
from agentcf.language.functions.program import (
    Program,
    defaults_of,
    names_used,
    outermost,
    read_program,
    scope_of,
    syntax_tree,
)
from agentcf.language.functions.ranges import Range, listed
from agentcf.language.functions.translation import FAILS, RESULT, translate
from agentcf.language.model import structure_of
from agentcf.language.printer import unparse
from agentcf.language.query import read_query
from agentcf.language.statements import Domain

SAME_CALL = "Whatever is not changed stays as it was in the call that was seen, hidden inputs and draws included."
NEW_CALL = "The new call has hidden inputs of its own, so the output that was seen says nothing about it."


def program_in(code: str, prose: str) -> Program:
    """The function that the prose calls or names, or else the only one that no other calls."""
    functions = {key: each for key, each in scope_of(syntax_tree(code)).items() if isinstance(each, ast.FunctionDef)}
    called = {key: each for key, each in functions.items() if re.search(rf"\b{re.escape(key)}\(", prose)}
    candidates = outermost(called) or outermost(functions)
    candidates = [each for each in candidates if re.search(rf"\b{re.escape(each)}\b", prose)] or candidates
    if len(candidates) > 1:
        raise CannotCompile(f"The question could be about any of {', '.join(candidates)}. Ask about one, by name.")
    return read_program(code, name=next(iter(candidates), None))


def variables_of(program: Program) -> list[str]:
    constants = [key for key, each in program.scope.items() if isinstance(each, ast.expr)]
    return list(dict.fromkeys([*program.parameters, *names_used(program.function, ast.Store), *constants, RESULT]))


def about_function(
    read: Interpretation, lines: Sequence[Cited], sentences: list[str], program: Program
) -> Interpretation:
    ranges, cited = {}, {}
    for line in lines:
        variable, values = _range(line.text)
        if variable not in program.parameters:
            raise Rejected(f"`{line.text}` is not about a parameter of `{program.name}`. Remove it.")
        ranges[variable], cited[variable] = values, source_of(line.sentences, sentences)
    queries = [_with_defaults(each.expression, program) for each in read.questions]
    passed = _passed(queries, program)
    model = _translated(program, ranges, passed)
    questions, assumptions, warnings = [], [], []
    for question, asked in zip(read.questions, queries, strict=True):
        asked = _with_other_texts(asked, model)
        if any(each.op == "redraw" for each in settings_in(asked)):
            asked = _afresh(asked, program)
            assumptions.append(NEW_CALL)
        elif settings_in(asked) and evidence_in(asked):
            assumptions.append(SAME_CALL)
        if (returning := _if_it_returns(asked, model, program)) != asked:
            warnings.append(
                f"`{program.name}` may also raise an exception, or return None. "
                "The answer is for the cases in which it does not."
            )
        questions.append(question.model_copy(update={"query": unparse(returning)}))
    declared = (each for each in model.statements if getattr(each, "variable", None) in cited)
    story = read.story.having(
        lines=tuple(Reading(line=each.body(), sentence=cited[getattr(each, "variable", "")]) for each in declared),
        assumptions=tuple(dict.fromkeys([*read.story.assumptions, *assumptions])),
    )
    return Interpretation(story, tuple(questions), warnings=tuple(dict.fromkeys(warnings)), given=model)


def _translated(program: Program, stated: dict[str, Range], passed: dict[str, Range]) -> Model:
    """The values that the question passes take the place of defaults, and may be what bounds a loop."""
    with suppress(ModelError):
        defaults = defaults_of(program.function)
        return translate(program, {key: each for key, each in passed.items() if key in defaults} | stated)
    try:
        return translate(program, passed | stated)
    except ModelError as error:  # No other draft would mend the code.
        raise CannotCompile(str(error)) from None


def _range(text: str) -> tuple[str, Range]:
    if found := whole_numbers(text):
        return found[0], replace(listed(found[1]), uniform=found[2])
    if not isinstance(domain := statement_in(text), Domain):
        raise Rejected(f"`{text}` is not a range. Write `r in 0..9`, `r ~ 0..9` or `r in {{2, 5}}`, or remove it.")
    return domain.variable, listed(domain.values) if domain.values else Range(None)


def _arguments(asked: Expr) -> dict[str, Expr]:
    return {each.args[0].text: each.args[1] for each in evidence_in(asked) if each.text == "=="}


def _with_defaults(asked: Expr, program: Program) -> Expr:
    """A parameter that is changed, and of which nothing was seen, had its default."""
    changed = {each.text for each in settings_in(asked)} - {
        key for each in evidence_in(asked) for key in names_in(each)
    }
    defaults = [(key, each) for key, each in defaults_of(program.function).items() if key in changed]
    plain = [(key, each.value) for key, each in defaults if isinstance(each, ast.Constant)]
    return with_evidence(
        asked, [equals(name(key), literal(each)) for key, each in plain if isinstance(each, float | int)]
    )


def _passed(queries: Sequence[Expr], program: Program) -> dict[str, Range]:
    """The numbers that a parameter had or is given, unless what it was is unknown and matters."""
    values: dict[str, list[float]] = {}
    for asked in queries:
        seen = _arguments(asked)
        supposed = [(each.text, each.args[0]) for each in settings_in(asked) if each.op == "set"]
        for variable, value in [*seen.items(), *supposed]:
            number = constant(rewrite(value, lambda node: seen.get(node.text) if node.op == "name" else None))  # noqa: B023
            if variable in program.parameters and (variable in seen or not evidence_in(asked)) and number is not None:
                values.setdefault(variable, []).append(number)
    return {variable: listed(found) for variable, found in values.items()}


def _with_other_texts(asked: Expr, model: Model) -> Expr:
    """One value stands for every text that the function does not mention."""
    texts = structure_of(model).texts

    def known(node: Expr) -> Expr | None:
        values = texts.get(node.text if node.op == "set" else node.args[0].text if node.op == "compare" else "")
        if values and OTHER in values and node.args[-1].op == "text" and node.args[-1].text not in values:
            return node._replace(args=(*node.args[:-1], literal(OTHER)))
        return None

    return rewrite(asked, known)


def _afresh(asked: Expr, program: Program) -> Expr:
    """A new call keeps the arguments that were passed, and nothing else of the one that was seen."""
    redrawn = {each.text for each in settings_in(asked) if each.op == "redraw"}
    stale = [each for each in evidence_in(asked) if not {*names_in(each)} <= program.parameters.keys() - redrawn]

    def undrawn(node: Expr) -> Expr | None:
        return (
            had(node.args[0], *(each for each in node.args[1:] if each.op != "redraw")) if node.op == "world" else None
        )

    return rewrite(with_evidence(asked, (), stale), undrawn)


def _if_it_returns(asked: Expr, model: Model, program: Program) -> Expr:
    """Leave out the cases in which the changed call has no output."""
    if FAILS not in model.variables or asked.op not in VALUED or FAILS in names_in(asked):
        return asked
    subjects, given, do = asked.parts
    fails = had(name(FAILS), *dict.fromkeys(each for subject in subjects for each in settings_in(subject)))
    chance = query(model, unparse(term("P", (fails,), given, do)))
    low, high = (chance.value, chance.value) if chance.value is not None else chance.bounds or (0, 1)
    if low == 1:
        raise CannotCompile(f"There is no output: `{program.name}` would raise an exception, or return None.")
    returns = Expr("list", (*given, Expr("not", (fails,))))
    return asked._replace(args=(asked.args[0], returns, asked.args[2])) if high else asked


def with_outputs(answer: Answer, model: Model) -> Answer:
    """Give both the possible values and, where there is one, the point or the range."""
    answer = answer.model_copy(update={"others": tuple(with_outputs(each, model) for each in answer.others)})
    if answer.status == "abstained":
        return answer
    asked = read_query(answer.query or "")
    if asked.text == ">" and asked.args[0].op == "P" and constant(asked.args[1]) == 0 and answer.verdict == "unknown":
        # It could have, since some hidden input that fits gives it.
        return answer.model_copy(update={"verdict": "yes"}) if answer.sharp else answer
    if asked.op not in ("E", "distribution"):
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
