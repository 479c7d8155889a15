"""The browser server: its toolsets, in the order in which they are listed."""

from gateway_browser.sessions import lifespan
from gateway_browser.settings import Settings
from gateway_browser.tools import acting, forms, pages, reading
from gateway_common.server import serve

TOOLSETS = [pages.opening, acting.tools, forms.tools, reading.tools, pages.closing]


def main() -> None:
    serve("browser", TOOLSETS, settings=Settings, lifespan=lifespan)
