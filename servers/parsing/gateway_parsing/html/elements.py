"""Elements as flat records, and their text."""

from typing import cast

from selectolax.lexbor import LexborNode
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_parsing.html.css import select
from gateway_parsing.html.page import Page
from gateway_parsing.html.text import block_text, inline_text, without_controls

MAX_TEXT_CHARS = 50_000_000  # Nested matches each repeat the text inside them, so a result can far outgrow its page.

_RESERVED_KEYS = {"tag", "text", "error"}


class Element(TypedDict, extra_items=str):  # type: ignore[call-arg]
    """Each attribute is a further key."""

    tag: str
    text: str


def find_elements(page: Page, selector: str, limit: int | None) -> list[Element]:
    elements = []
    size = 0
    for node in select(page.parse(), selector)[:limit]:
        elements.append(describe(node))
        size += len(elements[-1]["text"])
        if size > MAX_TEXT_CHARS:
            advice = "Use a narrower selector, or a limit."
            raise ToolError("too_large", f"The matches hold over {MAX_TEXT_CHARS:,} characters of text. {advice}")
    return elements


def describe(node: LexborNode) -> Element:
    attributes = {
        f"@{name}" if name in _RESERVED_KEYS else name: without_controls(value or "")
        for name, value in node.attributes.items()
    }
    return cast(Element, {"tag": node.tag, "text": _text(node), **attributes})


def _text(node: LexborNode) -> str:
    if node.tag in ("script", "style", "textarea"):  # Tidying their spacing could change their meaning.
        return without_controls(node.text()).strip()
    return block_text(node) if node.tag == "pre" else inline_text(node)


def find_text(page: Page, selector: str | None) -> str:
    nodes = _outermost(select(page.parse(), selector or "body"))
    return "\n".join(filter(None, map(block_text, nodes)))


def _outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    """Leave out each match that lies inside another, whose text would otherwise come twice."""
    covered = {node.mem_id: True for node in nodes}

    def is_covered(node: LexborNode | None) -> bool:
        path = []
        while node is not None and node.mem_id not in covered:
            path.append(node.mem_id)
            node = node.parent
        answer = node is not None and covered[node.mem_id]
        covered.update(dict.fromkeys(path, answer))
        return answer

    return [node for node in nodes if not is_covered(node.parent)]
