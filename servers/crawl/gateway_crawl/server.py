"""The crawl server: its toolsets, in the order in which they are listed."""

from gateway_common.server import serve
from gateway_crawl.settings import Settings
from gateway_crawl.state import lifespan
from gateway_crawl.tools import crawling, stored


def main() -> None:
    serve("crawl", [crawling.tools, stored.tools], settings=Settings, lifespan=lifespan)
