"""Take out of a sentence what says nothing, and spell the rest in one way."""

import re

_FILLER = (
    r"ok(?:ay)?|so|well|now|also|but|and|however|then|basically|anyway|in fact|as it happens|true|obviously"
    r"|separately,|in addition|furthermore|moreover|meanwhile|as a rule|the way it works|here|trouble is|apparently"
    r"|currently|right now"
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
_REWORDINGS = tuple(
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (r"\bcan't\b", "cannot"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"'d(?= (?:\w+ly |still |never |not )?(?:have|be|get|like|go|make|need)\b)", " would"),
        (r"'d\b", " had"),
        (r"'ve\b", " have"),
        (r"'re\b", " are"),
        (r"'m\b", " am"),
        (r"'ll\b", " will"),
        (r"\blet's\b", "let us"),
        (r"\b(it|that|there|here|what|he|she|who|someone|nobody|everyone)'s\b", r"\1 is"),
        (rf"(?<=\w)'s(?= (?:not|an?|the|on|off|up|down|been|too)\b| \w+{_CLAUSE_END})", " is"),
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
        (r"\b((?:the|an?|our|my) \w+), which (?=\w+s\b[^,;]* (?:if|when|provided|unless|as long as)\b)", r"\1; \1 "),
        (r", (?:either|both|each|any|all) of which [^,;.\d]*", ""),
    )
)


def tidy(sentence: str, whole: bool = False) -> str:
    """Without contractions and asides in brackets, and unless `whole`, without the words that only lead into it."""
    for pattern, plain in _REWORDINGS:
        sentence = pattern.sub(plain, sentence)
    return sentence if whole else without_opening(sentence)


def without_opening(text: str) -> str:
    return text[found.end() :] if (found := _OPENING.match(text)) else text
