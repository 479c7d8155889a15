"""Types a configured secret into its own site, and keeps it from coming back to the model."""

import html
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

from playwright.async_api import Error, JSHandle, Locator, Page

from gateway_browser.settings import Secret
from gateway_common.errors import ToolError
from gateway_common.text import well_formed

MASK = "***"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CONCEAL = """field => {
  field.style.setProperty("-webkit-text-security", "disc", "important");
  field.setAttribute("autocomplete", "off");  // Or going back to the page would fill it in again, in plain view.
}"""
_CONCEALED_VALUES = """fields => fields.map(field => (field.value ?? field.textContent).trim().replace(/\\s+/g, " "))"""


class Secrets:
    """One session's use of the secrets. A script could read a field, so the two never share a document."""

    def __init__(self, configured: Mapping[str, Secret]) -> None:
        self._configured = configured
        self._spellings: list[re.Pattern[str]] = []
        self._holding: list[JSHandle] = []
        self._scripted: dict[Page, JSHandle] = {}

    async def fill(self, field: Locator, name: str, milliseconds: float) -> None:
        secret = self.named(name)
        if await _any_alive(list(self._scripted.values())):
            raise ToolError(
                "forbidden",
                "A script has run on this page, so it gets no secret. Load it again, or close its tab.",
            )
        # A handle stays with its document, so the page cannot move on between the check and the typing.
        element = await field.element_handle(timeout=milliseconds)
        frame = await element.owner_frame()
        _check_site(name, secret, frame.url if frame else "")
        self._holding.append(element)
        if (spellings := _spellings(secret.value.get_secret_value())) not in self._spellings:
            self._spellings = sorted([*self._spellings, spellings], key=lambda one: -len(one.pattern))
        await element.evaluate(_CONCEAL)
        await element.fill(secret.value.get_secret_value(), timeout=milliseconds)

    def named(self, name: str) -> Secret:
        if name not in self._configured:
            known = f"Use one of: {', '.join(self._configured)}." if self._configured else "None is configured."
            advice = 'The user can add {"secrets": {"NAME": {"value": ..., "domain": ...}}} to this server\'s config.'
            raise ToolError("needs_setup", f"There is no secret called {name!r}. {known} {advice}")
        return self._configured[name]

    async def admit_script(self, page: Page) -> None:
        if not self._configured:
            return
        await self.forget_closed_pages()
        if self.was_typed:
            raise ToolError(
                "forbidden",
                "A secret was typed into this page, so no script runs. Load a page in its tab, or close that.",
            )
        self._scripted[page] = await page.evaluate_handle("document")

    @property
    def was_typed(self) -> bool:
        return bool(self._holding)

    async def forget_closed_pages(self) -> None:
        if not await _any_alive(self._holding):
            self._holding.clear()

    def shorten(self, text: str, limit: int = 300) -> str:
        """It is hidden first, since a secret that was cut in two would not be found."""
        hidden = self.hide(text)
        return hidden if len(hidden) <= limit else f"{hidden[:limit]}…"

    def hide_within(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.hide(key): self.hide_within(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide_within(item) for item in value]
        return self.hide(value) if isinstance(value, str) else value

    def hide(self, text: str) -> str:
        for spellings in self._spellings:
            text = spellings.sub(MASK, text)
        return well_formed(text)


async def concealed_values(page: Page) -> set[str]:
    """What the fields that show dots hold, spaced as in the accessibility tree."""
    values: set[str] = set()
    for frame in page.frames:
        if frame.url and not frame.is_detached():
            fields = frame.locator("input[type=password], [style*=text-security]")
            values.update(await fields.evaluate_all(_CONCEALED_VALUES))
    return values - {""}


async def _any_alive(handles: list[JSHandle]) -> bool:
    """A handle dies with its document's scripts. Load events prove less, since a script can cause them."""
    for handle in handles:
        with suppress(Error):
            await handle.evaluate("() => 0")
            return True
    return False


def _check_site(name: str, secret: Secret, url: str) -> None:
    parts = urlsplit(url)
    host = (parts.hostname or "").rstrip(".")
    if not any(host == domain or host.endswith(f".{domain}") for domain in secret.domain):
        where = host or "a page with no address"
        raise ToolError("forbidden", f"The secret {name!r} is for {', '.join(secret.domain)}, not for {where}.")
    if parts.scheme != "https" and host not in _LOOPBACK and not secret.allow_http:
        raise ToolError("forbidden", f"{host} is not on https. Use https, or set allow_http on the secret {name!r}.")


def _spellings(value: str) -> re.Pattern[str]:
    """Matches the value as text, and as HTML, JSON or a URL would carry it."""

    def forms(character: str) -> str:
        found = {character, html.escape(character), json.dumps(character)[1:-1], quote(character, safe="")}
        found |= {"+"} if character == " " else {f"%{ord(character):02X}"} if character == "~" else set()
        return f"(?:{'|'.join(map(re.escape, sorted(found, key=lambda form: (-len(form), form))))})"

    return re.compile("".join(map(forms, value)))
