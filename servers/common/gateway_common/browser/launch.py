"""Launches a browser, or attaches to a running one."""

from __future__ import annotations

import logging
import os
import shlex
import subprocess
import sys
from typing import TYPE_CHECKING

from gateway_common.browser.failures import first_line
from gateway_common.browser.find import find_executable
from gateway_common.browser.settings import BrowserSettings
from gateway_common.errors import ToolError

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserType, Playwright

logger = logging.getLogger(__name__)

# QUIC and WebRTC use UDP, which would pass the proxy by. Playwright's own arguments stop the background services.
_CHROMIUM_ARGUMENTS = [
    "--autofill-server-url=data:,",  # Or the outline of each form on a page is sent to Google.
    "--disable-gpu",
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
]
_FIREFOX_PREFERENCES: dict[str, str | float | bool] = {"media.peerconnection.enabled": False}
_LAUNCH_SECONDS = 45


class NoBrowser(ToolError):
    """None is installed, and Playwright's download would mend that."""


async def start_playwright() -> Playwright:
    try:
        from playwright.async_api import async_playwright
    except ImportError:
        advice = 'Add "extras": ["browser"] to this server\'s entry in the config, and install it again.'
        raise ToolError("needs_setup", f"Playwright is not installed. {advice}") from None
    # Or no screenshot is taken while a web font is on its way. `photograph` waits for fonts, within a limit.
    os.environ["PW_TEST_SCREENSHOT_NO_FONTS_READY"] = "1"
    return await async_playwright().start()


def download_command(settings: BrowserSettings) -> list[str]:
    return [sys.executable, "-m", "playwright", "install", settings.engine]


async def launch(playwright: Playwright, settings: BrowserSettings, proxy: str) -> Browser:
    """`proxy` gets the traffic that the browser sends of its own accord, outside any tab."""
    from playwright.async_api import Error

    if settings.cdp_url:
        return await _attach(playwright, settings.cdp_url.get_secret_value())
    try:
        return await _launch(getattr(playwright, settings.engine), settings, proxy)
    except Error as error:
        raise _launch_failure(error.message, settings) from error


async def _launch(engine: BrowserType, settings: BrowserSettings, proxy: str) -> Browser:
    from playwright.async_api import Error

    async def attempt(*, sandbox: bool) -> Browser:
        return await engine.launch(
            executable_path=find_executable(settings),
            headless=settings.headless,
            chromium_sandbox=sandbox,
            args=_CHROMIUM_ARGUMENTS if settings.engine == "chromium" else [],
            firefox_user_prefs=_FIREFOX_PREFERENCES,
            proxy={"server": proxy},
            timeout=_LAUNCH_SECONDS * 1000,
        )

    if settings.sandbox is not None:
        return await attempt(sandbox=settings.sandbox)
    if not (hasattr(os, "geteuid") and os.geteuid() == 0):  # Chromium refuses its sandbox to root.
        try:
            return await attempt(sandbox=True)
        except Error as error:
            if "sandbox" not in error.message.lower():
                raise
            logger.warning("The browser's sandbox cannot start on this system, so it runs without one.")
    return await attempt(sandbox=False)


async def _attach(playwright: Playwright, cdp_url: str) -> Browser:
    from playwright.async_api import Error

    try:
        return await playwright.chromium.connect_over_cdp(cdp_url, timeout=_LAUNCH_SECONDS * 1000, no_defaults=True)
    except Error:  # Its text quotes the URL, which may hold a token.
        advice = "Start the browser with --remote-debugging-port, or correct cdp_url in this server's config."
        raise ToolError("needs_setup", f"No browser answers at cdp_url. {advice}") from None


def _launch_failure(reason: str, settings: BrowserSettings) -> ToolError:
    if "Executable doesn't exist" in reason:
        command = (subprocess.list2cmdline if os.name == "nt" else shlex.join)(download_command(settings))
        other = "Install Chrome, Chromium or Edge, or download" if settings.engine == "chromium" else "Download"
        return NoBrowser("needs_setup", f"No browser was found. {other} Playwright's own by running: {command}")
    logger.warning("%s", reason)
    if "XServer" in reason or "$DISPLAY" in reason:
        return ToolError("needs_setup", "There is no display for a window. Set headless to true in the config.")
    advice = "See this server's log, or set executable_path to another browser."
    return ToolError("browser_failed", f"The browser did not start: {first_line(reason)}. {advice}")
