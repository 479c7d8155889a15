"""Finds a browser that is already installed."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from gateway_common.browser.settings import BrowserSettings
from gateway_common.errors import ToolError

# For each brand: its commands, its application on macOS, and its program under a Windows programs folder.
_PLACES = {
    "chromium": (("chromium", "chromium-browser"), "Chromium", "Chromium/Application/chrome.exe"),
    "chrome": (("google-chrome", "google-chrome-stable"), "Google Chrome", "Google/Chrome/Application/chrome.exe"),
    "msedge": (("microsoft-edge", "microsoft-edge-stable"), "Microsoft Edge", "Microsoft/Edge/Application/msedge.exe"),
}


def find_executable(settings: BrowserSettings) -> str | None:
    """The program to launch, or None for Playwright's own download, the only Firefox or WebKit that it can drive."""
    if settings.executable_path:
        if path := shutil.which(str(Path(settings.executable_path).expanduser())):
            return path
        advice = "Correct executable_path in this server's config, or remove it to have a browser found."
        raise ToolError("needs_setup", f"{settings.executable_path} is not a program. {advice}")
    if settings.engine != "chromium":
        return None
    brands = list(_PLACES) if settings.browser == "chromium" else [settings.browser]
    found = next((path for brand in brands for place in _places(brand) if (path := shutil.which(str(place)))), None)
    if found is None and settings.browser != "chromium":
        advice = 'Install it, or set executable_path, or set browser to "chromium" in this server\'s config.'
        raise ToolError("needs_setup", f"The browser {settings.browser} was not found. {advice}")
    return found


def _places(brand: str) -> Iterator[str | Path]:
    commands, application, program = _PLACES[brand]
    yield from commands
    for folder in (Path("/Applications"), Path("~/Applications").expanduser()):
        yield folder / f"{application}.app/Contents/MacOS/{application}"
    for variable in ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)"):
        if root := os.environ.get(variable):
            yield Path(root, program)
