"""A page's records, by a template. A worker loads this only for a crawl that has one."""

from typing import Any

from gateway_common.reading.page import Page
from gateway_common.templates.regions import Reader, check_regions
from gateway_common.templates.template import Template


def check_template(template: Template, root_selector: str | None) -> None:
    """Refuse at once what would fail on every page."""
    check_regions(template.regions)
    if root_selector:
        Reader(Page("")).items(root_selector)


def read_records(
    page: Page, template: Template, root_selector: str | None
) -> tuple[list[dict[str, Any]], tuple[str, ...]]:
    """The records, and warnings. A site has pages of many kinds, and one that does not fit gives neither."""
    reader = Reader(page)
    records: list[dict[str, Any]] = []
    problems: dict[str, str] = {}
    for scope in reader.items(root_selector) if root_selector else [reader.document.root]:
        readings = {region.name: reader.read(region, scope) for region in template.regions}
        problems |= {name: reading.problem for name, reading in readings.items() if reading.status == "failed"}
        lacking = [
            region.name for region in template.regions if region.required and not readings[region.name].has_value
        ]
        if lacking and root_selector:
            problems |= dict.fromkeys(lacking, "An item lacks this required region, and was left out.")
        if not lacking and any(reading.has_value for reading in readings.values()):
            records.append({name: reading.value for name, reading in readings.items()})
    return records, tuple(f"{name}: {problem}" for name, problem in problems.items())
