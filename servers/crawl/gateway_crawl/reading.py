"""Turns a page into all that a crawl keeps of it. Worker processes load this module, so its imports are light."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from selectolax.lexbor import LexborHTMLParser

from gateway_common.reading.article import main_text, title_of
from gateway_common.reading.feeds import FEED_LINKS, read_feed
from gateway_common.reading.links import document_base
from gateway_common.reading.markdown import markdown_of
from gateway_common.reading.notices import Notices, find_notices, notices_in
from gateway_common.reading.page import Page
from gateway_common.reading.text import block_text
from gateway_crawl import traps
from gateway_crawl.addresses import canonical
from gateway_crawl.passages import Passage, split
from gateway_crawl.plan import Plan

Kind = Literal["page", "nofollow", "listed", "feed", "sitemap", "guess"]
"""How an address was found: by a link, by one that asks not to be followed, or in a feed or a sitemap. The last three
are lists of pages, and a guess is a place where a sitemap often is."""

Links = dict[str, Kind]

_FOOTERS = (
    ":is(footer, [role=contentinfo], #footer, .footer, #copyright, .copyright):not(body, :has(main, article, h1))"
)
# What changes with every build or request, though it stands in the main content.
_STAMP = re.compile(
    r"^\W{0,4}(?:(?:this )?(?:page|site|document) (?:was )?)?"
    r"(?:last (?:updated?|modified|edited|built)|(?:generated|rendered|built|served) (?:on|at|in)|copyright|©)"
    r"(?=.*\d).{0,80}$",
    re.IGNORECASE | re.MULTILINE,
)
# Only as the last line, since elsewhere such a figure may be what the page is about.
_VISITS = re.compile(
    r"^\W{0,4}(?:(?:you are (?:the |our )?)?(?:total )?(?:visitors?|visits|hits|(?:page )?views)(?: number| no| count)?"
    r"\W{1,6}\d[\d,.]*|\d[\d,.]*\W{1,3}(?:visitors|visits|hits|(?:page )?views)"
    r"|this (?:page|site) has been (?:accessed|viewed|visited) .{1,20} times)(?: since .{1,30})?\W{0,4}\s*\Z",
    re.IGNORECASE | re.MULTILINE,
)
_LINK_TARGET = re.compile(r"(!\[[^\]\n]{0,500}\])?\((https?://[^\s)?]*\?[^\s)]*)\)")


@dataclass(frozen=True)
class Reading:
    title: str = ""
    markdown: str = ""
    digest: str = ""
    """Stays the same while the page says the same."""
    wording: str = ""
    """A hash that stays the same while only numbers and dates differ."""
    source_digest: str = ""
    links: Links = field(default_factory=dict)
    original: str | None = None
    """The address that `rel=canonical` names."""
    passages: list[Passage] = field(default_factory=list)
    records: list[dict[str, Any]] | None = None
    warnings: tuple[str, ...] = ()
    notices: Notices = field(default_factory=Notices)
    is_list: bool = False
    """It is a feed or a sitemap, and has only `links`."""


def read_markup(page: Page, url: str, plan: Plan, is_kept: bool) -> Reading:
    """Of a page that is not kept, or only mapped, the main content is not looked for, which saves most of the time."""
    tree = page.parse()
    if feed := read_feed(tree):
        kind: Kind = "sitemap" if tree.css_first("sitemapindex") else "listed"
        listed: Links = {link: kind for entry in feed.entries if entry.url and (link := canonical(entry.url, page.url))}
        return Reading(links=listed, warnings=find_notices(page, url).warnings, is_list=True)
    notices, title, links = notices_in(tree, url, page.url or url), title_of(tree), _links(tree, page.url)
    named = tree.css_first("link[rel~=canonical i][href]")
    original = canonical(named.attrs["href"] or "", document_base(tree, page.url)) if named else None
    if is_kept and not plan.links_only:
        footers = markdown_of([node.clone() for node in tree.css(_FOOTERS)], document_base(tree, page.url))
        reading = read_text(title, main_text(tree, title, page.url, "markdown"), footers)
    else:
        reading = _hashed(title, block_text(tree.body) if tree.body else "")
    if is_kept and plan.template:
        from gateway_crawl.records import read_records

        records, warnings = read_records(page, plan.template, plan.root_selector)
        reading = replace(reading, records=records, warnings=warnings)
    return replace(reading, links=links, original=original, notices=notices, source_digest=_hash(page.html))


def read_text(title: str, markdown: str, footers: str = "") -> Reading:
    """A wordy footer under a short text can pass for main content, and must not count as a change even then."""
    ignored = set(footers.splitlines())
    own = "\n".join(line for line in markdown.splitlines() if line not in ignored)
    return replace(_hashed(title, own), markdown=markdown, passages=split(markdown))


def read_lines(text: str) -> Reading:
    """A sitemap may be a text file with one address on each line."""
    return Reading(links={link: "listed" for line in text.split() if (link := canonical(line))}, is_list=True)


def _hashed(title: str, text: str) -> Reading:
    lasting = _LINK_TARGET.sub(_lasting_target, _VISITS.sub("", _STAMP.sub("", text)))
    return Reading(title, digest=_hash(" ".join((lasting or title).split())), wording=_hash(traps.wording(text)))


def _lasting_target(link: re.Match[str]) -> str:
    """The query of a picture's address is mostly there to defeat caches."""
    return f"{link[1]}({link[2].partition('?')[0]})" if link[1] else f"({canonical(link[2])})"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def _links(tree: LexborHTMLParser, url: str | None) -> Links:
    written: Links = {}
    for node in tree.css("a[href], area[href], link[rel~=next i][href], frame[src], iframe[src], embed[src]"):
        attributes = node.attrs
        target = (attributes.get("href") or attributes.get("src") or "").partition("#")[0]
        if target and written.get(target) != "page":
            written[target] = "nofollow" if "nofollow" in (attributes.get("rel") or "") else "page"
    # A blog has a feed of comments for every post, which names no further page.
    feeds = tree.css(f"{FEED_LINKS}:not([title*=comment i], [type*=json i])")
    written |= {node.attrs.get("href") or "": "feed" for node in feeds}
    base = document_base(tree, url)
    links: Links = {}
    for target, kind in written.items():
        if (link := canonical(target, base)) and links.get(link, "nofollow") == "nofollow":
            links[link] = kind
    return links
