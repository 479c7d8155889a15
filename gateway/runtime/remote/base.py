"""What both remote transports share: the client, and telling a call that never arrived from one that may have."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx2

from gateway.errors import INVALID_REQUEST, CallError, Code, GatewayError, NotDelivered, RpcError
from gateway.protocol.codec import MAX_MESSAGE_BYTES, Json, TooDeep, as_object, loads
from gateway.protocol.rpc import Peer, RequestId, malformed
from gateway.runtime.remote.oauth import SignedIn
from gateway.runtime.transport import too_large
from gateway.settings.config import ConfigSource
from gateway.settings.specs import ServerSpec
from gateway.settings.workspace import Workspace
from gateway.tasks import Background

GOODBYE_SECONDS = 1.0
UNSENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_NETWORK_SETTING = re.compile(r"(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)", re.IGNORECASE)


class RemoteTransport:
    pid = None

    def __init__(self, spec: ServerSpec, source: ConfigSource) -> None:
        has_own_credentials = (
            "authorization" in map(str.lower, spec.entry.headers) or "@" in urlsplit(spec.entry.url or "").netloc
        )
        login = f"To sign in, run: {source.command('servers', 'login', spec.name)}"
        self._advice = "Check its credentials in the config." if has_own_credentials else login
        self.is_usable = True
        self._spec = spec
        self._url = spec.entry.url or ""
        self._background = Background()
        self._posts: dict[RequestId, asyncio.Task[None]] = {}
        self._in_order = asyncio.Lock()
        with _network_settings_of(spec.workspace):
            self._client = httpx2.AsyncClient(
                headers=spec.entry.headers,
                auth=None if has_own_credentials else SignedIn(spec, source),
                timeout=httpx2.Timeout(None, connect=spec.start_timeout),
                limits=httpx2.Limits(max_connections=None),
                follow_redirects=True,
                event_hooks={"response": [_refuse_other_origins]},
            )

    async def open(self, peer: Peer) -> None:
        self._peer = peer

    def send(self, message: Json) -> None:
        task = self._background.start(self._deliver(message))
        if "method" in message and "id" in message:
            self._posts[message["id"]] = task
            task.add_done_callback(lambda _: self._posts.pop(message["id"]))

    async def close(self) -> None:
        await self._background.close()
        await self._client.aclose()

    async def _post(self, message: Json) -> None:
        raise NotImplementedError

    async def _deliver(self, message: Json) -> None:
        is_request = "method" in message and "id" in message
        try:
            async with self._in_order:  # `initialized` must have arrived before the next request does.
                if not is_request:
                    await self._post(message)
            if is_request:
                await self._post(message)
        except (GatewayError, httpx2.HTTPError, httpx2.StreamError, ValueError) as error:
            if is_request:
                self._peer.fail(message["id"], self._explained(error))

    def _explained(self, error: Exception) -> GatewayError:
        if isinstance(error, GatewayError):
            return error
        name = self._spec.name
        if isinstance(error, TooDeep) or (isinstance(error, httpx2.SSEError) and "size" in str(error)):
            return too_large(name)
        cause = self._spec.secrets.hide(str(error) or type(error).__name__)
        if isinstance(error, UNSENT):
            return self._lost(f"Server {name!r} cannot be reached at {httpx2.URL(self._url).host}: {cause}.")
        return CallError(Code.SERVER_EXITED, f"The connection to server {name!r} broke: {cause}.")

    def _lost(self, text: str) -> NotDelivered:
        """Requests under way get a moment to learn their own fate; then the link ends, and a new one is made."""

        async def end() -> None:
            if self._posts:
                await asyncio.wait(self._posts.values(), timeout=GOODBYE_SECONDS)
            self._peer.close(CallError(Code.SERVER_EXITED, text))

        self.is_usable = False
        self._background.start(end())
        return NotDelivered(Code.SERVER_EXITED, text)

    async def _check(self, response: httpx2.Response, *, has_session: bool) -> None:
        if response.is_success:
            return
        name, status = self._spec.name, response.status_code
        body = await self._body(response)
        if has_session and (status == 404 or (status == 400 and b"session" in body.lower())):
            raise self._lost(f"Server {name!r} has forgotten its session.")
        if status in (401, 403):
            raise CallError(Code.NEEDS_SETUP, f"Server {name!r} refused us (HTTP {status}). {self._advice}")
        with contextlib.suppress(ValueError):
            if isinstance((error := as_object(as_object(loads(body)).get("error"))).get("code"), int):
                raise RpcError(error["code"], str(error.get("message", "")), error.get("data"))
        text = f"Server {name!r} answered HTTP {status}."
        if status == 429:
            raise CallError(Code.RATE_LIMITED, f"{text} Try again later.")
        if status > 500:
            raise CallError(Code.SERVER_EXITED, f"{text} It may be down; try again later.")
        raise RpcError(INVALID_REQUEST, f"{text} Check its 'url'.")

    async def _body(self, response: httpx2.Response) -> bytes:
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_MESSAGE_BYTES:
                raise too_large(self._spec.name)
        return bytes(body)

    def _receive(self, data: bytes | str) -> Any:
        message = loads(data)
        if not malformed(message):
            self._peer.receive(message)
        return message


@contextlib.contextmanager
def _network_settings_of(workspace: Workspace) -> Iterator[None]:
    """A new HTTP client reads its proxies and certificates from this process's variables, and a daemon's are those
    of whichever client started it. So for that moment they are replaced by this client's.
    """

    def replace_with(variables: Mapping[str, str]) -> None:
        for name in filter(_NETWORK_SETTING.fullmatch, {*os.environ, *variables}):
            if name not in variables:
                del os.environ[name]
            elif os.environ.get(name) != variables[name]:
                os.environ[name] = variables[name]

    own = dict(os.environ)
    replace_with(workspace.variables)
    try:
        yield
    finally:
        replace_with(own)


def within_origin(base: httpx2.URL, reference: str) -> httpx2.URL:
    """The configured headers hold credentials, which are for the configured host alone."""
    target = base.join(reference)
    is_upgrade = (base.scheme, target.scheme, base.port, target.port) == ("http", "https", None, None)
    if target.host != base.host or not (is_upgrade or (target.scheme, target.port) == (base.scheme, base.port)):
        where = f"{target.scheme}://{target.netloc.decode()}"
        raise CallError(Code.NEEDS_SETUP, f"The server points to {where}. If you trust that, make it the 'url'.")
    return target


async def _refuse_other_origins(response: httpx2.Response) -> None:
    if response.has_redirect_location:
        within_origin(response.url, response.headers["location"])
