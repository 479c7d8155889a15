"""The tool that gets a page by whichever way works."""

from typing import Annotated

from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.logins import SessionName, find_login
from gateway_templates.fallback.chain import Chain, Scraped
from gateway_templates.state import State
from gateway_templates.tools.arguments import TemplateId, load_template

tools = Toolset("parsing")


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=800,
    examples=[
        Example(
            {"url": "https://example.com/kettle", "template_id": "Product"},
            {"data": {"title": "Kettle", "price": 24.5}, "metadata": {"service": "http", "source": "http"}},
        )
    ],
)
async def scrape_with_plugin_fallback(
    call: Call[State],
    url: Annotated[str, "The page to scrape."],
    template_id: TemplateId,
    idempotency_key: Annotated[str | None, "A UUID or ULID. A repeat with it gets the first result again."] = None,
    html: Annotated[str | None, "The page as you have it, for the fallback to use in place of a browser."] = None,
    include_html: Annotated[bool, "Also return the page that served."] = False,
    session: SessionName = None,
) -> Scraped:
    """Scrape a URL with a saved template, and fall back when the site blocks plain HTTP or needs JavaScript: on your
    html, or else on a real browser. metadata.source says which served."""
    state = call.state
    given = state.page(html, url) if html else None
    login = await find_login(call.caller, session)

    async def scrape() -> Scraped:
        return await Chain(state, await load_template(state, template_id), url, given, include_html, login).run()

    if not idempotency_key:
        return await scrape()
    request = [url, template_id, session] if session else [url, template_id]
    result, replayed = await state.replays.once(call.caller, idempotency_key, request, scrape, _has_data)
    result["metadata"]["replayed"] = replayed
    return result


def _has_data(result: Scraped) -> bool:
    return result["metadata"]["regions_successful"] > 0
