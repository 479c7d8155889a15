"""A real browser behind the URL guard.

Playwright is imported at the first launch, so a server can import this package whether or not it is installed.
"""

from gateway_common.browser.browser import Browser, Rendered
from gateway_common.browser.settings import BrowserSettings, Viewport
from gateway_common.browser.tab import LoadState, Tab

__all__ = ["Browser", "BrowserSettings", "LoadState", "Rendered", "Tab", "Viewport"]
