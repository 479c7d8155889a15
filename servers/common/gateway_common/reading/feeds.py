"""The entries of an RSS or Atom feed, or of a sitemap."""

import html
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.reading.nodes import children, is_xml
from gateway_common.reading.text import one_line

FEED_LINKS = "link[rel~=alternate i][href]:is([type*=rss i], [type*=atom i], [type*='feed+json' i])"
"""Selects the tags by which a page names its feeds."""


@dataclass(frozen=True)
class Entry:
    url: str
    title: str
    date: str
    """As written."""
    html: str
    """Its content, or else its summary."""


@dataclass(frozen=True)
class Feed:
    title: str
    entries: list[Entry]

    def as_html(self) -> str:
        """A page that shows the entries with their addresses, to be read like any other."""
        parts: list[str] = []
        for entry in self.entries:
            facts = f"<p>{html.escape(f'{entry.url} {entry.date}')}</p>"
            # Parsed apart, so that a tag left open in one entry cannot swallow the next.
            body = LexborHTMLParser(entry.html).body if entry.html else None
            heading = f"<h2>{html.escape(entry.title)}</h2>" if entry.title else ""
            parts += heading, facts, (body.inner_html or "") if body else ""
        return "".join(parts)


def read_feed(tree: LexborHTMLParser) -> Feed | None:
    """None for any other document."""
    root = tree.body.first_child if tree.body is not None else None
    if root is None or not is_xml(root) or root.tag not in ("rss", "feed", "rdf:rdf", "urlset", "sitemapindex"):
        return None
    title = root.css_first("channel > title, feed > title")
    entries = root.css("item, feed > entry, urlset > url, sitemapindex > sitemap")
    return Feed(one_line(title.text()) if title else "", [_entry(node) for node in entries])


def _entry(node: LexborNode) -> Entry:
    parts = {child.tag: child for child in reversed(children(node))}

    def first(*tags: str) -> str:
        return next(filter(None, (parts[tag].text().strip() for tag in tags if tag in parts)), "")

    linked = node.css_first("link[href]:is([rel=alternate], :not([rel]))")
    guid = first("guid", "id")
    url = first("loc", "link") or (linked.attrs["href"] if linked else guid if guid.startswith("http") else "")
    date = first("pubdate", "published", "updated", "dc:date", "lastmod")
    contents = (_markup(parts[tag]) for tag in ("content:encoded", "content", "description", "summary") if tag in parts)
    return Entry(url or "", one_line(first("title")), date, next(filter(str.strip, contents), ""))


def _markup(content: LexborNode) -> str:
    if children(content):
        return content.inner_html or ""
    is_plain = content.tag in ("content", "summary") and "html" not in (content.attrs.get("type") or "")
    return html.escape(content.text()) if is_plain else content.text()
