"""What both remote transports share: the client, and telling a call that never arrived from one that may have."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

import httpx2

from gateway.errors import (
    INTERNAL_ERROR,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    CallError,
    Code,
    GatewayError,
    NotDelivered,
    RpcError,
)
from gateway.protocol.codec import MAX_MESSAGE_BYTES, Json, TooDeep, as_object, loads
from gateway.protocol.rpc import CANCELLED, Peer, RequestId, guess_id, malformed
from gateway.runtime.remote.oauth import SignedIn
from gateway.runtime.transport import too_large
from gateway.settings.source import ConfigSource
from gateway.settings.specs import ServerSpec
from gateway.settings.workspace import Workspace
from gateway.tasks import Background

GOODBYE_SECONDS = 1.0
# After this long `initialized` has arrived, even if the server has not said so, and requests may follow it.
HEAD_START_SECONDS = 2.0
PING = {"jsonrpc": "2.0", "id": "session-check", "method": "ping"}
PING_SECONDS = 5.0
INITIALIZED = "notifications/initialized"
FAILURES = (GatewayError, httpx2.HTTPError, httpx2.StreamError, ValueError)
UNSENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_UNKNOWN_SESSION = re.compile(rb"server not initiali[sz]ed|(valid|unknown) session|session not found", re.IGNORECASE)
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
        self._initialized: asyncio.Task[None] | None = None
        with _network_settings_of(spec.workspace):
            self._client = httpx2.AsyncClient(
                headers=spec.entry.headers,
                auth=None if has_own_credentials else SignedIn(spec, source),
                timeout=httpx2.Timeout(spec.start_timeout, read=None),  # A request's caller limits its reading.
                limits=httpx2.Limits(max_connections=None),
                follow_redirects=True,
                event_hooks={"response": [_refuse_other_origins]},
            )

    async def open(self, peer: Peer) -> None:
        self._peer = peer

    def send(self, message: Json) -> None:
        method = message.get("method")
        if method and "id" in message:
            task = self._posts[message["id"]] = self._background.start(self._request(message))
            task.add_done_callback(lambda _: self._posts.pop(message["id"]))
        elif method == INITIALIZED:
            self._initialized = self._background.start(self._give_head_start(message))
        else:
            if method == CANCELLED:
                self._hang_up(message)
            self._background.start(self._tell(message))

    async def close(self) -> None:
        await self._background.close()
        await self._client.aclose()

    async def _post(self, message: Json) -> None:
        raise NotImplementedError

    def _posting(self, message: Json) -> contextlib.AbstractAsyncContextManager[httpx2.Response]:
        raise NotImplementedError

    def _hang_up(self, cancellation: Json) -> None:
        if post := self._posts.get(cancellation["params"]["requestId"]):
            post.cancel()

    async def _request(self, message: Json) -> None:
        await self._until_initialized()
        try:
            await self._post(message)
        except FAILURES as error:
            self._peer.fail(message["id"], self._explained(error))

    async def _tell(self, message: Json) -> None:
        """Post a notification or a reply. Nobody waits for the outcome, so nobody else would limit the wait."""
        with contextlib.suppress(TimeoutError, *FAILURES):
            async with asyncio.timeout(self._spec.start_timeout):
                await self._post(message)

    async def _give_head_start(self, message: Json) -> None:
        await asyncio.wait([self._background.start(self._tell(message))], timeout=HEAD_START_SECONDS)

    async def _until_initialized(self) -> None:
        if self._initialized and not self._initialized.done():
            await asyncio.wait([self._initialized])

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
        if has_session and await self._is_session_gone(status, body):
            lost = self._lost(f"Server {name!r} has forgotten its session.")
            raise lost if status < 500 else CallError(lost.code, lost.message)  # After a 500, the call may have run.
        if status in (401, 403):
            raise CallError(Code.NEEDS_SETUP, f"Server {name!r} refused us (HTTP {status}). {self._advice}")
        if isinstance((error := _error_in(body)).get("code"), int):
            raise RpcError(error["code"], str(error.get("message", "")), error.get("data"))
        text = f"Server {name!r} answered HTTP {status}."
        if status == 429:
            raise CallError(Code.RATE_LIMITED, f"{text} Try again later.")
        if status > 500:
            raise CallError(Code.SERVER_EXITED, f"{text} It may be down; try again later.")
        raise RpcError(INVALID_REQUEST, f"{text} Check its 'url'.")

    async def _is_session_gone(self, status: int, body: bytes) -> bool:
        """The protocol's word for that is 404, but restarted servers say it with many a status and text."""
        if status in (404, 410) or _UNKNOWN_SESSION.search(body):
            return True
        if status in (401, 403, 429) or status > 500:
            return False
        # Either the session or this one request is at fault. In the first case, a ping is refused in the same way.
        with contextlib.suppress(TimeoutError, *FAILURES):
            async with asyncio.timeout(PING_SECONDS), self._posting(PING) as answer:
                if answer.status_code == status:
                    return _error_in(await self._body(answer)).get("code") != METHOD_NOT_FOUND
        return False

    async def _body(self, response: httpx2.Response) -> bytes:
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_MESSAGE_BYTES:
                raise too_large(self._spec.name)
        return bytes(body)

    def _receive(self, data: bytes | str) -> Json | None:
        message: Json = loads(data)
        if malformed(message):
            return None
        self._peer.receive(message)
        return message

    def _receive_event(self, event: httpx2.ServerSentEvent) -> Json | None:
        """Servers and proxies keep a stream open with events such as `data: ping`, which are no messages."""
        if event.event != "message":
            return None
        try:
            return self._receive(event.data)
        except TooDeep:
            raise
        except ValueError:
            if (request_id := guess_id(event.data.encode())) is not None:
                text = f"Server {self._spec.name!r} sent a reply that is not valid JSON."
                self._peer.fail(request_id, RpcError(INTERNAL_ERROR, text))
            return None


def _error_in(body: bytes) -> Json:
    try:
        return as_object(as_object(loads(body)).get("error"))
    except ValueError:
        return {}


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
