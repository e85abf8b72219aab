"""Take out of a sentence what says nothing, and spell the rest in one way."""

import re

from agentcf.compiler.english.lexicon import stem, words_of
from agentcf.compiler.english.meanings import is_quality

_FILLER = (
    r"ok(?:ay)?|so|well|now|also|but|and|however|then|basically|anyway|in fact|as it happens|true|obviously"
    r"|separately(?: and independently)?(?=,)"
    r"|in addition|furthermore|moreover|meanwhile|as a rule|the way it works|here|trouble is|apparently"
    r"|currently|right now|on (?:a|any) (?:given|typical|normal) \w+"
)
_WE_KNOW = (
    r"(?:we|i) (?:also )?know that|(?:we|i) (?:believe|reckon|read|heard|gather)(?: that)?(?= .*\d)|note that"
    r"|it is known that(?= .* (?:if|causes)\b)"
)
_THEY_SAY = (
    r"(?:\w+ ){1,4}(?:said|says?|reports?|shows?|showed|explained|told \w+|am told)(?: that)?"
    r"(?= .*(?:%|\d| in | if | when ))"
)
_OPENING = re.compile(rf"(?:(?:{_FILLER}|{_WE_KNOW}|{_THEY_SAY})\b[,: ]+)+", re.IGNORECASE)
_CLAUSE_END = r"(?:[,;]|\.(?!\d)| (?:and|or|unless|but)\b)"
_AFTER_IS = "not|an?|the|on|off|up|down|been|too|still|just|really|always|whichever|whatever"
_WHERE_IT_IS_SET = re.compile(r"(?i)(?:in|at) (?:our|my) (?:\w+ ){0,3}\w+, ")
_REWORDINGS = tuple(
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (r"\bcan'?t\b", "cannot"),
        (r"\bwon'?t\b", "will not"),
        (r"\b(do|does|did|is|are|was|were|has|have|had|[wc]ould)nt\b", r"\1 not"),
        (r"\b([wc]ould|i)ve\b", r"\1 have"),
        (r"\b(what|that|there)s\b", r"\1 is"),
        (r"n't\b", " not"),
        (r"'d(?= (?:\w+ly |still |never |not )?(?:have|be|get|like|go|make|need)\b)", " would"),
        (r"'d\b", " had"),
        (r"'ve\b", " have"),
        (r"'re\b", " are"),
        (r"'m\b", " am"),
        (r"'ll\b", " will"),
        (r"\blet's\b", "let us"),
        (r"\b(it|that|there|here|what|he|she|who|someone|nobody|everyone)'s\b", r"\1 is"),
        (rf"(?<=\w)'s(?= (?:{_AFTER_IS})\b| \d| (?![a-z]*[^su]s\b)\w+{_CLAUSE_END})", " is"),
        (r"\b(if|when),? and only \1\b,?", r"exactly \1"),
        (r",? (?:and|but) only (?:if|when|then)(?=[,.;]|$)", ""),
        (r"\bone or (?:more|both) of\b", "at least one of"),
        (r" \((?![^()]*(?:\d|\b(?:if|when|unless)\b))[^()]* [^()]*\)", ""),
        (r" \(([^()]* [^()]*)\)", r", \1,"),
        (r",(?= ?[,.;?])| after all\b", ""),
        (r", (?:quite )?(independently|however|in turn|of course|though|which (?:is|are) unrelated),", ""),
        (r"\bor else\b|\bor, failing that,", "or"),
        (r", both(?: together| at once)?(?=[,.])", ""),
        (r"\bany (?:one )?of\b", "at least one of"),
        (r", (?:and )?((?:nothing else|never otherwise|not otherwise)[^,.;]*), and ", r"; \1; "),
        (r"\bin the absence of\b", "without"),
        (r"^[^,;]+ (?:may|might|could) (?:well )?(?:help|matter|do something|have an effect), but ", ""),
        (r"^(\w+), (?:our|my) \w+, (?=\w+s\b)", r"\1 "),
        (
            r"^(?:there are )?(?:just |only |exactly )?(?:two|three) things (?:that |can )*(?P<effect>[^,:]+)"
            r"(?:, and nothing else \w+)?[:,] (?P<one>[^.]+?),? (?:and|or) (?!either|each)(?P<other>[^.]+?)"
            r"(?:, and (?:either|each)\b.*)?\.?$",
            r"It \g<effect> if \g<one>, or \g<other>.",
        ),
        (r"\b((?:the|an?|our|my) \w+), which (?=\w+s\b[^,;]* (?:if|when|provided|unless|as long as)\b)", r"\1; \1 "),
        (r", (?:(?:either|both|each|any|all) of which|in which case) [^,;.\d]*", ""),
        (
            r"[,;] (?:and )?(?:that|this|those (?:\w+ )?(?=are))\b ?(?:is|are) "
            r"(?:\w+ly )?(?:all|everything|the whole)\b[^,;.\d]*",
            "",
        ),
        (r"(?:, (?:and |with )?| and )the (?:rest|remainder) (?:are |is )?\w+(?=\.?$|;)", ""),
    )
)


def tidy(sentence: str, whole: bool = False) -> str:
    """Without contractions and asides in brackets, and unless `whole`, without the words that only lead into it."""
    for pattern, plain in _REWORDINGS:
        sentence = pattern.sub(plain, sentence)
    return sentence if whole else without_opening(sentence)


def without_opening(text: str) -> str:
    """Without "so", "we know that" or "in our shop". But "in our small shop" may be a condition."""
    text = text[found.end() :] if (found := _OPENING.match(text)) else text
    setting = _WHERE_IT_IS_SET.match(text)
    is_idle = setting and not any(is_quality(stem(word)) for word in words_of(setting[0]))
    return text[setting.end() :] if setting and is_idle else text
