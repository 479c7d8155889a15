"""A sketch of a page's tree, within a budget that goes to the parts with the most content."""

import heapq
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode
from typing_extensions import TypedDict

from gateway_common.reading.css import select
from gateway_common.reading.nodes import children, chrome
from gateway_common.reading.page import Page
from gateway_common.reading.paths import step_of
from gateway_common.reading.text import inline_text, one_line, shortened

_NOISE = ["script", "style", "svg", "noscript", "template", "link", "br", "wbr", "hr"]
_SHOWN_ATTRIBUTES = ("href", "src", "name", "content", "datetime", "data-testid")
_MAX_KINDS = 25
_MAX_WRAPPERS = 200
_SAMPLE_CHARS = 50


class Outline(TypedDict):
    title: str | None
    parser: str
    counts: dict[str, int]
    outline: str
    truncated: bool


@dataclass
class _Entry:
    """One line: the first of some siblings that look alike."""

    node: LexborNode
    depth: int
    repeats: int
    """How often this part occurs, its ancestors' repeats included."""
    label: str
    inner: list["_Entry"] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        yield self.line(is_open=bool(self.inner))
        for entry in self.inner:
            yield from entry.lines()

    def line(self, *, is_open: bool) -> str:
        text = one_line(self.node.text(deep=False)) if is_open else inline_text(self.node)
        sample = f' "{shortened(text, _SAMPLE_CHARS)}"' if text else ""
        more = " …" if not is_open and children(self.node) else ""
        return f"{' ' * self.depth}{self.label}{sample}{more}"


def find_outline(page: Page, selector: str | None, max_chars: int) -> Outline:
    tree = page.parse()
    title = tree.css_first("title")
    kinds = {"elements": "*", "links": "a[href]", "images": "img", "tables": "table", "forms": "form"}
    counts = {name: len(tree.css(each)) for name, each in kinds.items()}
    counts["json_ld"] = len(tree.css("script[type*='ld+json' i]"))
    matches = select(tree, selector or "body")
    for node in reversed(tree.css(", ".join(_NOISE))):
        node.remove(recursive=False)
    roots = _entries(matches, 0, 1)
    is_whole = _expand(roots, max_chars, set() if selector else chrome(tree))
    outline = "\n".join(line for root in roots for line in root.lines())
    return Outline(
        title=inline_text(title) if title else None,
        parser=page.parser,
        counts=counts,
        outline=shortened(outline, max_chars),
        truncated=not is_whole or len(outline) > max_chars,
    )


def _expand(roots: list[_Entry], room: int, minor: set[int]) -> bool:
    """Open the entries, those with the most text first, and say whether all of them fitted."""
    order = itertools.count()
    queue: list[tuple[float, int, _Entry]] = []

    def cost(entries: list[_Entry]) -> int:
        return sum(len(entry.line(is_open=False)) + 1 for entry in entries)

    def offer(entries: list[_Entry]) -> None:
        for entry in entries:
            weight = len(one_line(entry.node.text())) * math.sqrt(entry.repeats)
            heapq.heappush(queue, (-weight / (20 if entry.node.mem_id in minor else 1), next(order), entry))

    room -= cost(roots)
    offer(roots)
    is_whole = True
    while queue:
        entry = heapq.heappop(queue)[2]
        inner = _entries(children(entry.node), entry.depth + 1, entry.repeats)
        growth = cost(inner[:_MAX_KINDS]) + len(entry.line(is_open=True)) + 1 - cost([entry])
        is_whole = is_whole and growth <= room and len(inner) <= _MAX_KINDS
        if inner and growth <= room:
            room -= growth
            entry.inner = inner[:_MAX_KINDS]
            offer(entry.inner)
    return is_whole


def _entries(nodes: list[LexborNode], depth: int, repeats: int) -> list[_Entry]:
    alike: dict[tuple[str, ...], list[LexborNode]] = {}
    for node in nodes:
        # Bare containers are alike only if they begin alike, or a page of plain divs would be one line.
        step, inner = step_of(node), children(node)[:1] if node.tag in ("div", "section") else []
        alike.setdefault((step, *(step_of(child) for child in inner if step == node.tag)), []).append(node)
    return [_entry(group, depth, repeats) for group in alike.values()]


def _entry(group: list[LexborNode], depth: int, repeats: int) -> _Entry:
    """Wrappers that hold one element and nothing else share its line."""
    node = group[0]
    labels = [_label(node) + (f" ×{len(group)}" if len(group) > 1 else "")]
    while len(inner := children(node)) == 1 and not node.text(deep=False).strip() and len(labels) < _MAX_WRAPPERS:
        node = inner[0]
        labels.append(_label(node))
    path = " > ".join(labels) if len(labels) <= 4 else f"{labels[0]} {' > '.join(labels[-2:])}"
    return _Entry(node, depth, repeats * len(group), path)


def _label(node: LexborNode) -> str:
    values = ((name, one_line(node.attrs.get(name))) for name in _SHOWN_ATTRIBUTES)
    return step_of(node) + "".join(f'[{name}="{shortened(value, 40)}"]' for name, value in values if value)
