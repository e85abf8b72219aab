"""Read what a turn observes and asks. Whatever it leaves unsaid comes from the last question."""

import re
from dataclasses import replace

import networkx as nx

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.passages import Passage
from agentcf.compiler.english.phrases import clauses_of
from agentcf.compiler.stories.case import Case, read_settings
from agentcf.compiler.stories.notation import Mention, Terms, mentions, read_terms, written
from agentcf.compiler.stories.presumptions import presume
from agentcf.compiler.stories.queries import written_evidence, written_setting
from agentcf.compiler.stories.question import check_settings, checked_query, inputs_to_change, read_question
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.target import read_target
from agentcf.compiler.stories.variables import spoken_of
from agentcf.compiler.turns import queries
from agentcf.compiler.turns.context import Context, Question, updated
from agentcf.compiler.turns.wording import ADDS, IN_GENERAL, OBSERVES, SAME_OUTCOME, Said
from agentcf.language.expression import Expr, names_in
from agentcf.language.printer import unparse
from agentcf.language.query import read_events, read_query
from agentcf.llm.exchange import Dialogue

_NEEDS_NO_NAME = cues.cue(r"why|explain\w*|explanation|caus\w+|change|fix")
_ABOUT_A_CASE = ("causes", "cause", "abduce", "rank")


def read_follow_up(
    passages: list[Passage], said: list[Said], story: Story, case: Case, context: Context, imagined: bool
) -> Dialogue[tuple[Context, Terms, bool]]:
    """The context with the new case and question, the target if the turn names one, and whether it asks."""
    last = context.question
    case.follows_a_supposition = bool(last and queries.supposed_in(last.expression))
    bare = {each.text for each in said if each.is_bare}
    adds = any(each.adds for each in said)
    if last:
        passages = [_plain(each) for each in passages]
        passages = [each for each in passages if each.role != "ask" or not _repeats_the_question(each, story)]
    asked = [each for each in passages if each.role == "ask"]
    for each in asked:
        refers = each.has(cues.SUBJUNCTIVE) or each.numbers or each.has(_NEEDS_NO_NAME)
        if context.lines and not refers and not spoken_of(each.text, story.variables.values()):
            raise CannotCompile(f'"{each.text}" names no variable. Use the model\'s own words: /show lists them.')

    if last and not any(each.sentence not in bare for each in asked):
        after = yield from _elliptical(passages, story, case, context, last, imagined, adds)
        return after, (), any(each.text.endswith("?") for each in said) or bool(case.supposed)
    if asked:
        after, target = yield from _in_full(passages, story, case, context, imagined, adds)
        return after, target, True
    for passage in passages:
        if passage.role == "suppose" or passage.sentence.endswith("?"):
            raise CannotCompile('Nothing has been asked yet. Name the outcome too: "Would ... have happened if ...?"')
        yield from read_settings(passage, story, case)
    check_settings(case, (), story, imagined=False)
    return context.observing(updated(context.events, _events(case.seen))), (), False


def _in_full(
    passages: list[Passage], story: Story, case: Case, context: Context, imagined: bool, adds: bool
) -> Dialogue[tuple[Context, Terms]]:
    """A question that names its outcome."""
    last = context.question.expression if context.question else None
    premises = [each for each in passages if each.role != "ask" and each.sentence.endswith("?")]
    told = [each for each in passages if each.role == "seen" and each not in premises]
    case.to_change = inputs_to_change(passages, story)
    for passage in told:
        yield from read_settings(passage, story, case)
    facts = _events(case.seen)
    asking, target = yield from read_question([each for each in passages if each not in told], story, case, imagined)
    sentence = " ".join(dict.fromkeys(each.sentence for each in passages if each.role == "ask"))
    if imagined and not context.lines:
        yield from presume(sentence, target, story, case)

    is_past = imagined or bool(cues.ONE_CASE.search(sentence)) or asking.kind in _ABOUT_A_CASE
    known = context.events if premises or not last else updated(context.events, queries.evidence_in(last))
    is_known = any(each.name in names_in(event) for each in mentions(target) for event in known)
    stands_alone = bool(premises) or is_known or asking.kind in ("comparison", "difference")
    is_general = last is not None and stands_alone and not (is_past or adds)
    inherited = () if is_general or (last and IN_GENERAL.search(sentence)) else known
    if not imagined:
        # A guess that the outcome itself was seen would make the question answer itself.
        outcomes = {each.name for each in mentions(target)}
        case.seen = [e for e in case.seen if not any(m.guessed_from and m.name in outcomes for m in mentions(e))]
    stated = _events(case.seen)
    case.seen[:0] = [_terms(each, story) for each in updated(inherited, stated) if each not in stated]
    text, yes_no = checked_query(asking, target, case, story, imagined)

    query = read_query(text)
    if last and (settings := queries.supposed_in(last)) and asking.kind == "value":
        in_general = queries.acts_in_general(last) and not (is_past or premises or IN_GENERAL.search(sentence))
        is_set = {each.text for each in settings} & {each.name for each in mentions(target)}
        if (adds if case.supposed else imagined or in_general) and not is_set:
            own = queries.supposed_in(query)
            kept = [each for each in settings if each.text not in {other.text for other in own}]
            if in_general and query.op in ("P", "E"):
                text = unparse(query._replace(args=(*query.args[:2], Expr("list", tuple(kept)))))
            else:
                text = unparse(queries.with_settings(query, [*kept, *own]))
    asked = " ".join(dict.fromkeys(each.sentence for each in passages))
    after = context.observing(updated(context.events, stated if is_past else facts))
    return after.having(question=Question(query=text, asked=asked, yes_no=yes_no)), target


def _elliptical(
    passages: list[Passage], story: Story, case: Case, context: Context, last: Question, imagined: bool, adds: bool
) -> Dialogue[Context]:
    """A turn that adds evidence to the last question, or replaces its intervention or its outcome."""
    query = last.expression
    settings = queries.supposed_in(query)
    is_counterfactual = bool(settings) and not queries.acts_in_general(query)
    passages = [_with_role(each, query, story) for each in passages]
    for passage in passages:
        if passage.role != "ask":
            yield from read_settings(passage, story, case)
    news = _events(case.seen)
    known = updated(context.events, queries.evidence_in(query))
    case.seen += [_terms(each, story) for each in updated(known, news) if each not in news]
    _settle_bare_signs(passages, case, settings)
    check_settings(case, (), story, imagined or is_counterfactual)

    is_told = any(each.role == "seen" and not each.sentence.endswith("?") for each in passages) or not passages
    if news:
        query = queries.with_evidence(query, news, actual=is_told)
    if case.supposed:
        changes = read_query(f"P(x | do({', '.join(map(written_setting, case.supposed))}))").args[2].args
        query = queries.with_settings(query, changes, adds)
    for passage in (each for each in passages if each.role == "ask"):
        target = yield from read_target(passage, passage.text, story, case, pair=False)
        query = _about_another(query, target, story, known)
    if news and (is_told or is_counterfactual):
        context = context.observing(updated(context.events, news))
    if query == last.expression:
        return context
    asked = " ".join(dict.fromkeys(each.sentence for each in passages))
    yes_no = last.yes_no and query.op == "P"
    return context.having(question=Question(query=unparse(query), asked=asked, yes_no=yes_no))


def _with_role(passage: Passage, query: Expr, story: Story) -> Passage:
    """A fragment plays the part that its like played in the last question."""
    settings = queries.supposed_in(query)
    if not passage.sentence.endswith("?") and passage.role != "suppose":
        return passage
    if len(settings) == 1 and passage.numbers and not spoken_of(passage.text, story.variables.values()):
        passage = replace(passage, text=f"{passage.text.rstrip('?.')} {settings[0].text.replace('_', ' ')}")
    if passage.role == "seen":
        return replace(passage, role="suppose") if settings and not passage.has(OBSERVES) else passage
    if passage.role == "ask" and (target := queries.target_of(query)):
        names = spoken_of(passage.text, story.variables.values())
        graph = nx.DiGraph(story.edges())
        graph.add_nodes_from([*names_in(target), *(each.text for each in settings)])
        causes = {cause for name in names_in(target) for cause in nx.ancestors(graph, name)}
        moved = {effect for each in settings for effect in nx.descendants(graph, each.text)}
        if settings and names and names <= causes - moved:
            return replace(passage, role="suppose")
    return passage


def _settle_bare_signs(passages: list[Passage], case: Case, settings: tuple[Expr, ...]) -> None:
    """After "had it not rained", "and the sprinkler?" takes the sprinkler away as well."""
    fragments = [each.text for each in passages if each.role == "suppose"]
    if not all(re.fullmatch(r"(?i)(?:the|an?|his|her|their|our|my)(?: \w+){1,2}\?", each) for each in fragments):
        return
    if fragments and settings and settings[0].args and settings[0].args[0].text in ("0", "1"):
        was_removed = settings[0].args[0].text == "0"
        for index, terms in enumerate(case.supposed):
            if len(terms) == 1 and not any(each.negated for each in mentions(terms)):
                case.supposed[index] = (Mention(mentions(terms)[0].name, was_removed, fragments[0]),)


def _about_another(query: Expr, target: Terms, story: Story, known: tuple[Expr, ...]) -> Expr:
    name = mentions(target)[0].name
    (event,) = read_events(written(target))
    if query.op in ("cause", "causes"):
        happened = next((each for each in known if names_in(each) == (name,)), event)
        (event,) = read_events(written_setting(read_terms(unparse(happened))))
    if query.op in ("cause", "affects") and (effect := queries.target_of(query)):
        graph = nx.DiGraph(story.edges())
        if not any(each in graph and name in nx.descendants(graph, each) for each in names_in(effect)):
            return queries.with_cause(query, event)
    return queries.with_target(query, event, len(target) == 1 and name in story.amounts())


def _repeats_the_question(passage: Passage, story: Story) -> bool:
    """As in "what would happen if ..." or "would that change things?"."""
    rest = SAME_OUTCOME.sub("", passage.text)
    return not clauses_of(rest) and not passage.numbers and not re.search(r"(?i)\b(?:why|caus\w+|most|best)\b", rest)


def _plain(passage: Passage) -> Passage:
    """Without its "also" or "too". "If we had known that ..." is evidence, though it is in the subjunctive."""
    text = re.sub(r" +(?=[ ?.])", "", ADDS.sub("", passage.text)).strip()
    return replace(
        passage, text=text, role="seen" if passage.role == "suppose" and OBSERVES.search(text) else passage.role
    )


def _events(seen: list[Terms]) -> tuple[Expr, ...]:
    return read_events(written_evidence(seen)) if seen else ()


def _terms(event: Expr, story: Story) -> Terms:
    terms = read_terms(unparse(event))
    if terms[1:] in (("=", "0"), ("=", "1")) and str(terms[0]) not in story.amounts():
        return (Mention(str(terms[0]), negated=terms[2] == "0"),)
    return terms
