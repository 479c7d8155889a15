"""Recognises the parts of a site that have no end."""

import re
from collections import Counter
from collections.abc import Collection
from urllib.parse import urlsplit

from gateway_crawl.addresses import tokens

MAX_CALENDAR_PAGES = 24
MAX_CHAIN_PAGES = 500
_MAX_ADDRESS_CHARS = 2000
_MAX_REPEATED_FOLDERS = 4

_DATE_NAMES = """january february march april may june july august september october november december monday tuesday
    wednesday thursday friday saturday sunday"""
_COUNTER = re.compile(
    rf"-?\d+|\b(?:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _DATE_NAMES.split())})\b", re.IGNORECASE
)
_CALENDAR = re.compile(
    r"(?<![a-z])(?:cal|[ck]alend[ae]r|agenda|year|month|week|day|date)(?![a-z]).*\d"
    r"|(?<!\d)(?:19|2[01])\d\d(?:[-/]\d\d?|[01]\d[0-3]\d)(?!\d)",
    re.IGNORECASE,
)


def shape(address: str) -> str:
    """What the addresses of a series share: all but their numbers and dates."""
    return _COUNTER.sub("0", address)


def wording(text: str) -> str:
    """The words of a text without its numbers and dates. All empty months of a calendar have the same."""
    return " ".join(sorted(word for word in set(re.findall(r"[^\W\d_]+", text)) if not _COUNTER.fullmatch(word)))


def is_calendar(url: str) -> bool:
    return bool(_CALENDAR.search(url.split("/", 3)[3]))


def is_spent(url: str, repeats: int, depth: int) -> bool:
    """Whether a series has had its chance, after `repeats` pages that differ only in numbers and dates.

    A table of figures differs no more than that from page to page, so anything but a calendar gets a long run.
    """
    return repeats > MAX_CALENDAR_PAGES if is_calendar(url) else min(repeats, depth) > MAX_CHAIN_PAGES


def continues(url: str, link: str) -> bool:
    """Whether the link leads further into the series of `url`."""
    return shape(link) == shape(url) or (is_calendar(url) and is_calendar(link) and _section(link) == _section(url))


def _section(url: str) -> str:
    """A calendar's months, weeks and days differ in shape, but not in their first folder."""
    return shape(urlsplit(url).path.split("/")[1])


def session_links(url: str, links: Collection[str]) -> set[str]:
    """Those that seem to hand on a session id: a random parameter of the page's address, with one value in all."""
    found: set[str] = set()
    for name in tokens(url):
        values = {link: value for link in links if (value := tokens(link).get(name))}
        if len(set(values.values())) == 1:
            found.update(values)
    return found


def is_runaway(url: str) -> bool:
    """Whether it is what a relative link gives when it is added to its own result again and again."""
    folders = Counter(name for name in urlsplit(url).path.split("/") if name and not name.isdecimal())
    return len(url) > _MAX_ADDRESS_CHARS or max(folders.values(), default=0) > _MAX_REPEATED_FOLDERS
