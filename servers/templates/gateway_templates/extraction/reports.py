"""The work of the tools that read a page, and the shapes of their results."""

import time
from typing import Any

from selectolax.lexbor import LexborNode
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.reading.page import Page
from gateway_templates.extraction.regions import Reader, Reading, SelectorType, Status, check_regions
from gateway_templates.template import Region, Template, now

_PREVIEW_MATCHES = 5
_PREVIEW_CHARACTERS = 200


class Metadata(TypedDict):
    template_id: str
    template_version: int
    url: str | None
    extracted_at: str
    elapsed_ms: int
    total_regions: int
    regions_successful: int
    region_status: dict[str, Status]
    errors: list[str]
    warnings: list[str]


class Applied(TypedDict):
    data: dict[str, Any]
    metadata: Metadata


class Item(TypedDict):
    data: dict[str, Any]
    successful_regions: int


class Batch(TypedDict):
    root_selector: str
    total_matched: int
    successful: int
    results: list[Item]
    metadata: Metadata


class Inspection(TypedDict):
    selector: str
    selector_type: SelectorType
    valid: bool
    matched: bool
    match_count: int
    preview: list[str]
    problem: str | None


def apply(template: Template, page: Page) -> Applied:
    started = time.monotonic()
    reader = _reader_for(template, page)
    readings = {region.name: reader.read(region, reader.document.root) for region in template.regions}
    return Applied(data=_item(readings)["data"], metadata=_metadata(template, page, [readings], started))


def apply_to_items(template: Template, page: Page, root_selector: str) -> Batch:
    started = time.monotonic()
    reader = _reader_for(template, page)
    select = reader.selectors.xpath if root_selector.lstrip().startswith(("/", "./", "(")) else reader.selectors.css
    roots = [match for match in select(root_selector, reader.document.root) if isinstance(match, LexborNode)]
    readings = [{region.name: reader.read(region, root) for region in template.regions} for root in roots]
    results = [_item(each) for each in readings]
    metadata = _metadata(template, page, readings, started)
    if not roots:
        metadata["errors"].append(f"Nothing matches the root selector {root_selector}.")
    return Batch(
        root_selector=root_selector,
        total_matched=len(roots),
        successful=sum(item["successful_regions"] > 0 for item in results),
        results=results,
        metadata=metadata,
    )


def inspect(region: Region, page: Page) -> Inspection:
    reader = Reader(page)
    values: list[Any] = []
    used: SelectorType = "css" if region.selector_css else "xpath"
    problem = None
    try:
        values, used = reader.find(region, reader.document.root)
    except ToolError as error:
        if error.code != "invalid_selector":
            raise
        problem = error.message
    return Inspection(
        selector=(region.selector_css if used == "css" else region.selector_xpath) or "",
        selector_type=used,
        valid=problem is None,
        matched=bool(values),
        match_count=len(values),
        preview=[str(value)[:_PREVIEW_CHARACTERS] for value in values[:_PREVIEW_MATCHES]],
        problem=problem,
    )


def _reader_for(template: Template, page: Page) -> Reader:
    check_regions(template.regions)  # Its file may have been edited by hand.
    return Reader(page)


def _item(readings: dict[str, Reading]) -> Item:
    return Item(
        data={name: reading.value for name, reading in readings.items()},
        successful_regions=sum(reading.status == "ok" for reading in readings.values()),
    )


def _metadata(template: Template, page: Page, items: list[dict[str, Reading]], started: float) -> Metadata:
    """A region is `ok` if any item gave it. Each one that some item lacks has a line in `errors`."""
    statuses: dict[str, Status] = {}
    errors, warnings = [], []
    for name in (region.name for region in template.regions):
        readings = [item[name] for item in items]
        seen = {reading.status for reading in readings}
        statuses[name] = "ok" if "ok" in seen else "failed" if "failed" in seen else "no_match"
        if lacking := [reading for reading in readings if reading.status != "ok"]:
            share = f" ({len(lacking)} of {len(items)} items)" if len(items) > 1 else ""
            errors.append(f"{name}{share}: {min(lacking, key=lambda each: each.status != 'failed').problem}")
        if any(reading.by_fallback for reading in readings):
            warnings.append(f"{name}: The CSS selector matched nothing, so the XPath was used.")
    return Metadata(
        template_id=template.template_id,
        template_version=template.version,
        url=page.url,
        extracted_at=now(),
        elapsed_ms=round((time.monotonic() - started) * 1000),
        total_regions=len(statuses),
        regions_successful=sum(status == "ok" for status in statuses.values()),
        region_status=statuses,
        errors=errors,
        warnings=warnings,
    )
