"""Links, resolved as a browser resolves them."""

import re

from ada_url import check_url, join_url
from selectolax.lexbor import LexborHTMLParser, LexborNode
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.reading.page import Page
from gateway_common.reading.text import inline_text, one_line, without_controls

_IGNORED_IN_URLS = re.compile(r"[\t\n\r]")


class Link(TypedDict):
    url: str
    text: str


def find_links(page: Page, base_url: str | None) -> list[Link]:
    tree = page.parse()
    base = document_base(tree, base_url or page.url)
    links = (
        Link(url=absolute(node.attributes.get("href") or "", base), text=label_of(node))
        for node in tree.css("a[href], area[href]")
    )
    return [link for link in links if link["url"] and not link["url"].lower().startswith("javascript:")]


def document_base(tree: LexborHTMLParser, address: str | None) -> str | None:
    """What relative URLs are resolved against: the page's `<base>`, else its address."""
    if address and not (check_url(address) and "://" in address):
        raise ToolError("invalid_url", "The base must be an absolute URL, as in https://example.com/page.")
    if (tag := tree.css_first("base[href]")) is not None:
        declared = absolute(tag.attributes.get("href") or "", address)
        if declared.lower().startswith(("http://", "https://")) and check_url(declared):
            return declared
    return address


def absolute(href: str, base: str | None) -> str:
    """Resolve `href`. It stays as written where there is no base, or it is malformed."""
    href = _IGNORED_IN_URLS.sub("", without_controls(href)).strip()
    try:
        return join_url(base, href) if base else href
    except ValueError:
        return href


def image_source(image: LexborNode) -> str:
    """The address of the picture itself, where `src` may hold a placeholder until a script swaps it."""
    for name in ("data-src", "data-lazy-src", "data-original", "src", "data-srcset", "srcset"):
        written = (image.attrs.get(name) or "").strip()
        if written and not written.startswith("data:"):
            return written.split()[0].rstrip(",") if name.endswith("srcset") else written
    return ""


def label_of(link: LexborNode) -> str:
    """The link's text, or else what a screen reader would say for it."""
    if text := inline_text(link):
        return text
    image = link.css_first("img[alt]")
    own = link.attributes
    label = own.get("aria-label") or (image.attributes["alt"] if image else own.get("alt")) or own.get("title")
    return one_line(label)
