"""Tell what kind of question is asked, and write it as a query."""

import re
from dataclasses import dataclass, replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.lexicon import akin, stem
from agentcf.compiler.numerals import find_numbers
from agentcf.compiler.stories.case import Case
from agentcf.compiler.stories.notation import Mention, Terms, mentions, split, written
from agentcf.compiler.stories.story import Story

_START = r"^(?:so,? |and |but |then,? |now,? )?"
_WHICH = r"(?:what|which|who)\b(?!.*\b(?:chances?|probability|odds)\b)"
_LOWERS = cue(
    r"reduc\w+|lower\w*|decreas\w+|prevent\w*|avoid\w*|cut\w*|minimi[sz]\w+|less|hurts?|stop\w*|smaller|fewer|negative(?:ly)?|harms?|worse"
)
_RAISES = cue(
    r"rais\w+|increas\w+|improv\w+|boost\w*|maximi[sz]\w+|more|higher|greater|larger|bigger|helps?|positive(?:ly)?|better"
)
_YES_NO = cue(rf"{_START}(?:would|will|is|are|was|were|does|do|did|has|have|must|could|can)(?:n't)?|whether")
_AMOUNT = cue(r"how (?:likely|probable|often)|(?:what|which) (?:proportion|percent\w*|part)|expect")
_REMOVES = r"remov\w+|knock\w*(?: \w+){0,3}? ?out|cut(?: off)?|(?:take|took|taken|taking)(?: \w+){0,3}? (?:out|away)"

# Tried in order. Each has the words that signal it, and those to ignore when the sign of its target is read.
_KINDS = {
    "rank": cue(
        r"(?:which|what)\b.*\b(?:changes?|interventions?|actions?|levers?|fix(?:es)?|steps?)\b.*\b(?:most|best|biggest"
        r"|largest)|best (?:way|change|intervention|action|lever|fix)|most effective\w*|rank"
        r"|what should (?:\w+ ){1,2}(?:do|change|fix)"
    ),
    "abduce": cue(
        r"(?:what|which)\b.*\bexplains?|explanations?|what (?:can|could|do|does) .*(?:infer|conclude|learn|deduce|tell)"
        r"|what (?:must have|probably|most likely) (?:happened|gone on)"
    ),
    "causes": cue(
        rf"{_START}why|(?:explain|tell me) why|{_WHICH}.*\b(?:caused|led to|to blame|responsible)"
        rf"|what made|(?:{_WHICH}|list|find).*\b(?:the|actual|root) causes?"
    ),
    "cause": cue(
        rf"{_START}(?:did|was|were|is)\b.*\b(?:caused?|responsible|to blame|because|reason|due to|result of)"
        r"|(?:chances?|probability|odds|likely)\b.*\b(?:caused|the cause|responsible|due to)"
    ),
    "necessity": cue(r"necessary|needed"),
    "sufficiency": cue(r"sufficient|enough"),
    "difference": cue(
        r"by how (?:much|many)|how (?:much|many)(?: \w+)? (?:more|less|fewer|(?!water|power)\w+er)|difference"
        r"|how (?:much|many)\b.*\b(?:change|raise|increase|lower|reduce|decrease|rise|fall|drop|save)"
        r"|what(?:'s| is| was)\b.*\beffect of"
    ),
    "comparison": cue(
        rf"(?:{_YES_NO.pattern}).*\b(?:(?:more|less) (?:likely|probable|common|often)(?! than not)|raise|increase|improve"
        r"|boost|lower|reduce|decrease|higher|greater|larger|bigger|smaller|fewer|help|hurt|harm"
        r"|(?:positive|negative)(?:ly)? (?:affect|influenc|effect|impact)\w*)(?! than \$?\d)"
    ),
    "affects": cue(rf"{_START}(?:does|do|can|is|are)\b.*\b(?:affect\w*|influenc\w+|effect on|cause|depend on)"),
}
_LIKELIER = cue(
    rf"{_START}(?:is|are|would)\b(?! it (?:be )?(?:more|less)).+ (?:more|less) (?:likely|probable|common) than"
    r"(?! not\W*$| not that| if| when| without)"
)
_ONLY_WITH = cue(r"(?:with|if) .+ (?:and|but) (?:\w+ )?(?:not|never) .*(?:without|otherwise)")
_KNOCKOUT = cue(
    rf"knock\w*(?: \w+){{0,3}}? ?out|downstream|(?:what|which)(?: \w+){{0,4}} "
    rf"(?:affected|impact\w*|change|happens?|break)\b.*\b(?:{_REMOVES})"
)
_SIGNAL_WORDS = cue(
    rf"{_LOWERS.pattern}|{_RAISES.pattern}|{_REMOVES}|changes?|interventions?|actions?|fix|most|best|single|effect\w*"
    r"|explain\w*|explanations?|caus\w+|responsible|blame|reason|necessary|needed|sufficient|enough|affect\w*"
    r"|influenc\w+|impact|downstream|difference|average|much|many|way"
)


@dataclass(frozen=True)
class Asking:
    kind: str
    text: str
    own: frozenset[str]
    """The stems in the variables' names. Where the outcome is `improves`, "would she improve?" compares nothing."""

    def says(self, signal: re.Pattern[str]) -> bool:
        return bool(signal.search(re.sub(r"\w+", lambda word: "it" if self._is_own(word) else word[0], self.text)))

    def _is_own(self, word: re.Match[str]) -> bool:
        return any(akin(stem(word[0].lower()), each) for each in self.own)

    @property
    def plain(self) -> str:
        """The text, less the words that only say what kind of question it is."""
        text = re.sub(r"(?i)\b(?:more|less) likely than not(?=\W*$| that)", "", self.text)
        if threshold := self.threshold:
            text = text.replace(threshold[2], "")
        if self.kind == "value":
            return text
        return _SIGNAL_WORDS.sub(lambda word: word[0] if self._is_own(word) else ",", text)

    @property
    def sides(self) -> list[str]:
        """The two events of "is A more likely than B?"."""
        return re.split(r"(?i) (?:more|less) \w+ than ", self.text, maxsplit=1)

    @property
    def threshold(self) -> tuple[str, str, str] | None:
        """For "is the chance above 30%?": the comparison, the number, and the number as written."""
        if not _YES_NO.search(self.text) or not cues.CHANCE.search(self.text):
            return None
        below = re.search(r"\b(?:less|below|under|lower|at most)\b", self.text)
        sign = ("<" if below else ">") + "=" * bool(re.search(r"\bat (?:least|most)\b", self.text))
        if shares := [number for number in find_numbers(self.text) if number.is_share]:
            return sign, shares[0].literal, shares[0].written
        return (sign, "0.5", "likely than not") if re.search(r"likely than not(?:\W*$| that)", self.text) else None


def kind_of(main: str, question: str, story: Story) -> Asking:
    own = frozenset(each for variable in story.variables.values() for each in variable.stems)
    if (whole := Asking("knockout", question, own)).says(_KNOCKOUT):
        return whole
    value = Asking("value", main, own)
    if value.threshold:
        return value
    if _LIKELIER.search(main):
        return replace(value, kind="likelier")
    if found := _ONLY_WITH.search(question):
        return Asking("only with", re.split(r",? (?:and|but) (?:\w+ )?(?:not|never) ", question[: found.end()])[0], own)
    kind = next((kind for kind, signal in _KINDS.items() if value.says(signal)), "value")
    return value if kind == "sufficiency" and find_numbers(main) else replace(value, kind=kind)


def write_query(asking: Asking, target: Terms, case: Case, story: Story, imagined: bool) -> tuple[str, bool]:
    """The query, and whether it stands for a yes/no question."""
    kind = asking.kind
    *premise, target = split(target, "->")
    case.supposed = [_as_a_choice(each, story) for each in case.supposed]
    if case.supposed and kind in ("abduce", "causes", "cause", "affects", "necessity", "sufficiency"):
        raise CannotCompile(f'"{asking.text}" can be asked only of what happened, not of what is supposed.')
    given = _given([*case.seen, *case.supposed])

    if kind == "knockout":
        return f"knockout({mentions(target)[0].name})", False
    if kind == "abduce":
        return f"abduce({written_evidence([*case.seen, *premise, *([target] if target else [])])})", False
    if kind == "rank":
        goal = mentions(target)[0]
        lowers = asking.says(_LOWERS) != (goal.negated and goal.guessed_from is None)
        sign = "" if not lowers else "-" if goal.name in story.amounts() else "not "
        return f"rank_interventions({sign}{goal.name}{given})", False
    if kind == "causes":
        return f"causes({written_setting(_as_observed(target, case))}{given})", False
    if kind == "cause":
        cause, effect = (written_setting(_as_observed(each, case)) for each in (premise[0], target))
        return f"cause({cause}, {effect}{given})", False
    if kind == "affects":
        denial = "not " * bool(re.search(r"\b(?:not|no)\b", asking.text))
        return f"{denial}affects({mentions(premise[0])[0].name}, {mentions(target)[0].name})", False
    if kind == "only with":
        cause, effect = mentions(premise[0])[0], mentions(target)[0]
        return f"P({_in_world((effect,), [(cause,)])}, {_in_world((~effect,), [(~cause,)])}{_given(case.seen)})", False
    if kind == "likelier":
        target = (~mentions(target)[0],) if target == premise[0] else target
        one, other = (f"P({_in_world(each, case.supposed)}{_given(case.seen)})" for each in (premise[0], target))
        return f"{one} {'<' if ' less ' in asking.text else '>'} {other}", False

    term = "E" if len(target) == 1 and mentions(target)[0].name in story.amounts() else "P"
    yes_no = bool(_YES_NO.search(asking.text)) or (
        imagined and not re.search(r"(?i)\b(?:what|how)\b", asking.text) and not cues.CHANCE.search(asking.text)
    )
    if kind in ("necessity", "sufficiency") and premise and len(premise[0]) == len(target) == 1:
        x, y = mentions(premise[0])[0], mentions(target)[0]
        before = [(x,), (y,)] if kind == "necessity" else [(~x,), (~y,)]
        changed = _in_world((~y,), [(~x,)]) if kind == "necessity" else _in_world((y,), [(x,)])
        actual = [each for each in before if kind == "necessity" or not case.seen]
        return f"P({changed}{_given([*case.seen, *actual])})", yes_no
    if kind in ("difference", "comparison") and premise and (case.held or case.through):
        return _along_some_paths(asking, term, target, mentions(premise[0])[0], case), False
    if kind in ("difference", "comparison"):
        return _contrast(asking, term, target, premise, case), False

    acts = imagined or bool(cues.DOING.search(asking.text))
    supposed, seen = [*case.supposed, *premise * acts], [*case.seen, *premise * (not acts)]
    supposed += [(Mention(name), "=", Mention(name)) for name in case.held if supposed]
    if not (
        yes_no
        or term == "E"
        or cues.CHANCE.search(asking.text)
        or _AMOUNT.search(asking.text)
        or imagined
        or case.supposed
    ):
        raise CannotCompile(f'"{asking.text}" asks for something that is not a probability, an amount or a yes or no.')
    if supposed and (not seen or (not imagined and seen == case.seen_after_acting)):
        changes = ", ".join(map(written_setting, supposed))
        query = f"{term}({written(target)} | do({changes}){_given(seen).replace(' |', ',')})"
        if any(len(mentions(each)) > 1 for each in supposed):
            query = f"{term}({_in_world(target, supposed)}{_given(seen)})"
    else:
        query = f"{term}({_in_world(target, supposed)}{_given(seen)})"
    if threshold := asking.threshold:
        return f"{query} {threshold[0]} {threshold[1]}", False
    return query, yes_no and term == "P"


def _contrast(asking: Asking, term: str, target: Terms, premise: list[Terms], case: Case) -> str:
    """The target with a change, against the target without it."""
    seen, changes = case.seen, [*premise, *case.supposed]
    if not changes and seen and len(seen[-1]) == 1:
        # "Is it likelier when ...?" compares two observations.
        last = mentions(seen[-1])[0]
        rest = [each for each in seen if mentions(each)[0].name != last.name]
        first = next(mentions(each)[0] for each in seen if mentions(each)[0].name == last.name)
        one, other = (f"{term}({written(target)}{_given([*rest, (each,)])})" for each in (first, ~first))
    elif not changes:
        raise CannotCompile(f'"{asking.text}" does not say what is changed.')
    else:
        alike = [each for each in changes if mentions(each)[0].name == mentions(changes[0])[0].name]
        changes = [each for each in changes if each not in alike[1:]] or alike[:1]
        if len(alike) > 1 and alike[0] != alike[1]:
            baseline = alike[1:2]
        else:
            baseline = [(~mentions(each)[0],) for each in changes if len(each) == 1 and not seen]
            baseline = baseline or [(~mentions(each)[0],) for each in premise if len(each) == 1]
        one, other = (f"{term}({_in_world(target, world)}{_given(seen)})" for world in (changes, baseline))
    return _compared(asking, one, other)


def _along_some_paths(asking: Asking, term: str, target: Terms, cause: Mention, case: Case) -> str:
    """The natural indirect effect, through some variables, or the natural direct one, with them held."""
    start, change = ((~cause,), (cause,)) if case.through else ((cause,), (~cause,))
    carried: list[Terms] = [
        (Mention(name), "=", _in_world((Mention(name),), [change])) for name in case.through or case.held
    ]
    one, other = (
        f"{term}({_in_world(target, world)}{_given(case.seen)})" for world in ([start, *carried], [(~cause,)])
    )
    return _compared(asking, one, other)


def _as_a_choice(setting: Terms, story: Story) -> Terms:
    """To be of one kind is to be of no other."""
    for name, members in story.choices.items():
        if len(setting) == 1 and str(setting[0]) in members:
            return (Mention(name), "=", f'"{setting[0]}"')
    return setting


def _compared(asking: Asking, one: str, other: str) -> str:
    lowers = asking.says(_LOWERS) or asking.says(cue("fewer|save|drop|fall|shorter"))
    if asking.kind == "comparison":
        return f"{one} {'<' if lowers else '>'} {other}"
    return f"{other} - {one}" if lowers else f"{one} - {other}"


def _as_observed(event: Terms, case: Case) -> Terms:
    """A cause or an effect is something that happened, so an observed value outranks a guessed one."""
    mention = mentions(event)[0]
    observed = [
        each for each in case.seen if mentions(each)[0].name == mention.name and (len(each) == 1 or "=" in each)
    ]
    return observed[0] if observed and (mention.guessed_from or len(observed[0]) > 1) else event


def written_setting(terms: Terms) -> str:
    mention = mentions(terms)[0]
    if len(terms) == 1:
        return f"{mention.name}={int(not mention.negated)}"
    if len(terms) == 5 and terms[3] in ("+", "-") and str(terms[4]).endswith("%"):
        return f"{mention.name}={mention.name} * (1 {terms[3]} {terms[4]})"
    return f"{mention.name}={written(terms[2:])}" if terms[1] in ("=", "==") else written(terms)


def _in_world(target: Terms, settings: list[Terms]) -> str:
    world = f"[{', '.join(dict.fromkeys(map(written_setting, settings)))}]" if settings else ""
    return written(
        tuple(replace(each, name=each.name + world) if isinstance(each, Mention) else each for each in target)
    )


def written_evidence(settings: list[Terms]) -> str:
    return ", ".join(
        dict.fromkeys(
            written(each) if len(each) == 1 or each[0] in ("(", "not") else written_setting(each) for each in settings
        )
    )


def _given(settings: list[Terms]) -> str:
    return f" | {written_evidence(settings)}" if settings else ""
