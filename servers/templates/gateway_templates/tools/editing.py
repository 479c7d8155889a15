"""Tools that make, show and remove templates."""

from typing import Annotated

from anyio import to_thread
from pydantic import Field
from typing_extensions import TypedDict

from gateway_common.cpu import run_cpu
from gateway_common.errors import ToolError
from gateway_common.templates.regions import check_regions
from gateway_common.templates.template import MAX_REGIONS, Region, Template
from gateway_common.tools import Call, Example, Toolset
from gateway_templates.state import State
from gateway_templates.tools.arguments import (
    Attribute,
    Css,
    ExtractArgument,
    MatchesArgument,
    TemplateId,
    XPath,
    load_template,
)

tools = Toolset("parsing")
removal_tools = Toolset("parsing")

RegionName = Annotated[str, Field(min_length=1), "The region's key in the extracted data, such as price."]


class Created(TypedDict):
    template_id: str
    name: str
    created_at: str


class Edited(TypedDict):
    template_id: str
    region_name: str
    region_count: int
    version: int


class Summary(Created):
    description: str
    tags: list[str]
    version: int
    updated_at: str
    region_count: int


class Listing(TypedDict):
    count: int
    templates: list[Summary]
    templates_dir: str
    problems: list[str]


class Deleted(TypedDict):
    template_id: str
    deleted: bool


@tools.tool(
    read_only=False,
    destructive=False,
    open_world=False,
    time_ms=5,
    examples=[Example({"name": "Product", "tags": ["shop"]}, {"name": "Product"})],
)
async def create_template(
    call: Call[State],
    name: Annotated[str, Field(min_length=1), "The template's name, such as Product Listing."],
    description: Annotated[str | None, "What it extracts, and from where."] = None,
    tags: Annotated[list[str] | None, "Labels for grouping templates."] = None,
    regions: Annotated[
        list[Region] | None, "Regions to start with, as in add_region but with name for region_name."
    ] = None,
    unique: Annotated[bool, "Refuse a name that another template has."] = False,
) -> Created:
    """Create a reusable scraping template, which is a saved set of named selectors, and get its UUID. Give it fields
    with add_region, then run it with apply_template or extract_batch."""
    template = Template(name=name, description=description or "", tags=tags or [])
    if regions:
        for region in regions:
            _add(template, region, replace=False)
        await run_cpu(check_regions, regions)
    await to_thread.run_sync(call.state.store.create, template, unique)
    return Created(template_id=template.template_id, name=name, created_at=template.created_at)


@tools.tool(
    read_only=False,
    open_world=False,
    time_ms=10,
    examples=[
        Example({"template_id": "Product", "region_name": "title", "selector_css": "h2"}, {"region_count": 1}),
        Example(
            {
                "template_id": "Product",
                "region_name": "price",
                "selector_css": ".price",
                "transformations": ["ParsePrice"],
            },
            {"region_name": "price", "region_count": 2, "version": 3},
        ),
    ],
)
async def add_region(
    call: Call[State],
    template_id: TemplateId,
    region_name: RegionName,
    selector_css: Css = None,
    selector_xpath: XPath = None,
    transformations: Annotated[
        list[str] | None,
        "Applied in order: Trim, Lowercase, Uppercase, RemoveWhitespace, NormalizeWhitespace, StripHtml, DecodeHtml, "
        "ParseJson, ParseNumber, ParsePrice, ParsePrice:currency, Regex:PATTERN/REPLACEMENT, "
        "RegexExtract:PATTERN/GROUP, Filter:PATTERN, Coerce:string|number|boolean|date.",
    ] = None,
    attribute: Attribute = None,
    extract: ExtractArgument = "text",
    matches: MatchesArgument = "auto",
    replace: Annotated[bool, "Overwrite a region of the same name."] = False,
    required: Annotated[bool, "Fail on a page, or an item, where this gives no value, instead of giving null."] = False,
) -> Edited:
    """Add a named field to a scraping template: a CSS selector or an XPath, and transformations that clean its
    value."""
    region = Region(
        name=region_name,
        selector_css=selector_css or None,
        selector_xpath=selector_xpath or None,
        attribute=attribute or None,
        extract=extract,
        matches=matches,
        transformations=transformations or [],
        required=required,
    )
    await run_cpu(check_regions, [region])
    template = await to_thread.run_sync(call.state.store.edit, template_id, lambda each: _add(each, region, replace))
    return _edited(template, region_name)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=5,
    examples=[
        Example({"template_id": "Product"}, {"name": "Product", "regions": [{"name": "title"}, {"name": "price"}]})
    ],
)
async def get_template(call: Call[State], template_id: TemplateId) -> Template:
    """Show a saved scraping template in full, with each region's selectors and transformations."""
    return await load_template(call.state, template_id)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=10,
    examples=[Example({}, {"count": 1, "templates": [{"name": "Product", "tags": ["shop"], "region_count": 2}]})],
)
async def list_templates(call: Call[State]) -> Listing:
    """List the saved scraping templates with their ids, names and tags."""
    templates, problems = await to_thread.run_sync(call.state.store.all)
    summaries = [
        Summary(
            template_id=each.template_id,
            name=each.name,
            description=each.description,
            tags=each.tags,
            version=each.version,
            created_at=each.created_at,
            updated_at=each.updated_at,
            region_count=len(each.regions),
        )
        for each in templates
    ]
    folder = str(call.state.store.folder)
    return Listing(count=len(summaries), templates=summaries, templates_dir=folder, problems=problems)


@removal_tools.tool(
    read_only=False,
    open_world=False,
    time_ms=5,
    examples=[Example({"template_id": "Product", "region_name": "price"}, {"region_count": 1})],
)
async def remove_region(call: Call[State], template_id: TemplateId, region_name: RegionName) -> Edited:
    """Remove one field from a scraping template."""

    def remove(template: Template) -> None:
        names = [region.name for region in template.regions]
        if region_name not in names:
            raise ToolError("region_not_found", f"The template has no region {region_name!r}. It has: {names}.")
        del template.regions[names.index(region_name)]

    return _edited(await to_thread.run_sync(call.state.store.edit, template_id, remove), region_name)


@removal_tools.tool(
    read_only=False, open_world=False, time_ms=5, examples=[Example({"template_id": "Product"}, {"deleted": True})]
)
async def delete_template(call: Call[State], template_id: TemplateId) -> Deleted:
    """Delete a saved scraping template for good."""
    deleted = await to_thread.run_sync(call.state.store.delete, template_id)
    await to_thread.run_sync(call.state.memory.forget, deleted)
    return Deleted(template_id=deleted, deleted=True)


def _add(template: Template, region: Region, replace: bool) -> None:
    names = [each.name for each in template.regions]
    if region.name in names and not replace:
        raise ToolError("region_exists", f"There is already a region {region.name!r}. Rename it, or set replace.")
    if region.name in names:
        template.regions[names.index(region.name)] = region
    elif len(names) < MAX_REGIONS:
        template.regions.append(region)
    else:
        raise ToolError("too_large", f"A template holds {MAX_REGIONS} regions at most. Start another.")


def _edited(template: Template, region_name: str) -> Edited:
    count = len(template.regions)
    return Edited(
        template_id=template.template_id, region_name=region_name, region_count=count, version=template.version
    )
