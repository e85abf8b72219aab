"""Words: their stems, and which mean the same or the opposite."""

import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATORS = word_set(
    "not no never neither nor without none nobody nothing false lack lacks lacked lacking absent absence zero"
)
AUXILIARIES = word_set("is are was were be been being am do does did have has had will would shall should can could")
DETERMINERS = word_set("a an the this that these those his her their our my your its any each every some no")
PRONOUNS = word_set("it he she they we i you there someone somebody anyone nobody")
FUNCTION_WORDS = NEGATORS.union(AUXILIARIES, DETERMINERS, PRONOUNS) | word_set("""
    here itself themselves him them us me mine ours who whom whose which what how why where when whenever while whereas
    if iff unless then else otherwise than as so because since though although even and or but yet either both all such
    also too only just exactly precisely done doing having may might must of to in at by for from with within into onto
    about per given still again ever always true except provided whether one ones once instead rather under during
    very quite alone together among upon whatever already ought
""")

# These may be part of a name, but say little about which thing is meant or whether it holds.
_LIGHT_WORDS = word_set("""
    get become stay remain keep turn make take happen occur end actual actually real really fact
    indeed today yesterday tonight now day night morning evening afternoon week month year time last chance probability
    likely likelihood odds risk percent case suppose supposing imagine assume assuming observe observation see know learn
    notice force set cause lead result certain certainly sure random randomly independent independently people person
    individual everyone everybody other anyway overall usual normally roughly around least intervene intervention
    regardless need require enough thing event instance occasion situation particular typical specific same use receive
    come hold place exist manage somehow simply altogether totally completely directly direct average general say
    ensure hand manually deliberately folk status own next possible possibly probable presence occurrence present
""")

_IRREGULAR = """
    ring rang rung, run ran, go went gone goes, get got gotten, take took taken, give gave given, come came, fall fell
    fallen, break broke broken, wake woke woken, freeze froze frozen, catch caught, buy bought, pay paid, win won, lose
    lost loss, sleep slept, oversleep overslept, eat ate eaten, drink drank drunk, drive drove driven, grow grew grown
    growth, sell sold sale, send sent, spend spent, make made, see saw seen, know knew known, find found, keep kept,
    light lit, throw threw thrown, shoot shot, blow blew blown, fly flew flown, ride rode ridden, rise rose risen, sink
    sank sunk, stick stuck, steal stole stolen, write wrote written, build built, bring brought, burn burnt, feed fed,
    hold held, hear heard, bite bit bitten, strike struck, teach taught, die dead death dies died dying, become became,
    learn learnt, hide hid hidden, begin began begun, choose chose chosen, forget forgot forgotten, wear wore worn, swim
    swam swum, sing sang sung, speak spoke spoken, meet met, feel felt, tell told, think thought, use using used, shake
    shook shaken, tear tore torn, draw drew drawn, fight fought, slide slid, spill spilt, spoil spoilt, dig dug, sit
    sat, stand stood, shrink shrank shrunk, spin spun, shine shone, show shown, hang hung, bend bent, lend lent, bleed
    bled, lead led, lay laid, say said, sweep swept, sting stung, swing swung, flee fled, mean meant, lie lying lied,
    bear bore borne, sow sown, mow mown, sew sewn, beat beaten, bind bound, breed bred, creep crept, deal dealt, dream
    dreamt, forbid forbade forbidden, forgive forgave forgiven, kneel knelt, leap leapt, overtake overtook
    overtaken, overrun overran, seek sought, smell smelt, speed sped, spring sprang sprung, swear swore sworn, swell
    swollen, weep wept, weave wove woven, arise arose arisen, cling clung, undergo underwent undergone, leave left, understand understood, withdraw withdrew withdrawn, child children, foot feet, tooth teeth, mouse mice
"""
_BASE_FORMS = {form: forms.split()[0] for forms in _IRREGULAR.split(",") for form in forms.split()}


@lru_cache(maxsize=10_000)
def stem(word: str) -> str:
    word = _BASE_FORMS.get(word, word)
    word = re.sub(r"(?<=\w\w)i(?:es|ed)$", "y", word)
    word = re.sub(r"(?<=\wss)es$|(?:(?<=agree)|(?<=decree)|(?<=guarantee))d$", "", word)
    word = re.sub(r"(?<=\w\w[^su])s$|(?<=^ad)s$", "", word)
    word = re.sub(r"(?<=\w{3})(?:ing|(?<!e)ed)$|(?<=^go)ing$", "", word)
    word = re.sub(r"(?<=\w{3})e$", "", word)
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", word)


def is_past(word: str) -> bool:
    is_irregular = _BASE_FORMS.get(word, word) != word and not word.endswith(("s", "ing", "th"))
    return is_irregular or word in ("was", "were", "did", "had") or bool(re.search(r"\w\w[^e]ed$", word))


def is_plural(word: str) -> bool:
    return word in ("people", "men", "women", "children") or bool(re.search(r"\w[^sui]s$", word))


_ENDINGS = re.compile(
    r"\w?(?:y|er|or|ery|ment|ur|ion|ation|ication|al|ic|ness?|ag|anc|enc|ful|iv|ly|ulent|ent|ant|at|ous|ist|ity|ary)"
)


def akin(one: str, other: str) -> bool:
    """Whether two stems are forms of one word, as `treat` and `treatment` are."""
    short, long = sorted((one, other), key=len)
    if len(short) >= 8 and long.startswith(short[:-1]) and len(long) - len(short) < 4:
        return True
    if not long.startswith(short) or len(short) < 3:
        return short == long
    ending = long[len(short) :]
    if len(short) == 3:
        return ending.removeprefix(short[-1]) in ("", "y", "er")
    return not ending or bool(_ENDINGS.fullmatch(ending))


def _negates(one: str, other: str) -> bool:
    """Whether the first is the second with a negative prefix or ending."""
    if one in (f"{other}les", f"{other}eles"):
        return True
    prefix = re.match(r"(un|non)|in|im|ir|dis|de|mis", one)
    return bool(prefix and len(other) > (2 if prefix[1] else 4) and akin(other, one[prefix.end() :]))


def _lines(name: str) -> list[str]:
    text = files(__package__).joinpath(name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]


class _Thesaurus(NamedTuple):
    sides: dict[str, dict[int, bool]]
    """For each stem, the lines that it is on, and whether it is among the opposites there."""
    topics: dict[str, set[int]]
    rated: set[int]
    """The lines whose first side is the welcome one."""


@cache
def _thesaurus() -> _Thesaurus:
    found = _Thesaurus({}, {}, set())
    for number, line in enumerate(_lines("thesaurus.txt")):
        topics, _, words = line.removeprefix("+").rpartition(":")
        found.rated.update([number] * line.startswith("+"))
        for topic in topics.split():
            found.topics.setdefault(stem(topic), set()).add(number)
        for side, half in enumerate(words.split("/")):
            for word in half.split():
                found.sides.setdefault(stem(word), {}).setdefault(number, side == 1)
    return found


class Relation(NamedTuple):
    strength: float
    opposite: bool


@lru_cache(maxsize=100_000)
def relation(one: str, other: str) -> Relation | None:
    """How two stems are related, if they are. Most things can work or fail, so that alone relates nothing."""
    if akin(one, other):
        return Relation(1.0 if one == other else 0.95, False)
    if _negates(one, other) or _negates(other, one):
        return Relation(0.9, True)
    short, long = sorted((one, other), key=len)
    if len(short) > 3 and len(long) - len(short) > 3 and long.endswith(short):
        return Relation(0.6, False)  # A tailwind is a wind.
    sides, topics, _ = _thesaurus()
    own, theirs = sides.get(one, {}), sides.get(other, {})
    if lines := sorted(own.keys() & theirs.keys() - {0}):
        return Relation(0.7, own[lines[0]] != theirs[lines[0]])
    for topic, placed in ((one, theirs), (other, own)):
        if lines := sorted(topics.get(topic, set()) & placed.keys()):
            return Relation(0.6, placed[lines[0]])
    return None


def is_state(word: str) -> bool:
    """Whether a stem only says that something works, or does not."""
    return 0 in _thesaurus().sides.get(word, {})


def denies(word: str) -> bool:
    """Whether a stem takes away the thing that it is said of."""
    return _thesaurus().sides.get(word, {}).get(0, False)


def is_lesser(word: str) -> bool:
    """Whether a stem is the low end of a scale, so that "low status" is a lack of status."""
    return any(stem(each) == word for each in ("low", "small", "poor", "weak", "little", "short"))


def is_unwelcome(word: str) -> bool | None:
    sides, _, rated = _thesaurus()
    found = {side for line, side in sides.get(word, {}).items() if line in rated}
    return found.pop() if len(found) == 1 else True if word in _TROUBLES else None


@cache
def listed(name: str) -> frozenset[str]:
    """The stems in one of the word lists."""
    return frozenset(stem(word) for line in _lines(name) for word in line.split())


def verbs() -> frozenset[str]:
    return listed("verbs.txt")


LIGHT_STEMS = frozenset(map(stem, _LIGHT_WORDS))
_TROUBLES = frozenset(
    map(
        stem,
        word_set("""
        crash leak flood burn timeout cough fever pain headache injury hurt cramp blight incident bug breach collapse
        freeze overflow overheat stall skid slip crack shatter stolen strand throttle hallucination shrink sink burst cancer
        """),
    )
)
LABELS = word_set("""
    first second third fourth main primary secondary backup standby spare left front rear upper lower north south east
    west monday tuesday wednesday thursday friday saturday sunday
""")
"""Words that tell like things apart, as a letter or a digit does."""

_IDIOMS = tuple(
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\bcan(?:no|')t\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"'(?:s|d|ve|re|ll|m)\b", ""),
        (r"\bnon-", "non"),
        (r"\bhard-working\b", "hardworking"),
        (r"\bno one\b", "nobody"),
        (r"\b(is|are|was|were|been|be|not) given\b", r"\1 received"),
        (r"\b(?:on|in) (?:time|schedule)\b", "punctual"),
        (r"\b(?:go|goes|going|went|gone|sets?|setting) off\b", "sounds"),
        (r"\b(?:go|goes|going|went|gone) through\b", "succeeds"),
        (r"\b(?:turns?|turned) (\w+ )?down\b", r"rejects \1"),
        (r"\b(?:turn|come)(s?) out\b", r"get\1"),
        (r"\b(?:turned|came) out\b", "got"),
        (r"\b(?:finds?|found) out\b|\bout of\b|\bas well\b|\bat all\b", ""),
        (r"\b(breaks?|broke|broken|shuts?|burns?|burne?[dt]|sells?|sold|slow\w*|wip\w+) (?:down|out)\b", r"\1"),
        (r"\bfail(?:s|ed|ing)? to\b", "not"),
        (r"\bswitch(?:ed|ing)\b|(?<=we )switch\b|\bafter all\b|\bin turn\b", ""),
        (r"\b(?:go|goes|going|went|gone) ahead\b", "works"),
        (r"\b(?:get|gets|got|gotten) through\b", "succeeds"),
        (r"\b(?:kept|keeps?|stay\w*) away\b", "absent"),
        (r"\btim(?:es?|ed|ing) out\b", "timeout"),
        (r"\b(?:shows?|showed|shown|turns?|turned) up\b", "arrives"),
        (r"\b((?:end|wak|wok|fill|sign|pick|clean|mess|back|warm|spe|dri|dry|giv|gave|set|act)\w*) up\b", r"\1"),
        (r"\b(?:whether or not|no matter|more likely than not|steps? in|stepped in)\b", ""),
    )
)


def words_of(text: str) -> list[str]:
    """Lower-case words, with contractions and idioms undone. A capital A that is a label, not an article, is kept."""
    text = re.sub(
        r"(?<=\w )A\b|\bA(?=$|[,?]| (?:is|was|and|or|has|had|does|did|=|\w+[^su ']s)\b(?! \w+s\b))", "\0", text
    )
    text = text.lower().replace("\0", "A")
    for pattern, plain in _IDIOMS:
        text = pattern.sub(plain, text)
    return re.findall(r"[^\W_]+", text)
