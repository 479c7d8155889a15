"""Tools that do what a mouse, a keyboard or the console would."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from gateway_browser.keys import key_names
from gateway_browser.rows.detection import partial_list_warnings
from gateway_browser.scripts import run_script
from gateway_browser.scrolling import scroll_until_done
from gateway_browser.session import PageState
from gateway_browser.sessions import Sessions
from gateway_browser.tools.arguments import Selector, SessionName, Timeout
from gateway_common.browser.elements import find, in_a_frame, matches
from gateway_common.browser.failures import browser_step
from gateway_common.browser.pane import Pane
from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset

tools = Toolset("browser")


class Scrolled(PageState):
    scrolls: int
    scroll_y: int
    height: int
    reached_end: bool


class Waited(TypedDict):
    selector: str
    state: str
    count: int


@tools.tool(read_only=False, open_world=True, time_ms=300, examples=[Example({"selector": "#more"}, {"title": "Shop"})])
async def click(
    call: Call[Sessions],
    selector: Selector,
    accept_dialog: Annotated[bool, "Answer OK if the page asks for confirmation."] = False,
    timeout: Timeout = 5000,
    session: SessionName = None,
) -> PageState:
    """Click a button, link or other element on the open browser page, and wait for what the click sets off."""
    async with call.state.use(call, session, acts=True) as current:
        element = await find(current.page, selector, timeout / 1000)
        with current.acting(f"Clicking {selector!r}"):
            if not await element.is_enabled():  # A person's click leaves the field first, and the form may then agree.
                await element.evaluate("element => element.ownerDocument.activeElement?.blur()")
        with _reaching(selector, timeout):
            await element.click(trial=True, timeout=timeout)
        current.accepts_dialogs = accept_dialog
        try:
            with current.acting(f"Clicking {selector!r}"):
                await element.click()
            return await current.after_action()
        finally:
            current.accepts_dialogs = False


@tools.tool(
    read_only=False,
    destructive=False,
    open_world=True,
    time_ms=300,
    examples=[Example({"selector": ".price"}, {"title": "Shop"})],
)
async def hover(
    call: Call[Sessions], selector: Selector, timeout: Timeout = 5000, session: SessionName = None
) -> PageState:
    """Move the mouse over an element on the open browser page, to open a menu or show a tooltip."""
    async with call.state.use(call, session, acts=True) as current:
        element = await find(current.page, selector, timeout / 1000)
        with _reaching(selector, timeout):
            await element.hover(timeout=timeout)
        return await current.after_action()


@contextmanager
def _reaching(selector: str, timeout: int) -> Iterator[None]:
    try:
        with browser_step(f"Reaching {selector!r}", timeout / 1000, "action_failed"):
            yield
    except ToolError as error:
        if error.code != "timeout":
            raise
        problem = f"{selector!r} is disabled, moving, or covered by something such as a banner."
        raise ToolError("action_failed", f"{problem} Take a snapshot to see the page.") from None


@tools.tool(read_only=False, open_world=True, time_ms=200, examples=[Example({"key": "Escape"}, {"title": "Shop"})])
async def press(
    call: Call[Sessions],
    key: Annotated[str, Field(min_length=1), "A key or a combination, such as Enter, ArrowDown or Control+a."],
    selector: Annotated[str | None, "The element to focus first. Default: the one that has the focus."] = None,
    timeout: Timeout = 5000,
    session: SessionName = None,
) -> PageState:
    """Press a keyboard key or shortcut on the open browser page."""
    keys = key_names(key)
    async with call.state.use(call, session, acts=True) as current:
        target = await find(current.page, selector, timeout / 1000) if selector else current.page.keyboard
        with current.acting(f"Pressing {key!r}"):
            await target.press(keys)
        return await current.after_action()


@tools.tool(
    read_only=False,
    destructive=False,
    open_world=True,
    time_ms=3000,
    examples=[Example({"max_scrolls": 5}, {"scrolls": 1, "reached_end": True})],
)
async def scroll(
    call: Call[Sessions],
    max_scrolls: Annotated[int, Field(ge=1, le=200), "The most times to go to the bottom."] = 20,
    wait_ms: Annotated[int, Field(ge=0, le=10_000), "How long to wait at the bottom for more to load."] = 1000,
    pixels: Annotated[int | None, "Instead, move once by this much. Negative is up."] = None,
    selector: Annotated[str | None, "A pane to scroll, or an element in it. Default: the page."] = None,
    session: SessionName = None,
) -> Scrolled:
    """Scroll the open browser page down until nothing more loads, for infinite scroll and lazy loading. If
    reached_end is false, call again to go on. To read a list that keeps only the rows in view, use collect_rows."""
    async with call.state.use(call, session) as current:
        pane = await Pane.find(await find(current.page, selector, 5) if selector else current.page, current.seconds)
        if pixels is None:
            scrolls, exhausted = await scroll_until_done(pane, current.activity, max_scrolls, wait_ms, call.progress)
        else:
            await pane.scroll_to((await pane.position()).top + pixels)
            scrolls, exhausted = 1, True
        current.warn(*await partial_list_warnings(current.page, current.seconds))
        state = await current.after_action()
        now = await pane.position()
        reached_end = exhausted and now.at_bottom
        return Scrolled(**state, scrolls=scrolls, scroll_y=now.top, height=now.height, reached_end=reached_end)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=100,
    examples=[Example({"selector": ".price"}, {"selector": ".price", "state": "visible", "count": 1})],
)
async def wait_for_selector(
    call: Call[Sessions],
    selector: Selector,
    timeout: Timeout = 5000,
    state: Annotated[Literal["visible", "hidden", "attached", "detached"], "What to wait for."] = "visible",
    session: SessionName = None,
) -> Waited:
    """Wait until an element appears on the open browser page, or until it goes away."""
    async with call.state.use(call, session) as current:
        try:
            every = await matches(current.page, selector)
        except ToolError as error:
            if error.code == "not_found" and state in ("hidden", "detached"):  # A reference that has gone.
                return Waited(selector=selector, state=state, count=0)
            raise
        watched = every.filter(visible=True) if state in ("visible", "hidden") else every
        try:
            with browser_step(f"Waiting for {selector!r} to be {state}", timeout / 1000):
                await watched.first.wait_for(state=state, timeout=timeout)
        except ToolError as error:
            may_be_framed = error.code == "timeout" and state in ("visible", "attached")
            if not (may_be_framed and (framed := await in_a_frame(current.page, selector, visible=state == "visible"))):
                raise
            watched = framed.filter(visible=True) if state == "visible" else framed
        with browser_step(f"Counting {selector!r}", current.seconds):
            return Waited(selector=selector, state=state, count=await watched.count())


@tools.tool(read_only=False, open_world=True, time_ms=50, examples=[Example({"script": "document.title"}, "Shop")])
async def execute_script(
    call: Call[Sessions],
    script: Annotated[str, Field(min_length=1), "An expression, a function, or statements with return. May await."],
    timeout: Timeout = 10_000,
    session: SessionName = None,
) -> Any:
    """Run JavaScript in the open browser page and get its value as JSON."""
    async with call.state.use(call, session, acts=True) as current:
        value = await run_script(current, script, timeout / 1000)
        if isinstance(value, dict) and "warnings" in value:  # Ours would join the script's, so they wait for the state.
            current.untold()
        return value
