"""A second reading, from the sentences' outlines. It takes stories of yes/no events that keep to the same words.

It knows few constructions, so it gives up on anything that it cannot account for.
"""

import re
from dataclasses import replace

import networkx as nx

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.lexicon import relation, stem
from agentcf.compiler.english.outline import Outline, Span, is_framing, is_reporting, outlines
from agentcf.compiler.english.passages import Passage, tells_of_the_past
from agentcf.compiler.english.phrases import phrase_of
from agentcf.compiler.stories.case import Case
from agentcf.compiler.stories.notation import Link, Mention, Rate, Rule, Terms, joined, mentions
from agentcf.compiler.stories.queries import kind_of
from agentcf.compiler.stories.story import Story

_CHANCE = r"(?:probab\w+|chances?|likel\w+|odds|risk|credence|confident|fraction|proportion|share|percentage|how often)"
_NAMES_THE_EVENT = re.compile(rf"{_CHANCE}(?: (?!if\b|when\b|given\b|had\b)[^\s,]+)*? (?:that|of|for|in which)$")
_CONDITION = cue(
    rf"{cues.CONDITION.pattern}|given|among|in which|conditional|supposing|once|after|should|under|where\w*|condition"
)
_BRINGS_ABOUT = cue(
    r"caus\w+|trigger\w*|suffic\w+|enough|leads?|leading|prompt\w*|produc\w+|bring\w*|mak\w+(?! up)|drives?|gets|induc\w+|alone"
    r"|all it takes|by itself|on its own|sets? off|results? in|succeeds?|works|responsible|provok\w+|through"
)
_SHARED_CAUSE = cue(
    r"hidden|latent|lurking|secret|confound\w*|common|shared?|shares|third|both|the two|each of|something|underlying"
    r"|un(?:observ|measur|record|known|seen|identif|track|detect)\w*(?= \w)"
)
_DENIAL = cue(r"no|not|nothing|neither|none|nor|never|free|ruled? out|without|exclud\w+|absence|absent|random\w*")
_HELD = cue(
    r"whether|fixed|same|un(?:changed|touched|affected|altered)|constant|as (?:it|they)|held|holding|kept|keeping|stay\w*"
)
_BEYOND_IT = cue(
    r"at (?:least|most)|exactly one|neither|nor|not both|prevent\w*|either|instead of"
    r"|rather than|more|less|\d+"
)
_IS_NOT_SO = re.compile(r"\b(?:not (?:the case|true|so)|false|untrue) that$")


def read_outlined(sentences: list[str], story: Story, case: Case) -> tuple[Terms, Outline]:
    """Fill in the story and the case. Gives the target, and the outline of the sentences about the case."""
    lines = outlines(sentences)
    reader = _Reader(story)
    ends = [at for at, each in enumerate(lines[:-1]) if each.chances or _is_general(each)]
    if not ends:
        raise CannotCompile("The story does not keep to the same words.")
    about_case = []
    pending: Outline | None = None
    for at, line in enumerate(lines):
        is_told = at <= ends[-1] or pending or (not about_case and line is not lines[-1] and reader.is_remark(line))
        line, pending = pending + line if pending else line, None
        if not is_told or (line.events and not line.chances and _is_past(line) and "whether" not in line.frame):
            about_case.append(line)
        elif not reader.read(line):
            pending = line
    reader.finish()
    if pending or not about_case:
        raise CannotCompile("A sentence was left over.")
    for at, line in enumerate(lines):
        if "whether" not in line.frame:
            _check_nothing_is_lost(line, reader, is_about_the_case=line in about_case, is_late=at > ends[-1])
    if {each.name for rule in story.rules for each in mentions(rule.body)} - story.defined() or not story.rates:
        story.warn("Only the events that are named more than once were read. Check that none is missing.")
    if not nx.is_connected(story.graph().to_undirected()) and not any(link.hidden for link in story.links):
        raise CannotCompile("The story is in pieces.")
    whole = sum(about_case[1:], about_case[0])
    case.sentences += [each.sentence for each in about_case]
    return _read_case(whole, reader, case), whole


def _is_past(line: Outline) -> bool:
    return any(tells_of_the_past(each.text) for each in line.events[:1])


def _is_general(line: Outline) -> bool:
    """Whether it relates events in the timeless present, as a rule or a link does."""
    about_one = cues.SUBJUNCTIVE.search(line.sentence) or line.sentence.endswith("?")
    if len({each.stems for each in line.events}) < 2 or about_one:
        return False
    if line.frame.count("whether") > 1:
        return True
    is_a_list = all(re.fullmatch(r"(?:, ?)?(?:and|but)?(?: ?that)?", each.lead) for each in line.events[1:])
    return not _is_past(line) and not is_a_list


class _Reader:
    def __init__(self, story: Story) -> None:
        self.story = story
        self.names: dict[tuple[str, ...], str] = {}
        self.arrows: list[tuple[list[str], Outline]] = []
        self.confounded: list[tuple[list[str], str]] = []

    def mention(self, span: Span) -> Mention:
        if span.stems not in self.names:
            self.names[span.stems] = self.story.introduce(phrase_of(span.text)).name
        return Mention(self.names[span.stems], span.negated != bool(_IS_NOT_SO.search(span.lead)))

    def is_remark(self, line: Outline) -> bool:
        last = self.story.last_effect
        restates = last and all(self.names.get(each.stems) == last.name for each in line.events)
        return not line.chances and (not line.events or bool(restates and _restates(line)))

    def read(self, line: Outline) -> bool:
        """False if it is only half a statement."""
        names = list(dict.fromkeys(each.stems for each in line.events))
        if len(line.chances) > 1:
            raise CannotCompile("A sentence has several chances.")
        if self.is_remark(line):
            self._note_a_shared_cause(line)
        elif line.chances:
            self._read_rate(line)
        elif line.frame.count("whether") and not _restates(line) and not re.search(r"\bif so\b", line.frame):
            if all(
                re.fullmatch(r"(?:, )?(?:or|and)?(?: whether)?", each.lead) for each in line.events[1:]
            ) and not _SHARED_CAUSE.search(line.frame):
                return len(names) == 1 and bool(re.search(r"\b(?:latter|second|former|first)\b", line.tail))
            self.arrows.append((list(dict.fromkeys(self.mention(each).name for each in line.events)), line))
            self._note_a_shared_cause(line)
        elif _SHARED_CAUSE.search(line.events[0].lead) and len(names) == 2 and not _CONDITION.search(line.frame):
            self._note_a_shared_cause(line)
        elif _is_general(line):
            self._read_rule(line)
        else:
            return False
        return True

    def _note_a_shared_cause(self, line: Outline) -> None:
        for clause in re.split(r"; | , (?:and|but|yet|although|though|with|while) | but ", line.frame):
            cause = _SHARED_CAUSE.search(clause)
            # In "a cause that we do not log", the denial is not of the cause.
            described = (
                re.search(r"\b(?:that|which|we|you|i|nobody|no one)\b", clause[cause.end() :]) if cause else None
            )
            denial = _DENIAL.search(clause[: cause.end() + described.start()] if cause and described else clause)
            is_about_inputs = cues.INDEPENDENT.search(clause) or (
                cause and re.match(r"both .*_.*_", clause[cause.start() :]) and "_" in clause[: cause.start()]
            )
            if cause and not denial and not is_about_inputs:
                named = list(dict.fromkeys(self.mention(each).name for each in line.events))
                self.confounded.append(
                    (named if len(named) > 1 or not self.arrows else self.arrows[-1][0], line.sentence)
                )
                return

    def _read_rate(self, line: Outline) -> None:
        spans, chance = line.events, line.chances[0].literal
        if not spans or _BEYOND_IT.search(line.frame) or re.search(r"\b(?:or|unless|without)\b", line.frame):
            raise CannotCompile("A rate says more than its outline.")
        if len(spans) == 1 and (cues.OTHERWISE.search(line.frame) or re.search(r"\b(?:who|those|them)\b", line.frame)):
            raise CannotCompile("A rate refers back.")
        is_way = len(spans) > 1 and bool(_BRINGS_ABOUT.search(spans[-1].lead)) and not cues.DOING.search(spans[0].lead)
        is_first = (
            len(spans) > 1
            and not is_way
            and not _NAMES_THE_EVENT.search(spans[-1].lead)
            and bool(
                _NAMES_THE_EVENT.search(spans[0].lead)
                or (not _opens_a_condition(spans[0].lead) and _opens_a_condition(spans[1].lead))
            )
        )
        named = [self.mention(each) for each in spans]
        event, given = (named[0], named[1:]) if is_first else (named[-1], named[:-1])
        terms = joined([(each,) for each in dict.fromkeys(given)], "and")
        # A second rate for the same condition can only come from imposing it.
        is_again = any(rate.event.name == event.name and rate.given == terms for rate in self.story.rates)
        if event.name in {each.name for each in given} or (is_again and not given):
            raise CannotCompile("A rate says more than its outline.")
        is_forced = (
            bool(given)
            and not is_way
            and (
                is_again
                or bool(cues.EXPERIMENT.search(line.frame.replace("trial", "")))
                or any(" to " in each.text and _is_done(each, "") for each in spans if self.mention(each) != event)
            )
        )
        self.story.statements.append(Rate(event, terms, chance, line.sentence, is_way, is_forced))

    def _read_rule(self, line: Outline) -> None:
        spans = list(line.events)
        if spans[-1].stems in (each.stems for each in spans[:-1]) and not re.search(r"\b(?:and|or)\b", spans[-1].lead):
            spans.pop()  # The effect again, to say what happens otherwise.
        named = [self.mention(each) for each in spans]
        is_open = [each.name not in self.story.defined() for each in named]
        is_first = (
            is_open[0]
            if is_open[0] != is_open[-1]
            else not _opens_a_condition(spans[0].lead)
            and (_opens_a_condition(spans[1].lead) or not _BRINGS_ABOUT.search(spans[-1].lead))
        )
        effect, causes, joint = (
            (named[0], spans[1:], spans[1].lead) if is_first else (named[-1], spans[:-1], spans[0].lead)
        )
        is_sure = _CONDITION.search(line.frame) or re.search(
            r"\b(?:always|enough|suffic\w+|if so|guarantee\w*)\b", line.frame
        )
        if (
            not is_sure
            or _BEYOND_IT.search(line.frame)
            or cues.HEDGED.search(line.frame)
            or "except " in line.frame
            or any(self.mention(each).name == effect.name for each in causes)
        ):
            raise CannotCompile("A rule says more than its outline.")
        body = self._joined(causes)
        is_exception = re.search(r"\bunless\b", joint)
        self.story.statements.append(Rule(effect, ("not", "(", *body, ")") if is_exception else body, line.sentence))

    def _joined(self, spans: list[Span]) -> Terms:
        operators = [
            "or"
            if re.search(r"\bor\b|alternatively|\balso (?:if|when)", each.lead)
            else "and"
            if each.lead != ","
            else ""
            for each in spans[1:]
        ]
        leads = " _ ".join(each.lead for each in spans[1:])
        if re.search(r"\bunless\b", leads) or ("or" in operators and re.search(r", (?:and|but)\b(?! also)", leads)):
            raise CannotCompile("A rule says more than its outline.")
        terms: list[Mention | str] = [self.mention(spans[0])]
        for at, span in enumerate(spans[1:]):
            terms += [next(filter(None, operators[at:]), "and"), self.mention(span)]
        return tuple(terms)

    def finish(self) -> None:
        """Add the arrows that no rate implies, and the hidden causes."""
        story = self.story
        for names, line in self.arrows:
            graph = story.graph()
            if all(
                any(graph.has_edge(name, other) or graph.has_edge(other, name) for other in names) for name in names
            ):
                continue
            if len(names) != 2:
                raise CannotCompile("It is not clear which way the arrows go.")
            cause, effect = names[:: -1 if cues.DEPENDS.search(line.events[1].lead) else 1]
            story.statements.append(Link(cause, effect, False, line.sentence))
        for names, sentence in self.confounded * (not story.rules):
            pair = names if len(names) == 2 else list(story.variables)
            if len(pair) != 2:
                raise CannotCompile("It is not clear what the hidden cause affects.")
            story.statements.append(Link(pair[0], pair[1], True, sentence))
        for name in story.defined():
            rates = [rate for rate in story.rates if rate.event.name == name and rate.given]
            causes = [each.name for rate in rates for each in mentions(rate.given)]
            if len(rates) > 1 and len({*causes}) == len(causes) and cues.INDEPENDENT.search(story.text):
                story.statements = [
                    replace(e, is_way=True) if isinstance(e, Rate) and e in rates else e for e in story.statements
                ]


def _opens_a_condition(lead: str) -> bool:
    return bool(_CONDITION.search(lead) or cues.DOING.search(lead))


def _restates(line: Outline) -> bool:
    return bool(cues.CLOSURE.search(line.frame) or re.search(r"\b(?:if not|fail\w*|never|none|in no)\b", line.frame))


def _read_case(whole: Outline, reader: _Reader, case: Case) -> Terms:
    spans = whole.events
    if any(each.stems not in reader.names for each in spans) or _BEYOND_IT.search(whole.frame):
        raise CannotCompile("The question says more than its outline.")
    asked = [each for each in spans if re.search(r"(?i)\b(?:would|will)\b", each.text)]
    asked = asked or [each for each in spans if _NAMES_THE_EVENT.search(each.lead)]
    asked = asked or [
        each
        for each in spans
        if re.search(_CHANCE, each.lead) and not _CONDITION.search(re.split(_CHANCE, each.lead)[-1])
    ]
    imagined = bool(re.search(r"\bwould (?:\w+ ){0,6}have\b", whole.sentence, re.IGNORECASE))
    question = re.split(r" [.?] ", asked[0].lead)[-1] + " _ " + _after(asked[0], whole) if asked else ""
    if (
        len(asked) != 1
        or kind_of(question, question, reader.story).kind != "value"
        or Passage(question, question).numbers
    ):
        raise CannotCompile("The question says more than its outline.")
    role = "seen"
    for span in spans:
        goes_on = re.fullmatch(r"(?:, ?)?(?:and|but)?(?: ?that)?", span.lead) and span is not spans[0]
        goes_on = goes_on and not (
            imagined and re.search(r"(?i)\bhad\b", span.text) and role != "supposed" and not span.lead.endswith("and")
        )
        near = re.split(r" [.?] ", span.lead)[-1]
        if span is asked[0]:
            role = "asked"
        elif (
            case.supposed
            and not re.search(r"(?i)\bhad\b", span.text)
            and _HELD.search(near + " " + _after(span, whole))
        ):
            case.held.append(reader.mention(span).name)
        elif re.search(r"\bor\b|whether", near) or (goes_on and role == "asked") or cues.NOT_KNOWN.search(near):
            raise CannotCompile("The question says more than its outline.")
        else:
            is_contrary = imagined and (
                re.search(r"(?i)^had\b|\bhad\b(?! an? | no )", span.text) or re.search(r"\b(?:if|without)$", near)
            )
            role = role if goes_on else "supposed" if is_contrary or _is_done(span, near) else "seen"
            (case.supposed if role == "supposed" else case.seen).append((reader.mention(span),))
            case.seen_after_acting += [(reader.mention(span),)] * bool(role == "seen" and case.supposed)
    if imagined and not case.supposed:
        raise CannotCompile("Nothing is supposed.")
    return (reader.mention(asked[0]),)


def _is_done(span: Span, lead: str) -> bool:
    """Whether someone brings it about. Only that takes an infinitive: "gets the dam to open"."""
    is_caused = " to " in span.text and not phrase_of(span.text.split(" to ")[0]).has_verb
    return bool(is_caused or (cues.DOING.search(lead) and not tells_of_the_past(span.text)))


def _after(span: Span, whole: Outline) -> str:
    following = whole.events[whole.events.index(span) + 1 :][:1]
    return re.split(r"[,.?]", following[0].lead if following else whole.tail)[0]


def _check_nothing_is_lost(line: Outline, reader: _Reader, is_about_the_case: bool, is_late: bool) -> None:
    """Outside its events, a sentence may hold no word of an event, and no clause of its own that could be one."""
    known = {each for stems in reader.names for each in stems}
    for part in re.split(r" ?[_,;:.?] ?", line.frame):
        words = [word for word in part.split() if not is_framing(word) and word.isalpha()]
        is_a_clause = len(part.split()) < 5 and part.startswith("the ") and tells_of_the_past(part)
        words += part.split()[1:2] * is_a_clause
        is_related = any(
            (found := relation(stem(word), each)) and found.strength > 0.8 for word in words for each in known
        )
        if (
            is_related
            and not is_reporting(part)
            and (line.events or is_about_the_case or (is_late and not _restates(line)))
        ):
            raise CannotCompile("A sentence names an event in other words.")
        is_joined = re.match(r"(?:and|or|but|if|when|unless)\b", part) and line.events
        if (
            words
            and (is_joined or (is_about_the_case and not line.events))
            and phrase_of(part).has_verb
            and len(words) > 1
        ):
            reader.story.warn(f'"{part}" in "{line.sentence}" was not used.')
