"""Read the case and what is asked of it, once the story is known."""

from dataclasses import replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.passages import Passage
from agentcf.compiler.stories.asking import Asking, kind_of
from agentcf.compiler.stories.case import Case, read_settings
from agentcf.compiler.stories.notation import Terms, head, joined, mentions, names_of
from agentcf.compiler.stories.queries import write_query
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.target import read_target
from agentcf.compiler.stories.variables import spoken_of
from agentcf.llm.exchange import Dialogue

_NAMES_TWO = {"cause": True, "affects": True, "only with": True, "causes": False, "rank": False, "knockout": False}
_MENDS = cues.cue(r"saved|fixed|avoided|prevented|rescued|averted|spared")


def read_question(
    about_case: list[Passage], story: Story, case: Case, imagined: bool
) -> Dialogue[tuple[Asking, Terms]]:
    """Fill in the case, and give the kind of question and its target."""
    asked = _the_question(about_case, story)
    asking = kind_of(asked.text, asked.sentence, story)
    premises = [each for each in about_case if each.role != "ask"]
    if asking.kind in ("knockout", "affects", "only with"):
        premises = [each for each in premises if each.sentence != asked.sentence]
    if imagined:
        premises = sorted(_with_a_supposition(premises, asked, story), key=lambda each: _turn(each, story))
    case.to_change = inputs_to_change(about_case, story)
    for passage in premises:
        yield from read_settings(passage, story, case)
    return asking, (yield from _target(asked, asking, story, case))


def inputs_to_change(passages: list[Passage], story: Story) -> set[str]:
    """The given amounts that the suppositions speak of, or failing those, the question."""
    supposed, asked = (" ".join(each.text for each in passages if each.role == role) for role in ("suppose", "ask"))
    return spoken_of(supposed or asked, story.variables.values()) & story.amounts() - story.defined()


def _with_a_supposition(premises: list[Passage], asked: Passage, story: Story) -> list[Passage]:
    """In "given X, would Y have happened?", X is supposed if nothing else is."""
    own = [each for each in premises if each.sentence == asked.sentence and each.role == "seen"]
    if len(own) != 1 or len(premises) < 2 or any(each.role == "suppose" for each in premises):
        return premises
    variables = story.variables.values()
    if len(spoken_of(asked.text, variables)) > 1 or not spoken_of(own[0].text, variables):
        return premises
    return [replace(each, role="suppose") if each in own else each for each in premises]


def _turn(premise: Passage, story: Story) -> int:
    """What is supposed is read against what happened, wherever that is told. "Without it" comes last of all."""
    if premise.role == "seen":
        return 0
    return 1 if premise.numbers or story.speaks_of(premise.text) else 2


def _target(asked: Passage, asking: Asking, story: Story, case: Case) -> Dialogue[Terms]:
    if asking.kind == "abduce" and not story.speaks_of(asking.plain):
        return ()
    if asking.kind == "likelier":
        sides = []
        for side in asking.sides:
            sides.append((yield from read_target(replace(asked, text=side), side, story, case, pair=False)))
        return joined(sides, "->")
    pair = _NAMES_TWO.get(asking.kind)
    target = yield from read_target(replace(asked, text=asking.text), asking.plain, story, case, pair)
    if pair and "->" not in target:
        raise CannotCompile(f'"{asked.text}" needs a cause and an effect, and names only one variable.')
    return target


def _the_question(passages: list[Passage], story: Story) -> Passage:
    asked = [passage for passage in passages if passage.role == "ask"]
    if len(asked) > 1:
        asked = [each for each in asked if story.speaks_of(each.text)] or asked[-1:]
    if len(asked) > 1:
        raise CannotCompile(f'Ask one thing at a time: "{asked[0].text}" or "{asked[1].text}"')
    if not asked:
        raise CannotCompile('The question does not say which outcome it is about. Add, say, "Would ... have happened?"')
    return asked[0]


def checked_query(asking: Asking, target: Terms, case: Case, story: Story, imagined: bool) -> tuple[str, bool]:
    if asking.kind == "abduce" and not (target or case.seen):
        raise CannotCompile("The question does not say what was observed, so there is nothing to explain.")
    check_settings(case, target, story, imagined)
    if imagined:
        case.seen += _presupposed(asking, target, case, story)
        case.seen += _replaced_facts(case)
    return write_query(asking, target, case, story, imagined)


def _presupposed(asking: Asking, target: Terms, case: Case, story: Story) -> list[Terms]:
    """Both "would it still have failed?" and "would that have saved it?" take for granted that it failed."""
    if len(target) != 1 or not case.seen:
        return []
    outcome = head(target)
    if case.value_of(outcome.name) or outcome.name in story.amounts():
        return []
    if asking.says(cues.AS_BEFORE):
        return [(outcome,)]
    return [(~outcome,)] if asking.says(_MENDS) else []


def _replaced_facts(case: Case) -> list[Terms]:
    """In "had it been 5 instead of 3", it was 3."""
    told = {name for terms in case.seen for name in names_of(terms)}
    return [each for each in case.replaced if not case.seen or (len(each) > 1 and head(each).name not in told)]


def check_settings(case: Case, target: Terms, story: Story, imagined: bool) -> None:
    """Settle the signs that the words left open, and warn of each guess."""
    if imagined:
        _make_contrary_to_fact(case, story)
    for terms in [*case.seen, *case.supposed, target]:
        for guess in (each for each in mentions(terms) if each.guessed_from):
            story.warn(f'Check that "{guess.guessed_from}" means `{guess}`.')


def _make_contrary_to_fact(case: Case, story: Story) -> None:
    """What is imagined differs from what happened. That settles a sign which the words left open."""
    for index, setting in enumerate(case.supposed):
        mention = head(setting)
        fact = case.value_of(mention.name)
        if len(setting) == 1 and fact == mention and mention.guessed_from:
            case.supposed[index] = (~mention,)
        elif len(setting) == 1 and fact and fact == mention and fact.guessed_from:
            case.seen[case.seen.index(setting)] = (~fact,)
    if case.supposed and all(setting in case.seen for setting in case.supposed) and not story.keeps_its_words:
        story.warn("What is supposed was read as what happened anyway. Check the query.")


def names_in_query(case: Case, target: Terms) -> set[str]:
    return {each.name for terms in [*case.seen, *case.supposed, target] for each in mentions(terms)} | {*case.held}
