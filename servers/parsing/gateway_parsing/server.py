"""The parsing server: its toolsets, in the order in which they are listed."""

from gateway_common.server import serve
from gateway_parsing.state import Settings, lifespan
from gateway_parsing.tools import articles, data, documents, elements, links, markup, structure

TOOLSETS = [module.tools for module in (elements, links, structure, markup, data, articles, documents)]


def main() -> None:
    serve("parsing", TOOLSETS, settings=Settings, lifespan=lifespan)
