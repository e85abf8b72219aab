"""Tell what kind of question is asked."""

import re
from dataclasses import dataclass, replace

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.lexicon import akin, stem
from agentcf.compiler.numerals import find_numbers
from agentcf.compiler.stories.story import Story

_START = r"^(?:so,? |and |but |then,? |now,? )?"
_WHICH = r"(?:what|which|who)\b(?!.*\b(?:chances?|probability|odds)\b)"
LOWERS = cue(
    r"reduc\w+|lower\w*|decreas\w+|prevent\w*|avoid\w*|cut\w*|minimi[sz]\w+|less|hurts?|stop\w*|smaller|fewer"
    r"|negative(?:ly)?|harms?|worse"
)
_RAISES = cue(
    r"rais\w+|increas\w+|improv\w+|boost\w*|maximi[sz]\w+|more|higher|greater|larger|bigger|helps?"
    r"|positive(?:ly)?|better"
)
YES_NO = cue(rf"{_START}(?:would|will|is|are|was|were|does|do|did|has|have|must|could|can)(?:n't)?|whether")
_REMOVES = r"remov\w+|knock\w*(?: \w+){0,3}? ?out|cut(?: off)?|(?:take|took|taken|taking)(?: \w+){0,3}? (?:out|away)"

# Each kind with the words that signal it, in the order in which they are tried.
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
        r"|how (?:much|many)\b.*\b(?:change|raise|increase|lower|reduce|decrease|rise|fall|drop|saved?)"
        r"|what(?:'s| is| was)\b.*\beffect of"
    ),
    "comparison": cue(
        rf"(?:{YES_NO.pattern}).*\b(?:(?:more|less) (?:likely|probable|common|often)(?! than not)"
        r"|raise|increase|improve|boost|lower|reduce|decrease|higher|greater|larger|bigger|smaller|fewer|help|hurt|harm"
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
_BELOW = re.compile(r"\b(?:less|below|under|lower|at most)\b")
_INCLUSIVE = re.compile(r"\bat (?:least|most)\b")
_SIGNAL_WORDS = cue(
    rf"{LOWERS.pattern}|{_RAISES.pattern}|{_REMOVES}|changes?|interventions?|actions?|fix|most|best|single|effect\w*"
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
        if not YES_NO.search(self.text) or not cues.CHANCE.search(self.text):
            return None
        sign = ("<" if _BELOW.search(self.text) else ">") + ("=" if _INCLUSIVE.search(self.text) else "")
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
    if _LIKELIER.search(main) and len(value.sides) == 2:
        return replace(value, kind="likelier")
    if found := _ONLY_WITH.search(question):
        return Asking("only with", re.split(r",? (?:and|but) (?:\w+ )?(?:not|never) ", question[: found.end()])[0], own)
    kind = next((kind for kind, signal in _KINDS.items() if value.says(signal)), "value")
    return value if kind == "sufficiency" and find_numbers(main) else replace(value, kind=kind)
