"""A page's tree, and what a region can read from its elements."""

from selectolax.lexbor import LexborNode

from gateway_common.reading import text
from gateway_common.reading.links import attribute_of, document_base
from gateway_common.reading.page import Page
from gateway_common.reading.price_tags import price_text


class Document:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.tree = page.parse()
        assert self.tree.root
        self.root = self.tree.root
        self._base = document_base(self.tree, page.url)

    def attribute(self, element: LexborNode, name: str) -> str | None:
        return attribute_of(element, name.lower(), self._base)

    def inner_html(self, element: LexborNode) -> str:
        copy = element.clone()  # Later selectors must still see the links as they were written.
        for inner in copy.traverse():
            for name, value in inner.attributes.items() if inner.is_element_node else ():
                if value and (resolved := self.attribute(inner, name)) != value:
                    inner.attrs[name] = resolved
        return copy.inner_html or ""


def text_of(element: LexborNode, *, is_price: bool = False) -> str:
    """In a price, raised cents get their point."""
    return (is_price and price_text(element)) or text.text_of(element)
