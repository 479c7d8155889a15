"""Tools that open pages, move between them and close them."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from playwright.async_api import Page
from typing_extensions import TypedDict

from gateway_browser.session import PageState, Session
from gateway_browser.sessions import Sessions
from gateway_browser.tools.arguments import SessionName
from gateway_common.browser import LoadState
from gateway_common.browser.elements import find
from gateway_common.browser.failures import browser_step
from gateway_common.browser.tab import IsDownload
from gateway_common.browser.walls import find_walls
from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.guard import parse_url
from gateway_common.web.login_walls import login_warning

opening = Toolset("browser")
leaving = Toolset("browser")

_LOAD_STATES: dict[str, LoadState] = {
    "commit": "commit",
    "domcontentloaded": "domcontentloaded",
    "load": "load",
    "networkidle": "networkidle",
    "networkidle0": "networkidle",  # Puppeteer's names.
    "networkidle2": "networkidle",
}
_EMPTY = (
    "The page shows nothing yet. Wait for its content with wait_for_selector, or see get_console for a failed script."
)
_TITLE_SECONDS = 1


class OpenTab(TypedDict):
    tab: int
    url: str
    title: str


class OpenTabs(PageState):
    tabs: list[OpenTab]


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
    new_tab: Annotated[bool, "Keep the open page, and load this one in a further tab."] = False,
    session: SessionName = None,
) -> PageState:
    """Open a web page in a real browser and run its JavaScript, for sites that render on the client (React, Vue) or
    need a login. Reports a captcha if one shows, and saves a file to download. Then use snapshot or get_html to read
    the page."""
    parse_url(url)
    state = _LOAD_STATES.get(wait_for.strip().lower() or "load")
    async with call.state.use(call, session, opens=True, new_tab=new_tab) as current:
        try:
            reached = await current.tab.goto(url, state or "domcontentloaded")
        except IsDownload:
            return await current.after_action()
        if state is None:
            await find(current.page, wait_for, current.seconds, visible=False)
        elif not reached:
            current.warn(f"The page is shown, but had not reached {state}. It may still be loading.")
        with suppress(ToolError), browser_step("Reading the page", current.seconds):
            await current.secrets.forget_closed_pages()
            walls = await current.tab.read(partial(find_walls, current.tab, url, current.seconds))
            if walls.is_login:
                current.warn(login_warning(current.tab.url, "Log in with fill_form, then navigate again."))
            elif walls.is_empty and state in ("load", "networkidle"):
                current.warn(_EMPTY)
        return await current.state()


@leaving.tool(
    read_only=False,
    open_world=True,
    time_ms=100,
    examples=[Example({}, {"tabs": [{"url": "https://example.com/shop", "title": "Shop"}]})],
)
async def tabs(
    call: Call[Sessions],
    switch_to: Annotated[int | None, "The number of the tab that calls are to go to."] = None,
    close: Annotated[int | None, "The number of a tab to close."] = None,
    session: SessionName = None,
) -> OpenTabs:
    """List the open browser tabs and pop-up windows, switch to one, or close one. navigate with new_tab opens one."""
    async with call.state.use(call, session) as current:
        wanted, unwanted = (None if one is None else current.tabs.numbered(one) for one in (switch_to, close))
        if unwanted and len(current.tabs.numbers) == 1:
            raise ToolError("action_failed", "That is the session's last tab. Use close to end the session.")
        with browser_step("Switching tabs", current.seconds):
            if wanted:
                current.tabs.switch_to(wanted)
            if unwanted:
                await current.tabs.close(unwanted)
            await current.page.bring_to_front()
        numbered = sorted(current.tabs.numbers.items(), key=lambda pair: pair[1])
        listed = [await _described(current, page, number) for page, number in numbered]
        return OpenTabs(**await current.state(), tabs=listed)


async def _described(session: Session, page: Page, number: int) -> OpenTab:
    title = ""
    with suppress(ToolError), browser_step("Reading the title", _TITLE_SECONDS):  # One stuck tab must not hide all.
        title = await page.title()
    return OpenTab(tab=number, url=session.secrets.hide(session.tab.url_of(page)), title=session.secrets.hide(title))


@leaving.tool(
    read_only=False, destructive=False, open_world=True, time_ms=500, examples=[Example({}, {"title": "Home"})]
)
async def go_back(
    call: Call[Sessions],
    forward: Annotated[bool, "Go forward again instead."] = False,
    session: SessionName = None,
) -> PageState:
    """Go back to the previous page in the history of the open browser tab, as the Back button does."""
    async with call.state.use(call, session) as current:
        page, moves = current.page, []
        page.on("framenavigated", note := lambda frame: moves.append(frame))
        try:
            with browser_step("Moving in the history", call.state.settings.navigation_timeout_s, "fetch_failed"):
                await (page.go_forward if forward else page.go_back)(wait_until="commit")
                if is_before_first := bool(moves) and not forward and page.url == "about:blank":
                    await page.wait_for_load_state()
                    await page.go_forward(wait_until="domcontentloaded")
        except ToolError as error:
            raise current.tab.load_failure() or error from None
        finally:
            page.remove_listener("framenavigated", note)
        if is_before_first or not moves:
            raise ToolError("action_failed", f"This tab has no {'later' if forward else 'earlier'} page. Use navigate.")
        return await current.after_action()


@leaving.tool(read_only=False, idempotent=True, open_world=False, time_ms=50, examples=[Example({}, {"closed": True})])
async def close(
    call: Call[Sessions],
    forget: Annotated[bool, "Also delete a named session's saved login."] = False,
    session: SessionName = None,
) -> Closed:
    """Close a browser session's page. A named session's login stays saved unless forget is true."""
    return Closed(closed=await call.state.close(call, session, forget=forget))
