"""From an English question to an `Answer`: compile it, have the engine evaluate it, and show the working."""

from agentcf.compiler.draft import CannotCompile, Draft
from agentcf.compiler.english.notes import with_notes_as_lists
from agentcf.compiler.sensitivity import sensitivities
from agentcf.compiler.sentences import split_sentences
from agentcf.compiler.stories.reading import read_question_text
from agentcf.compiler.stories.vocabulary import variables_of
from agentcf.compiler.structured import compile_structured
from agentcf.engine import query
from agentcf.errors import ModelError, QueryError
from agentcf.language import Answer, Model, parse
from agentcf.language.answer import Reading, Verdict
from agentcf.llm.exchange import Dialogue

MAX_CHARACTERS = 20_000
MAX_CHARACTERS_SMALL = 3_000
"""Every phrase is held against every variable, and a longer story is better kept in a model file."""
CERTAIN = 1e-9


def check_question(question: str, small: bool) -> None:
    if not isinstance(question, str) or not split_sentences(question[:MAX_CHARACTERS]):
        raise QueryError('The question is empty or is not text. Ask it in English: "... Would ... have happened?"')
    limit = MAX_CHARACTERS_SMALL if small else MAX_CHARACTERS
    if len(question) > limit:
        raise QueryError(
            f"The question has {len(question):,} characters, past this language model's limit of {limit:,}. "
            "Put the rules in a model file, and ask about that."
        )


def answer_question(question: str, given: Model | None, small: bool, deterministic: bool) -> Dialogue[Answer]:
    """With `given`, only the query is compiled."""
    check_question(question, small)
    sentences = split_sentences(with_notes_as_lists(question) if small else question)
    try:
        if not small:
            return (yield from compile_structured(sentences, given, deterministic, lambda d: evaluate_draft(d, given)))
        known = variables_of(given, question) if given else None
        draft = yield from read_question_text(sentences, known, deterministic)
    except (CannotCompile, ModelError, QueryError) as error:
        return Answer(status="abstained", reason=str(error))
    try:
        return evaluate_draft(draft, given)
    except (ModelError, QueryError) as error:
        failed = Answer(status="abstained", reason=f"The question as it was read has no answer. {error}")
        return _with_working(failed, draft, str(given or draft.model))


def evaluate_draft(draft: Draft, given: Model | None) -> Answer:
    def evaluate(model: Model) -> Answer:
        answer = query(model, draft.query)
        undecided = draft.yes_no and answer.verdict is None and answer.result is None and answer.status != "abstained"
        is_probability = draft.query.startswith(("P(", "necessity", "sufficiency"))
        return answer.model_copy(update={"verdict": _verdict(answer)}) if undecided and is_probability else answer

    model = given or parse(draft.model)
    answer = evaluate(model)
    if answer.assumption_laden:
        answer = answer.model_copy(update={"sensitivity": sensitivities(model, answer, evaluate)})
    return _with_working(answer, draft, str(model))


def _verdict(answer: Answer) -> Verdict:
    """Yes or no only if the event is certain, or impossible, in every model that the text allows."""
    low, high = (answer.value, answer.value) if answer.value is not None else answer.bounds or (0, 1)
    return "yes" if low > 1 - CERTAIN else "no" if high < CERTAIN else "unknown"


def _with_working(answer: Answer, draft: Draft, model: str) -> Answer:
    return answer.model_copy(
        update={
            "model": model,
            "query": draft.query,
            "readings": (*draft.lines, Reading(line=draft.query, sentence=draft.asked)),
            "assumptions": (*answer.assumptions, *draft.assumptions),
            "warnings": (*answer.warnings, *draft.warnings),
        }
    )
