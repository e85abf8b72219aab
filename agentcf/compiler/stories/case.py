"""Read what was observed and what is supposed."""

import re
from dataclasses import dataclass, field

import networkx as nx

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.lexicon import NEGATORS, is_past, words_of
from agentcf.compiler.english.logic import Count, Threshold, bound_in, read_logic
from agentcf.compiler.english.meanings import denies, differ_in_welcome, is_state
from agentcf.compiler.english.passages import Passage, tells_of_the_past
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.sentences import split_sentences
from agentcf.compiler.stories.amounts import values_in
from agentcf.compiler.stories.judgement import is_denial, nearest
from agentcf.compiler.stories.linking import counted, link, referred_to
from agentcf.compiler.stories.notation import Mention, Terms, head, joined, mentions
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.variables import Candidate, Variable, spoken_of
from agentcf.llm.exchange import Dialogue, terminal

_TRUTH_VALUE = re.compile(r"(?:\b(?:is|was|been|to|were|be)|=) ?([01])\b(?![.,]\d|%)")
_IF = re.compile(r"(?i)^(?:even |what |but |and )?(?:if|when|unless)\b")
_CONTRARY = cues.cue(r"had|without|were")
_PRONOUN = cues.cue(r"it|they")
_CHANGES_NOTHING = re.compile(r"(?i)with (?:the same|(?:\w+ ){1,3}unchanged)")
_SOMEONE_DOES = re.compile(r"(?i)if (?:i|we|you|someone|my \w+) (?:just |always )?(\w+) ")
_ONLY_LOOKS = cues.cue(r"pick\w*|select\w*|choose|draw\w*|sample|meet|random\w*|consider|restrict|condition")
_JUST = re.compile(r"\bjust\b")
_LEAD_IN = re.compile(
    r"(?i)^(?:instead of|rather than|as opposed to)\b|\b(?:instead|no matter \w+|regardless(?: of [^,]*)?"
    r"|nothing else changed|no reason given|based on (?:this|that) \w+|further)\b"
)


@dataclass
class Case:
    """Each setting is a mention, alone or followed by a comparison and a value."""

    seen: list[Terms] = field(default_factory=list)
    supposed: list[Terms] = field(default_factory=list)
    seen_after_acting: list[Terms] = field(default_factory=list)
    replaced: list[Terms] = field(default_factory=list)
    """What a supposition says that it stands in for."""
    held: list[str] = field(default_factory=list)
    through: list[str] = field(default_factory=list)
    follows_a_supposition: bool = False
    """Whether an earlier turn of a chat supposed something, so that this one need not."""
    sentences: list[str] = field(default_factory=list)
    to_change: set[str] = field(default_factory=set)
    """The amounts that the suppositions speak of, before they are read."""
    unplaced: list[Phrase] = field(default_factory=list)
    """Clauses that tell what happened, and name no variable."""
    loose: dict[Terms, str] = field(default_factory=dict)
    """Observations whose clause says more than their variable does, and so may be about something else."""

    def seen_names(self) -> list[str]:
        return [head(each).name for each in self.seen]

    def value_of(self, name: str) -> Mention | None:
        return next(
            (each for terms in self.seen if len(terms) == 1 for each in mentions(terms) if each.name == name), None
        )


def read_settings(passage: Passage, story: Story, case: Case) -> Dialogue[None]:
    if passage.role in ("held", "through"):
        names = [each.variable.name for phrase in _phrases(passage.text) for each in story.named_in(phrase)]
        (case.held if passage.role == "held" else case.through).extend(names)
        return
    settings = yield from _settings(passage, story, case)
    if not settings and _CHANGES_NOTHING.match(passage.text):
        return
    if not settings and passage.role == "suppose":
        settings = yield from _unnamed_supposition(passage, story, case)
    if not settings:
        is_premise = passage.has(cues.CONDITION) or passage.text.lower().startswith("given")
        if is_premise and passage.sentence.endswith("?") and not phrase_of(passage.text).is_empty:
            raise _names_nothing(passage)
        if passage.role == "seen" and not phrase_of(passage.text).is_empty:
            story.warn(f'"{passage.text}" was not used.')
        return
    if passage.role == "actual":
        case.replaced += settings
    elif passage.role == "suppose":
        case.supposed += settings
    elif len(settings) == 1 and _is_brought_about(passage, story):
        case.supposed += settings
        story.warn(f'Check that "{passage.text}" is something done, and not something seen.')
    else:
        for setting in settings:
            if passage.sentence.endswith("?") and _goes_against_the_case(setting, case):
                case.supposed.append(setting)
            else:
                _observe(setting, case)
        if case.supposed:
            case.seen_after_acting += settings
    case.sentences.append(passage.sentence)


def signed(candidate: Candidate, fact: Mention | None = None) -> Dialogue[Mention]:
    """Whether the phrase affirms or denies its variable. If that is unclear, it goes against the `fact`."""
    match, name = candidate.match, candidate.variable.name
    is_named = match.is_literal or bool(match.flips) or not match.missed  # A synonym alone may be of another thing.
    is_settled = match.denied is not None and is_named and (candidate.is_sure or match.has_key)
    guessed = None if is_settled else match.phrase.text
    if fact and guessed and not (match.has_key and match.denied is not None):
        return Mention(name, not fact.negated, guessed)
    negated = match.denied if match.denied is not None else (yield from is_denial(match.phrase, match.earlier))
    return Mention(name, negated, guessed)


def goes_against(phrase: Phrase, earlier: Phrase) -> Dialogue[bool]:
    """For phrases that share no word: by whether each is good or bad news, or else as the model judges."""
    if phrase.words and all(map(is_state, phrase.stems)):
        return any(map(denies, phrase.stems)) ^ any(map(denies, earlier.stems)) ^ phrase.negated ^ earlier.negated
    if (differ := differ_in_welcome(phrase.stems, earlier.stems)) is not None:
        return differ ^ phrase.negated ^ earlier.negated
    return (yield from is_denial(phrase, earlier))


def _phrases(text: str) -> list[Phrase]:
    return [each for each in read_logic(text) if isinstance(each, Phrase)]


def _is_brought_about(passage: Passage, story: Story) -> bool:
    """As in "if I prop the gate open, ...?", where the verb is no part of any variable."""
    found = _SOMEONE_DOES.match(passage.text) if passage.sentence.endswith("?") else None
    if not found or passage.has(cues.SEEING) or passage.has(_ONLY_LOOKS):
        return False
    verb = phrase_of(found[1])
    return not verb.is_empty and not story.candidates(verb)


def _goes_against_the_case(setting: Terms, case: Case) -> bool:
    """A premise of a question that denies what was seen can only be supposed."""
    fact = case.value_of(head(setting).name)
    return bool(fact and not fact.guessed_from and setting == (~fact,))


def _observe(setting: Terms, case: Case) -> None:
    """Of two readings of one variable, a sure one outranks a guess."""
    new = head(setting)
    old = case.value_of(new.name) if len(setting) == 1 else None
    if old and old.guessed_from and not new.guessed_from:
        case.seen.remove((old,))
    elif old and (new.guessed_from or old == new):
        return
    case.seen.append(setting)


def _settings(passage: Passage, story: Story, case: Case) -> Dialogue[list[Terms]]:
    values: list[Terms] = []
    if _is_told(passage) or not bound_in(passage.text):
        values = values_in(passage, story, case.seen_names(), case.to_change) + text_values(passage, story)
    taken = {head(each).name for each in values}
    text = _LEAD_IN.sub("", cues.NOT_KNOWN.sub("", passage.text))
    text = _TRUTH_VALUE.sub(lambda found: " is" if found[1] == "1" else " is not", text) if not values else text
    wording = read_logic(_IF.sub("", text))
    found: list[Terms] = []
    for leaf in wording:
        is_of_all = isinstance(leaf, Count) and leaf.number in (0, None) and not passage.has(cues.INDEPENDENT)
        if isinstance(leaf, Count) and (_is_told(passage) or is_of_all):
            members = [link(each, story) for each in leaf.members] or referred_to(leaf, story)
            terms = counted(leaf, members) if members else ()
            found += [(each,) for each in mentions(terms)] if "(" not in terms else [terms]
            leaf = leaf if members else leaf.phrase
        if isinstance(leaf, Phrase | Threshold):
            phrase = leaf if isinstance(leaf, Phrase) else leaf.phrase if story.amounts() else leaf.whole
            truths = yield from _truths(phrase, passage, story, case, taken)
            if not truths and passage.role == "seen" and _tells_an_event(phrase, passage):
                case.unplaced.append(phrase)
            found += truths
    if "or" in wording and len(found) > 1:
        if passage.role != "seen" or "and" in wording:
            raise CannotCompile(f'"{passage.text}" leaves open which of them holds. Say which.')
        found = [("(", *joined(found, "or"), ")")]
    return values + found


def _truths(phrase: Phrase, passage: Passage, story: Story, case: Case, taken: set[str]) -> Dialogue[list[Terms]]:
    is_told = _is_told(passage)
    found: list[Terms] = []
    for each in story.named_in(phrase) if phrase.words else ():
        variable, match = each.variable, each.match
        if variable.name in taken or variable.values or (phrase.is_empty and not match.is_exact):
            continue
        if variable.numeric:
            if each.is_sure and NEGATORS & {*words_of(phrase.text)}:  # "There were no retries".
                found.append((Mention(variable.name), "=", "0"))
        elif (each.is_sure and (is_told or len(match.rest) < 2)) or (is_told and each.evidence >= 1):
            fact = case.value_of(variable.name) if passage.role == "suppose" else None
            found.append(((yield from signed(each, fact)),))
            if match.rest or match.missed or not match.is_literal:
                case.loose.setdefault(found[-1], phrase.text)
    return found


def _tells_an_event(phrase: Phrase, passage: Passage) -> bool:
    is_past_tense = any(map(is_past, re.findall(r"\w+", phrase.text.lower())))
    return is_past_tense and not passage.sentence.endswith("?") and not passage.has(cues.NOT_KNOWN)


def _is_told(passage: Passage) -> bool:
    """Whether it is plainly about the case in hand."""
    sentence = passage.sentence
    if passage.role != "seen" or sentence.endswith("?"):
        return True
    return bool(
        cues.ONE_CASE.search(sentence)
        or cues.SEEING.search(sentence)
        or tells_of_the_past(passage.text)
        or _JUST.search(sentence)
    )


def text_values(passage: Passage, story: Story) -> list[Terms]:
    return [
        (Mention(variable.name), "=", terminal(value))
        for variable in story.variables.values()
        for value in variable.values
        if re.search(rf"(?i)(?<!\w){re.escape(value)}(?!\w)", passage.text)
    ]


def _unnamed_supposition(passage: Passage, story: Story, case: Case) -> Dialogue[list[Terms]]:
    """Words that name nothing in the story, such as "without it", must change one of its causes."""
    phrase = phrase_of(_LEAD_IN.sub("", passage.text))
    graph = story.graph()
    causes = [each for each in story.variables.values() if graph.out_degree(each.name) and not each.numeric]
    observed = [each for each in causes if case.value_of(each.name)]
    is_contrary = passage.has(_CONTRARY)
    if (chosen := _what_can_be_chosen(story, causes)) and not case.supposed:
        fact = case.value_of(chosen.name)
        if fact or phrase.is_empty:
            return [(Mention(chosen.name, not fact.negated if fact else phrase.negated, passage.text),)]
        causes = [chosen]
    if phrase.is_empty:
        if not (is_contrary and observed) or case.supposed:
            return []
        last = [each for terms in case.seen for each in mentions(terms) if each.name in {v.name for v in observed}][-1]
        return [(Mention(last.name, not last.negated, None if len(observed) == 1 else passage.text),)]
    if case.supposed:
        return []
    if not causes or not nx.is_directed_acyclic_graph(graph):
        raise _names_nothing(passage)
    variable = _antecedent(passage, story, causes) or (yield from nearest(phrase, causes))
    fact = case.value_of(variable.name)
    negated = not fact.negated if fact else (yield from goes_against(phrase, variable.phrases[0]))
    return [(Mention(variable.name, negated, passage.text),)]


def _what_can_be_chosen(story: Story, causes: list[Variable]) -> Variable | None:
    """In a story of chances, the one cause that has none, or else the one between a common cause and its effect."""
    free = [each for each in causes if each.name not in story.defined()]
    between = [each for each in causes if story.graph().in_degree(each.name) and not story.rules]
    found = free or between or causes
    return found[0] if story.rates and len(found) == 1 else None


def _antecedent(passage: Passage, story: Story, causes: list[Variable]) -> Variable | None:
    """What "it" stands for: the one cause that the sentence before speaks of."""
    before = split_sentences(story.text.partition(passage.sentence)[0])[-1:] if passage.has(_PRONOUN) else []
    names = {name for sentence in before for name in spoken_of(sentence, causes)}
    return story.variables[names.pop()] if len(names) == 1 else None


def _names_nothing(passage: Passage) -> CannotCompile:
    return CannotCompile(f'"{passage.text}" names no variable. Use the same words as in the sentences before.')
