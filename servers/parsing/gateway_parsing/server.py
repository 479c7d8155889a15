"""The parsing server: its toolsets, in the order in which they are listed."""

from gateway_common.server import serve
from gateway_parsing.state import Settings, lifespan
from gateway_parsing.tools import articles, data, elements, links

TOOLSETS = [elements.tools, links.tools, data.tools, articles.tools]


def main() -> None:
    serve("parsing", TOOLSETS, settings=Settings, lifespan=lifespan)
