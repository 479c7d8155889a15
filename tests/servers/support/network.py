"""A made-up network for guard tests. Whatever the guard decides, every connection ends at one loopback site."""

import socket

from gateway_common.web.fetch import Fetcher
from gateway_common.web.guard import UrlGuard, connect_by_tcp
from gateway_common.web.settings import WebSettings

PUBLIC = "93.184.216.34"  # Only ever a label: the ranges meant for examples are reserved, and so refused.


class Network:
    def __init__(self, site):
        self.names = {}  # Each name's addresses. Any other name is at PUBLIC.
        self.dialled = []
        self._site = site

    async def resolve(self, host, port):
        addresses = self.names.get(host, [PUBLIC])
        if not addresses:
            raise socket.gaierror(host)
        return addresses

    async def connect(self, address, port):
        self.dialled.append(address)
        return await connect_by_tcp("127.0.0.1", self._site.port)

    def fetcher(self, **config):
        settings = WebSettings(**{"host_delay": 0, **config})
        return Fetcher(settings, UrlGuard(settings, self.resolve, self.connect))
