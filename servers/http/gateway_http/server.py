"""The http server: its toolsets, in the order in which they are listed."""

from gateway_common.server import serve
from gateway_http.settings import Settings
from gateway_http.state import lifespan
from gateway_http.tools import proxies, requests

TOOLSETS = [requests.tools, proxies.tools]


def main() -> None:
    serve("http", TOOLSETS, settings=Settings, lifespan=lifespan)
