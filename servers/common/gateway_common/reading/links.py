"""Links, resolved as a browser resolves them."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode
from typing_extensions import TypedDict
from upa_url import URL

from gateway_common.errors import ToolError
from gateway_common.reading.feeds import read_feed
from gateway_common.reading.page import Page
from gateway_common.reading.text import inline_text, one_line, without_controls

_IGNORED_IN_URLS = re.compile(r"[\t\n\r]")
_HOLDS_LINK = re.compile(r"(?:data-(?:lazy-)?)?(?:href|src|url)|xlink:href|(?:form)?action|cite|poster")
_IN_SRCSET = re.compile(r"([^\s,](?:\S*[^\s,])?)([^,]*)")
_IMAGE_SOURCES = ("data-src", "data-lazy-src", "data-original", "src", "data-srcset", "data-lazy-srcset", "srcset")


class Link(TypedDict):
    url: str
    text: str


def find_links(page: Page, base_url: str | None) -> list[Link]:
    tree = page.parse()
    base = document_base(tree, base_url or page.url)
    if feed := read_feed(tree):
        return [Link(url=absolute(entry.url, base), text=entry.title) for entry in feed.entries if entry.url]
    links = (
        Link(url=absolute(node.attributes.get("href") or "", base), text=label_of(node))
        for node in tree.css("a[href], area[href]")
    )
    return [link for link in links if link["url"] and not link["url"].lower().startswith("javascript:")]


def document_base(tree: LexborHTMLParser, address: str | None) -> str | None:
    """What relative URLs are resolved against: the page's `<base>`, else its address."""
    if address and not (parse_url(address) and "://" in address):
        raise ToolError("invalid_url", "The base must be an absolute URL, as in https://example.com/page.")
    if (tag := tree.css_first("base[href]")) is not None:
        declared = absolute(tag.attributes.get("href") or "", address)
        if declared.lower().startswith(("http://", "https://")) and parse_url(declared):
            return declared
    return address


def absolute(href: str, base: str | None) -> str:
    """Resolve `href`. It stays as written where there is no base, or it is malformed."""
    href = _IGNORED_IN_URLS.sub("", without_controls(href)).strip()
    return str(parse_url(href, base) or href) if base else href


def parse_url(address: str, base: str | None = None) -> URL | None:
    """None if a browser would refuse it."""
    try:
        return URL.parse(address, base) if base else URL.parse(address)
    except TypeError:  # Half of a surrogate pair, which JSON can carry.
        return None


def image_source(image: LexborNode) -> str:
    """The address of the picture itself, where `src` may hold a placeholder until a script swaps it."""
    in_picture = image.parent is not None and image.parent.tag == "picture"
    for node in (image, *(image.parent.css("source") if image.parent and in_picture else ())):
        for name in _IMAGE_SOURCES:
            written = (node.attrs.get(name) or "").strip()
            if written and not written.startswith(("data:", "about:")):
                return written.split()[0].rstrip(",") if name.endswith("srcset") else written
    return ""


def attribute_of(node: LexborNode, name: str, base: str | None) -> str | None:
    """An attribute as a value: links are absolute, and the `src` of an image is the picture that it will show."""
    if name == "src" and node.tag == "img" and (source := image_source(node)):
        return absolute(source, base)
    written = next((value or "" for own, value in node.attributes.items() if own.lower() == name), None)
    if not written or written.isspace():  # An empty link would become the page's own address.
        return written
    if name.endswith("srcset"):
        return _IN_SRCSET.sub(lambda candidate: absolute(candidate[1], base) + candidate[2], written)
    return absolute(written, base) if _HOLDS_LINK.fullmatch(name) else without_controls(written)


def label_of(link: LexborNode) -> str:
    """The link's text, or else what a screen reader would say for it."""
    if text := inline_text(link):
        return text
    image = link.css_first("img[alt]")
    own = link.attributes
    label = own.get("aria-label") or (image.attributes["alt"] if image else own.get("alt")) or own.get("title")
    return one_line(label)
