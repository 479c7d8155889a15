"""HTTP requests that are guarded, polite and bounded."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, field
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, Self, TypedDict, Unpack

import anyio
import anyio.to_thread
import httpx

from gateway_common.errors import ToolError
from gateway_common.web.body import ACCEPT_ENCODING, read_capped
from gateway_common.web.charset import decode
from gateway_common.web.guard import UrlGuard, parse_url
from gateway_common.web.logins import Login
from gateway_common.web.politeness import Politeness, retry_after
from gateway_common.web.robots import Robots
from gateway_common.web.settings import WebSettings
from gateway_common.web.transports import Transports

_RETRIES = 2
# httpx would choose a redirect's cookies from a copy of the jar that lacks its rules, so it is given none.
_NO_COOKIES = CookieJar(DefaultCookiePolicy(allowed_domains=[]))


class Options(TypedDict, total=False):
    headers: Mapping[str, str] | None
    params: Mapping[str, Any] | None  # Added to the URL's own query.
    content: bytes | str | None
    data: Mapping[str, Any] | None
    json: Any
    cookies: CookieJar | None  # Updated in place. Without one, cookies last for this request's redirects.
    login: Login | None  # A named session, whose cookies take the place of those.
    proxy: str | None  # One that the user configured, never one that a caller named.
    timeout: float | None
    max_bytes: int | None
    follow_redirects: bool
    retries: int  # Of a GET or HEAD that was told to slow down.
    on_answer: Callable[[httpx.Response], None]  # Sees the head of every answer, those of redirects included.
    robots: bool  # Overrides respect_robots.
    trusted: bool  # The user configured this URL: its origin skips the guard, the proxy and all politeness.


@dataclass(frozen=True)
class Response:
    url: str
    """Where the redirects ended."""
    status: int
    headers: httpx.Headers
    body: bytes
    fallback_encodings: Sequence[str] = ()

    @property
    def media_type(self) -> str:
        return str(self.headers.get("content-type", "")).partition(";")[0].strip().lower()

    async def text(self) -> str:
        content_type = self.headers.get("content-type", "")
        return await anyio.to_thread.run_sync(decode, self.body, content_type, self.fallback_encodings)


@dataclass(frozen=True)
class Stream:
    url: str
    status: int
    headers: httpx.Headers
    chunks: AsyncIterator[bytes]


@dataclass
class _Journey:
    """What the hops of one request share."""

    options: Options
    seconds: float
    origin: tuple[str, bytes]
    jar: CookieJar = field(default_factory=CookieJar)
    spent: float = 0

    def trusts(self, url: httpx.URL) -> bool:
        return bool(self.options.get("trusted")) and (url.scheme, url.netloc) == self.origin


class Fetcher:
    """Hold one for the server's lifetime, with `async with`, so that the per-host limits cover all calls."""

    def __init__(self, settings: WebSettings, guard: UrlGuard | None = None) -> None:
        self.guard = guard or UrlGuard(settings)
        self.politeness = Politeness(settings)
        self.robots = Robots(self._download_robots)
        self.max_body_bytes = settings.max_body_bytes
        self._settings = settings
        self._transports = Transports(self.guard)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transports.aclose()

    async def get_page(self, url: str, **options: Unpack[Options]) -> Response:
        """GET a URL, and raise `fetch_failed` unless the answer is a success."""
        response = await self.request("GET", url, **options)
        if not 200 <= response.status < 300:
            advice = "Try again later." if response.status == 429 or response.status >= 500 else "Check the URL."
            raise ToolError("fetch_failed", f"{_shown(httpx.URL(response.url))} gave HTTP {response.status}. {advice}")
        return response

    async def request(self, method: str, url: str, **options: Unpack[Options]) -> Response:
        """Send a request and read the whole answer, whatever its status."""
        async with self.stream(method, url, **options) as stream:
            body = b"".join([chunk async for chunk in stream.chunks])
        return Response(stream.url, stream.status, stream.headers, body, self._settings.encodings)

    @asynccontextmanager
    async def stream(self, method: str, url: str, **options: Unpack[Options]) -> AsyncIterator[Stream]:
        """Like `request`, for a body that should not be held in memory."""
        login = options.get("login")
        async with (
            login.cookie_jar() if login else nullcontext(options.get("cookies")) as jar,
            self._follow(self._build(method, parse_url(url), options), options, jar) as stream,
        ):
            yield stream

    @asynccontextmanager
    async def _follow(self, request: httpx.Request, options: Options, jar: CookieJar | None) -> AsyncIterator[Stream]:
        origin = request.url.scheme, request.url.netloc
        journey = _Journey(options, options.get("timeout") or self._settings.fetch_timeout, origin)
        if jar is not None:
            journey.jar = jar
        redirects = retries = 0
        while True:
            async with self._exchange(request, journey) as response:
                if on_answer := options.get("on_answer"):
                    on_answer(response)
                repeat = not journey.trusts(request.url) and self._backs_off(response, retries)
                if repeat and retries < options.get("retries", _RETRIES):
                    retries += 1
                elif response.next_request and options.get("follow_redirects", True):
                    redirects += 1
                    request = self._redirect(response.next_request, redirects, journey)
                else:
                    chunks = read_capped(response, options.get("max_bytes") or self.max_body_bytes)
                    yield Stream(str(response.url), response.status_code, response.headers, chunks)
                    return

    def _build(self, method: str, url: httpx.URL, options: Options) -> httpx.Request:
        params = {name: value for name, value in (options.get("params") or {}).items() if value is not None}
        try:
            return httpx.Request(
                method,
                url.copy_merge_params(params) if params else url,
                headers=self._headers(options.get("headers") or {}),
                content=options.get("content"),
                data=options.get("data"),
                json=options.get("json"),
            )
        except (ValueError, httpx.InvalidURL) as error:
            raise ToolError("invalid_arguments", "A header or parameter cannot be sent. Check them.") from error

    def _headers(self, given: Mapping[str, str]) -> httpx.Headers:
        """Those copied from a browser ask for Brotli, which is not read, and state the length of another body."""
        headers = httpx.Headers({"User-Agent": self._settings.user_agent, "Accept": "*/*"})
        headers.update({name.strip(): value.strip() for name, value in given.items()})
        headers.pop("Content-Length", None)
        if headers.get("Accept-Encoding") not in ("gzip", "deflate", "identity"):
            headers["Accept-Encoding"] = ACCEPT_ENCODING
        return headers

    @asynccontextmanager
    async def _exchange(self, request: httpx.Request, journey: _Journey) -> AsyncIterator[httpx.Response]:
        """Make one hop, in the host's turn. Waiting for that does not count against the timeout."""
        if journey.trusts(request.url):
            async with self._send(request, journey) as response:
                yield response
            return
        obeys_robots = journey.options.get("robots", self._settings.respect_robots)
        delay = await self.robots.check(request.url) if obeys_robots else 0
        async with self.politeness.turn(request.url.netloc.decode(), delay), self._send(request, journey) as response:
            yield response

    @asynccontextmanager
    async def _send(self, request: httpx.Request, journey: _Journey) -> AsyncIterator[httpx.Response]:
        trusted = journey.trusts(request.url)
        configured = self._settings.proxy.get_secret_value() if self._settings.proxy and not trusted else None
        proxy = journey.options.get("proxy") or configured
        transport = self._transports.get(trusted=trusted, proxy=proxy)
        # The client is left open, since closing it closes the shared pool.
        client = httpx.AsyncClient(transport=transport, cookies=_NO_COOKIES, timeout=None, trust_env=False)
        _add_cookies(request, journey.jar)
        started = anyio.current_time()
        with _coded_errors(request.url, journey.seconds), anyio.fail_after(journey.seconds - journey.spent):
            if proxy and not trusted:
                await self.guard.check(request.url)
            async with aclosing(await client.send(request, stream=True)) as response:
                httpx.Cookies(journey.jar).extract_cookies(response)
                yield response
        journey.spent += anyio.current_time() - started

    def _backs_off(self, response: httpx.Response, retries: int) -> bool:
        """Note a request to slow down, and say whether this request can be repeated soon enough."""
        asked = retry_after(response.headers.get("retry-after"))
        if response.status_code != 429 and not (response.status_code == 503 and asked is not None):
            return False
        pause = 2.0**retries if asked is None else asked
        self.politeness.back_off(response.url.netloc.decode(), pause)
        return response.request.method in ("GET", "HEAD") and pause <= self._settings.max_backoff

    def _redirect(self, request: httpx.Request, count: int, journey: _Journey) -> httpx.Request:
        if count > self._settings.max_redirects:
            problem = f"{_shown(request.url)} came after {self._settings.max_redirects} redirects, likely in a loop."
            raise ToolError("fetch_failed", f"{problem} Check the URL, or raise max_redirects.")
        try:
            parse_url(request.url)
        except ToolError:
            raise ToolError("blocked_url", "The page redirects to something other than an http(s) URL.") from None
        _add_cookies(request, journey.jar)
        cookie = httpx.Headers(journey.options.get("headers")).get("Cookie")
        if cookie and (request.url.scheme, request.url.netloc) == journey.origin and "Cookie" not in request.headers:
            request.headers["Cookie"] = cookie.strip()  # httpx drops it, which would end a login at the first redirect.
        if journey.options.get("trusted") and not journey.trusts(request.url):
            for name in journey.options.get("headers") or ():  # They may hold the endpoint's key.
                request.headers.pop(name, None)
        return request

    async def _download_robots(self, url: httpx.URL) -> tuple[int, bytes]:
        response = await self.request("GET", str(url), robots=False)
        return response.status, response.body


def _add_cookies(request: httpx.Request, jar: CookieJar) -> None:
    if request.headers.encoding == "ascii":  # A page's script may have put any text in a cookie.
        request.headers.encoding = "utf-8"
    httpx.Cookies(jar).set_cookie_header(request)


def _shown(url: httpx.URL) -> str:
    """A URL without the parts that may hold a secret."""
    return f"{url.scheme}://{url.netloc.decode()}{url.path[:200]}"


@contextmanager
def _coded_errors(url: httpx.URL, seconds: float) -> Iterator[None]:
    """The httpx error stays as `__cause__`: a ConnectError there means that the request never left."""
    try:
        yield
    except (TimeoutError, httpx.TimeoutException) as error:
        advice = "Try again, or raise fetch_timeout in this server's config."
        raise ToolError("timeout", f"{_shown(url)} took over {seconds:g} seconds. {advice}") from error
    except httpx.LocalProtocolError:
        raise ToolError("invalid_arguments", "The method or a header is not valid HTTP. Check them.") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        reason = str(error).rstrip(".") or type(error).__name__
        raise ToolError("fetch_failed", f"Cannot fetch {_shown(url)}: {reason}. Check the URL and retry.") from error
