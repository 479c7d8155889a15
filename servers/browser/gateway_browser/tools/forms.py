"""Tools that fill in forms."""

from typing import Annotated

import anyio
from playwright.async_api import Locator
from pydantic import BaseModel, Field

from gateway_browser.session import PageState, Session
from gateway_browser.sessions import Sessions
from gateway_browser.tools.arguments import Selector, SessionName, Timeout
from gateway_common.browser.elements import find
from gateway_common.browser.failures import browser_step
from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset

tools = Toolset("browser")

Value = str | bool | int | float

_TICKED = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_KIND = """element => {
  const field = element.control ?? element;
  return field.localName === "select" ? "select" : field.getAttribute("role") ?? field.type;
}"""
_OPTIONS = "element => [...(element.control ?? element).options].map(option => [option.value, option.label])"
_OPTIONS_SHOWN = 30


class Entry(BaseModel, extra="forbid"):
    selector: str = Field(min_length=1)
    value: Value | None = None
    secret: str | None = None


class Filled(PageState):
    filled: int


class Selected(PageState):
    selected: list[str]


@tools.tool(
    read_only=False,
    open_world=True,
    time_ms=300,
    examples=[Example({"selector": "input[name=q]", "value": "blue widget"}, {"filled": 1})],
)
async def fill_form(
    call: Call[Sessions],
    selector: Annotated[str | None, "The field: a CSS selector, or a reference such as e12 from snapshot."] = None,
    value: Annotated[Value | None, "The text to enter, an option, or true or false for a checkbox."] = None,
    secret: Annotated[str | None, "In place of value: the name of a password that the user configured."] = None,
    fields: Annotated[list[Entry] | None, Field(max_length=100), "Several fields to fill, in order."] = None,
    submit: Annotated[bool, "Then press Enter in the last field."] = False,
    timeout: Timeout = 5000,
    session: SessionName = None,
) -> Filled:
    """Type into form fields on the open browser page, such as a search box or a login form. A configured secret is
    typed without being shown, and only into its own site."""
    entries = [*([Entry(selector=selector, value=value, secret=secret)] if selector else []), *(fields or [])]
    is_stray = not selector and (value, secret) != (None, None)
    if not entries or is_stray or any((entry.value is None) == (entry.secret is None) for entry in entries):
        raise ToolError("invalid_arguments", "Give each field a selector, and either a value or a secret.")
    async with call.state.use(call.caller, session) as current:
        for done, entry in enumerate(entries, 1):
            field = await find(current.page, entry.selector, timeout / 1000)
            await _fill(current, field, entry, timeout)
            await call.progress(done, len(entries))
        if submit:
            with browser_step("Submitting the form", current.seconds, "action_failed"):
                await field.press("Enter")
        return Filled(**await current.after_action(), filled=len(entries))


@tools.tool(
    read_only=False,
    open_world=True,
    time_ms=200,
    examples=[Example({"selector": "select[name=size]", "value": "Large"}, {"selected": ["Large"]})],
)
async def select_option(
    call: Call[Sessions],
    selector: Selector,
    value: Annotated[str | int | list[str], "An option's value or label, or a list of them for a multiple choice."],
    timeout: Timeout = 5000,
    session: SessionName = None,
) -> Selected:
    """Choose from a drop-down list (a select element) on the open browser page."""
    async with call.state.use(call.caller, session) as current:
        field = await find(current.page, selector, timeout / 1000)
        with browser_step(f"Choosing in {selector!r}", timeout / 1000, "action_failed"):
            if await field.evaluate(_KIND) != "select":
                raise ToolError("action_failed", f"{selector!r} is not a select element. Click it, then its option.")
        labels = await _choose(field, value if isinstance(value, list) else [str(value)], timeout)
        return Selected(**await current.after_action(), selected=[current.secrets.hide(label) for label in labels])


async def _fill(session: Session, field: Locator, entry: Entry, timeout: int) -> None:
    text = str(entry.value).lower() if isinstance(entry.value, bool) else str(entry.value)
    with browser_step(f"Filling {entry.selector!r}", timeout / 1000, "action_failed"):
        kind = await field.evaluate(_KIND)
        if not await field.is_enabled():
            raise ToolError("action_failed", f"{entry.selector!r} is disabled. Take a snapshot to see the page.")
        if entry.secret is not None:
            await session.secrets.fill(field, entry.secret, timeout)
        elif kind == "select":
            await _choose(field, [text], timeout)
        elif kind in ("checkbox", "radio", "switch"):
            if text.lower() not in _TICKED:
                raise ToolError("invalid_arguments", f"{entry.selector!r} is a {kind}. Give true or false.")
            await field.set_checked(_TICKED[text.lower()], timeout=timeout)
        else:
            await field.fill(text, timeout=timeout)


async def _choose(field: Locator, wanted: list[str], timeout: int) -> list[str]:
    """Select by value or label, and give the labels. They are read first, since a choice may load another page."""
    with browser_step("Choosing the option", timeout / 1000, "action_failed"):
        give_up = anyio.current_time() + timeout / 1000
        while True:  # One list is often filled in after a choice in another.
            options: list[tuple[str, str]] = await field.evaluate(_OPTIONS)
            found = [_index_of(text, options) for text in wanted]
            if None not in found or anyio.current_time() > give_up:
                break
            await anyio.sleep(0.1)
    indexes = [index for index in found if index is not None]
    if None in found:
        shown = ", ".join(repr(label) for _, label in options[:_OPTIONS_SHOWN])
        raise ToolError("not_found", f"The list has no option {wanted[found.index(None)]!r}. It has: {shown}.")
    with browser_step("Choosing the option", timeout / 1000, "action_failed"):
        chosen = await field.select_option(index=indexes, timeout=timeout)
    return [options[index][1] for index in indexes if options[index][0] in chosen]


def _index_of(text: str, options: list[tuple[str, str]]) -> int | None:
    by_value = (index for index, (value, _) in enumerate(options) if value == text)
    by_label = (index for index, (_, label) in enumerate(options) if label.casefold() == text.strip().casefold())
    return next(by_value, next(by_label, None))
