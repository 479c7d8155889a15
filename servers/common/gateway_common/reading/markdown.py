"""A page as Markdown that is easy to read and to search: few escapes, and no links that lead nowhere new."""

import itertools
import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.errors import ToolError
from gateway_common.reading import markdown_syntax as syntax
from gateway_common.reading.css import select
from gateway_common.reading.feeds import read_feed
from gateway_common.reading.links import absolute, document_base, image_source
from gateway_common.reading.nodes import HEADINGS, ancestors, children, is_permalink, outermost
from gateway_common.reading.notices import reveal_noscript
from gateway_common.reading.page import Page
from gateway_common.reading.symbols import CROSS, ICON_TAGS, drawn_value, has_words, is_cross
from gateway_common.reading.text import (
    OFF_THE_LINE,
    SEPARATORS,
    UNREAD,
    block_text,
    inline_text,
    is_hidden_phrase,
    marks_around,
    one_line,
    without_controls,
)

_MAX_DEPTH = 500
_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*", "del": "~~", "s": "~~", "strike": "~~"}
_CODE = ("code", "kbd", "samp", "tt")
_ROW_GROUPS = ("thead", "tbody", "tfoot")
_LANGUAGE = re.compile(r"(?:^| )(?:language-|lang-|highlight-(?:source-)?|brush: ?|sourceCode )([\w+#-]+)")
_LINE_NUMBERS = ".linenos, .lineno, .line-numbers-rows"
_SPACE = re.compile(r"\s+")


def find_markdown(page: Page, selector: str | None) -> str:
    tree = page.parse()
    if not selector:
        tree = LexborHTMLParser(feed.as_html()) if (feed := read_feed(tree)) else tree
        reveal_noscript(tree)
    return markdown_of(outermost(select(tree, selector or "body")), document_base(tree, page.url))


def markdown_of(parts: list[LexborNode], base: str | None) -> str:
    """This changes the tree."""
    writer = _Writer(base)
    return without_controls("\n\n".join(filter(None, (writer.write(part).strip() for part in parts))))


@dataclass
class _Open:
    """An element whose content is being written."""

    node: LexborNode
    next: LexborNode | None
    parts: list[str] = field(default_factory=list)


class _Writer:
    def __init__(self, base: str | None) -> None:
        self._base = base
        self._line = ""  # The end of the text so far on this line.
        self._linked_code: set[tuple[str, str]] = set()
        self._cells: dict[int, str] = {}

    def write(self, root: LexborNode) -> str:
        for numbers in root.css(_LINE_NUMBERS):
            numbers.remove(recursive=False)
        self._line = ""
        if (whole := self._leaf(root, root.tag or "")) is not None:
            return whole
        stack = [_Open(root, root.first_child)]  # Not recursion, which a deep page would exhaust.
        while True:
            top = stack[-1]
            if (node := top.next) is None:
                written = self._close(stack.pop().node, top.parts)
                if not stack:
                    return written
                stack[-1].parts.append(written)
                continue
            top.next = node.next
            if node.is_text_node:
                top.parts.append(self._text(node.text_content or ""))
            elif not node.is_element_node or (tag := node.tag or "") in UNREAD or is_hidden_phrase(node):
                continue
            elif (whole := self._leaf(node, tag)) is not None:
                top.parts.append(whole)
            elif len(stack) < _MAX_DEPTH:
                stack.append(_Open(node, node.first_child))
            else:
                raise ToolError("too_complex", f"Elements are nested over {_MAX_DEPTH} deep. Use extract_text.")

    def _text(self, text: str) -> str:
        if text.isspace():
            self._line = self._line and " "
            return " "
        starts_line, self._line = not self._line, _SPACE.sub(" ", text)
        return syntax.escaped(self._line, starts_line=starts_line)

    def _leaf(self, node: LexborNode, tag: str) -> str | None:
        """An element that is written whole, or None for one whose children must be read."""
        if tag in SEPARATORS:
            self._line = ""
            return self._block_leaf(node, tag)
        if tag in _CODE and node.css_first("pre, a[href]") is None:
            self._line = inline_text(node)
            return syntax.around(_SPACE.sub(" ", node.text()), syntax.code(self._line))
        if tag == "img":
            source, alt = image_source(node), syntax.escaped(one_line(node.attrs.get("alt")))
            return f"!{syntax.link(alt, absolute(source, self._base))}" if source else alt
        if tag in ICON_TAGS and is_cross(node):
            return f" {CROSS} "
        if tag == "input" and node.parent is not None and node.parent.tag == "li":
            return {"true": "[x] ", "false": "[ ] "}.get(drawn_value(node), "")
        if tag in OFF_THE_LINE and (marks := marks_around(node, self._line))[0] and node.css_first("a") is None:
            return self._text(inline_text(node).join(marks))
        return "" if tag == "svg" or (tag == "a" and is_permalink(node)) else None

    def _block_leaf(self, node: LexborNode, tag: str) -> str | None:
        if tag == "pre":
            return syntax.block(syntax.fenced(block_text(node), _language(node)))
        if tag == "dt" and "sig" in (node.attrs.get("class") or "").split():  # A signature in Sphinx's pages.
            anchors = {link.mem_id for link in node.css("a") if is_permalink(link)}
            return syntax.block(syntax.code(inline_text(node, anchors)))
        return {"br": "\n", "hr": syntax.block("---")}.get(tag)

    def _close(self, node: LexborNode, parts: list[str]) -> str:
        tag, text = node.tag or "", syntax.joined(parts)
        if tag in SEPARATORS:
            self._line = ""
            return self._block(node, tag, text.strip())
        if tag == "a":
            return self._link(node, text)
        if (mark := _EMPHASIS.get(tag)) and "\n" not in (inner := text.strip()) and inner:
            is_marked = inner.startswith(mark) and inner.endswith(mark) and mark != "*"
            return text if is_marked else syntax.around(text, f"{mark}{inner}{mark}")
        return text

    def _block(self, node: LexborNode, tag: str, text: str) -> str:
        if tag in ("td", "th"):
            self._cells[node.mem_id] = text = text or syntax.escaped("" if has_words(node) else drawn_value(node))
        if not text:
            return "\n"
        if tag in HEADINGS:
            return syntax.block(syntax.heading(int(tag[1]), text))
        if tag == "li":
            return syntax.ITEM + text + syntax.ITEM if _in_list(node) else f"\n{syntax.item('- ', text)}\n"
        if tag in ("ul", "ol", "menu"):
            start = node.attrs.get("start") or ""
            items = syntax.items(text, (int(start) if re.fullmatch(r"\d{1,9}", start) else 1) if tag == "ol" else None)
            return f"\n{items}\n\n" if node.parent is not None and node.parent.tag == "li" else syntax.block(items)
        if tag == "table":
            return syntax.block(self._table(node) or text)
        return syntax.block(syntax.quoted(text) if tag == "blockquote" else text)

    def _link(self, node: LexborNode, text: str) -> str:
        href, label = (node.attrs.get("href") or "").strip(), text.strip()
        url = absolute(href, self._base) if label and href and not href.startswith("#") else ""
        if not url or url.lower().startswith(("javascript:", "data:", "vbscript:")):
            return text
        if label.startswith("`"):  # A manual links a name at each mention, and once is enough.
            if (label, url) in self._linked_code:
                return text
            self._linked_code.add((label, url))
        if "\n" in text.strip(" "):  # A whole card: its first line carries the link.
            return syntax.block(syntax.linked_block(label, url))
        return syntax.around(text, syntax.link(label, url))

    def _table(self, table: LexborNode) -> str:
        """Empty for a table that only lays out the page, or whose cells a row of Markdown cannot hold."""
        parts = children(table)
        rows = [row for part in parts for row in (children(part) if part.tag in _ROW_GROUPS else [part])]
        cells = [[cell for cell in children(row) if cell.mem_id in self._cells] for row in rows if row.tag == "tr"]
        if sum(map(len, cells)) < 2 or len(table.css("table, pre, td h1, td h2")) > 1:
            return ""
        grid = [[self._cell(cell) for cell in row] for row in cells if row]
        captions = (syntax.escaped(inline_text(part)) for part in parts if part.tag == "caption")
        return "\n\n".join([*captions, syntax.table(grid)])

    def _cell(self, cell: LexborNode) -> tuple[str, int, int]:
        return self._cells[cell.mem_id], _span(cell, "rowspan"), _span(cell, "colspan")


def _in_list(item: LexborNode) -> bool:
    return item.parent is not None and item.parent.tag in ("ul", "ol", "menu")


def _span(cell: LexborNode, name: str) -> int:
    written = cell.attrs.get(name) or ""
    return int(written) if re.fullmatch(r"[1-9]\d?", written) else 1


def _language(pre: LexborNode) -> str:
    for node in (*pre.css("code")[:1], pre, *itertools.islice(ancestors(pre), 3)):
        named = _LANGUAGE.search(node.attrs.get("class") or "")
        name = node.attrs.get("data-language") or node.attrs.get("data-lang") or (named[1] if named else "")
        if name == "default":  # Sphinx then colours the code only if it is Python.
            return "python" if pre.css_first("span[class]") else ""
        if re.fullmatch(r"[\w+#-]+", name):
            return {"none": "", "python3": "python"}.get(name, name)
    return ""
