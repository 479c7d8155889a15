"""The arguments that several tools take."""

from typing import Annotated

from anyio import to_thread

from gateway_common.errors import ToolError
from gateway_common.reading.page import Page
from gateway_common.templates.template import Extract, Matches, Template
from gateway_common.tools import Call
from gateway_common.web.logins import find_login
from gateway_templates.state import State

TemplateId = Annotated[str, "The template's UUID, or its name if no other has it."]
Html = Annotated[str | None, "The page's HTML. Give this, url or both."]
Url = Annotated[str | None, "The page's address. It is fetched if there is no html, and makes links absolute."]
Css = Annotated[str | None, "A CSS selector."]
XPath = Annotated[str | None, "An XPath 1.0 expression: alone, or used when selector_css matches nothing."]
Attribute = Annotated[str | None, "Read this attribute, such as href, in place of the text."]
ExtractArgument = Annotated[Extract, "Read the element's text or its inner HTML."]
MatchesArgument = Annotated[Matches, "auto gives one match as a value and several as a list; all is always a list."]


async def load_page(call: Call[State], html: str | None, url: str | None, session: str | None) -> Page:
    if url and not html:
        return await call.state.fetch(url, await find_login(call.caller, session))
    if html is None:
        raise ToolError("invalid_arguments", "Give the page as html, or a url to fetch.")
    return call.state.page(html, url)


async def load_template(state: State, reference: str) -> Template:
    return await to_thread.run_sync(state.store.get, reference)


async def load_with_regions(state: State, reference: str) -> Template:
    template = await load_template(state, reference)
    if not template.regions:
        raise ToolError("empty_template", f"The template {template.name!r} has no regions. Add one with add_region.")
    return template
