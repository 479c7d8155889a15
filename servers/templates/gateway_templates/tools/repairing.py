"""The tool that mends a template after its site has changed."""

from collections.abc import Callable
from typing import Annotated, Any

from anyio import to_thread
from typing_extensions import TypedDict

from gateway_common.cpu import run_cpu
from gateway_common.errors import ToolError
from gateway_common.templates.template import Template
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.logins import SessionName
from gateway_templates.repair.proposals import Plan, Proposal, propose
from gateway_templates.state import State
from gateway_templates.tools.arguments import Html, TemplateId, Url, load_page, load_with_regions

tools = Toolset("parsing")


class Repair(TypedDict):
    template_id: str
    version: int
    root: Proposal | None
    regions: dict[str, Proposal]
    preview: list[dict[str, Any]]
    saved: list[str]
    next_steps: list[str]


@tools.tool(
    read_only=False,
    open_world=True,
    time_ms=300,
    cpu_intensive=True,
    examples=[
        Example(
            {"template_id": "Product", "html": "<li><h2>Kettle</h2><b class='cost'>$24.50</b></li>"},
            {
                "regions": {"title": {"status": "intact"}, "price": {"status": "mended", "selector": ".cost"}},
                "preview": [{"title": "Kettle", "price": 24.5}],
                "saved": [],
            },
        )
    ],
)
async def repair_template(
    call: Call[State],
    template_id: TemplateId,
    html: Html = None,
    url: Url = None,
    root_selector: Annotated[
        str | None, "The items' selector, or empty for a whole page. By default as last used."
    ] = None,
    save: Annotated[bool, "Store the selectors of the mended regions. Otherwise nothing changes."] = False,
    regions: Annotated[list[str] | None, "With save: store these regions alone, guessed ones included."] = None,
    session: SessionName = None,
) -> Repair:
    """Propose new selectors for a scraping template that stopped matching after a site changed, by finding the values
    that it last read, and preview the result. Best given a page that it has read before. Changes nothing unless save
    is set."""
    state = call.state
    template = await load_with_regions(state, template_id)
    last = await to_thread.run_sync(state.memory.get, template.template_id)
    if not last.regions:
        advice = "Apply it to a saved copy of the old page first, or set its selectors with add_region and replace."
        raise ToolError("never_read", f"No values are kept for {template.name!r}, so none can be looked for. {advice}")
    page = await load_page(call, html, url, session)
    if root_selector is None and last.items:
        root_selector = last.items.source
    plan = await run_cpu(propose, template, last, page, root_selector)
    chosen = _chosen(plan, regions)
    saved, warnings = chosen if save else [], []
    if saved:
        template = await to_thread.run_sync(state.store.edit, template.template_id, _saving(template, plan, saved))
        plan.read.regions = {name: plan.read.regions[name] for name in saved}
        warnings = await state.remember(template, plan.read)
    return Repair(
        template_id=template.template_id,
        version=template.version,
        root=plan.root,
        regions=plan.proposals,
        preview=plan.preview,
        saved=saved,
        next_steps=[*page.warnings, *_next_steps(plan, saved), *warnings],
    )


def _chosen(plan: Plan, names: list[str] | None) -> list[str]:
    if names is None:
        return [name for name, each in plan.proposals.items() if each["status"] == "mended"]
    if unknown := [name for name in names if name not in plan.proposals]:
        raise ToolError("region_not_found", f"The template has no region {unknown[0]!r}. It has: {[*plan.proposals]}.")
    return [name for name, each in plan.proposals.items() if name in names and each["status"] in ("mended", "guessed")]


def _saving(seen: Template, plan: Plan, names: list[str]) -> Callable[[Template], None]:
    def change(template: Template) -> None:
        if template.regions != seen.regions:
            raise ToolError("template_changed", "The template was edited during the repair. Call again.")
        template.regions = [plan.regions[each.name] if each.name in names else each for each in template.regions]

    return change


def _next_steps(plan: Plan, saved: list[str]) -> list[str]:
    if plan.root and not plan.root["selector"]:
        return ["The list was not found. Check that this is the right page, and not a login form or an empty shell."]
    advice = {
        "mended": "Check the preview, then call again with save to store",
        "guessed": "No known value confirms these. If the preview is right, call with save and name them in regions",
        "not_found": "Try a page that was read before, or use add_region with replace, for",
        "never_read": "No values are kept, so use add_region with replace, for",
    }
    steps = []
    for status, sentence in advice.items():
        if names := [name for name, each in plan.proposals.items() if each["status"] == status and name not in saved]:
            steps.append(f"{sentence}: {', '.join(names)}.")
    if plan.root and plan.root["status"] != "intact":
        steps.append(f"A template does not hold its root. From now on, give root_selector as {plan.root['selector']}")
    return steps
