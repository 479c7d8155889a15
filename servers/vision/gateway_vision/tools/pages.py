"""Tools for web pages."""

from typing import Annotated

from pydantic import Field

from gateway_common.browser import LoadState, Viewport
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.logins import SessionName
from gateway_vision.analysis import Analysis, Question, analyse, prepared
from gateway_vision.envelope import Envelope, reporting
from gateway_vision.page.capture import Capture, Mode, Order, capture
from gateway_vision.page.sections import Plan
from gateway_vision.state import State
from gateway_vision.tools.arguments import Format, MaxTokens, Prompt, Temperature

tools = Toolset("vision")

Url = Annotated[str, "The http(s) address of the page."]
ScreenshotMode = Annotated[
    Mode,
    "viewport: the first screen. sections: a long page in screen-sized pictures. full_page: one picture, for short"
    " pages only. element: the part that selector names.",
]
Selector = Annotated[str | None, "For the element mode: a CSS selector."]
StartY = Annotated[int, Field(ge=0), "For sections: where to start. Pass the last call's next_start_y to continue."]
MaxSections = Annotated[int, Field(ge=1, le=20), "For sections: the most pictures. An analysis takes up to 8."]
Overlap = Annotated[int, Field(ge=0), "For sections: the pixels that neighbours share."]
Window = Annotated[Viewport | None, "The window's size. Default: the configured one."]
WaitUntil = Annotated[LoadState, "How far the page must have loaded."]
WaitMs = Annotated[int, Field(ge=0, le=30_000), "Milliseconds to wait after that."]
IncludeContext = Annotated[bool, "Add the page's metadata and some of its text. False leaves only the pixels."]

_MAX_SECTIONS_ANALYSED = 8


class PageAnalysis(Analysis, Capture):
    pass


@tools.tool(
    read_only=False,
    destructive=False,
    open_world=True,
    time_ms=2500,
    cpu_intensive=True,
    examples=[
        Example(
            {"url": "https://example.com/shop", "screenshot_mode": "sections"},
            {"ok": True, "data": {"http_status": 200, "page_health": {"status": "ok"}, "reached_end": True}},
        )
    ],
)
async def capture_page_screenshot(
    call: Call[State],
    url: Url,
    screenshot_mode: ScreenshotMode = "viewport",
    selector: Selector = None,
    start_y: StartY = 0,
    max_sections: MaxSections = 8,
    section_overlap: Overlap = 120,
    viewport: Window = None,
    wait_until: WaitUntil = "networkidle",
    wait_ms: WaitMs = 0,
    include_page_context: IncludeContext = False,
    return_images: Annotated[bool, "Also attach the pictures, for a client that can see."] = False,
    session: SessionName = None,
) -> Envelope[Capture]:
    """Render a web page from its URL and save screenshots of it as local PNG files, without analysing them. Calls no
    vision provider. Check page_health for an error page, a captcha, a login wall or a paywall."""
    with reporting() as report:
        plan = Plan(start_y, max_sections, section_overlap)
        order = Order(
            url, screenshot_mode, selector, plan, viewport, wait_until, wait_ms, include_page_context, session
        )
        captured, images = await capture(call, order, report.warnings)
        for picture in await prepared(images, report) if return_images else ():
            call.attach_image(picture.data, picture.mime_type)
        return report.around(captured)


@tools.tool(
    read_only=False,
    destructive=False,
    open_world=True,
    time_ms=8000,
    cpu_intensive=True,
    requires_auth=True,
    examples=[
        Example(
            {"url": "https://example.com/shop", "prompt": "What stands out?"},
            {"ok": True, "data": {"analysis": "A price label for a blue widget.", "http_status": 200}},
        )
    ],
)
async def analyze_page_screenshot(
    call: Call[State],
    url: Url,
    prompt: Prompt = "Describe this web page: its purpose, its layout and what stands out.",
    screenshot_mode: ScreenshotMode = "viewport",
    selector: Selector = None,
    start_y: StartY = 0,
    max_sections: MaxSections = 8,
    section_overlap: Overlap = 120,
    viewport: Window = None,
    wait_until: WaitUntil = "networkidle",
    wait_ms: WaitMs = 0,
    include_page_context: IncludeContext = True,
    response_format: Format = "text",
    max_tokens: MaxTokens = None,
    temperature: Temperature = None,
    session: SessionName = None,
) -> Envelope[PageAnalysis]:
    """Ask a vision model how a web page looks: its layout, visual hierarchy, charts, canvas or rendered state. Sends
    screenshots, the prompt and some page text to the configured provider. Not for reading a page's text."""
    with reporting() as report:
        call.state.provider.endpoint()
        limit = min(_MAX_SECTIONS_ANALYSED, call.state.settings.max_images_per_request)
        if screenshot_mode == "sections" and max_sections > limit:
            report.warnings.append(f"max_sections was lowered to {limit}, the most that one analysis takes.")
        plan = Plan(start_y, min(max_sections, limit), section_overlap)
        order = Order(
            url, screenshot_mode, selector, plan, viewport, wait_until, wait_ms, include_page_context, session
        )
        captured, images = await capture(call, order, report.warnings)
        report.meta["screenshot_paths"] = [one["path"] for one in captured["screenshots"]]  # Survives a failure.
        question = Question(f"{_what_is_shown(captured)} {prompt}", response_format, max_tokens, temperature)
        found = await analyse(call.state, images, question, report, captured.get("page_context"))
        return report.around(PageAnalysis(**found, **captured))


def _what_is_shown(captured: Capture) -> str:
    if captured["screenshot_mode"] != "sections":
        return "The image is a screenshot of a web page, or of a part of one."
    span = f"{captured['first_captured_y']} to {captured['last_captured_bottom']} of {captured['document_height']}"
    return f"The images are overlapping sections of one web page, from top to bottom. They cover pixels {span}."
