"""Elements as flat records, and their text."""

from collections.abc import Mapping
from typing import Any, cast

from typing_extensions import TypedDict

from gateway_common.reading.budget import Budget
from gateway_common.reading.css import select
from gateway_common.reading.nodes import outermost
from gateway_common.reading.notices import reveal_noscript
from gateway_common.reading.page import Page
from gateway_common.reading.text import block_text, text_of, without_controls

_RESERVED_KEYS = {"tag", "text", "error"}


class Element(TypedDict, extra_items=str):  # type: ignore[call-arg]
    """Each attribute is a further key."""

    tag: str
    text: str


def find_elements(page: Page, selector: str, limit: int | None) -> list[Element]:
    budget = Budget()
    elements = []
    for node in select(page.parse(), selector)[:limit]:
        budget.spend(len(text := text_of(node)))
        elements.append(flat_element(node.tag or "", text, node.attributes))
    return elements


def find_attributes(page: Page, selector: str, names: list[str] | None) -> list[dict[str, str | None]]:
    found: list[dict[str, str | None]] = []
    for node in select(page.parse(), selector):
        own = {name.lower(): without_controls(value or "") for name, value in node.attributes.items()}
        found.append({name: own.get(name.lower()) for name in names or node.attributes})
    return found


def flat_element(tag: str, text: str, attributes: Mapping[str, str | None]) -> Element:
    values: Any = attributes.values()
    if None not in values and "".join(values).isprintable() and _RESERVED_KEYS.isdisjoint(attributes):
        return {"tag": tag, "text": text, **attributes}  # type: ignore[typeddict-item]  # The usual case, and faster.
    element = {"tag": tag, "text": text}
    for name, value in attributes.items():
        element[f"@{name}" if name in _RESERVED_KEYS else name] = without_controls(value or "")
    return cast(Element, element)


def find_text(page: Page, selector: str | None) -> str:
    tree = page.parse()
    if not selector:
        reveal_noscript(tree)
    nodes = outermost(select(tree, selector or "body"))
    return "\n".join(filter(None, map(block_text, nodes)))
