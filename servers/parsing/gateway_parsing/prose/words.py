"""Sentences and words, in any language."""

import functools
import re
from collections.abc import Iterator

from gateway_common.reading.text import one_line

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # `\w` lacks accents and vowel signs.
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])+"
WORD = re.compile(rf"[{_UNSPACED}]+|{_LETTERS}(?:['’.-]{_LETTERS})*")

_UNSPACED_RUN = re.compile(rf"[{_UNSPACED}]+")
_SOFT_BREAK = re.compile(r"(?<=[\w,;]) ?\r?\n(?=[a-zà-ÿа-я])")
_END = re.compile(r"[.!?…।؟]+[\"'”’»)\]]*\s+|[。！？]+[」』”]?")
_ABBREVIATION = re.compile(
    r"(?:\b[^\W\d]|\b(?:Mrs?|Ms|Dr|Prof|Sr|Jr|St|Mt|Gen|Gov|Sen|Rep|Lt|Col|Sgt|No|Fig|vs|ca|bzw|approx"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec))\Z"
)
_LANGUAGES = "es fr de it pt nl ru pl tr sv da no fi cs uk ro hu el id vi ar hi ko ja zh"
# The English list of stopwords-iso holds words that name topics, such as "web", "research" and "computer".
_ENGLISH = """a about above according across after again against ago all almost along already also although always am
    among an and another any anything are around as at away back be became because become been before being below
    between both but by came can cannot can't come could couldn't did didn't do does doesn't doing done don't down
    during each either else enough even ever every few first for from further get gets getting go goes going got had
    has have having he her here hers herself him himself his how however i i'd if i'll i'm in including instead into is
    isn't it its itself i've just last less let like made make makes making many may me might more most mr mrs ms much
    must my myself need needs never new next no nor not now of off often on once one only onto or other others our
    ours out over own per put quite rather really said same say says see several shall she should since so some
    something still such take takes than that the their theirs them themselves then there these they they're thing
    things this those though three through thus to told too toward two under until up upon us use used uses using very
    via want was wasn't way we well went were we're we've what when where whether which while who whom whose why will
    with within without won't would yet you you'll your you're yours yourself you've"""


def sentences(text: str) -> Iterator[str]:
    """A line break ends a sentence too, unless the next line plainly continues it."""
    for line in map(one_line, _SOFT_BREAK.sub(" ", text).splitlines()):
        start = 0
        for end in _END.finditer(line):
            is_abbreviation = end[0] == ". " and _ABBREVIATION.search(line, max(0, end.start() - 8), end.start())
            if not is_abbreviation and not line[end.end() : end.end() + 1].islower():
                yield line[start : end.end()].strip()
                start = end.end()
        if line[start:]:
            yield line[start:]


def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED_RUN.match(word))


def folded(word: str) -> str:
    return word.lower().replace("’", "'").removesuffix("'s")


def words(text: str) -> list[str]:
    """In lower case. Scripts without spaces give each pair of characters."""
    found = []
    for word in WORD.findall(text):
        found += [word[at : at + 2] for at in range(len(word) - 1)] if is_unspaced(word) else [folded(word)]
    return found


def singular(word: str) -> str:
    """Near enough to count `widget` and `widgets` as one."""
    if len(word) > 4 and word.endswith("ies"):
        return f"{word[:-3]}y"
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word


def stopwords_for(text: str) -> frozenset[str]:
    """Those of the language whose list covers most of the text."""
    sample = words(text[:20_000])

    def coverage(stopwords: frozenset[str]) -> int:
        return sum(word in stopwords for word in sample)

    english = frozenset(_ENGLISH.split())
    return english if coverage(english) > len(sample) / 3 else max(english, *_other_lists(), key=coverage)


@functools.cache
def _other_lists() -> list[frozenset[str]]:
    import stopwordsiso

    return [frozenset(stopwordsiso.stopwords(code)) for code in _LANGUAGES.split()]
