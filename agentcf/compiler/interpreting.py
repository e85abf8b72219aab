"""Make a draft into a model and queries, on top of its context."""

from collections.abc import Sequence

from agentcf.compiler.completion import as_drafted, completed
from agentcf.compiler.context import Context, Interpretation, Question, Story, reading_of, updated
from agentcf.compiler.draft import Asked, Draft, Rejected, source_of
from agentcf.compiler.functions import about_function
from agentcf.compiler.merging import merged, statement_in, statement_of
from agentcf.compiler.queries import built, read_settings, read_target, with_case
from agentcf.compiler.shorthand import statements_of
from agentcf.language.expression import Expr, names_in
from agentcf.language.printer import unparse
from agentcf.language.query import read_events
from agentcf.language.statements import Arrows, Statement


def interpret(draft: Draft, sentences: list[str], context: Context) -> Interpretation:
    if not draft.questions and context.story is None:
        raise Rejected("The draft asks nothing. Give the question, or say in `cannot_answer` that there is none.")
    before = Story() if draft.new_story or context.story is None else context.story
    news = [event for each in draft.observed for event in read_events(each.text)]
    forgotten = [name for each in draft.forgotten for event in read_events(each.text) for name in names_in(event)]
    story = with_case(before, updated(before.events, news, forgotten))
    questions = tuple(_question(each, story.events, sentences) for each in draft.questions)
    conversions = (f'"{each.written}" is read as {each.value}.' for each in draft.conversions)
    story = story.having(
        question=questions[-1] if questions else story.question,
        assumptions=tuple(dict.fromkeys([*story.assumptions, *conversions])),
    )
    read = Interpretation(story, questions, draft.new_story and bool(context.story and context.story.lines))
    if context.program:
        return about_function(read, draft.lines, sentences, context.program)
    if context.model:
        if draft.lines or draft.dropped:
            raise Rejected("The user's model cannot be changed. Leave `lines` empty.")
        return Interpretation(story, questions, given=context.model)
    if draft.lines or draft.dropped:
        standing = _without(as_drafted([*map(statement_of, before.lines)]), [each.text for each in draft.dropped])
        new = as_drafted(statements_of(draft.lines, sentences, context.deterministic, standing))
        case = [*story.events, *(each.expression for each in questions)]
        story = story.having(lines=tuple(map(reading_of, completed(merged(standing, new), case))))
    return Interpretation(story, questions, read.is_new_story)


def _question(asked: Asked, observed: Sequence[Expr], sentences: list[str]) -> Question:
    supposed = [change for each in asked.supposed for change in read_settings(each.text)]
    query = built(read_target(asked.target.strip()), supposed, () if asked.in_general else observed)
    cited = [*asked.sentences, *(number for each in asked.supposed for number in each.sentences)]
    words = source_of(cited, sentences) or sentences[-1]
    return Question(query=unparse(query), asked=words, yes_no=asked.yes_no, unit=" ".join(asked.unit.split()))


def _without(statements: list[Statement], dropped: list[str]) -> list[Statement]:
    """An arrow can be withdrawn from a line that draws several. Its variables stay."""
    for text in dropped:
        gone = as_drafted([statement_in(text.replace("=>", "->").replace("-> not ", "-> "))])
        edges = {edge for each in gone if isinstance(each, Arrows) for edge in each.edges}
        kept: list[Statement] = []
        for each in statements:
            if isinstance(each, Arrows) and edges & {*each.edges}:
                left = [edge for edge in each.edges if edge not in edges]
                kept += [Arrows(((x,), (y,)), assumed=each.assumed, note=each.note) for x, y in left]
            elif each.body() not in {line.body() for line in gone}:
                kept.append(each)
        if kept == statements:
            raise Rejected(f"`{text}` cannot be dropped, since the model has no such line.")
        linked = {name for each in kept if isinstance(each, Arrows) for group in each.groups for name in group}
        linked |= {getattr(each, "variable", "") for each in kept}
        loose = sorted({name for edge in edges for name in edge} - linked)
        statements = [*kept, *(statement_in(f"{name} in {{0, 1}}") for name in loose)]
    return statements
