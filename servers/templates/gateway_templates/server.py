"""The templates server: its toolsets, in the order in which they are listed."""

from gateway_common.server import serve
from gateway_templates.state import Settings, lifespan
from gateway_templates.tools import applying, editing, repairing, scraping

TOOLSETS = [editing.tools, applying.tools, repairing.tools, scraping.tools, editing.removal_tools]


def main() -> None:
    serve("templates", TOOLSETS, settings=Settings, lifespan=lifespan)
