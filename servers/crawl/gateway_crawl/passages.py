"""Cuts Markdown into passages, and turns a question into a full-text query that finds them."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from gateway_common.reading.text import shortened

MAX_CHARS = 600
_MAX_HEADING_CHARS = 300  # Enough for a signature with its defaults, which is often the answer.
_MAX_OUTER_HEADING_CHARS = 50
_MAX_TERMS = 40
_MENU_SHARE = 0.6

_BLOCK = re.compile(r"^(`{3,}|~{3,})(?s:.*?)(?:^\1\s*?$|\Z)|^#{1,6} .*|^.*\S.*(?:\n(?!```|~~~|#{1,6} ).*\S.*)*", re.M)
_HEADING = re.compile(r"(#{1,6}) (.*)")
_MARKUP = re.compile(r"`|\\(?=\W)")
_SIGNATURE = re.compile(r"`([^`\n]+)`")
_PAGE_MARK = re.compile(r"<!-- (page \d+) -->")
_LINK = re.compile(r"!?\[((?:[^\[\]\n]|\[[^\[\]\n]{0,200}\]){0,500}+)\]\((?:<[^>\n]*>|\w+:[^\s)]*)\)")
# A long block is cut after a line or a sentence, or else after a word, or else anywhere.
_PIECE = re.compile(r"(?s).{1,MAX}\Z|.{200,MAX}(?:\n|(?<=\.) )|.{200,MAX} |.{MAX}".replace("MAX", str(MAX_CHARS)))

# Chinese, Japanese, Thai, Lao, Burmese and Khmer put no space between words, and Korean none before its particles.
# So each of their characters is indexed as a word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
# Accents, and the vowel signs of Hebrew and Arabic. SQLite itself ignores only those on Latin letters.
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670]")
_NON_ASCII_LETTERS = re.compile(rf"(?:[^\W\x00-\x7f]|{_ACCENT.pattern})+")
_WITHOUT_STROKE = str.maketrans("łøđ\N{LATIN SMALL LETTER DOTLESS I}", "lodi")
_SEPARATORS = re.compile(r"[\s\u200b!-/:-@\[-`{-~\x00-\x1f\u2010-\u2027\u3000-\u303f\uff01-\uff0f\uff1f¿¡«»]+")
_FILLER_WORDS = """a about an and any are as at be by can could did do does for from get had has have how i if in into
    is it its me my of on or s should so t tell than that the their then there these they this to use used using was we
    were what when where which who whom why will with would you your"""
_FILLERS = frozenset(_FILLER_WORDS.split())


class Passage(NamedTuple):
    heading: str
    text: str
    is_menu: bool
    """It is mostly links, as in an index, and so names many things that it does not explain."""


def split(markdown: str) -> list[Passage]:
    passages: list[Passage] = []
    for heading, blocks in _sections(markdown):
        texts = [block if block.startswith(("```", "~~~")) else _LINK.sub(r"\1", block) for block in blocks]
        linked = sum(len(label) for block in blocks for label in _LINK.findall(block))
        is_menu = linked > _MENU_SHARE * sum(len(word) for text in texts for word in text.split())
        passages += [Passage(heading, text, is_menu) for text in _packed(texts)]
    return passages


def _sections(markdown: str) -> Iterator[tuple[str, list[str]]]:
    """The blocks under each heading. In a manual, the signature of a function serves as one too."""
    headings: dict[int, str] = {}
    blocks: list[str] = []
    for block in (found[0].strip("\n") for found in _BLOCK.finditer(markdown)):
        if (opening := _opening(block)) is None:
            blocks.append(block)
            continue
        level, name = opening
        if blocks or level <= max(headings, default=0):  # A heading with nothing under it can still be found.
            yield _path(headings), blocks or [headings[max(headings)]]
        headings, blocks = {outer: text for outer, text in headings.items() if outer < level} | {level: name}, []
    if blocks or headings:
        yield _path(headings), blocks or [headings[max(headings)]]


def _opening(block: str) -> tuple[int, str] | None:
    if heading := _HEADING.fullmatch(block):
        return len(heading[1]), _MARKUP.sub("", _LINK.sub(r"\1", heading[2]))
    if mark := _SIGNATURE.fullmatch(block) or _PAGE_MARK.fullmatch(block):
        return 7, mark[1]
    return None


def _path(headings: dict[int, str]) -> str:
    """The heading, after the one that it stands under."""
    *outer, own = headings.values() or [""]
    shown = [shortened(name, _MAX_OUTER_HEADING_CHARS) for name in outer[-1:]]
    return " > ".join([*shown, shortened(own, _MAX_HEADING_CHARS)])


def _packed(blocks: list[str]) -> Iterator[str]:
    text = ""
    for piece in (piece.rstrip() for block in blocks for piece in _PIECE.findall(block)):
        if text and len(text) + len(piece) + 2 > MAX_CHARS:
            yield text
            text = ""
        text = f"{text}\n\n{piece}" if text else piece
    if text:
        yield text


def as_indexed(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", _NON_ASCII_LETTERS.sub(_folded, text))


def _folded(letters: re.Match[str]) -> str:
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", letters[0]).casefold())
    return unicodedata.normalize("NFC", plain.translate(_WITHOUT_STROKE))


def query_for(question: str) -> str:
    """Any of its words will do, and words that stand together count twice. Nothing in it is read as FTS5's syntax."""
    words = [word for word in _SEPARATORS.split(as_indexed(question[:2000]).lower()) if any(map(str.isalnum, word))]
    telling = [word for word in words if word not in _FILLERS] or words
    pairs = [" ".join(pair) for pair in itertools.pairwise(words) if _FILLERS.isdisjoint(pair)]
    terms = list(dict.fromkeys(telling))[:_MAX_TERMS] + pairs
    return " OR ".join(f'"{term}"' for term in list(dict.fromkeys(terms))[: 2 * _MAX_TERMS])
