"""The search server."""

from gateway_common.server import serve
from gateway_search.settings import Settings
from gateway_search.state import lifespan
from gateway_search.tools import tools


def main() -> None:
    serve("search", [tools], settings=Settings, lifespan=lifespan)
