"""Tools that open and close a page."""

from typing import Annotated

from typing_extensions import TypedDict

from gateway_browser.session import PageState
from gateway_browser.sessions import Sessions
from gateway_browser.tools.arguments import SessionName
from gateway_common.browser import LoadState
from gateway_common.browser.elements import find
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.guard import parse_url

opening = Toolset("browser")
closing = Toolset("browser")

_LOAD_STATES: dict[str, LoadState] = {
    "commit": "commit",
    "domcontentloaded": "domcontentloaded",
    "load": "load",
    "networkidle": "networkidle",
    "networkidle0": "networkidle",  # Puppeteer's names.
    "networkidle2": "networkidle",
}


class Closed(TypedDict):
    closed: bool


@opening.tool(
    read_only=False,
    destructive=False,
    open_world=True,
    time_ms=1500,
    cpu_intensive=True,
    examples=[
        Example(
            {"url": "https://example.com/shop"}, {"url": "https://example.com/shop", "title": "Shop", "status": 200}
        )
    ],
)
async def navigate(
    call: Call[Sessions],
    url: Annotated[str, "The http(s) address to load."],
    wait_for: Annotated[str, "networkidle, load, domcontentloaded, or a selector that must appear."] = "networkidle",
    session: SessionName = None,
) -> PageState:
    """Open a web page in a real browser and run its JavaScript, for sites that render on the client (React, Vue) or
    need a login. Reports a captcha if one shows. Then use snapshot or get_html to read the page."""
    parse_url(url)
    state = _LOAD_STATES.get(wait_for.strip().lower() or "load")
    async with call.state.use(call, session, opens=True) as current:
        reached = await current.tab.goto(url, state or "domcontentloaded")
        if state is None:
            await find(current.page, wait_for, current.seconds, visible=False)
        elif not reached:
            current.warn(f"The page is shown, but had not reached {state}. It may still be loading.")
        return await current.state()


@closing.tool(read_only=False, idempotent=True, open_world=False, time_ms=50, examples=[Example({}, {"closed": True})])
async def close(
    call: Call[Sessions],
    forget: Annotated[bool, "Also delete a named session's saved login."] = False,
    session: SessionName = None,
) -> Closed:
    """Close a browser session's page. A named session's login stays saved unless forget is true."""
    return Closed(closed=await call.state.close(call, session, forget=forget))
