"""What a what-if takes for granted. It settles what the words left open, and each such guess comes with a warning."""

import networkx as nx

from agentcf.compiler.draft import model_text
from agentcf.compiler.english import cues
from agentcf.compiler.english.meanings import differ_in_welcome
from agentcf.compiler.english.tidying import tidy
from agentcf.compiler.sentences import split_sentences
from agentcf.compiler.stories.assembly import assemble
from agentcf.compiler.stories.case import Case, goes_against
from agentcf.compiler.stories.notation import Mention, Terms, head, mentions
from agentcf.compiler.stories.queries import written_evidence, written_setting
from agentcf.compiler.stories.story import Story
from agentcf.engine import query
from agentcf.errors import ModelError
from agentcf.language import Model, parse
from agentcf.llm.exchange import Dialogue

_IN_THE_PAST = cues.cue(r"have|\w+'ve|had|hadn't")


def presume(question: str, target: Terms, story: Story, case: Case) -> Dialogue[None]:
    """Mend the case. `question` is the sentence that asks about the `target`."""
    is_one_change = len(case.supposed) == len(target) == 1 and len(case.supposed[0]) == 1
    looks_back = is_one_change and bool(_IN_THE_PAST.search(question)) and head(target).name not in story.amounts()
    if looks_back:
        yield from _presume_the_outcome(question, head(target), story, case)
    if not story.rules:
        if looks_back:
            _presume_the_contrary(story, case, None)
        return
    try:
        model = parse(model_text(assemble(story, {*story.variables})))
    except ModelError:
        return  # The answer reports it, beside the lines.
    _drop_impossible_guesses(model, story, case)
    if looks_back:
        _presume_it_could_matter(model, head(target), case)
        _presume_the_contrary(story, case, model)


def _effects(story: Story, case: Case) -> set[str]:
    return {*nx.descendants(story.graph(), head(case.supposed[0]).name)}


def _presume_the_outcome(question: str, target: Mention, story: Story, case: Case) -> Dialogue[None]:
    """People say how it turned out. If they did not in the story's words, it is the clause that named nothing."""
    effects = _effects(story, case)
    if not case.unplaced or target.name not in effects or effects & {*case.seen_names()}:
        return
    earlier = story.variables[target.name].phrases[0]
    telling = [each for each in case.unplaced if differ_in_welcome(each.stems, earlier.stems) is not None]
    phrase = (telling or case.unplaced)[-1]
    if cues.AS_WELL.search(question):
        negated = target.negated
    elif telling:
        negated = yield from goes_against(phrase, earlier)
    else:
        negated = not target.negated
    case.seen.append((Mention(target.name, negated, phrase.text),))
    story.warnings = [each for each in story.warnings if phrase.text not in each]


def _is_possible(model: Model, seen: list[Terms]) -> bool:
    return not seen or query(model, f"P({written_evidence(seen)})").value != 0


def _drop_impossible_guesses(model: Model, story: Story, case: Case) -> None:
    """What happened was possible. So of the observations that were not read surely, keep those that the rest allow."""
    guesses = [each for each in case.seen if any(mention.guessed_from for mention in mentions(each))]
    doubtful = [each for each in case.seen if each in case.loose and each not in guesses] + guesses
    if not doubtful or _is_possible(model, case.seen):
        return
    case.seen = [each for each in case.seen if each not in doubtful]
    for each in doubtful:
        if _is_possible(model, [*case.seen, each]):
            case.seen.append(each)
        elif said := head(each).guessed_from or case.loose.get(each):
            story.warn(f'"{said}" was not used: as it was read, the rest rules it out.')


def _presume_it_could_matter(model: Model, target: Mention, case: Case) -> None:
    """If the sign of the change was guessed, it is the one that could have changed the outcome."""
    change, fact = head(case.supposed[0]), case.value_of(target.name)
    if not change.guessed_from or not fact or case.value_of(change.name) or not _is_possible(model, case.seen):
        return
    given = written_evidence(case.seen)
    as_read, otherwise = (
        query(model, f"P({~fact}[{written_setting((each,))}] | {given})").value for each in (change, ~change)
    )
    if as_read == 0 and otherwise != 0:
        case.supposed[0] = (~change,)


def _presume_the_contrary(story: Story, case: Case, model: Model | None) -> None:
    """To say "had she driven" is to say that she did not, unless it is left to chance or said to be unknown."""
    change = head(case.supposed[0])
    is_open = change.name in story.defined() and bool(story.rules or not case.unplaced)
    is_told = case.value_of(change.name) or change.name in story.chosen() or case.replaced
    is_unknown = any(cues.NOT_KNOWN.search(tidy(each)) for each in split_sentences(story.text))
    if is_open or is_told or is_unknown or not _effects(story, case) & {*case.seen_names()}:
        return
    if model is None or _is_possible(model, [*case.seen, (~change,)]):
        case.seen.append((Mention(change.name, not change.negated),))
        story.warn(f"Check that in fact `{~change}` held: the question supposes the opposite.")
