"""Lets a request in only from a known host and origin, and with a token."""

from __future__ import annotations

import asyncio
import contextlib
import ipaddress
import secrets
import socket
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.core import Gateway
from gateway.endpoint.http.wire import Refusal
from gateway.endpoint.principal import Principal
from gateway.errors import StoreUnavailable
from gateway.stores import tokens

Verify = Callable[[str], Awaitable[Principal | None]]

RECHECK_SECONDS = 2.0
_EXTENSION_SCHEMES = ("chrome-extension://", "moz-extension://")


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


@dataclass
class Policy:
    gateway: Gateway
    host: str
    owner_token: str
    owner: Principal
    needs_token: bool = True
    origins: Sequence[str] = ()
    verifiers: list[Verify] = field(default_factory=list)
    challenge: str = "Bearer"
    open_paths: set[str] = field(default_factory=lambda: {"/health"})

    def answers_to(self, host_header: str) -> bool:
        """Any other name may be an attacker's, pointed at this machine."""
        name, _ = _host_and_port(f"//{host_header}")
        settings = self.gateway.config.settings
        addresses = [settings.public_url or "", *(f"//{host}" for host in settings.allowed_hosts)]
        allowed = [_host_and_port(address)[0] for address in addresses]
        if is_loopback(name) or (name and name in (self.host.lower(), *allowed)):
            return True
        return not is_loopback(self.host) and (name == socket.gethostname().lower() or _is_address(name))

    def is_listed(self, origin: str) -> bool:
        listed = (*self.origins, *self.gateway.config.settings.cors_origins)
        return origin != "null" and origin.lower() in (known.lower().rstrip("/") for known in listed)

    async def principal_of(self, token: str) -> Principal | None:
        if secrets.compare_digest(token.encode(), self.owner_token.encode()):
            return self.owner
        if token.startswith(tokens.PREFIX):
            try:
                found = await self.gateway.stores.tokens.find(tokens.hashed(token))
            except StoreUnavailable:
                raise Refusal(503, "Tokens cannot be checked just now, so none is accepted. Try again.") from None
            return Principal(found.identity, found.profile, is_guest=True) if found else None
        for verify in self.verifiers:
            if principal := await verify(token):
                return principal
        return None


class _Cors(CORSMiddleware):
    """Only origins that `Guard` has let through get this far."""

    def is_allowed_origin(self, origin: str) -> bool:
        return True


class Guard:
    """Puts the request's `principal` in the scope, and in `has_token` whether a token proved it."""

    def __init__(self, app: ASGIApp, policy: Policy) -> None:
        self._app = app
        self._policy = policy
        self._cors = _Cors(
            self._authenticate,
            allow_methods=("GET", "POST", "DELETE"),
            allow_headers=("*",),
            expose_headers=("Mcp-Session-Id", "WWW-Authenticate"),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._policy.answers_to(host):
            app: ASGIApp = Refusal(421, "The gateway does not answer to that Host. Add it to 'allowedHosts'.").response
        elif origin is None or _is_same_origin(origin, host):
            app = self._authenticate
        elif self._policy.is_listed(origin) or origin.startswith(_EXTENSION_SCHEMES):
            app = self._cors
        else:
            app = Refusal(403, "That Origin may not call the gateway. Add it to 'corsOrigins'.").response
        await app(scope, receive, send)

    async def _authenticate(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            token = await self._identify(scope)
            is_revocable = token.startswith(tokens.PREFIX) and scope["has_token"]
            await self._app(
                scope, partial(self._receive_until_revoked, receive, token) if is_revocable else receive, send
            )
        except Refusal as refusal:
            await refusal.response(scope, receive, send)
        except ClientDisconnect:
            pass

    async def _receive_until_revoked(self, receive: Receive, token: str) -> Message:
        """To the routes, a revocation looks like the client leaving, which ends its open streams."""
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(RECHECK_SECONDS):
                    return await receive()
            with contextlib.suppress(Refusal):
                if await self._policy.principal_of(token) is None:
                    return {"type": "http.disconnect"}

    async def _identify(self, scope: Scope) -> str:
        """Gives the token."""
        policy, headers = self._policy, Headers(scope=scope)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        principal = await policy.principal_of(token.strip()) if scheme.lower() == "bearer" else None
        origin = headers.get("origin", "")
        is_extension = origin.startswith(_EXTENSION_SCHEMES) and not policy.is_listed(origin)
        # Even without auth, a revoked token must not become the owner.
        needs_token = policy.needs_token or is_extension or token.startswith(tokens.PREFIX)
        if principal is None and needs_token and scope["path"] not in policy.open_paths:
            problem = "That token is not valid." if token else "Send a token, as Authorization: Bearer TOKEN."
            advice = "The owner prints theirs with `gateway token`, and makes others with `gateway tokens create`."
            raise Refusal(401, f"{problem} {advice}", headers={"www-authenticate": policy.challenge})
        scope.update(principal=principal or (None if needs_token else policy.owner), has_token=principal is not None)
        return token.strip()


def _host_and_port(address: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(address)
        return ("", None) if "@" in parts.netloc else (parts.hostname or "", parts.port)
    except ValueError:
        return "", None


def _is_address(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return False


def _is_same_origin(origin: str, host_header: str) -> bool:
    (theirs, their_port), (ours, our_port) = _host_and_port(origin), _host_and_port(f"//{host_header}")
    is_same_host = theirs == ours or (is_loopback(theirs) and is_loopback(ours))
    return origin.startswith(("http://", "https://")) and is_same_host and their_port == our_port
