"""A page's main text, and what the page says about itself."""

import re
from typing import TYPE_CHECKING, Literal

from selectolax.lexbor import LexborHTMLParser, LexborNode
from typing_extensions import TypedDict

from gateway_common.reading.feeds import read_feed
from gateway_common.reading.links import absolute, document_base
from gateway_common.reading.markdown import markdown_of
from gateway_common.reading.nodes import undisplayed
from gateway_common.reading.notices import reveal_noscript
from gateway_common.reading.page import Page
from gateway_common.reading.text import block_text, inline_text, one_line, without_controls

if TYPE_CHECKING:
    from trafilatura.settings import Document

Format = Literal["text", "markdown"]

_NOT_PROSE = "figcaption, nav, button, select, dialog, [role=dialog], [role=navigation]"
_POINTER = re.compile(r"(?:related|read (?:more|also|next)|(?:see|read) also|also read|more|watch)\b[\w ]{0,12}:", re.I)
_MAX_ELEMENTS = 20_000  # trafilatura's time grows faster than the page.
_START_CHARS = 500_000
_MAX_ASIDE_CHARS = 1000  # More than this, and what is hidden may be the article, waiting for a script.


class About(TypedDict):
    title: str | None
    author: str | None
    date: str | None
    description: str | None
    site_name: str | None
    language: str | None
    image: str | None
    url: str | None


class Article(About):
    text: str
    warnings: list[str]


class Metadata(About):
    keywords: list[str]
    feeds: list[str]
    meta: dict[str, str]


def find_article(page: Page, output: Format = "text") -> Article:
    tree = page.parse()
    about = _about(tree, _read_metadata(tree, page.url), page.url)
    if feed := read_feed(tree):
        about["title"] = feed.title or None
    return Article(**about, text=_main_text(tree, about["title"], page.url, output), warnings=[])


def find_main_text(page: Page) -> tuple[str, str]:
    """The title as a browser's tab shows it, and the article's text. This is faster than `find_article`."""
    tree = page.parse()
    heading = tree.css_first("title:not(svg *)") or tree.css_first("h1")
    title = one_line(heading.text()) if heading else ""
    return title, _main_text(tree, title, page.url, "text")


def find_metadata(page: Page) -> Metadata:
    tree = page.parse()
    found = _read_metadata(tree, page.url)
    base = document_base(tree, page.url)
    feeds = tree.css("link[rel~=alternate i][href]:is([type*=rss i], [type*=atom i], [type*='feed+json' i])")
    keywords = (one_line(word) for tag in found.tags or () for word in tag.split(","))
    return Metadata(
        **_about(tree, found, page.url),
        keywords=list(dict.fromkeys(filter(None, keywords))),
        feeds=[absolute(link.attrs.get("href") or "", base) for link in feeds],
        meta=meta_tags(tree),
    )


def meta_tags(tree: LexborHTMLParser) -> dict[str, str]:
    """The first value of each, by lower-case name. Open Graph's are among them."""
    tags: dict[str, str] = {}
    for node in tree.css("meta[content]"):
        if name := one_line(node.attrs.get("property") or node.attrs.get("name")):
            tags.setdefault(name.lower(), one_line(node.attrs.get("content")))
    return tags


def _read_metadata(tree: LexborHTMLParser, url: str | None) -> "Document":
    from trafilatura import extract_metadata

    html = tree.html or ""
    if len(tree.css("*")) > _MAX_ELEMENTS:  # A page says what it is at its start, or in JSON-LD.
        linked = "".join(node.html or "" for node in tree.css("body script[type*='ld+json' i]"))
        html = html[: html.rfind("<", 0, _START_CHARS)] + linked
    # The extensive search takes any year on the page, such as a copyright's, for the date.
    return extract_metadata(without_controls(html), url, extensive=False)


def _about(tree: LexborHTMLParser, found: "Document", url: str | None) -> About:
    base, meta = document_base(tree, url), meta_tags(tree)
    return About(
        title=one_line(found.title) or None,
        author=one_line(found.author) or meta.get("author") or None,  # trafilatura drops a name of one word.
        date=found.date,
        description=one_line(found.description) or None,
        site_name=one_line(found.sitename) or None,
        language=found.language,
        image=absolute(found.image, base) if found.image else None,
        url=found.url or url,
    )


def _main_text(tree: LexborHTMLParser, title: str | None, url: str | None, output: Format) -> str:
    from trafilatura import extract

    if feed := read_feed(tree):
        return _all_content(LexborHTMLParser(feed.as_html()), url, output == "markdown")
    reveal_noscript(tree)
    tree.strip_tags(["noscript"])
    headlines = {title, *map(inline_text, tree.css("h1")[:3])}
    _prune(tree)
    html = without_controls(tree.html or "")
    is_markdown = output == "markdown"
    for strict in (True, False) if len(tree.css("*")) <= _MAX_ELEMENTS else ():
        text = extract(
            html,
            url,
            output_format="markdown" if is_markdown else "txt",
            include_links=is_markdown,
            include_comments=False,
            favor_precision=strict,
        )
        if text:
            headline, _, rest = text.partition("\n")
            return without_controls(rest.strip() if rest and one_line(headline) in headlines else text)
    return _all_content(tree, url, is_markdown)


def _all_content(tree: LexborHTMLParser, url: str | None, is_markdown: bool) -> str:
    """For a page that is too small or too large for trafilatura."""
    for node in tree.css("footer, aside"):
        node.remove(recursive=False)
    parts = (tree.css("main, [role=main]") or tree.css("body"))[:1]
    return markdown_of(parts, document_base(tree, url)) if is_markdown else "".join(map(block_text, parts))


def _prune(tree: LexborHTMLParser) -> None:
    """Remove what trafilatura would take for part of the text: captions, controls and pointers to other articles."""
    hidden = undisplayed(tree)
    unwanted = tree.css(_NOT_PROSE)
    unwanted += [node for node in tree.css("body [style]") if node.mem_id in hidden and _is_small(node)]
    unwanted += [node for node in tree.css("p:has(a)") if _is_pointer(node)]
    for node in unwanted:
        node.remove(recursive=False)
    for quote in tree.css("blockquote[class]"):  # An embedded post is quoted text, whatever network its class names.
        del quote.attrs["class"]


def _is_small(node: LexborNode) -> bool:
    return len(node.text(strip=True)) < _MAX_ASIDE_CHARS


def _is_pointer(paragraph: LexborNode) -> bool:
    text = inline_text(paragraph)
    return bool(_POINTER.match(text)) and sum(len(inline_text(link)) for link in paragraph.css("a")) > len(text) / 2
