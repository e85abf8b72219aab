"""The little English that code must know to check a small model: stems, negation and opposites."""

import re


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATORS = word_set(
    "not no never neither nor without none nobody nothing false lack lacks lacked lacking absent absence"
)

FUNCTION_WORDS = NEGATORS | word_set("""
    a an the this that these those there here it its itself he she they we i you him her them us me his their our my
    your who whom whose which what how why where when whenever while whereas if iff unless then else otherwise than as
    so because since though although even and or but yet either both all any each every some such also too only just
    exactly precisely is are was were be been being am do does did done doing have has had having will would shall
    should can could may might must of to in at by for from with within into onto about per given still again ever
    always true except provided whether one ones once instead rather
""")

# Words that may be part of a name, but say little about which thing is meant or whether it holds.
LIGHT_WORDS = word_set("""
    on get become stay remain keep turn switched make take happen occur end actual actually real really fact
    indeed today yesterday tonight now day night morning evening week month year time last chance probability likely
    likelihood odds risk percent case suppose supposing imagine assume assuming observe see know learn find notice
    force set cause lead result certain certainly sure random randomly independent independently people person
    someone everyone other anyway already overall usual normally roughly around long least intervene regardless
    need require enough
""")

_IRREGULAR = """
    ring rang rung, run ran, go went gone goes, get got gotten, take took taken, give gave given, come came, fall fell
    fallen, break broke broken, wake woke woken awake, freeze froze frozen, catch caught, buy bought, pay paid, win
    won, lose lost loss, sleep slept, eat ate eaten, drink drank drunk, drive drove driven, grow grew grown growth,
    sell sold sale, send sent, spend spent, make made, see saw seen, know knew known, find found, keep kept, leave
    left, light lit, throw threw thrown, shoot shot, blow blew blown, fly flew flown, ride rode ridden, rise rose
    risen, sink sank sunk, stick stuck, steal stole stolen, write wrote written, build built, bring brought, burn
    burnt, feed fed, hold held, hear heard, bite bit bitten, strike struck, teach taught, die dead death dies died
    dying, become became, learn learnt, hide hid hidden, begin began begun, choose chose chosen, forget forgot
    forgotten, wear wore worn, swim swam swum, sing sang sung, speak spoke spoken, meet met, feel felt, tell told,
    think thought, use using used, shake shook shaken, tear tore torn, draw drew drawn, fight fought, slide slid,
    spill spilt, spoil spoilt, dig dug, sit sat, stand stood
"""
_BASE_FORMS = {form: forms.split()[0] for forms in _IRREGULAR.split(",") for form in forms.split()}


def stem(word: str) -> str:
    word = _BASE_FORMS.get(word, word)
    word = re.sub(r"(?<=\w\w)i(?:es|ed)$", "y", word)
    word = re.sub(r"(?<=\w\w[^su])s$", "", word)
    word = re.sub(r"(?<=\w{3})(?:ing|(?<!e)ed)$", "", word)
    word = re.sub(r"(?<=\w{3})e$", "", word)
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", word)


def is_inflected(word: str) -> bool:
    return _BASE_FORMS.get(word, word) != word or bool(re.search(r"[^su]s$|ed$", word))


_ENDINGS = re.compile(
    r"\w?(?:y|er|or|ery|ment|ur|ion|ation|ication|al|ic|ness?|ag|anc|enc|ful|iv|ly|ulent|ent|ant|at|ous|ist|ity|ary|fall)"
)


def akin(one: str, other: str) -> bool:
    """Whether two stems are forms of one word, as `treat` and `treatment` are."""
    short, long = sorted((one, other), key=len)
    if not long.startswith(short) or len(short) < 3:
        return short == long
    ending = long[len(short) :]
    if len(short) == 3:
        return ending.removeprefix(short[-1]) in ("", "y", "er")
    return not ending or bool(_ENDINGS.fullmatch(ending))


def negates(one: str, other: str) -> bool:
    """Whether one stem is the other with a negative prefix."""
    short, long = sorted((one, other), key=len)
    prefix = re.match(r"un|non|in|im|dis|de", long)
    return bool(prefix and len(short) > 2 and akin(short, long[prefix.end() :]))


# The first scale is special: its second pole also denies a thing that is named alone, as in "the power is out".
_SCALES = """
    on up work run ok okay fine available online enabled active healthy succeed success successful pass intact alive
    survive live present functioning operational charged catch hit remember / off down out fail failure break offline
    disabled crash die stop miss faulty removed skip forget forgot silent quiet idle flat blocked prevent avoid ban
    cancel unplugged disconnected; wet damp soaked / dry; open / closed shut; hot warm / cold cool freeze; high / low;
    large big / small; fast quick speed / slow; punctual early / late delayed; full / empty; win / lose; accept
    approve admit hire / reject deny decline; old elderly / young; severe / mild; good / bad poor; light bright /
    dark; wake / sleep asleep; well / sick ill; positive / negative; strong / weak; heavy / lightweight; clean /
    dirty; safe / dangerous; right correct / wrong; rich / poor; male man men / female woman women; easy / hard
    difficult difficulty; cheap / expensive; happy / sad; sunny clear / cloudy; rise increase / fall decrease
"""
WORKING = 0
POLES = {
    stem(word): (scale, side == 0)
    for scale, line in reversed(list(enumerate(_SCALES.split(";"))))
    for side, words in enumerate(line.split("/"))
    for word in words.split()
}
"""Each stem that has an opposite: its scale, and whether it is at the first pole."""

LABELS = frozenset(
    map(stem, word_set("first second third main primary secondary backup spare left front back rear upper"))
)
"""Words that tell like things apart, as a letter or a digit does."""

LIGHT_STEMS = frozenset(map(stem, LIGHT_WORDS))

_IDIOMS = (
    (r"\bcan(?:no|')t\b", "can not"),
    (r"\bwon't\b", "will not"),
    (r"n't\b", " not"),
    (r"'(?:s|d|ve|re|ll|m)\b", ""),
    (r"\bnon-", "non"),
    (r"\bno one\b", "nobody"),
    (r"\b(is|are|was|were|been|be|not) given\b", r"\1 received"),
    (r"\bon (?:time|schedule)\b", "punctual"),
    (r"\b(?:go|goes|going|went|gone|sets?|setting) off\b", "sounds"),
    (r"\b(?:turns?|turned|finds?|found) out\b|\bout of\b", ""),
    (r"\b(breaks?|broke|broken|shuts?|burns?|burne?[dt]) (?:down|out)\b", r"\1"),
    (r"\bfail(?:s|ed)? to\b", "not"),
    (r"\btim(?:es?|ed|ing) out\b(?! of)", "timeout"),
    (r"\b(ends?|ended|wakes?|woke|shows?|showed) up\b", r"\1"),
    (r"\b(?:whether or not|no matter|more likely than not)\b", ""),
)


def words_of(text: str) -> list[str]:
    """Lower-case words, with contractions and idioms undone. A capital A that is a label, not an article, is kept."""
    text = re.sub(
        r"(?<=\w )A\b|\bA(?= (?:is|was|and|or|has|had|does|did|causes|affects|happens|occurs|=) )", "\0", text
    )
    text = text.lower().replace("\0", "A")
    for pattern, plain in _IDIOMS:
        text = re.sub(pattern, plain, text)
    return re.findall(r"[^\W_]+", text)
