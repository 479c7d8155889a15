"""A page's main text, and what the page says about itself."""

from typing import TYPE_CHECKING, Literal

from selectolax.lexbor import LexborHTMLParser, LexborNode
from typing_extensions import TypedDict

from gateway_common.reading.content import MAX_ELEMENTS, main_content
from gateway_common.reading.feeds import FEED_LINKS, read_feed
from gateway_common.reading.links import absolute, document_base
from gateway_common.reading.markdown import markdown_of
from gateway_common.reading.nodes import children, is_xml
from gateway_common.reading.notices import reveal_noscript
from gateway_common.reading.page import Page
from gateway_common.reading.text import block_text, inline_text, one_line, shown_texts, without_controls

if TYPE_CHECKING:
    from trafilatura.settings import Document

Format = Literal["text", "markdown"]

_START_CHARS = 500_000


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
    return Article(**about, text=main_text(tree, about["title"], page.url, output), warnings=[])


def find_main_text(page: Page) -> tuple[str, str]:
    """The title as a browser's tab shows it, and the article's text. This is faster than `find_article`."""
    tree = page.parse()
    title = title_of(tree)
    return title, main_text(tree, title, page.url, "text")


def title_of(tree: LexborHTMLParser) -> str:
    heading = tree.css_first("title:not(svg *)") or tree.css_first("h1")
    return one_line(heading.text()) if heading else ""


def find_metadata(page: Page) -> Metadata:
    tree = page.parse()
    found = _read_metadata(tree, page.url)
    base = document_base(tree, page.url)
    keywords = (one_line(word) for tag in found.tags or () for word in tag.split(","))
    return Metadata(
        **_about(tree, found, page.url),
        keywords=list(dict.fromkeys(filter(None, keywords))),
        feeds=[absolute(link.attrs.get("href") or "", base) for link in tree.css(FEED_LINKS)],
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
    if len(tree.css("*")) > MAX_ELEMENTS:  # A page says what it is at its start, or in JSON-LD.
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


def main_text(tree: LexborHTMLParser, title: str | None, url: str | None, output: Format) -> str:
    """This may change the tree."""
    base = document_base(tree, url)
    if feed := read_feed(tree):
        content = LexborHTMLParser(feed.as_html()).body
    elif tree.body is not None and is_xml(tree.body):
        return block_text(tree.body)
    else:
        reveal_noscript(tree)
        content = main_content(tree.clone(), url)
        if content is None or not block_text(content):  # A page of nothing but menus or forms is read whole.
            content = tree.body
    if content is None:
        return ""
    if output == "markdown":
        return markdown_of([content], base)
    headlines = {title, *map(inline_text, content.css("h1")[:3])}
    _mark_lists_and_rows(content)
    text = block_text(content)
    headline, _, rest = text.partition("\n")
    return rest if rest and headline in headlines else text


def _mark_lists_and_rows(content: LexborNode) -> None:
    """Plain text keeps a dash before each item, and bars between the cells of a row."""
    for item in content.css("li"):
        if (first := next(shown_texts(item), None)) and first[0].parent and first[0].parent.tag != "pre":
            first[0].insert_before("- ")
    for row in content.css("tr:not(:has(table, pre, h1, h2, h3, li, p + p))"):
        if any(cells := [inline_text(cell) for cell in children(row)]):
            row.inner_html = "<td></td>"
            children(row)[0].insert_child(f"| {' | '.join(cells)} |" if len(cells) > 1 else cells[0])
