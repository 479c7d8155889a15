"""The work of the tools that read a page, and the shapes of their results."""

import time
from typing import Any

from selectolax.lexbor import LexborNode
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.reading.page import Page
from gateway_common.reading.text import shortened
from gateway_common.templates.regions import Reader, Reading, SelectorType, Status, check_regions
from gateway_common.templates.template import Region, Template, now
from gateway_templates.repair.samples import LastRead
from gateway_templates.repair.sampling import sample_items, sample_region

REQUIRED_MISSING = "required_region_missing"

_PREVIEW_MATCHES = 5
_PREVIEW_ITEMS = 20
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


class Preview(TypedDict):
    values: list[Any]
    total: int
    problem: str | None


def apply(template: Template, page: Page) -> tuple[Applied, LastRead]:
    started = time.monotonic()
    reader = _reader_for(template, page)
    readings, samples = _read(reader, template, [reader.document.root])
    return Applied(data=_item(readings[0])["data"], metadata=_metadata(template, page, readings, started)), samples


def apply_to_items(template: Template, page: Page, root_selector: str) -> tuple[Batch, LastRead]:
    started = time.monotonic()
    reader = _reader_for(template, page)
    roots = reader.items(root_selector)
    no_items = f"Nothing matches the root selector {root_selector}."
    if not roots and any(region.required for region in template.regions):
        raise _decayed(template, page, [no_items])
    readings, samples = _read(reader, template, roots)
    results = [_item(each) for each in readings]
    metadata = _metadata(template, page, readings, started)
    if roots:
        samples.items = sample_items(root_selector, roots, reader.document.root)
    else:
        metadata["errors"].append(no_items)
    batch = Batch(
        root_selector=root_selector,
        total_matched=len(roots),
        successful=sum(item["successful_regions"] > 0 for item in results),
        results=results,
        metadata=metadata,
    )
    return batch, samples


def preview(region: Region, page: Page, root_selector: str | None) -> Preview:
    check_regions([region])
    reader = Reader(page)
    scopes = reader.items(root_selector) if root_selector else [reader.document.root]
    readings = [reader.read(region, scope) for scope in scopes]
    lacking = [reading for reading in readings if not reading.has_value]
    problem = _problem(lacking) if lacking else None
    if lacking and len(readings) > 1:
        problem = f"No value in {len(lacking)} of {len(readings)} items. {problem}"
    return Preview(
        values=[brief(reading.value) for reading in readings[:_PREVIEW_ITEMS]],
        total=len(readings),
        problem=problem if scopes else f"Nothing matches the root selector {root_selector}.",
    )


def brief(value: Any) -> Any:
    """A value as a preview shows it, with a mark where it is cut."""
    if isinstance(value, list):
        return [*map(brief, value[:_PREVIEW_ITEMS]), *["…"] * (len(value) > _PREVIEW_ITEMS)]
    return shortened(value, _PREVIEW_CHARACTERS) if isinstance(value, str) else value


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


def _read(reader: Reader, template: Template, scopes: list[LexborNode]) -> tuple[list[dict[str, Reading]], LastRead]:
    """Each scope's readings, and samples of them. Fails if a required region has no value in any one scope."""
    items = [{region.name: reader.read(region, scope) for region in template.regions} for scope in scopes]
    samples, missing = LastRead(), []
    for region in template.regions:
        readings = [item[region.name] for item in items]
        if region.required and (lacking := [reading for reading in readings if not reading.has_value]):
            missing.append(_error_line(region.name, lacking, len(items)))
        elif giving := [scope for scope, reading in zip(scopes, readings, strict=True) if reading.has_value]:
            samples.regions[region.name] = sample_region(reader, region, giving)
    if missing:
        raise _decayed(template, reader.document.page, missing)
    return items, samples


def _decayed(template: Template, page: Page, problems: list[str]) -> ToolError:
    advice = (
        "If the site has changed, call repair_template with this page. "
        "If it is right that the value is missing, narrow root_selector or make the region optional."
    )
    message = f"A required region of {template.name!r} has no value. {' '.join([*problems, *page.warnings])} {advice}"
    return ToolError(REQUIRED_MISSING, message)


def _error_line(name: str, lacking: list[Reading], total: int) -> str:
    share = f" ({len(lacking)} of {total} items)" if total > 1 else ""
    return f"{name}{share}: {_problem(lacking)}"


def _problem(lacking: list[Reading]) -> str:
    return min(lacking, key=lambda each: each.status != "failed").problem or "What matches is empty."


def _item(readings: dict[str, Reading]) -> Item:
    return Item(
        data={name: reading.value for name, reading in readings.items()},
        successful_regions=sum(reading.status == "ok" for reading in readings.values()),
    )


def _metadata(template: Template, page: Page, items: list[dict[str, Reading]], started: float) -> Metadata:
    """A region is `ok` if any item gave it. Each one that some item lacks has a line in `errors`."""
    statuses: dict[str, Status] = {}
    errors, warnings = [], list(page.warnings)
    for name in (region.name for region in template.regions):
        readings = [item[name] for item in items]
        seen = {reading.status for reading in readings}
        statuses[name] = "ok" if "ok" in seen else "failed" if "failed" in seen else "no_match"
        if lacking := [reading for reading in readings if reading.status != "ok"]:
            errors.append(_error_line(name, lacking, len(items)))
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
