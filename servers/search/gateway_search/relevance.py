"""Notices a page of hits that is about something else, or about one word of the query, as Bing often sends."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from urllib.parse import unquote

from gateway_search.outcomes import Hit, path_at

_OPERATOR = re.compile(r'(?<!\S)(?:-(?:"[^"]*"|\S+)|(?:site|filetype|ext|language|loc):\S+|(?:in)\w+:)')
_SITE = re.compile(r"(?<!\S)site:(?:https?://)?[*.]*([\w.-]+)")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")  # Thai, Lao, kana and Han.
_WORD = re.compile(r"[^\W_]+")
_FILLER_WORDS = (
    "a about an and are as at be best by can could do does find for from get good how i in is it latest me my near of"
    " on or please s should that the this to top vs was what when where which who why will with you your"
)
_FILLER = frozenset(_FILLER_WORDS.split())
_STEM_CHARS = 5
_MAX_TERMS = 30
_SHARE_OF_HITS = 0.2


def are_related(query: str, hits: Sequence[Hit]) -> bool:
    """Whether a fair share of the hits have two of the query's words, or its only one, and are at its `site:`."""
    terms = [word for word in _words(_OPERATOR.sub(" ", query)) if word not in _FILLER][:_MAX_TERMS]
    sites = _SITE.findall(query.lower())
    needed = min(len(terms), 1 if " OR " in query else 2)
    related = [hit for hit in hits if _is_at(hit, sites) and _terms_in(hit, terms) >= needed]
    return len(related) >= _SHARE_OF_HITS * len(hits)


def _is_at(hit: Hit, sites: list[str]) -> bool:
    return not sites or any(path_at(site, hit.url) is not None for site in sites)


def _terms_in(hit: Hit, terms: list[str]) -> int:
    words = _words(f"{hit.title} {hit.snippet} {unquote(hit.url)}"[:2000])
    joined = "".join(words)  # Finds "stackoverflow" in "Stack Overflow", and a word inside a compound.

    def is_there(term: str) -> bool:
        if len(term) < 4 and term.isascii():
            return term in words or f"{term}s" in words
        return term[:_STEM_CHARS] in joined or bool(get_close_matches(term, words, 1, 0.8))

    return sum(map(is_there, terms))


def _words(text: str) -> list[str]:
    """Without case or accents. A script that has no spaces is cut into pairs of characters."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.category(letter).startswith("M"))
    pairs = [run[at : at + 2] for run in _UNSPACED.findall(plain) for at in range(max(1, len(run) - 1))]
    return list(dict.fromkeys([*_WORD.findall(_UNSPACED.sub(" ", plain)), *pairs]))
