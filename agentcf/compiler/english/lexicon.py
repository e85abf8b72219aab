"""Words: their classes, forms and stems."""

import re
from functools import cache, lru_cache
from importlib.resources import files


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
    very quite alone together among upon whatever already ought before myself ourselves
""")


def lines_of(name: str) -> list[str]:
    """One of the data files here, without its comments."""
    text = files(__package__).joinpath(name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]


_BASE_FORMS = {form: line.split()[0] for line in lines_of("irregular.txt") for form in line.split()}


@lru_cache(maxsize=10_000)
def stem(word: str) -> str:
    """What the forms of a word share: "stops", "stopped" and "stopping" give `stop`."""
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


@cache
def listed(name: str) -> frozenset[str]:
    """The stems in one of the word lists."""
    return frozenset(stem(word) for line in lines_of(name) for word in line.split())


def verbs() -> frozenset[str]:
    return listed("verbs.txt")


LIGHT_STEMS = listed("light.txt")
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
        (r"\b(?:takes?|took|taken|taking) ((?:\w+ ){0,4})away\b", r"removed \1"),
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
        (r"\b(sell|hand\w*|step\w*|walk\w*|sen[dt]\w*|ship\w*|pa(?:y|id)\w*)[ -]out\b", r"\1"),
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


_LABEL_A = re.compile(r"(?<=\w )A\b|\bA(?=$|[,?]| (?:is|was|and|or|has|had|does|did|=|\w+[^su ']s)\b(?! \w+s\b))")


def words_of(text: str) -> list[str]:
    """Lower-case words, with contractions and idioms undone. A capital A that is a label, not an article, is kept."""
    text = _LABEL_A.sub("\0", text).lower().replace("\0", "A")
    for pattern, plain in _IDIOMS:
        text = pattern.sub(plain, text)
    return re.findall(r"[^\W_]+", text)
