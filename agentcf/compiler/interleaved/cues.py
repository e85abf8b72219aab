"""English words that signal what a passage does. They narrow what the small model may write under it."""

import re


def cue(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{alternatives})(?!\w)", re.IGNORECASE)


CONDITION = cue(r"if|iff|when|whenever|unless|given that|provided|as long as|among|in cases? (?:where|of)")
OPENS_WITH_CONDITION = cue(
    rf"^(?:and |but |however,? |only )?(?:{CONDITION.pattern}|given|with|without|of|for|on|once)"
)
OTHERWISE = cue(
    r"otherwise|else|if not(?= *[,.;]| *$)|(?:of|on|in) (?:the |all )?(?:other|remaining) \w+|rest of the time"
)
REFERS_BACK = cue(r"both|neither|either|others?|rest|then|those|them|such|that case")
CLOSURE = cue(r"otherwise|if not(?=,)|nothing else|no other|only (?:possible )?(?:way|cause|reason)s?")
NECESSARY = cue(r"only|needs?|requires?")
INDEPENDENT = cue(
    r"independent(?:ly)?|separate(?:ly)?|on (?:its|their) own|by (?:itself|themselves)|spontaneous(?:ly)?"
)
ANYWAY = cue(rf"{INDEPENDENT.pattern}|anyway|regardless|otherwise|(?:other|no|unrelated) reasons?|at random|randomly")
CHANCE = cue(
    r"P(?=\()|chances?|probabilit\w+|likel\w+|odds|risk|of (?:the |all )?(?:time|days|cases)|percentage|fraction|share"
)
ONE_CASE = cue(
    r"was|were|did|had|(?:was|were|did|had)n't|today|tonight|yesterday|now|currently|last \w+|this \w+"
    r"|observed?|see|saw"
)
SAYS_NOTHING = cue(
    r"(?:is|are) (?:all |mutually )?independent|independently of|at random|randomly|randomi[sz]ed|^consider"
    r"|no (?:\w+ )?(?:hidden|unobserved|unmeasured|confound\w+)|^there are (?:two|three|four)"
    r"|^(?:an?|the|our) \w+ has (?:two|three)"
)
DENIES_A_LINK = cue(
    r"(?:not|\w+n't|no|neither|nothing)(?: \w+){0,3} (?:depends?|affects?|influences?|effect|impact|link\w*|connect\w*)"
    r"|only (?:\w+ )?(?:link|connection|confounder|(?:common|shared) \w+)|unrelated|unaffected"
)
LISTS_VALUES = cue(r"^(?:(?:each|every|an?|the) )?(?:\w+ ){1,3}(?:is|are|can be) either \w+ or \w+(?=\.?$)")
TWO_THINGS = cue(r"and|both|between|common|confound\w*")
POPULATION = re.compile(r"(?:%|percent|[Hh]alf) of (?:the |all )?(\w+s)\b")
NOT_KNOWN = re.compile(
    r"(?:^|[,;]? (?:but|and|though) |[,;] )(?:\w+ ){0,3}?"
    r"(?:(?:do|does|did|ca)(?:n't|n? ?not) (?:know|tell|say)|knows? nothing|no (?:\w+ )?information|nobody knows"
    r"|(?:not known|unknown|unclear|not sure|no idea|(?:n't|not) (?:see|observe))(?= (?:whether|if|how|what))"
    r"|nothing (?:else |more )?(?:is known|about))[^,;.]*",
    re.IGNORECASE,
)
SUBGROUP = cue(r"who|whose|among|without")
HYPOTHESIS = cue(r"^(?:now,? |but |and |so,? )?(?:suppose|supposing|imagine|assume|say|what if|let's say)")
SEEING = cue(
    r"observe[sd]?|sees?|saw|seen|knows?|knowing|learn\w*|finds?|found|notice[sd]?|hears?|heard|told|turns out"
)
PERCEIVES = cue(rf"^(?:we|i|you|they) (?:can |now |also |then )?{SEEING.pattern}")
DOING = cue(
    r"forc\w+|interven\w+|regardless|manually|deliberately|artificially|by hand|everyone|everybody|no matter|instead"
    r"|(?:we|i|you|they|someone) (?:\w+ly )?(?:set|make|turn|switch|give|assign|put|keep|hold|fix|disable|enable|remove"
    r"|ban|block|stop|add|raise|lower|cut|shut|open|close|run|start|apply|administer|require|prevent|ensure)"
    r"|(?:is|are) (?:set|made|given|assigned|held)|making|setting|turning|switching|giving"
)
SUBJUNCTIVE = cue(r"would(?:n't|'ve)?|\w+'d|(?:could|might)(?: \w+){0,4} have|had(?: \w+){1,3} (?:been|not)|hadn't")
INFLUENCE = cue(
    r"affect\w*|influenc\w+|effects?|impacts?|depends?|causes?|caused|leads? to|contributes?|drives?|determines?"
    r"|raises?|increases?|lowers?|reduces?|decreases?|improves?|likely"
)
BRINGS_ABOUT = cue(
    r"(?<!the )(?<!a )(?<!common )(?:affects?|influences?|causes?|leads? to|results? in|contributes? to|triggers?"
    r"|sets? off|determines?|produces?|prevents?|guarantees?|(?:enough|sufficient) (?:to|for)|effect on|impact on)"
)
SHIFTS = cue(r"makes?|drives?|raises?|increases?|lowers?|reduces?|decreases?|improves?")
COMES_FROM = cue(r"(?:caused|affected|influenced|triggered|determined|driven) by|depends? on|requires?|needs?")
GROUPS = re.compile(r"\(|\b(?:sum|total|difference|combined|together|average|either|both|neither|unless|all)\b", re.I)
DEFINITE = cue(r"always|never|only|exactly|enough|guarantees?|certain\w*|either|sure\w*|every time|together|sufficient")
HEDGED = cue(r"sometimes|often|usually|rarely|seldom|mostly|tends?|may|might|probably|likely|occasionally")
HIDDEN = cue(
    r"hidden|unobserved|unknown|unmeasured|unrecorded|latent|confound\w*|common cause|something else|observational"
    r"|not (?:been )?(?:measured|recorded|observed|randomi[sz]ed)|(?:can't|cannot) (?:measure|observe|see)"
)
EXPERIMENT = cue(r"randomi[sz]ed|randomly assigned|experiment\w*|a/b test|trial|forc\w+")
ARITHMETIC = re.compile(
    r"[=+*\u00d7]|\b(?:plus|minus|times|per|each|every|sum|total|product|twice|double|triple|half|equals?|multipl\w+"
    r"|divided|adds?|added|subtract\w*|more than|less than|less|difference|squared?|\d ?% of)\b",
    re.IGNORECASE,
)
COMPARISON = re.compile(
    r"[<>]|\b(?:exceed\w*|at (?:least|most)|above|below|over|under|than|reach\w*"
    r"|or (?:more|less|fewer|higher|lower))\b",
    re.IGNORECASE,
)
SCALED = cue(r"twice|doubl\w+|tripl\w+|hal(?:f|ved?)|times (?:as|the|more)")
_MORE, _LESS = "more|extra|additional|higher|longer|larger|greater", "less|fewer|lower|shorter|smaller|cheaper"
INCREASED = cue(rf"(?:{_MORE})(?! than \$?\d)|another|(?:increased|raised|risen|grown|up)(?: \w+){{0,3}} by")
DECREASED = cue(rf"(?:{_LESS})(?! than \$?\d)|(?:decreased|reduced|lowered|cut|fallen|dropped)(?: \w+){{0,3}} by")
CONJUNCTION = cue(r"and|both|but|unless|while|with|without|all|neither|nor|except|provided|as long as|together|yet")
DISJUNCTION = cue(r"or(?! (?:more|less|fewer|higher|lower|above|below|not))|either|any|one of")
EXCEPTION = cue(r"unless|except|but|nor|each")
EXCLUSIVE = cue(r"exactly one|not both|differ\w*|disagree\w*|same|match\w*|agree\w*")
GAUSSIAN = cue(r"normal(?:ly)?|gaussian|standard deviation")
