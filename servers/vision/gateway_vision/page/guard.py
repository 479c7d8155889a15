"""The URL guard, with one more rule: a public site is reached by its name."""

from contextlib import suppress
from ipaddress import ip_address

from gateway_common.errors import ToolError
from gateway_common.web.guard import UrlGuard


class NamesOnlyGuard(UrlGuard):
    async def _addresses(self, host: str, port: int) -> list[str]:
        addresses = await super()._addresses(host, port)
        with suppress(ValueError):
            if ip_address(host).is_global:
                advice = "Use the site's name, or set allow_ip_urls to true in this server's config."
                raise ToolError("blocked_url", f"{host} is a raw IP address. {advice}")
        return addresses
