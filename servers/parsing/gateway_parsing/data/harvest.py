"""What `extract_data` takes from each page, and how the pages add up."""

from dataclasses import dataclass
from typing import Any, Literal, NotRequired

from selectolax.lexbor import LexborHTMLParser
from typing_extensions import TypedDict

from gateway_common.reading.links import document_base
from gateway_common.reading.page import Page
from gateway_parsing.data.json_ld import find_json_ld
from gateway_parsing.data.lists import ItemList, find_lists
from gateway_parsing.data.microdata import Microdata
from gateway_parsing.data.paging import next_page
from gateway_parsing.data.records import Records, find_records, read_records
from gateway_parsing.data.tables import TableReader
from gateway_parsing.html.fields import page_fields, parse_fields

Kind = Literal["auto", "table", "list", "fields", "json-ld", "microdata", "records"]


class KeyedTable(TypedDict):
    caption: str | None
    headers: list[str]
    rows: list[dict[str, str]]


class Harvest(TypedDict):
    type: Kind
    data: NotRequired[dict[str, str | list[str] | None]]
    json_ld: NotRequired[list[dict[str, Any]]]
    microdata: NotRequired[list[dict[str, Any]]]
    records: NotRequired[list[Records]]
    tables: NotRequired[list[KeyedTable]]
    lists: NotRequired[list[ItemList]]
    source: str | None
    pages: int
    next_url: str | None
    truncated: bool
    warnings: list[str]


@dataclass(frozen=True)
class Wanted:
    kind: Kind
    selectors: dict[str, str]
    max_items: int

    def includes(self, kind: Kind) -> bool:
        return self.kind in ("auto", kind)


def harvest(page: Page, wanted: Wanted, earlier: Harvest | None) -> Harvest:
    """Add a page to what `earlier` pages gave."""
    tree = page.parse()
    base = document_base(tree, page.url)
    total = earlier or Harvest(type=wanted.kind, source=page.url, pages=0, next_url=None, truncated=False, warnings=[])
    total["pages"] += 1
    following = next_page(tree, base)
    total["next_url"] = following.url
    total["warnings"] += filter(None, [following.warning])
    room = wanted.max_items + 1  # The one too many shows that there was more.
    if wanted.includes("fields") and wanted.selectors:
        found = page_fields(tree.css("html")[0], parse_fields(wanted.selectors), base, room)
        before = total.get("data", {})
        total["data"] = {name: _joined(before.get(name), value) for name, value in found.items()}
    if wanted.includes("json-ld"):
        items, warnings = find_json_ld(tree)
        total["json_ld"] = _with_new(total.get("json_ld", []), items)
        total["warnings"] += warnings
    if wanted.includes("microdata"):
        total["microdata"] = _with_new(total.get("microdata", []), Microdata(tree, base).items())
    if wanted.includes("records"):
        if not total.get("records"):
            total["records"] = find_records(tree, base, room, with_tables=wanted.kind == "records")
        elif not _extend_records(total["records"], tree, base, room):
            advice = "Call again with that url to read it by itself."
            total["warnings"].append(f"Page {total['pages']}, {page.url}, has no records like the first's. {advice}")
    if wanted.includes("table"):
        total["tables"] = _continued(total.get("tables", []), _tables(tree), "headers", "rows")
    if wanted.includes("list"):
        lists = find_lists(tree, with_menus=wanted.kind == "list")
        total["lists"] = _continued(total.get("lists", []), lists, "title", "items")
    _trim(total, wanted.max_items)
    return total


def _tables(tree: LexborHTMLParser) -> list[KeyedTable]:
    return [
        KeyedTable(
            caption=table["caption"],
            headers=table["headers"],
            rows=[dict(zip(table["headers"], row, strict=True)) for row in table["rows"]],
        )
        for table in map(TableReader(tree).read, tree.css("table"))
        if table["rows"]
    ]


def _extend_records(groups: list[Records], tree: LexborHTMLParser, base: str | None, room: int) -> bool:
    """Read a later page with the first one's selectors, so that the columns stay the same.

    Tells whether it had any of the likeliest group.
    """
    later = [read_records(tree, group["selector"], group["fields"], base, room)["rows"] for group in groups]
    for group, rows in zip(groups, later, strict=True):
        group["rows"] = _with_new(group["rows"], rows)
    return bool(later[0])


def _joined(before: str | list[str] | None, value: str | list[str] | None) -> str | list[str] | None:
    if before is None or value is None:
        return value if before is None else before
    return [text for part in (before, value) for text in ([part] if isinstance(part, str) else part)]


def _with_new(before: list[Any], items: list[Any]) -> list[Any]:
    """Without what an earlier page had too, such as the site's own description."""
    known = set(map(repr, before))
    return before + [item for item in items if repr(item) not in known]


def _continued(before: list[Any], groups: list[Any], identity: str, content: str) -> list[Any]:
    """A table or list continues the one with the same `identity` on earlier pages, unless it merely repeats it."""
    waiting = list(before)
    added = []
    for group in groups:
        index = next((at for at, old in enumerate(waiting) if old[identity] == group[identity]), None)
        if index is None:
            added.append(group)
        elif (old := waiting.pop(index))[content][: len(group[content])] != group[content]:
            old[content] += group[content]
    return before + added


def _trim(total: Harvest, limit: int) -> None:
    lists: list[list[Any]] = [total.get("json_ld", []), total.get("microdata", [])]
    lists += [total.get("tables", []), total.get("lists", [])]
    lists += [group["rows"] for group in total.get("tables", [])]
    lists += [group["rows"] for group in total.get("records", [])]
    lists += [group["items"] for group in total.get("lists", [])]
    lists += [value for value in total.get("data", {}).values() if isinstance(value, list)]
    for each in lists:
        total["truncated"] |= len(each) > limit
        del each[limit:]
