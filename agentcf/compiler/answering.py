"""Have the engine answer an interpretation, and attach the model and the query that it came to."""

from agentcf.compiler.context import Interpretation, Question, model_text
from agentcf.compiler.paraphrase import paraphrase
from agentcf.compiler.sensitivity import sensitivities
from agentcf.engine import query
from agentcf.errors import ModelError
from agentcf.language import Answer, Model
from agentcf.language.answer import Reading, Verdict
from agentcf.language.model import structure_of
from agentcf.language.structure import Variable

CERTAIN = 1e-9


def answer_to(read: Interpretation) -> Answer | None:
    """To the text's first question, with the rest in `others`. If it asks none, to the story's last, if any."""
    questions = read.questions or filter(None, [read.story.question])
    model = read.given or (read.story.model if read.story.question else None)
    answers = [_evaluated(read, model, each) for each in questions] if model else []
    return answers[0].model_copy(update={"others": tuple(answers[1:])}) if answers else None


def abstention(reason: str, best: Interpretation | None = None) -> Answer:
    """It shows the best reading, for the user to correct."""
    answer = Answer(status="abstained", reason=reason)
    if best is None:
        return answer
    if (question := next(iter(best.questions), best.story.question)) is None:
        return answer.model_copy(update={"readings": best.story.lines})
    try:
        return _with_source(answer, best, question, best.given or best.story.model)
    except ModelError:
        return _with_source(answer, best, question, None)


def _evaluated(read: Interpretation, model: Model, question: Question) -> Answer:
    def evaluate(model: Model) -> Answer:
        answer = query(model, question.query)
        undecided = answer.verdict is None and answer.result is None and answer.status != "abstained"
        if question.yes_no and undecided and question.expression.op == "P":
            return answer.model_copy(update={"verdict": _verdict(answer)})
        return answer

    answer = evaluate(model)
    if answer.assumption_laden:
        answer = answer.model_copy(update={"sensitivity": sensitivities(model, answer, evaluate)})
    return _with_source(answer, read, question, model)


def _verdict(answer: Answer) -> Verdict:
    """Yes or no only if the event is certain, or impossible, in every model that the text allows."""
    low, high = (answer.value, answer.value) if answer.value is not None else answer.bounds or (0, 1)
    return "yes" if low > 1 - CERTAIN else "no" if high < CERTAIN else "unknown"


def _is_event(variable: Variable) -> bool:
    rule = variable.mechanism
    return variable.values == (0, 1) or bool(rule and rule.op in ("bernoulli", "and", "or", "not", "compare"))


def _with_source(answer: Answer, read: Interpretation, question: Question, model: Model | None) -> Answer:
    variables = structure_of(model).variables if model else {}
    events = frozenset(name for name, each in variables.items() if _is_event(each))
    return answer.model_copy(
        update={
            "model": str(model or model_text(read.story.lines)),
            "query": question.query,
            "paraphrase": paraphrase(question.expression, events),
            "unit": question.unit or None,
            "readings": (*read.story.lines, Reading(line=question.query, sentence=question.asked)),
            "assumptions": (*answer.assumptions, *read.story.assumptions),
            "warnings": (*answer.warnings, *read.warnings),
        }
    )
