"""Cuts the source of a page into pieces that add up to it again."""

import bisect
import re

from gateway_common.reading.page import VOID, Page

_ATTRIBUTES = r"""(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+(?:>|\Z)"""
_MARKUP = re.compile(
    rf"<!--.*?(?:-->|\Z)|<(script|style|textarea|title)(?=[\s>]).*?(?:</\1\s*>|\Z)|<[!?][^>]*+"
    rf"(?:>|\Z)|<(?P<closing>/?)(?P<name>[a-z][^\s/>]*+){_ATTRIBUTES}",
    re.IGNORECASE | re.DOTALL,
)
_CELL = {"p", "td", "th"}
_ENDS = {
    "li": {"li", "p"}, "dt": {"dd", "dt", "p"}, "dd": {"dd", "dt", "p"}, "p": {"p"}, "div": {"p"}, "option": {"option"},
    "td": _CELL, "th": _CELL, "tr": {*_CELL, "tr"},
}  # fmt: skip
_LONGEST_ENTITY = 33

Span = tuple[int, int]


def split(page: Page, size: int) -> list[str]:
    page.source()
    html = page.html
    whole = _unbreakable(html, size)
    starts = [start for start, _ in whole]
    chunks = []
    position = 0
    while position < len(html):
        cut = position + size
        if cut < len(html):
            index = bisect.bisect_right(starts, cut) - 1
            start, end = whole[index] if index >= 0 else (0, 0)
            if cut >= end:
                cut = _cut_in_text(html, position, end, cut)
            elif start > position:
                cut = start
            else:  # A tag, script or comment that is longer than a chunk.
                cut = end
        chunks.append(html[position:cut])
        position = cut
    return chunks


def _cut_in_text(html: str, chunk_start: int, text_start: int, latest: int) -> int:
    """At the element before, else between words, else anywhere but inside a character reference."""
    if text_start > chunk_start:
        return text_start
    space = max(html.rfind(" ", chunk_start, latest), html.rfind("\n", chunk_start, latest))
    if space > chunk_start:
        return space + 1
    reference = html.rfind("&", max(chunk_start + 1, latest - _LONGEST_ENTITY), latest)
    return latest if reference < 0 else reference


def _unbreakable(html: str, size: int) -> list[Span]:
    """In order and apart: the largest elements that fit, and the tags, comments and scripts outside those."""
    spans: list[Span] = []
    open_elements: list[tuple[str, int]] = []
    depths: dict[str, int] = {}

    def close(end: int) -> str:
        name, start = open_elements.pop()
        depths[name] -= 1
        if end - start <= size:
            del spans[bisect.bisect_left(spans, (start, start)) :]
            spans.append((start, end))
        return name

    for token in _MARKUP.finditer(html):
        name = (token["name"] or "").lower()
        if token["closing"] and depths.get(name):
            while open_elements[-1][0] != name:
                close(token.start())
            spans.append(token.span())
            close(token.end())
            continue
        if name and not token["closing"]:
            while open_elements and open_elements[-1][0] in _ENDS.get(name, ()):
                close(token.start())
            if name not in VOID and not token[0].endswith("/>"):
                open_elements.append((name, token.start()))
                depths[name] = depths.get(name, 0) + 1
        spans.append(token.span())
    while open_elements:
        close(len(html))
    return spans
