"""Sends a request, and repeats it where that is safe and may help."""

import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import anyio
import httpx

from gateway_common.errors import ToolError
from gateway_common.web.fetch import Fetcher, Options, Stream
from gateway_common.web.politeness import retry_after
from gateway_http.pool import Pool, Proxy
from gateway_http.sessions import Session
from gateway_http.settings import Settings

Body = TypeVar("Body")

_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_PASSING_FAULTS = (httpx.NetworkError, httpx.RemoteProtocolError, httpx.ProxyError, TimeoutError)
_NEVER_SENT = (httpx.ConnectError, httpx.ProxyError)
_PROXY_REFUSED_LOGIN = 407


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    options: Options
    session: Session
    proxy: str | None
    """The name of the one proxy to use. Default: the pool's choice."""
    retries: int | None


@dataclass(frozen=True)
class Outcome(Generic[Body]):
    body: Body
    attempts: int
    proxy: str | None


@dataclass
class _Attempt:
    """Counts the answers on the way, since a POST that was redirected has arrived, whatever fails afterwards."""

    answers: int = 0

    def note(self, response: httpx.Response) -> None:
        self.answers += 1


class Client:
    def __init__(self, fetcher: Fetcher, pool: Pool, settings: Settings) -> None:
        self._fetcher = fetcher
        self._pool = pool
        self._settings = settings

    async def send(self, request: Request, read: Callable[[Stream], Awaitable[Body]]) -> Outcome[Body]:
        """`read` gets the last answer, whatever its status, and runs again if the body breaks off."""
        retries = self._settings.retries if request.retries is None else request.retries
        number = 0
        while True:
            number += 1
            proxy, attempt = self._proxy_for(request), _Attempt()
            options = request.options | Options(
                cookies=request.session.cookies,
                login=request.session.login,
                proxy=proxy.url if proxy else None,
                retries=0,
                on_answer=attempt.note,
            )
            pause = min(self._settings.retry_delay * 2 ** (number - 1), self._settings.max_backoff)
            try:
                async with self._fetcher.stream(request.method, request.url, **options) as stream:
                    asked = retry_after(stream.headers.get("retry-after"))
                    pause = pause if asked is None else asked
                    is_worth_repeating = self._judge_status(request, stream.status, proxy)
                    if number > retries or not is_worth_repeating or pause > self._settings.max_backoff:
                        return Outcome(await read(stream), number, proxy.name if proxy else None)
            except ToolError as error:
                if not self._judge_fault(request, error, attempt, proxy) or number > retries:
                    raise _explained(error, request, attempt, proxy) from error
            await anyio.sleep(pause)

    def _proxy_for(self, request: Request) -> Proxy | None:
        session = request.session
        if request.proxy:
            session.proxy = self._pool.find(request.proxy)
        elif self._pool and not (session.proxy and session.proxy.is_alive):
            session.proxy = self._pool.take()  # With none alive this fails, and never reveals the real address.
        return session.proxy

    def _judge_status(self, request: Request, status: int, proxy: Proxy | None) -> bool:
        """Whether to try again. A proxy that is to blame is rested."""
        if proxy and status == _PROXY_REFUSED_LOGIN:
            self._pool.rest(proxy)
            return request.method == "GET" and self._has_another(request)
        return request.method == "GET" and status in _PASSING_STATUSES

    def _judge_fault(self, request: Request, error: ToolError, attempt: _Attempt, proxy: Proxy | None) -> bool:
        cause = error.__cause__
        if proxy and _is_proxys_fault(cause):
            self._pool.rest(proxy)
            if not self._has_another(request):
                return False
        return isinstance(cause, _PASSING_FAULTS) if request.method == "GET" else _never_left(error, attempt)

    def _has_another(self, request: Request) -> bool:
        return not request.proxy and self._pool.alive > 0


def _is_proxys_fault(cause: BaseException | None) -> bool:
    """Not a site's bad certificate, nor a tunnel to a site that is down: one bad URL must not empty the pool."""
    if isinstance(cause, httpx.ProxyError):
        return str(cause).startswith(str(_PROXY_REFUSED_LOGIN))
    return isinstance(cause, httpx.ConnectError) and not _involves_tls(cause)


def _involves_tls(error: BaseException | None) -> bool:
    while error is not None:
        if isinstance(error, ssl.SSLError | anyio.EndOfStream | anyio.BrokenResourceError):
            return True
        error = error.__cause__ or error.__context__
    return False


def _never_left(error: ToolError, attempt: _Attempt) -> bool:
    return isinstance(error.__cause__, _NEVER_SENT) and not attempt.answers


def _explained(error: ToolError, request: Request, attempt: _Attempt, proxy: Proxy | None) -> ToolError:
    message = error.message
    was_under_way = isinstance(error.__cause__, httpx.TransportError | TimeoutError)
    if proxy and was_under_way:
        message += f" The proxy was {proxy.name}."
    if request.method == "POST" and (attempt.answers or (was_under_way and not _never_left(error, attempt))):
        message += " The POST may have arrived, so it was not repeated: check its effect before sending it again."
    return ToolError(error.code, message)
