"""Tools that read the open page."""

from contextlib import suppress
from functools import partial
from typing import Annotated, NotRequired

import anyio.to_thread
from playwright.async_api import TimeoutError as PlaywrightTimeout
from typing_extensions import TypedDict

from gateway_browser.outline import outline
from gateway_browser.rows.detection import partial_list_warnings
from gateway_browser.secrets import concealed_values
from gateway_browser.session import PageState, Session
from gateway_browser.sessions import Sessions
from gateway_browser.tools.arguments import SessionName
from gateway_common.browser.dom import WITH_SHADOW_ROOTS
from gateway_common.browser.elements import find
from gateway_common.browser.failures import browser_step
from gateway_common.browser.photograph import photograph
from gateway_common.pictures import png_size, portable
from gateway_common.tools import Call, Example, Toolset

tools = Toolset("browser")

Part = Annotated[str | None, "Only this element: a selector, or a reference from snapshot. Default: the page."]

_FIND_SECONDS = 5
_FRAME_SECONDS = 3


class Snapshot(PageState):
    snapshot: str


class Screenshot(TypedDict):
    path: str
    file_url: str
    width: int
    height: int
    warnings: NotRequired[list[str]]


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=50,
    examples=[Example({"selector": ".price"}, '<span class="price">$49.99</span>')],
)
async def get_html(call: Call[Sessions], selector: Part = None, session: SessionName = None) -> str:
    """Get the rendered HTML of the open browser page, as it stands after its JavaScript has run."""
    async with call.state.use(call, session) as current:
        element = await find(current.page, selector, _FIND_SECONDS, visible=False) if selector else None
        if element is None:
            html = await current.tab.html()
        else:
            with browser_step("Reading the element", current.seconds):
                html = await element.evaluate(f"element => ({WITH_SHADOW_ROOTS})(element) ?? element.outerHTML")
        call.warn(*await partial_list_warnings(current.page, current.seconds, element))
        return current.secrets.hide(html)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=100,
    examples=[Example({"selector": "h1"}, {"title": "Shop", "snapshot": 'heading "Widgets" level=1'})],
)
async def snapshot(call: Call[Sessions], selector: Part = None, session: SessionName = None) -> Snapshot:
    """Get a compact text outline of what can be read and clicked on the open browser page, frames included. Links,
    buttons and fields have references such as [e12], which work as selectors until the next snapshot."""
    async with call.state.use(call, session) as current:
        text = await current.tab.read(partial(_outline, current, selector))
        return Snapshot(**await current.state(), snapshot=current.secrets.hide(text))


async def _outline(session: Session, selector: str | None) -> str:
    page = session.page
    element = await find(page, selector, _FIND_SECONDS) if selector else None
    session.warn(*await partial_list_warnings(page, session.seconds, element))
    root = element or page
    with browser_step("Reading the page", session.seconds):
        tree = None
        # Playwright spends all of its time limit on a frame that has not loaded, as a lazy one never does.
        if not all(frame.url for frame in page.frames):
            with suppress(PlaywrightTimeout):
                tree = await root.aria_snapshot_json(mode="ai", timeout=_FRAME_SECONDS * 1000)
        return outline(tree or await root.aria_snapshot_json(mode="ai"), await concealed_values(page))


@tools.tool(
    read_only=False,
    destructive=False,
    open_world=True,
    time_ms=300,
    examples=[Example({}, {"width": 1280, "height": 720})],
)
async def screenshot(
    call: Call[Sessions],
    selector: Annotated[str | None, "Only this element. Default: what the window shows."] = None,
    full_page: Annotated[bool, "The whole page, however long."] = False,
    session: SessionName = None,
) -> Screenshot:
    """Take a screenshot of the open browser page or one element. Gives the picture, and the path of its PNG file,
    which the vision tools accept."""
    async with call.state.use(call, session) as current:
        element = await find(current.page, selector, _FIND_SECONDS) if selector else None
        png = await photograph(current.page, current.seconds, element=element, full_page=full_page)
    path = await anyio.to_thread.run_sync(call.state.screenshots.save, png, call.caller)
    shown = await anyio.to_thread.run_sync(portable, png)
    call.attach_image(shown.data, shown.mime_type)
    width, height = png_size(png)
    saved = Screenshot(path=str(path), file_url=path.as_uri(), width=width, height=height)
    if shown.shrunk:
        saved["warnings"] = [f"The attached picture is shrunk to {shown.width} by {shown.height}. The file is not."]
    return saved
