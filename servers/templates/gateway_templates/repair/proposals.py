"""Proposes selectors for the regions that a page has broken, and previews what they read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from selectolax.lexbor import LexborNode
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.reading.page import Page
from gateway_common.templates.regions import Reader, check_regions
from gateway_common.templates.template import Region, Template
from gateway_templates.repair.samples import LastRead, Samples
from gateway_templates.repair.sampling import sample_items, sample_region
from gateway_templates.repair.search import Found, Search, Survey
from gateway_templates.reports import brief

Status = Literal["intact", "mended", "guessed", "not_found", "never_read"]

_PREVIEW_ROWS = 5


class Proposal(TypedDict):
    status: Status
    old_selector: str
    selector: str | None
    known_values: int
    items_read: int


@dataclass(frozen=True)
class Plan:
    root: Proposal | None
    proposals: dict[str, Proposal]
    regions: dict[str, Region]
    """Each region as it would be."""
    preview: list[dict[str, Any]]
    read: LastRead
    """Samples of what those regions read."""


def propose(template: Template, last: LastRead, page: Page, root_selector: str | None) -> Plan:
    check_regions(template.regions)
    reader = Reader(page)
    survey = Survey(reader.selectors.css)
    top = reader.document.root
    root = _for_root(reader, survey, last.items, root_selector) if root_selector else None
    scopes = [top] if root is None else reader.items(root["selector"]) if root["selector"] else []
    mended = [_for_region(reader, survey, old, last.of(old), scopes) for old in template.regions]
    if root and root["status"] == "guessed":
        root["status"] = _vouched_for([proposal for proposal, _ in mended], len(scopes))
    if root and root["status"] == "not_found":
        root, scopes = _proposal("not_found", root["old_selector"]), []
        mended = [_for_region(reader, survey, old, last.of(old), scopes) for old in template.regions]
    proposals = {region.name: proposal for proposal, region in mended}
    regions = {region.name: region for _, region in mended}
    read = LastRead(items=sample_items(root["selector"], scopes, top) if root and root["selector"] else None)
    for name, region in regions.items():
        if giving := _giving(reader, region, scopes):
            read.regions[name] = sample_region(reader, region, giving)
    preview = [
        {name: brief(reader.read(region, scope).value) for name, region in regions.items()}
        for scope in scopes[:_PREVIEW_ROWS]
    ]
    return Plan(root, proposals, regions, preview, read)


def _for_root(reader: Reader, survey: Survey, known: Samples | None, selector: str) -> Proposal:
    if items := reader.items(selector):
        return _proposal("intact", selector, Found(selector, 0), len(items))
    if known is None:
        advice = "Give a root_selector that matches this page."
        raise ToolError("never_read", f"Nothing matches {selector}, and no list was read before. {advice}")
    # Any list may be longer next time, even one that had a single item.
    known = known.model_copy(update={"most_matches": max(2, known.most_matches)})
    if found := Search(survey, known, [reader.document.root], first_only=False).best():
        return _proposal(_status(found), selector, found, len(reader.items(found.selector)))
    return _proposal("not_found", selector)


def _vouched_for(regions: list[Proposal], item_count: int) -> Status:
    """The status of items whose own text is new, by their regions. Any page has something shaped like a card."""
    if any(each["known_values"] for each in regions):
        return "mended"
    found = sum(each["items_read"] > 0 for each in regions)
    lost = sum(each["status"] == "not_found" for each in regions)
    return "guessed" if item_count > 1 and found > lost else "not_found"


def _for_region(
    reader: Reader, survey: Survey, old: Region, known: Samples | None, scopes: Sequence[LexborNode]
) -> tuple[Proposal, Region]:
    selector = old.selector_css or old.selector_xpath or ""
    # Without its XPath, so that a CSS selector which only the fallback has covered for is mended too.
    alone = old.model_copy(update={"selector_xpath": None}) if old.selector_css else old
    before = len(_giving(reader, alone, scopes))
    search = known and Search(survey, known, scopes, first_only=old.matches == "first")
    still_known = search.known_values(old.selector_css) if search and old.selector_css else 0
    if known and search and before < len(scopes) and (found := search.best()):
        new = old.model_copy(update={"selector_css": found.selector, "attribute": known.attribute})
        after = len(_giving(reader, new, scopes))
        # Some cards never had a value. A region that still reads the others changes only to win back known ones.
        if after > before and (not before or found.known_values > still_known):
            return _proposal(_status(found), selector, found, after), new
    if giving := len(_giving(reader, old, scopes)):
        return _proposal("intact", selector, Found(selector, still_known), giving), old
    return _proposal("not_found" if known else "never_read", selector), old


def _giving(reader: Reader, region: Region, scopes: Sequence[LexborNode]) -> list[LexborNode]:
    return [scope for scope in scopes if reader.read(region, scope).has_value]


def _status(found: Found) -> Status:
    return "mended" if found.known_values else "guessed"


def _proposal(status: Status, old: str, found: Found | None = None, items_read: int = 0) -> Proposal:
    return Proposal(
        status=status,
        old_selector=old,
        selector=found.selector if found else None,
        known_values=found.known_values if found else 0,
        items_read=items_read,
    )
