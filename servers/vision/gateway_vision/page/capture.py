"""Loads a page in a fresh tab, and takes its pictures in one of four modes."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NotRequired

import anyio
import anyio.to_thread
from playwright.async_api import Locator
from typing_extensions import TypedDict

from gateway_common.browser import LoadState, Tab, Viewport
from gateway_common.browser.activity import Activity
from gateway_common.browser.elements import find
from gateway_common.browser.failures import browser_step
from gateway_common.browser.pane import Pane
from gateway_common.browser.photograph import photograph
from gateway_common.browser.walls import find_walls
from gateway_common.errors import ToolError
from gateway_common.pictures import png_size
from gateway_common.tools import Call, Progress
from gateway_common.web.guard import parse_url
from gateway_common.web.login_walls import login_warning
from gateway_common.web.logins import find_login
from gateway_vision.page.context import PageContext, read_context
from gateway_vision.page.health import PageHealth, judge, observe
from gateway_vision.page.sections import Coverage, Plan, Sections, Shot
from gateway_vision.state import State

Mode = Literal["viewport", "sections", "full_page", "element"]

_FIND_SECONDS = 5
_LOAD_SECONDS = 3
_LEGIBLE_HEIGHT = 4000


class Screenshot(TypedDict):
    path: str
    file_url: str
    width: int
    height: int
    y: NotRequired[int]


class Capture(Coverage):
    url: str
    final_url: str
    title: str
    http_status: int | None
    page_health: PageHealth
    screenshot_mode: Mode
    screenshots: list[Screenshot]
    page_context: NotRequired[PageContext]


@dataclass(frozen=True)
class Order:
    url: str
    mode: Mode
    selector: str | None
    plan: Plan
    viewport: Viewport | None
    wait_until: LoadState
    wait_ms: int
    include_page_context: bool
    session: str | None


@dataclass(frozen=True)
class _Take:
    health: PageHealth
    context: PageContext
    shots: list[Shot]
    coverage: Coverage
    warnings: list[str]


async def capture(call: Call[State], order: Order, warnings: list[str]) -> tuple[Capture, list[bytes]]:
    _check(order, warnings)
    settings = call.state.settings
    login = await find_login(call.caller, order.session)
    async with call.state.browser.tab(login=login, viewport=(order.viewport or settings.viewport).model_dump()) as tab:
        camera = _Camera(tab, order, settings.browser_timeout_s)
        if not await tab.goto(order.url, order.wait_until):
            warnings.append(f"The page had not reached {order.wait_until}, so it may be incomplete.")
        await anyio.sleep(order.wait_ms / 1000)
        take = await tab.read(partial(camera.take, call.progress), order.wait_until)
        if failure := tab.load_failure():
            raise failure
        warnings += take.warnings
        if tab.blocked_hosts:
            warnings.append(f"The URL guard refused the page's requests to {', '.join(tab.blocked_hosts[:10])}.")
        captured = Capture(
            url=order.url,
            final_url=tab.url,
            title=take.context["title"],
            http_status=tab.status,
            page_health=take.health,
            screenshot_mode=order.mode,
            screenshots=[await anyio.to_thread.run_sync(_save, call, shot) for shot in take.shots],
            page_context=take.context,
            **take.coverage,
        )
    if not order.include_page_context:
        del captured["page_context"]
    return captured, [shot.png for shot in take.shots]


def _check(order: Order, warnings: list[str]) -> None:
    parse_url(order.url)
    if order.mode == "element" and not order.selector:
        raise ToolError("invalid_arguments", "The element mode needs a selector. Give one, or choose another mode.")
    if order.selector and order.mode != "element":
        warnings.append('selector was not used: it needs screenshot_mode "element".')
    if order.plan.start_y and order.mode != "sections":
        warnings.append('start_y was not used: it needs screenshot_mode "sections".')


class _Camera:
    def __init__(self, tab: Tab, order: Order, seconds: float) -> None:
        self._tab = tab
        self._page = tab.page
        self._order = order
        self._seconds = seconds
        self._activity = Activity(tab.context, pictures=True)
        self._sections: Sections | None = None
        self._script_errors: list[str] = []
        tab.page.once("pageerror", lambda error: self._script_errors.append(error.message))

    async def take(self, progress: Progress) -> _Take:
        with browser_step("Reading the page", self._seconds):
            health = judge(await observe(self._page, self._tab.status, self._script_errors))
        warnings = []
        if health["problems"]:
            warnings.append(f"The capture may not show the page's content. {' '.join(health['reasons'])}")
        elif (await find_walls(self._tab, self._order.url, self._seconds)).is_login:  # One with much text around it.
            warnings.append(login_warning(self._tab.url))
        element = await self._aim()
        with browser_step("Reading the page", self._seconds):
            context = await read_context(self._page, element)
        shots, coverage = await self._shoot(element, progress, warnings)
        return _Take(health, context, shots, coverage, warnings)

    async def _aim(self) -> Locator | None:
        """Bring the subject into view, with whatever loads lazily there. Gives the element, in that mode."""
        if self._order.mode == "viewport":
            return None
        self._activity.reset()
        if self._order.mode == "element":
            element = await find(self._page, self._order.selector or "", _FIND_SECONDS)
            with browser_step("Scrolling", self._seconds):
                await element.evaluate("element => element.scrollIntoView({block: 'nearest', behavior: 'instant'})")
            await self._activity.quiet(_LOAD_SECONDS)
            return element
        pane = await Pane.find(self._page, self._seconds)
        if self._order.mode == "sections":
            self._sections = Sections(self._page, pane, self._activity, self._seconds)
            await self._sections.go_to(self._order.plan.start_y)
        else:
            await pane.scroll_through()
            await self._activity.quiet(_LOAD_SECONDS)
            await pane.scroll_to(0)
        return None

    async def _shoot(
        self, element: Locator | None, progress: Progress, warnings: list[str]
    ) -> tuple[list[Shot], Coverage]:
        if self._sections:
            return await self._sections.capture(self._order.plan, progress, warnings)
        png = await photograph(self._page, self._seconds, element=element, full_page=self._order.mode == "full_page")
        if (height := png_size(png)[1]) > _LEGIBLE_HEIGHT:
            warnings.append(f"The picture is {height} pixels tall, which models read poorly. Try the sections mode.")
        return [Shot(png)], Coverage()


def _save(call: Call[State], shot: Shot) -> Screenshot:
    path = call.state.screenshots.save(shot.png, call.caller)
    width, height = png_size(shot.png)
    saved = Screenshot(path=str(path), file_url=path.as_uri(), width=width, height=height)
    if shot.y is not None:
        saved["y"] = shot.y
    return saved
