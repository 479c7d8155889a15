"""From tools to the texts that are compared, and from any text to its terms."""

import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice, pairwise

import regex
from snowballstemmer.english_stemmer import EnglishStemmer  # type: ignore[import-untyped]

from gateway.text import well_formed

from ._documents import Document

MAX_DESCRIPTION_CHARS = 4000
# Server descriptions and examples give context. At full length they would drown what the tool says of itself.
MAX_CONTEXT_CHARS = 300
MAX_EXAMPLE_VALUES = 50
MAX_STEMMED_CHARS = 40

CAMEL_BOUNDARY = regex.compile(r"(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")
SENTENCE_END = regex.compile(r"(?<=\w\w[.!?])\s|(?<=[。！？])|\n\s*\n")
WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
ACCENTS = regex.compile(r"[\u0300-\u036f]")
# Korean has spaces, but joins its particles to the word.
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+")
HAN = regex.compile(r"\p{Han}")

# English pronouns, articles, auxiliaries, prepositions and conjunctions, and what an apostrophe leaves behind.
STOP_WORDS = frozenset(
    WORD.findall(
        """a about above after again all also am an and any are as at be because been before being below between both
        but by can could did do does doing during each few for from further had has have having he her here hers him
        his how i if in into is it its just may me might more most must my no nor not of on once only or other our
        ours own please same shall she should so some such than that the their them then there these they this those
        through to too until us very was we were what when where which while who whom why will with would you your
        d ll m re s t ve"""
    )
)


def spaced(name: str) -> str:
    """`getUser_name` as `get User name`."""
    return " ".join(WORD.findall(CAMEL_BOUNDARY.sub(" ", name)))


def views(tool: Document) -> list[str]:
    """Each is embedded. The name and the first sentence say what a tool is for, and details would drown them."""
    name, lead = f"{spaced(tool.server)} {spaced(tool.tool)}", first_sentence(tool)
    whole = f"{name}: {tool.description[:MAX_DESCRIPTION_CHARS]}"
    return [well_formed(view) for view in (whole, f"{name}: {lead}", name, lead or spaced(tool.tool))]


def first_sentence(tool: Document) -> str:
    return SENTENCE_END.split(tool.description.strip()[:MAX_DESCRIPTION_CHARS], maxsplit=1)[0]


def server_text(tool: Document) -> str:
    return well_formed(tool.server_description.strip()[:MAX_CONTEXT_CHARS])


def keyword_text(tool: Document) -> str:
    properties = tool.input_schema.get("properties")
    parameters = " ".join(properties if isinstance(properties, Mapping) else ())[:MAX_DESCRIPTION_CHARS]
    examples = " ".join(islice(_strings([example.get("input") for example in tool.examples]), MAX_EXAMPLE_VALUES))
    own = [tool.server, tool.tool, tool.description[:MAX_DESCRIPTION_CHARS], parameters]
    return " ".join([*own, tool.category, server_text(tool), examples[:MAX_CONTEXT_CHARS]])


def words(text: str) -> list[str]:
    """The words that carry meaning, in lower case and without accents. `GitHub` counts whole and in parts."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
        text = UNSPACED.sub(lambda run: f" {' '.join(_pieces(run[0]))} ", text)
    found = []
    for word in WORD.findall(text):
        found.append(word.casefold())
        if not word.islower() and len(parts := CAMEL_BOUNDARY.split(word)) > 1:
            found.extend(map(str.casefold, parts))
    return [word for word in found if word not in STOP_WORDS]


def terms(text: str) -> list[str]:
    return list(dict.fromkeys(map(stem, words(text))))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    if len(word) > MAX_STEMMED_CHARS or not word.isascii():
        return word
    return str(EnglishStemmer().stemWord(word))  # A stemmer holds state, so threads cannot share one.


def _pieces(run: str) -> list[str]:
    """Overlapping pairs stand in for words where no spaces mark them. A Han character can be a word alone."""
    return [run] if len(run) == 1 else [*map("".join, pairwise(run)), *HAN.findall(run)]


def _strings(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        match waiting.pop():
            case str(text):
                yield text[:MAX_CONTEXT_CHARS]
            case Mapping() as mapping:
                waiting.extend(reversed(list(mapping.values())))
            case list(items):
                waiting.extend(reversed(items))
