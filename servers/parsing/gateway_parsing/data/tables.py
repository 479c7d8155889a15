"""Tables as rectangles of text, with a distinct name for each column."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NotRequired

from selectolax.lexbor import LexborHTMLParser, LexborNode
from typing_extensions import TypedDict

from gateway_common.reading.budget import Budget
from gateway_common.reading.links import document_base
from gateway_common.reading.nodes import is_hidden, undisplayed
from gateway_common.reading.page import Page
from gateway_common.reading.symbols import has_words
from gateway_common.reading.text import inline_text, text_of
from gateway_parsing.data.paging import NextPage, next_page

_MAX_COLSPAN = 1000  # As in browsers.
_CELL_COST = 10  # In characters, so that empty cells count too.
_SPAN = re.compile(r"\s*\+?(\d{1,9})")
_GROUP_ORDER = {"thead": 0, "tbody": 1, "tfoot": 2}


class Table(TypedDict):
    caption: str | None
    headers: list[str]
    rows: list[list[str]]
    grid: NotRequired[list[list[str]]]


@dataclass(frozen=True, eq=False, slots=True)
class _Cell:
    text: str = ""
    is_header: bool = False
    node: LexborNode | None = None


_GAP = _Cell()
_Row = list[_Cell]


def find_tables(page: Page, include_grid: bool) -> tuple[list[Table], NextPage]:
    tree = page.parse()
    reader = TableReader(tree)
    tables = [reader.read(node, include_grid=include_grid) for node in tree.css("table")]
    return tables, next_page(tree, document_base(tree, page.url)) if tables else NextPage()


def column_name(cell: LexborNode) -> str:
    """A box that ticks all rows names no column."""
    return "" if cell.css_first("input") and not has_words(cell) else text_of(cell)


def distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats: `Price`, `Price_2`."""
    names = list(names)
    written, counts = set(names), Counter[str]()
    result = []
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name}_{counts[name]}" in written:
            counts[name] += 1
        result.append(name if counts[name] == 1 else f"{name}_{counts[name]}")
    return result


class TableReader:
    def __init__(self, tree: LexborHTMLParser) -> None:
        self._hidden = undisplayed(tree) | {node.mem_id for node in tree.css("table [hidden]") if is_hidden(node)}
        self._budget = Budget("Send a part of the page.")

    def read(self, table: LexborNode, *, include_grid: bool = False) -> Table:
        groups = [(tag, self._lay_out(rows)) for tag, rows in self._groups(table)]
        grid = [row for _, rows in groups for row in rows]
        width = max(map(len, grid), default=0)
        self._budget.spend(width * len(grid) * _CELL_COST)
        declared = sum(len(rows) for tag, rows in groups if tag == "thead")
        titles, heading, body = _divide(grid, declared, width)

        def texts(rows: list[_Row]) -> list[list[str]]:
            return [[cell.text for cell in row] + [""] * (width - len(row)) for row in rows]

        captions = [inline_text(node, self._hidden) for node in table.iter() if node.tag == "caption"]
        heading = [[cell if cell.node and column_name(cell.node) else _GAP for cell in row] for row in heading]
        stacks = list(zip(*texts(heading), strict=True)) or [()] * width
        found = Table(
            caption=" / ".join(filter(None, captions + [row[0].text for row in titles])) or None,
            headers=distinct(_name(stack) or f"column_{number}" for number, stack in enumerate(stacks, 1)),
            rows=[row for row in texts(body) if any(row)],
        )
        if include_grid:
            found["grid"] = texts(grid)
        return found

    def _shown(self, parent: LexborNode, *tags: str) -> Iterator[LexborNode]:
        for node in parent.iter():
            if node.mem_id not in self._hidden:
                if node.tag in tags:
                    yield node
                elif node.tag == "form":  # BeautifulSoup's parsers leave one around rows.
                    yield from self._shown(node, *tags)

    def _groups(self, table: LexborNode) -> list[tuple[str, list[LexborNode]]]:
        """The row groups in the order in which they are shown."""
        groups = []
        for is_loose, nodes in itertools.groupby(self._shown(table, "tr", *_GROUP_ORDER), lambda n: n.tag == "tr"):
            if is_loose:
                groups.append(("tbody", list(nodes)))
            else:
                groups += [(node.tag or "", list(self._shown(node, "tr"))) for node in nodes]
        return sorted(groups, key=lambda group: _GROUP_ORDER[group[0]])

    def _lay_out(self, rows: list[LexborNode]) -> list[_Row]:
        """Put each cell in every slot that it spans. A span ends with its row group."""
        slots: list[dict[int, _Cell]] = [{} for _ in rows]
        for index, row in enumerate(rows):
            column = 0
            for node in self._shown(row, "td", "th"):
                while column in slots[index]:
                    column += 1
                cell = _Cell(inline_text(node, self._hidden), node.tag == "th", node)
                across = range(column, column + min(_span(node, "colspan") or 1, _MAX_COLSPAN))
                down = slots[index : index + (_span(node, "rowspan") or len(rows))]
                self._budget.spend(len(across) * len(down) * (len(cell.text) + _CELL_COST))
                for taken, position in itertools.product(down, across):
                    taken.setdefault(position, cell)
                column = across.stop
        return [[taken.get(column, _GAP) for column in range(max(taken) + 1)] for taken in slots if taken]


def _span(cell: LexborNode, name: str) -> int:
    number = _SPAN.match(cell.attrs.get(name) or "")
    return int(number[1]) if number else 1


def _divide(grid: list[_Row], declared: int, width: int) -> tuple[list[_Row], list[_Row], list[_Row]]:
    """Title rows, header rows and the rest. One cell across the table titles it, or a section, and names no column."""

    def is_banner(row: _Row) -> bool:
        return len(row) > max(1, width // 2) and all(cell is row[0] for cell in row)

    end = declared or sum(1 for _ in itertools.takewhile(_is_header_row, grid))
    if not declared and end == len(grid):
        end = min(end, 1)
    if not end and len(grid) > 1 and _is_bold(grid[0]) and not _is_bold(grid[1]):
        end = 1
    start = sum(1 for _ in itertools.takewhile(is_banner, grid[:end]))
    while end > start and is_banner(grid[end - 1]):
        end -= 1
    return grid[:start], grid[start:end], grid[end:]


def _is_header_row(row: _Row) -> bool:
    """A corner may be a `td` that is empty or ticks all rows, but a label followed only by empty cells is data."""
    has_names = row[-1].is_header or sum(cell.is_header for cell in row) > 1
    return has_names and all(cell.is_header or not (cell.node and column_name(cell.node)) for cell in row)


def _is_bold(row: _Row) -> bool:
    filled = [(cell.text, cell.node.css_first("b, strong")) for cell in row if cell.text and cell.node]
    return len(filled) > 1 and all(bold is not None and inline_text(bold) == text for text, bold in filled)


def _name(stack: Iterable[str]) -> str:
    return " / ".join(text for text, _ in itertools.groupby(filter(None, stack)))
