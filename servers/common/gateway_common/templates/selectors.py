"""A region's CSS and XPath, each as a list of matches."""

from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from gateway_common.errors import ToolError
from gateway_common.reading.css import select_from
from gateway_common.reading.text import one_line
from gateway_common.reading.xpath import Text, XPath
from gateway_common.templates.page import Document


@dataclass(frozen=True)
class Value:
    """What an XPath gave in place of an element."""

    value: str | float | bool | None
    attribute: str | None = None


Match = LexborNode | Value


class Selectors:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._xpath = XPath(document.page, document.root)

    def css(self, selector: str, scope: LexborNode) -> list[LexborNode]:
        """The matches in `scope`. An item is one of them only if nothing in it matches, or by `:scope`."""
        found = select_from(scope, selector)
        if ":scope" in selector or scope.mem_id == self._document.root.mem_id:
            return found
        return [node for node in found if node.mem_id != scope.mem_id] or found

    def xpath(self, expression: str, scope: LexborNode) -> list[Match]:
        try:
            found = self._xpath.evaluate(expression, scope)
        except ToolError as error:
            raise ToolError("invalid_selector", error.message) from None
        if isinstance(found, list):
            return [self._value(each) if isinstance(each, Text) else each for each in found]
        if found == "" or found != found:  # string() and number() of nothing give "" and NaN.
            return []
        if isinstance(found, str):
            return [self._value(Text(found))]
        return [Value(int(found) if isinstance(found, float) and found.is_integer() else found)]

    def _value(self, found: Text) -> Value:
        if found.attribute and found.owner is not None:
            return Value(self._document.attribute(found.owner, found.attribute) or found.text, found.attribute)
        return Value(one_line(found.text) or None)  # The space between two tags is a text node too.
