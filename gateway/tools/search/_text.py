"""From tools and queries to the texts and terms that are compared."""

import re
from functools import lru_cache

from ._documents import Document

MAX_DESCRIPTION_CHARS = 4000
CAMEL_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
WORD = re.compile(r"[^\W_]+")
STOP_WORDS = frozenset(
    "a an and are as at be by can for from how i in is it me my of on or please that the this to what with you".split()  # noqa: SIM905
)


def spaced(name: str) -> str:
    """`getUser_name` as `get User name`."""
    return " ".join(WORD.findall(CAMEL_BOUNDARY.sub(" ", name)))


def readable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which a tokenizer refuses."""
    return text.encode(errors="replace").decode()


def meaning_text(tool: Document) -> str:
    return readable(f"{spaced(tool.server)} {spaced(tool.tool)}: {tool.description[:MAX_DESCRIPTION_CHARS]}")


def keyword_text(tool: Document) -> str:
    properties = tool.input_schema.get("properties")
    return " ".join([meaning_text(tool), *(properties if isinstance(properties, dict) else ())])


def terms(text: str) -> list[str]:
    return [stem(word) for word in spaced(text).casefold().split() if word not in STOP_WORDS]


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    from snowballstemmer.english_stemmer import EnglishStemmer  # type: ignore[import-untyped]

    return str(EnglishStemmer().stemWord(word))  # A stemmer holds state, so threads cannot share one.
