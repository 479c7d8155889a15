"""A page with parts removed, or made safe."""

import re
from collections.abc import Iterator

import nh3
from selectolax.lexbor import LexborHTMLParser, LexborNode
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.reading.css import select
from gateway_common.reading.page import Page, is_document
from gateway_common.reading.text import without_controls

_NEVER_SAFE = {"animate", "base", "embed", "link", "meta", "object", "script", "set", "style"}
_UNSAFE_ATTRIBUTE = re.compile(r"on|srcdoc$|style$")


class Markup(TypedDict):
    html: str


def clean(page: Page, remove: list[str]) -> Markup:
    tree = page.parse()
    unwanted = [node for selector in remove for node in select(tree, selector) if node.tag != "html"]
    unwanted += [node for node in _everything(tree) if node.is_comment_node]
    for node in {node.mem_id: node for node in unwanted}.values():
        node.remove(recursive=False)
    if is_document(page.html):
        return Markup(html=without_controls(tree.html or ""))
    return Markup(html=without_controls("".join(part.inner_html or "" for part in tree.css("head, body"))))


def _everything(tree: LexborHTMLParser) -> Iterator[LexborNode]:
    """From the document node, which also holds the comments outside `html`."""
    if tree.root is not None and tree.root.parent is not None:
        yield from tree.root.parent.traverse(include_text=True)


def sanitize(page: Page, tags: list[str] | None, attributes: list[str] | None) -> Markup:
    allowed = nh3.ALLOWED_TAGS if tags is None else {tag.strip().lower() for tag in tags}
    named = {name.strip().lower() for name in attributes or ()}
    if unsafe := sorted(allowed & _NEVER_SAFE) + sorted(filter(_UNSAFE_ATTRIBUTE.match, named)):
        raise ToolError("invalid_arguments", f"{unsafe[0]!r} cannot be made safe. Leave it out, or use clean_html.")
    cleaner = nh3.Cleaner(
        tags=allowed,
        clean_content_tags={"script", "style", "title"} - allowed,
        attributes=None if attributes is None else {"*": named},
        link_rel=None if "rel" in named else "noopener noreferrer",
    )
    html = cleaner.clean(page.source())
    # Removing a control character can spell a new word, as in `java&#1;script:`, so the cleaner has the last say.
    while (plain := without_controls(html)) != html:
        html = cleaner.clean(plain)
    return Markup(html=html)
