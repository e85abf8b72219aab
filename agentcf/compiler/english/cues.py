"""English words that signal what a passage does."""

import re


def cue(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{alternatives})(?!\w)", re.IGNORECASE)


CONDITION = cue(
    r"(?:only|exactly|just|precisely) while|(?:(?:only|exactly|just|precisely|even) )?(?:(?:in|on) (?:\w+ ){0,3}(?:cases?|days?|nights?|occasions?|situations?"
    r"|runs?|event|condition) (?:where|when|that|in which|on which)|cases? (?:where|when|in which)|if|iff|when|whenever"
    r"|where|unless|given that|provided(?: that)?|providing|(?:as|so) long as|as soon as|in case|(?:any|every|each) time"
    r"|assuming(?: that)?|conditional on|except (?:when|if))"
)
OPENS_WITH_CONDITION = cue(
    rf"^(?:and |but |however,? |only )?(?:{CONDITION.pattern}|given|with|without|of|out of|for|on|in|once|among|under"
    r"|after|should|across|looking at)"
)
OTHERWISE = cue(
    r"otherwise|else|if not(?= *[,.;]| *$)|(?:the |all |any |every )?(?:other|remaining) \w+|the (?:rest|remainder)|others"
    r"|everyone else"
)
REFERS_BACK = cue(r"both|neither|either|others?|rest|then|those|them|such|that case")
CLOSURE = cue(
    r"otherwise|if not(?=,)|else|(?:no|any|every|all) others?|only (?:possible )?(?:way|cause|reason|thing|one)s?"
    r"|only then|and only then|never (?:fails|without (?:it|one|them))|not without (?:it|one|them)"
)
NECESSARY = cue(r"only|needs?|requires?")
INDEPENDENT = cue(
    r"independent(?:ly)?|separate(?:ly)?|on (?:its|their) own|by (?:itself|themselves)|spontaneous(?:ly)?"
)
ANYWAY = cue(
    r"anyway|by (?:itself|themselves)|on (?:its|their) own|spontaneous(?:ly)?|for (?:\w+ )?(?:other|no|unrelated) reasons?"
)
CHANCE = cue(
    r"P(?=\()|chances?|probab\w+|likel\w+|odds|risk|of (?:the |all )?(?:time|days|cases)|percentage|fraction|share"
    r"|proportion|how often|rate|credence|how confident"
)
ONE_CASE = cue(
    r"was|were|did|had|(?:was|were|did|had)n't|today|tonight|yesterday|now|currently|last \w+|this \w+"
    r"|observed?|see|saw"
)
NOT_KNOWN = re.compile(
    r"(?:^|[,;]? (?:but|and|though|so) |[,;] )(?:(?:i|we|you|they|there|it) )?(?:(?:\w+ly|just|still|have|had|am|are|is) )?"
    r"(?:(?:do|does|did|can?|could)(?: ?n't| ?not|not) (?:\w+ )?(?:know|tell|say|remember|recall|check|look|see|observe)"
    r"|knows? nothing|no (?:\w+ )?(?:information|idea|clue|record)|(?:nobody|no one) (?:knows|checked|saw|looked)"
    r"|never (?:\w+ ){0,2}(?:checked|look\w*|saw)|checked neither|not (?:known|sure)|(?:unknown|unclear)(?= whether| if)"
    r"|nothing (?:else |more )?(?:is known|about))[^,;.]*(?:, [^,;.]+ or [^,;.]+)?|^whether .* (?:unknown|not known)",
    re.IGNORECASE,
)
HYPOTHESIS = cue(
    r"^(?:now,? |but |and |so,? |just )*(?:suppose|supposing|imagine|assume|say|what if|let us say|pretend|picture)"
)
SEEING = cue(
    r"observ\w+|sees?|saw|seen|seeing|knows?|known|knowing|learn\w*|finds?|found|notic\w+|hears?|heard|told|turns out"
    r"|look(?:ing)? at|discover\w*|spot\w*"
)
DOING = cue(
    r"forc\w+|interven\w+|manually|deliberately|artificially|by hand|(?<!\bfor )every(?:one|body|where)(?! else)|ensur\w+"
    r"|mak\w+ (?:sure|certain)|made (?:sure|to)|see to it|arrang\w+|impos\w+|overrid\w+|compuls\w+|mandat\w+|by fiat"
    r"|compel\w*|manipulat\w+|overrul\w+|decree\w*|dictat\w+|rig(?:s|ged)?|clamp\w*|tak\w+ (?:charge|control)"
    r"|(?:bring\w*|brought) (?:it )?about|do\(|steps? in|stepping in|experiment\w*|guarantee\w*|from (?:the )?outside|on purpose|bann?(?:ed|ing|s)?"
    r"|(?:we|i|you|they|someone) (?:\w+ly |now |then )?(?:set|make|made|turn|switch|giv|gave|assign|put|keep|hold|fix"
    r"|disabl|enabl|remov|block|stop|add|rais|lower|cut|shut|open|clos|start|appl|administer|requir|prevent|push|send"
    r"|sent|trigger|rout|caus|get|bring|pin|lock|rig)\w*|(?:is|are) (?:set|made|assigned|held|pinned)"
    r"|making|setting|turning|switching|giving"
)
AS_BEFORE = cue(r"still|anyway|all the same|nonetheless|nevertheless")
SUBJUNCTIVE = cue(
    r"would(?:n't|'ve)?|\w+'d|(?:could|might)(?: \w+){0,4} have|had(?: \w+){1,3} (?:been|not)|hadn't"
    r"|likely (?:is|was) (?:\w+ ){1,3}to have|^(?:say|suppose|imagine|what if) (?:\w+ ){1,4}had|^had"
    r"|if (?:\w+ ){1,4}had \w+ed"
)
_HOW = r"(?:(?:also|directly|causally|only|always|invariably|each|both|all|together|jointly|alone|then|in turn|may|might|can) )*"
INFLUENCES = cue(
    rf"{_HOW}(?<!\bthe )(?<!\ba )(?<!\bno )(?:affects?|influences?|impacts?|(?:has|have) (?:an?|some) (?:\w+ )?(?:effect|impact"
    r"|influence|bearing) on|matters? (?:\w+ly )?(?:for|to)|contributes? to|feeds? into|bears? on|acts? on|shapes"
    r"|(?:decides?|determines?|drives?|changes?|sways?)(?= whether| both| how)|plays? a (?:\w+ )?(?:part|role) in"
    r"|makes? a difference (?:to|for|in)|(?:is|are) (?:a|the) (?:\w+ )?causes? of|(?:is|lies) behind"
    r"|(?:raises?|increases?|lowers?|reduces?|decreases?|changes?|alters?) (?:the|your) (?:chances?|risk|odds|probab\w+))"
)
DEPENDS = cue(
    rf"{_HOW}(?:depends?|hinges?|(?:is|are) {_HOW}(?:affected|influenced|determined|driven|decided|shaped))"
    r" (?:\w+ly |only )*(?:on|upon|by)"
)
CAUSES = cue(
    rf"{_HOW}(?<!\bthe )(?<!\ba )(?<!\ban )(?<!common )(?<!\bno )(?<!other )(?<!only )(?<!hidden )(?<!these )(?<!each )"
    r"(?:(?:(?:is|are) (?:\w+ )?(?:enough|sufficient)|(?:would )?suffices?) (?:to cause|to make|to|for)|causes?|leads? to"
    r"|results? in|triggers?|sets? off|produces?|guarantees?|brings? (?:about|on)|brings|gives? rise to|implies|forces"
    r"|means(?: that)?|makes(?! up| an? )|make(?= (?:the|it|you|me) ))"
)
PREVENTS = cue(rf"{_HOW}(?:prevents?|rules? out|inhibits?)")
REQUIRES = cue(
    r"(?:is|are) (?:always |only )?(?:caused|triggered|produced|set off) (?:only )?by|requires?|needs?"
    r"|(?:results?|arises?|follows?|stems?) (?:only )?from|takes(?= at least| more than| both)"
)
HEDGED = cue(r"sometimes|often|usually|rarely|seldom|mostly|tends?|may|might|probably|likely|occasionally")
HIDDEN = cue(
    r"hidden|unobserv\w+|unknown|unseen|unmeasur\w+|unrecorded|latent|lurking|confound\w*|(?:common|shared) (?:\w+ )?causes?"
    r"|something else|observational|third (?:factor|variable)|(?:not|never|nobody|no one|cannot) (?:\w+ ){0,2}"
    r"(?:measur|record|observ|see|seen|track)\w*|no (?:numbers|data|records?) (?:on|for|of)"
)
DENIES_A_LINK = cue(
    r"(?:not|no|neither|nothing(?! but)|none|without|never)(?: \w+){0,4} (?:depend\w*|affect\w*|influenc\w+|effect|impact"
    r"|link\w*|relat\w+|say|connect\w*|confound\w*|common|hidden|unobserved|unmeasured|bearing|to do with|shared?)"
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
