"""English words that signal what a passage does."""

import re


def cue(alternatives: str) -> re.Pattern[str]:
    """A pattern for any of these as whole words, in either letter case."""
    return re.compile(rf"(?<!\w)(?:{alternatives})(?!\w)", re.IGNORECASE)


_OCCASION = r"(?:cases?|days?|nights?|occasions?|situations?|runs?|event|condition)"
_IN_CASES_WHERE = (
    rf"(?:in|on) (?:\w+ ){{0,3}}{_OCCASION} (?:where|when|that|in which|on which)|cases? (?:where|when|in which)"
)
_IF = (
    r"if|iff|when|whenever|where|unless|given that|provided(?: that)?|providing|(?:as|so) long as|as soon as|in case"
    r"|(?:any|every|each) time|assuming(?: that)?|conditional on|except (?:when|if)"
)
_EXACTLY = "only|exactly|just|precisely"
CONDITION = cue(rf"(?:{_EXACTLY}) while|(?:(?:{_EXACTLY}|even) )?(?:{_IN_CASES_WHERE}|{_IF})")
EXCEPTION = re.compile("(?i)unless|except")
OPENS_WITH_CONDITION = cue(
    rf"^(?:and |but |however,? |only )?(?:{CONDITION.pattern}|given|with|without|of|out of|for|on|in|once|among|under"
    r"|after|should|across|looking at)(?!-)"
)
OTHERWISE = cue(
    r"otherwise|else|if not(?= *[,.;]| *$)|(?:the |all |any |every )?(?:other|remaining) \w+|the (?:rest|remainder)"
    r"|others"
    r"|everyone else"
)
CLOSURE = cue(
    r"otherwise|if not(?=,)|else|(?:no|any|every|all) others?|only (?:possible )?(?:way|cause|reason|thing|one)s?"
    r"|(?:with|if) (?:neither|none)(?! \w+ (?:\w+ ){0,3}nor| of)|below that|anything less|on other \w+s"
    r"|(?:and )?only then|never (?:fails|without (?:it|one|them))|not without (?:it|one|them)"
)
NEVER_THEN = cue(r"(?:and |but )?never (?:on|in|for|with) \w+(?: \w+)?(?=\W*$)")
"""As in "on 60% of wet days, and never on dry ones"."""
NECESSARY = cue(r"only|needs?|requires?")
INDEPENDENT = cue(
    r"independent(?:ly)?|separate(?:ly)?|on (?:its|their) own|by (?:itself|themselves)|spontaneous(?:ly)?"
)
ANYWAY = cue(
    r"anyway|by (?:itself|themselves)|on (?:its|their) own|spontaneous(?:ly)?"
    r"|for (?:\w+ )?(?:other|no|unrelated) reasons?"
)
CHANCE = cue(
    r"P(?=\()|chances?|probab\w+|likel\w+|odds|risk|of (?:the |all )?(?:time|days|cases)|percentage|fraction|share"
    r"|proportion|how often|rate|credence|how confident"
)
ONE_CASE = cue(
    r"was|were|did|had|(?:was|were|did|had)n't|today|tonight|yesterday|now|currently|last \w+|this \w+"
    r"|observed?|see|saw"
)
_CLAUSE_START = r"(?:^|[,;]? (?:but|and|though|so) |[,;] )"
_SPEAKER = r"(?:(?:i|we|you|they|there|it) )?(?:(?:\w+ly|just|still|have|had|am|are|is) )?"
_CANNOT_TELL = (
    r"(?:do|does|did|can?|could)(?: ?n't| ?not|not) (?:\w+ )?(?:know|tell|say|remember|recall|check|look|see|observe)"
    r"|will not (?:tell|say|show)"
    r"|knows? nothing|no (?:\w+ )?(?:information|idea|clue|record)"
    r"|(?:nobody|no one) (?:knows|checked|saw|looked|recorded|logged)"
    r"|never (?:\w+ ){0,2}(?:checked|look\w*|saw)|(?:checked|observed|saw) neither|not (?:known|sure)"
    r"|(?:unknown|unclear)(?= whether| if)|nothing (?:else |more )?(?:is known|about)"
)
NOT_KNOWN = re.compile(
    rf"{_CLAUSE_START}{_SPEAKER}(?:{_CANNOT_TELL})[^,;.]*(?:, [^,;.]+ or [^,;.]+)?|^whether .* (?:unknown|not known)",
    re.IGNORECASE,
)
"""A whole clause such as "but we did not check whether it rained"."""
HYPOTHESIS = cue(
    r"^(?:now,? |but |and |so,? |just )*(?:suppose|supposing|imagine|assume|say|what if|let us say|pretend|picture)"
)
SEEING = cue(
    r"observ\w+|sees?|saw|seen|seeing|knows?|known|knowing|learn\w*|finds?|found|notic\w+|hears?|heard|told|turns out"
    r"|look(?:ing)? at|discover\w*|spot\w*"
)
_IMPOSES = (
    r"forc\w+|interven\w+|manually|deliberately|artificially|by hand|(?<!\bfor )every(?:one|body|where)(?! else)"
    r"|ensur\w+|mak\w+ (?:sure|certain)|made (?:sure|to)|see to it|arrang\w+|impos\w+|overrid\w+|compuls\w+|mandat\w+"
    r"|by fiat|compel\w*|manipulat\w+|overrul\w+|decree\w*|dictat\w+|rig(?:s|ged)?|clamp\w*|tak\w+ (?:charge|control)"
    r"|(?:bring\w*|brought) (?:it )?about|do\(|steps? in|stepping in|experiment\w*|guarantee\w*|from (?:the )?outside"
    r"|on purpose|bann?(?:ed|ing|s)?"
)
_SOMEONE_ACTS = (
    r"(?:we|i|you|they|someone) (?:\w+ly |now |then |just )?"
    r"(?:set|make|made|turn|switch|giv|gave|assign|put|keep|hold|fix"
    r"|disabl|enabl|remov|block|stop|add|rais|lower|cut|shut|open|clos|start|appl|administer|requir|prevent|push|send"
    r"|sent|trigger|rout|caus|get|bring|pin|lock|rig|abolish|withdr|scrap|mov|shov)\w*"
)
_IS_SET = r"(?:is|are) (?:set|made|assigned|held|pinned)|making|setting|turning|switching|giving"
DOING = cue(f"{_IMPOSES}|{_SOMEONE_ACTS}|{_IS_SET}")
HAD = re.compile(r"(?i)\bhad\b")
IF_NOT = re.compile(r"(?i)\bif not\b")
AS_BEFORE = cue(r"still|anyway|all the same|nonetheless|nevertheless")
AS_WELL = cue(rf"{AS_BEFORE.pattern}|even|too(?! \w)|as well(?! as)|also|regardless")
SUBJUNCTIVE = cue(
    r"would(?:n't|'ve)?|\w+'d|(?:could|might)(?: \w+){0,4} have|had(?: \w+){1,3} (?:been|not)|hadn't"
    r"|likely (?:is|was) (?:\w+ ){1,3}to have|^(?:say|suppose|imagine|what if) (?:\w+ ){1,4}had|^had"
    r"|if (?:\w+ ){1,4}had \w+ed"
)
_HOW = (
    r"(?:(?:also|directly|causally|only|always|invariably|each|both|all|together|jointly|alone|then|in turn"
    r"|may|might|can) )*"
)
INFLUENCES = cue(
    rf"{_HOW}(?<!\bthe )(?<!\ba )(?<!\bno )(?:affects?|influences?|impacts?"
    r"|(?:has|have) (?:an?|some) (?:\w+ )?(?:effect|impact|influence|bearing) on"
    r"|matters? (?:\w+ly )?(?:for|to)|contributes? to|feeds? into|bears? on|acts? on|shapes"
    r"|(?:decides?|determines?|drives?|changes?|sways?)(?= whether| both| how)|plays? a (?:\w+ )?(?:part|role) in"
    r"|makes? a difference (?:to|for|in)|(?:is|are) (?:a|the) (?:\w+ )?causes? of|(?:is|lies) behind"
    r"|(?:raises?|increases?|lowers?|reduces?|decreases?|changes?|alters?)"
    r" (?:the|your) (?:chances?|risk|odds|probab\w+))"
)
DEPENDS = cue(
    rf"{_HOW}(?:depends?|hinges?|(?:is|are) {_HOW}(?:affected|influenced|determined|driven|decided|shaped))"
    r" (?:\w+ly |only )*(?:on|upon|by)"
)
_NOT_AS_A_NOUN = (
    r"(?<!\bthe )(?<!\ba )(?<!\ban )(?<!common )(?<!\bno )(?<!other )(?<!only )(?<!hidden )(?<!these )(?<!each )"
)
_IS_ENOUGH = r"(?:(?:is|are) (?:\w+ )?(?:enough|sufficient)|(?:would )?suffices?) (?:to cause|to make|to|for)"
CAUSES = cue(
    rf"{_HOW}{_NOT_AS_A_NOUN}(?:{_IS_ENOUGH}|causes?|leads? to|results? in|triggers?|sets? off|produces?|guarantees?"
    r"|brings? (?:about|on)|brings|gives? rise to|implies|forces|means(?: that)?|makes(?! up| an? )"
    r"|make(?= (?:the|it|you|me) ))"
)
PREVENTS = cue(rf"{_HOW}(?:prevents?|rules? out|inhibits?)")
REQUIRES = cue(
    r"(?:is|are) (?:always |only )?(?:caused|triggered|produced|set off) (?:only )?by|requires?|needs?"
    r"|(?:results?|arises?|follows?|stems?) (?:only )?from|takes(?= at least| more than| both)"
)
HEDGED = cue(r"sometimes|often|usually|rarely|seldom|mostly|tends?|may|might|probably|likely|occasionally")
HIDDEN = cue(
    r"hidden|unobserv\w+|unknown|unseen|unmeasur\w+|unrecorded|latent|lurking|confound\w*"
    r"|(?:common|shared) (?:\w+ )?causes?|something else|observational|third (?:factor|variable)"
    r"|(?:not|never|nobody|no one|cannot) (?:\w+ ){0,2}(?:measur|record|observ|see|seen|track|detect|log\b)\w*"
    r"|no (?:numbers|data|records?|measures?|measurements?) (?:on|for|of)|no way (?:to|of) measur\w+"
)
_A_LINK = (
    r"depend\w*|affect\w*|influenc\w+|effect|impact|link\w*|relat\w+|say|connect\w*|confound\w*|common|hidden"
    r"|unobserved|unmeasured|bearing|to do with|shared?"
)
DENIES_A_LINK = cue(
    rf"(?:not|no|neither|nothing(?! but)|none|without|never)(?: \w+){{0,4}} (?:{_A_LINK})"
    r"|only (?:\w+ )?(?:link|connection|confounder|(?:common|shared) \w+)|unrelated|unaffected|unconfounded"
)
SAYS_NOTHING = cue(
    r"independen\w+|unrelated|at random|random\w*|pure chance|coin (?:flip|toss)|^consider|(?:no|any) (?:\w+ )?"
    r"(?:information|assumptions?|data)|all (?:that )?(?:we|i) (?:know|have)|nothing (?:else|more|further)"
    r"|^there (?:are|is) (?:just |only )?(?:two|three|four)|^(?:an?|the|our) \w+ has (?:two|three)"
    r"|(?:is|are|can be) either \w+ or \w+(?=\.?$)|hypothetical"
)
EXPERIMENT = cue(rf"randomi[sz]ed|randomly assigned|a/b test\w*|trial|{DOING.pattern}")
ARITHMETIC = re.compile(
    r"[=+*\u00d7]|\b(?:plus|minus|times(?! out| in)|per(?! cent)|each|every|sum|total|product|twice|double|triple|half"
    r"|equals?|multipl\w+|divided|adds?|added|subtract\w*|difference|on top of)\b",
    re.IGNORECASE,
)
SCALED = cue(r"twice|doubl\w+|tripl\w+|hal(?:f|ved?)|times (?:as|the|more)")
_MORE, _LESS = "more|extra|additional|higher|longer|larger|greater", "less|fewer|lower|shorter|smaller|cheaper"
INCREASED = cue(rf"(?:{_MORE})(?! than \$?\d)|another|(?:increased|raised|risen|grown|up)(?: \w+){{0,3}} by|added")
DECREASED = cue(rf"(?:{_LESS})(?! than \$?\d)|(?:decreased|reduced|lowered|cut|fallen|dropped)(?: \w+){{0,3}} by")
