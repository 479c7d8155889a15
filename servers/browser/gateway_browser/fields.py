"""Puts a value into a form's field, in the way that its kind takes one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import anyio
from playwright.async_api import Error, Locator, Page

from gateway_browser.session import Session
from gateway_common.browser.elements import find_all
from gateway_common.browser.failures import browser_step
from gateway_common.errors import ToolError

Option = tuple[str, str, bool]  # Its value, its label, and whether it is disabled.

_TICKED = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_CHOICES = ("select", "checkbox", "radio", "switch")
_DESCRIBE = """element => {
  const field = element.control ?? element;
  const isNative = field.localName === "input" && ["checkbox", "radio"].includes(field.type);
  const kind = field.localName === "select" ? "select" : isNative ? field.type : field.getAttribute("role");
  return [kind ?? field.type ?? "text", isNative, Boolean(field.readOnly)];
}"""
_OPTIONS = """element => [...(element.control ?? element).options].map(
  option => [option.value, option.label, option.matches(":disabled")])"""
_RADIOS = """elements => elements.map(element => element.control ?? element).map(
  radio => [radio.value ?? "", radio.labels?.[0]?.textContent ?? radio.ariaLabel ?? "", Boolean(radio.disabled)])"""
_IS_COVERED = """element => {
  element.scrollIntoView({block: "nearest", behavior: "instant"});
  const box = element.getBoundingClientRect();
  return !element.contains(element.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}"""
_IS_TAKEN = """(_, [type, value]) => Boolean(Object.assign(document.createElement("input"), {type, value}).value)"""
# As a phone's keyboard sends them: with no key named, so that no shortcut runs and no mask types a character twice.
_KEY_EVENTS = """element => {
  const key = {key: "Unidentified", keyCode: 229, bubbles: true, cancelable: true, composed: true};
  for (const type of ["keydown", "keypress", "keyup"]) {
    const event = new KeyboardEvent(type, type === "keypress" ? {...key, keyCode: 0} : key);
    (element.control ?? element).dispatchEvent(event);
  }
}"""
_DATE_FORMS = {
    "date": "2030-12-31",
    "datetime-local": "2030-12-31T23:59",
    "month": "2030-12",
    "time": "23:59",
    "week": "2030-W52",
}
_OPTIONS_SHOWN = 30


@dataclass(frozen=True)
class Field:
    selector: str
    group: Locator
    """All that the selector matches."""
    element: Locator
    kind: str
    is_native_box: bool
    is_read_only: bool


async def find_field(page: Page, selector: str, timeout: int) -> Field:
    """The first visible match, or else a hidden list or box, which sites hide to draw their own in its place."""
    try:
        group = await find_all(page, selector, timeout / 1000)
        return await _described(selector, group, group.filter(visible=True).first, timeout)
    except ToolError as error:
        if error.code == "not_found":
            with suppress(ToolError):
                group = await find_all(page, selector, 0.5, visible=False)
                hidden = await _described(selector, group, group.first, timeout)
                if hidden.kind == "select" or hidden.is_native_box:
                    return hidden
        raise


async def fill(session: Session, field: Field, text: str, secret: str | None, timeout: int) -> None:
    if secret is None and field.kind == "select":
        await choose(field, [text], timeout)
        return
    with browser_step(f"Filling {field.selector!r}", timeout / 1000, "action_failed"):
        if secret is None and field.kind == "radio" and (radio := await _radio_called(field, text)):
            await _tick(radio, True, field.is_native_box, timeout)
        elif not await field.element.is_enabled():
            raise _disabled(field)
        elif secret is not None:
            async with _typing(field):
                await session.secrets.fill(field.element, secret, timeout)
        elif field.kind == "file":
            raise ToolError("action_failed", f"{field.selector!r} takes a file. Use upload_file.")
        elif field.kind in _CHOICES:
            if text.lower() not in _TICKED:
                raise ToolError("invalid_arguments", f"{field.selector!r} is a {field.kind}. Give true or false.")
            await _tick(field.element, _TICKED[text.lower()], field.is_native_box, timeout)
        else:
            if field.is_read_only:
                await _unlock(field)
            await _check_date(field, text.strip())
            async with _typing(field):
                await field.element.fill(text, timeout=timeout)


async def choose(field: Field, wanted: list[str], timeout: int) -> list[str]:
    """Select by value or label, and give the labels. They are read first, since a choice may load another page."""
    with browser_step("Choosing the option", timeout / 1000, "action_failed"):
        give_up = anyio.current_time() + timeout / 1000
        while True:  # One list is often filled in and enabled after a choice in another.
            options: list[Option] = await field.element.evaluate(_OPTIONS)
            found = [_index_of(text, options) for text in wanted]
            is_enabled = await field.element.is_enabled()
            if (is_enabled and None not in found) or anyio.current_time() > give_up:
                break
            await anyio.sleep(0.1)
    if not is_enabled:
        raise _disabled(field)
    indexes = [_usable("list", text, options) for text in wanted]
    with browser_step("Choosing the option", timeout / 1000, "action_failed"):
        chosen = await field.element.select_option(index=indexes, timeout=timeout, force=True)
    return [options[index][1] for index in indexes if options[index][0] in chosen]


async def _described(selector: str, group: Locator, element: Locator, timeout: int) -> Field:
    with browser_step(f"Reading {selector!r}", timeout / 1000, "action_failed"):
        return Field(selector, group, element, *await element.evaluate(_DESCRIBE))


@asynccontextmanager
async def _typing(field: Field) -> AsyncIterator[None]:
    """Filling presses no key, and many forms check a field only when one is released."""
    element = await field.element.element_handle()
    yield
    with suppress(Error):  # The input may have loaded another page.
        await element.evaluate(_KEY_EVENTS)
        await element.dispose()


async def _radio_called(field: Field, text: str) -> Locator | None:
    """The button with that value or label among the selector's matches. None where `text` only says on or off."""
    options: list[Option] = await field.group.evaluate_all(_RADIOS)
    is_switch = text.lower() in _TICKED and (len(options) == 1 or text == "true")
    if is_switch and _index_of(text, options) is None:
        return None
    return field.group.nth(_usable("radio group", text, options))


async def _tick(box: Locator, ticked: bool, is_native: bool, timeout: int) -> None:
    if not (is_native and await box.evaluate(_IS_COVERED)):
        await box.set_checked(ticked, timeout=timeout)
    elif await box.is_checked() != ticked:  # A styled box lies hidden or under its picture, where no mouse gets.
        await box.dispatch_event("click")
        if await box.is_checked() != ticked:
            raise ToolError("action_failed", "The page did not let the box change. Take a snapshot to see the page.")


async def _unlock(field: Field) -> None:
    """Some login fields are read-only until they have the focus, to keep autofill out."""
    await field.element.focus()
    if not await field.element.is_editable():
        raise ToolError("action_failed", f"{field.selector!r} is read-only. If it opens a picker, click it.")


async def _check_date(field: Field, text: str) -> None:
    """The browser empties a date field that is given any other form, and says nothing."""
    if text and field.kind in _DATE_FORMS and not await field.element.evaluate(_IS_TAKEN, [field.kind, text]):
        raise ToolError("invalid_arguments", f"{field.selector!r} takes a value such as {_DATE_FORMS[field.kind]}.")


def _disabled(field: Field) -> ToolError:
    return ToolError("action_failed", f"{field.selector!r} is disabled. Take a snapshot to see the page.")


def _usable(holder: str, text: str, options: list[Option]) -> int:
    index = _index_of(text, options)
    if index is None:
        shown = ", ".join(repr(" ".join(label.split()) or value) for value, label, _ in options[:_OPTIONS_SHOWN])
        raise ToolError("not_found", f"The {holder} has no option {text!r}. It has: {shown}.")
    if options[index][2]:
        raise ToolError("action_failed", f"The option {text!r} is disabled. Choose another.")
    return index


def _index_of(text: str, options: list[Option]) -> int | None:
    words = text.casefold().split()
    by_value = (index for index, (value, _, _) in enumerate(options) if value == text)
    by_label = (index for index, (_, label, _) in enumerate(options) if label.casefold().split() == words)
    return next(by_value, next(by_label, None))
