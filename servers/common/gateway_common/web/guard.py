"""The URL guard: keeps a URL that a model or a page chose away from the user's own machine and network."""

import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import anyio
import httpcore
import httpx

from gateway_common.errors import ToolError
from gateway_common.web.settings import WebSettings

Address = IPv4Address | IPv6Address
Resolver = Callable[[str, int], Awaitable[list[str]]]
Connector = Callable[[str, int], Awaitable[httpcore.AsyncNetworkStream]]

_PRIVATE = [ip_network(net) for net in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")]
# Cloud metadata services that lie outside the link-local range. They hand out credentials, so no setting opens them.
_METADATA = {ip_address(text) for text in ("100.100.100.200", "168.63.129.16", "fd00:ec2::254", "fd20:ce::254")}
# Python's own tables call parts of these global, depending on its version.
_RESERVED = [ip_network(net) for net in ("192.0.0.0/24", "fec0::/10")]
_NAT64 = ip_network("64:ff9b::/96")
_SECONDS_BEFORE_NEXT_ADDRESS = 3  # A network with broken IPv6 drops packets instead of refusing them.


async def resolve_by_system(host: str, port: int) -> list[str]:
    answers = await anyio.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(answer[4][0] for answer in answers))


async def connect_by_tcp(address: str, port: int) -> httpcore.AsyncNetworkStream:
    return await httpcore.AnyIOBackend().connect_tcp(address, port)


def parse_url(url: str | httpx.URL) -> httpx.URL:
    """Parse an absolute http(s) URL, or raise `invalid_url`."""
    with suppress(httpx.InvalidURL, ValueError):
        parsed = httpx.URL(url.strip() if isinstance(url, str) else url)
        has_host = parsed.host and "%" not in parsed.host  # httpx escapes what cannot be in a name.
        if parsed.scheme in ("http", "https") and has_host and 0 <= (parsed.port or 0) <= 65535:
            return parsed
    raise ToolError("invalid_url", "The URL must be http or https and name a host, as in https://example.com/page.")


class UrlGuard:
    def __init__(
        self, settings: WebSettings, resolver: Resolver = resolve_by_system, connector: Connector = connect_by_tcp
    ) -> None:
        self._settings = settings
        self._resolver = resolver
        self._connector = connector

    async def check(self, url: str | httpx.URL) -> httpx.URL:
        """Refuse a URL early, for a request that something else will send, such as a proxy or a browser.

        A name can resolve differently the next time, so only `connect` is proof. One that does not resolve here passes.
        """
        parsed = parse_url(url)
        with suppress(httpcore.ConnectError):
            await self._addresses(parsed.raw_host.decode(), parsed.port or (443 if parsed.scheme == "https" else 80))
        return parsed

    async def connect(self, host: str, port: int) -> httpcore.AsyncNetworkStream:
        """Connect to the very address that was checked. Raises `blocked_url`, or `httpcore.ConnectError`."""
        *earlier, last = await self._addresses(host, port)
        for address in earlier:
            with suppress(httpcore.ConnectError), anyio.move_on_after(_SECONDS_BEFORE_NEXT_ADDRESS):
                return await self._connector(address, port)
        return await self._connector(last, port)

    async def _addresses(self, host: str, port: int) -> list[str]:
        self._check_domain(host.lower().rstrip("."))
        try:
            addresses = [str(ip_address(host))]
        except ValueError:
            addresses = await self._resolve(host, port)
        for address in addresses:
            if refusal := self._refusal(_unwrap(ip_address(address))):
                raise ToolError("blocked_url", f"{host} is {refusal}")
        return addresses

    async def _resolve(self, host: str, port: int) -> list[str]:
        with suppress(OSError, UnicodeError):
            if addresses := await self._resolver(host, port):
                return addresses
        raise httpcore.ConnectError(f"the name {host} was not found")

    def _check_domain(self, host: str) -> None:
        if _is_within(host, self._settings.blocked_domains):
            raise ToolError("blocked_url", f"{host} is in this server's blocked_domains. Remove it there to allow it.")
        if self._settings.allowed_domains and not _is_within(host, self._settings.allowed_domains):
            raise ToolError("blocked_url", f"{host} is not in this server's allowed_domains. Add it there to allow it.")

    def _refusal(self, address: Address) -> str | None:
        advice = "Set {} to true in this server's config to allow it."
        if address.is_loopback:
            return None if self._settings.allow_localhost else "on this machine. " + advice.format("allow_localhost")
        if address not in _METADATA and any(address in network for network in _PRIVATE):
            return None if self._settings.allow_private else "on a private network. " + advice.format("allow_private")
        return None if _is_public(address) else "at a link-local or reserved address. Use a public URL."


def _is_within(host: str, domains: list[str]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


def _is_public(address: Address) -> bool:
    special = address.is_multicast or address.is_reserved or any(address in network for network in _RESERVED)
    return address.is_global and not special and address not in _METADATA


def _unwrap(address: Address) -> Address:
    """The IPv4 address that an IPv6 address stands for, if any."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or IPv6Address(address.packed)  # The last drops a %zone.
