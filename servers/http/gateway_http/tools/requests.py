"""Tools that send requests."""

import itertools
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

import anyio.to_thread
from pydantic import Field

from gateway_common.config import data_dir
from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.fetch import Options, Response, Stream
from gateway_http.answers import Answer, describe, page_warnings
from gateway_http.client import Body, Outcome, Request
from gateway_http.downloads import Download, place_in, save
from gateway_http.sessions import Session
from gateway_http.state import State

tools = Toolset("http")

Scalar = str | int | float | bool | None
Url = Annotated[str, "An http or https URL."]
Headers = Annotated[dict[str, str] | None, "Request headers."]
Params = Annotated[dict[str, Scalar | list[Scalar]] | None, "Added to the URL's query string."]
SessionName = Annotated[
    str | None, Field(max_length=200), "Any name. Calls with the same one share their cookies, with other servers too."
]
ProxyName = Annotated[str | None, "A proxy from get_proxy. Default: the pool's next, if there is a pool."]
Timeout = Annotated[float | None, Field(gt=0, le=120), "Seconds for each attempt. Default: 20."]
Retries = Annotated[int | None, Field(ge=0, le=10), "How often to try again. Default: 2."]
Follow = Annotated[bool, "Whether to follow redirects."]

_SECONDS_BETWEEN_REPORTS = 5


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=500,
    examples=[Example({"url": "https://example.com/api/items/1"}, {"status": 200, "ok": True, "json": {"id": 1}})],
)
async def get(
    call: Call[State],
    url: Url,
    headers: Headers = None,
    params: Params = None,
    session: SessionName = None,
    proxy: ProxyName = None,
    timeout: Timeout = None,
    retries: Retries = None,
    follow_redirects: Follow = True,
) -> Answer:
    """Fetch a URL with an HTTP GET request, retrying passing failures. Gives the status, headers and raw text of a web
    page or API response, whatever the status, and json if it is JSON. Scripts are not run."""
    options = Options(headers=headers, params=params, timeout=timeout, follow_redirects=follow_redirects)
    return await _exchange(call, Request("GET", url, options, await _session(call, session), proxy, retries))


@tools.tool(
    read_only=False,
    open_world=True,
    time_ms=500,
    examples=[Example({"url": "https://example.com/api/items", "json": {"name": "Widget"}}, {"status": 201})],
)
async def post(
    call: Call[State],
    url: Url,
    data: Annotated[dict[str, Any] | str | None, "Form fields, or a string that is sent as it is."] = None,
    json: Annotated[dict[str, Any] | list[Any] | None, "A value to send as JSON, in place of data."] = None,
    headers: Headers = None,
    params: Params = None,
    session: SessionName = None,
    proxy: ProxyName = None,
    timeout: Timeout = None,
    follow_redirects: Follow = True,
) -> Answer:
    """Send an HTTP POST request, to submit a form or JSON to an API. Gives the status, headers and text of the
    response. It is never repeated if it may have arrived."""
    options = Options(headers=headers, params=params, timeout=timeout, follow_redirects=follow_redirects)
    options |= _body(data, json, headers or {})
    return await _exchange(call, Request("POST", url, options, await _session(call, session), proxy, None))


@tools.tool(
    read_only=False,
    open_world=True,
    time_ms=2000,
    examples=[Example({"url": "https://example.com/prices.csv"}, {"bytes": 11, "content_type": "text/csv"})],
)
async def download(
    call: Call[State],
    url: Url,
    filename: Annotated[str | None, "A name inside the download folder. Default: the one that the site gives."] = None,
    overwrite: Annotated[bool, "Replace a file of that name. Otherwise the new one is numbered."] = False,
    headers: Headers = None,
    session: SessionName = None,
    proxy: ProxyName = None,
    retries: Retries = None,
) -> Download:
    """Download a file, such as a PDF, image or archive, from a URL to disk. Gives its path, size and SHA-256."""
    settings = call.state.settings
    folder = (settings.download_dir or data_dir("http") / "downloads").expanduser().resolve()
    target = place_in(folder, filename) if filename else None
    options = Options(headers=headers, timeout=settings.download_timeout, max_bytes=settings.max_download_bytes)
    request = Request("GET", url, options, await _session(call, session), proxy, retries)
    return (await _send(call, request, lambda stream: save(stream, folder, target, overwrite))).body


def _body(data: dict[str, Any] | str | None, json: object, headers: dict[str, str]) -> Options:
    if json is not None:
        if data:
            raise ToolError("invalid_arguments", "A request has one body. Give data or json, not both.")
        return Options(json=json)
    if not isinstance(data, dict):
        return Options(content=data)
    if any(name.lower() == "content-type" and "json" in value for name, value in headers.items()):
        return Options(json=data)
    values = (each for value in data.values() for each in (value if isinstance(value, list) else [value]))
    if any(isinstance(value, dict | list) for value in values):
        raise ToolError("invalid_arguments", "A form cannot hold nested values. Send them as json instead of data.")
    return Options(data=data)


async def _session(call: Call[State], name: str | None) -> Session:
    session = call.state.sessions.get(call.caller, name)
    if session.login:
        call.warn(*await session.login.start())
    return session


async def _exchange(call: Call[State], request: Request) -> Answer:
    async def read(stream: Stream) -> Response:
        body = b"".join([chunk async for chunk in stream.chunks])
        return Response(stream.url, stream.status, stream.headers, body, call.state.settings.encodings)

    outcome = await _send(call, request, read)
    answer = await anyio.to_thread.run_sync(describe, outcome.body, outcome.attempts, outcome.proxy)
    call.warn(*await anyio.to_thread.run_sync(page_warnings, answer, request.url, outcome.body.media_type))
    return answer


async def _send(call: Call[State], request: Request, read: Callable[[Stream], Awaitable[Body]]) -> Outcome[Body]:
    """Report progress meanwhile: each attempt has its own limit, and together they may outlast the gateway's."""

    async def report() -> None:
        for seconds in itertools.count(_SECONDS_BETWEEN_REPORTS, _SECONDS_BETWEEN_REPORTS):
            await anyio.sleep(_SECONDS_BETWEEN_REPORTS)
            await call.progress(seconds, message=f"Fetching for {seconds} seconds")

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(report)
        outcome = await call.state.client.send(request, read)
        tasks.cancel_scope.cancel()
    return outcome
