"""The browser server: its toolsets, in the order in which they are listed."""

from gateway_browser.sessions import lifespan
from gateway_browser.settings import Settings
from gateway_browser.tools import acting, files, forms, logs, pages, reading, rows
from gateway_common.server import serve

TOOLSETS = [pages.opening, acting.tools, forms.tools, files.tools, reading.tools, rows.tools, logs.tools, pages.leaving]


def main() -> None:
    serve("browser", TOOLSETS, settings=Settings, lifespan=lifespan)
