"""What a session's pages have done since the last `navigate`: their calls to APIs, and their console."""

import itertools
import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, NotRequired, TypeVar

import anyio
import pydantic_core
from playwright.async_api import BrowserContext, ConsoleMessage, Error, Request, WebError
from typing_extensions import TypedDict

from gateway_browser.secrets import Secrets
from gateway_common.nesting import shallow
from gateway_common.web.charset import decode

Entry = TypeVar("Entry")

MAX_ENTRIES = 500
_MAX_BODY_BYTES = 10_000_000
_MAX_KEPT_BYTES = 50_000_000
_MAX_SENT_BYTES = 100_000
_MAX_MESSAGE_CHARS = 2000
_TEXTUAL = re.compile(r"json|^text/(?!event-stream)|xml$|javascript")
_POLL_SECONDS = 0.03


class ApiCall(TypedDict):
    id: int
    method: str
    url: str
    status: int | None
    content_type: NotRequired[str]
    sent: NotRequired[Any]
    json: NotRequired[Any]
    text: NotRequired[str]
    note: NotRequired[str]


class Message(TypedDict):
    id: int
    level: str
    text: str
    source: NotRequired[str]


class _Log(Generic[Entry]):
    def __init__(self, secrets: Secrets) -> None:
        self.entries: deque[Entry] = deque(maxlen=MAX_ENTRIES)
        self.dropped = 0
        self._secrets = secrets
        self._ids = itertools.count(1)

    def clear(self) -> None:
        self.entries.clear()
        self.dropped = 0

    def _add(self, entry: Entry) -> None:
        self.dropped += len(self.entries) == MAX_ENTRIES
        self.entries.append(entry)


class ConsoleLog(_Log[Message]):
    def __init__(self, context: BrowserContext, secrets: Secrets) -> None:
        super().__init__(secrets)
        context.on("console", self._logged)
        context.on("weberror", self._thrown)

    def _logged(self, logged: ConsoleMessage) -> None:
        message = self._message(logged.type, logged.text)
        if url := logged.location["url"]:
            message["source"] = f"{self._secrets.shorten(url)}:{logged.location['lineNumber'] + 1}"
        self._add(message)

    def _thrown(self, thrown: WebError) -> None:
        self._add(self._message("error", f"Uncaught {thrown.error.stack or thrown.error.message}"))

    def _message(self, level: str, text: str) -> Message:
        return Message(id=next(self._ids), level=level, text=self._secrets.shorten(text, _MAX_MESSAGE_CHARS))


@dataclass
class Exchange:
    id: int
    request: Request
    may_hold_secret: bool
    status: int | None = None
    content_type: str = ""
    body: bytes | None = None
    note: str | None = "It has not ended yet."


class RequestLog(_Log[Exchange]):
    """Bodies are read as they arrive, since the browser drops them when the page moves on."""

    def __init__(self, context: BrowserContext, secrets: Secrets) -> None:
        super().__init__(secrets)
        self._reading = 0
        context.on("request", self._started)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)

    async def catch_up(self, seconds: float) -> None:
        with anyio.move_on_after(seconds):
            while self._reading:
                await anyio.sleep(_POLL_SECONDS)

    def describe(self, exchange: Exchange, *, with_bodies: bool) -> ApiCall:
        request, hide = exchange.request, self._secrets.hide_within
        described = ApiCall(id=exchange.id, method=request.method, url=hide(request.url), status=exchange.status)
        notes = [exchange.note] if exchange.note else []
        if exchange.content_type:
            described["content_type"] = exchange.content_type.partition(";")[0]
        if with_bodies and (sent := request.post_data_buffer):
            if exchange.may_hold_secret:  # A page may send it encoded in any way.
                notes.append("What it sent is left out, since a secret was typed into the page.")
            elif len(sent) > _MAX_SENT_BYTES:
                notes.append(f"What it sent is left out, since it is over {_MAX_SENT_BYTES:,} bytes.")
            else:
                described["sent"] = hide(_parsed(decode(sent)))
        if with_bodies and exchange.body:
            if isinstance(body := hide(_parsed(decode(exchange.body, exchange.content_type))), str):
                described["text"] = body
            else:
                described["json"] = body
        if notes:
            described["note"] = " ".join(notes)
        return described

    def _started(self, request: Request) -> None:
        if request.resource_type in ("xhr", "fetch"):
            self._add(Exchange(next(self._ids), request, self._secrets.was_typed))

    async def _ended(self, request: Request) -> None:
        if exchange := next((one for one in reversed(self.entries) if one.request is request), None):
            self._reading += 1
            try:
                exchange.note = await self._read(exchange)
            except Error:
                exchange.note = "The page moved on before its body was read."
            finally:
                self._reading -= 1
            self._keep_within_limit()

    async def _read(self, exchange: Exchange) -> str | None:
        """Gives the reason why there is no body, unless that is plain."""
        request = exchange.request
        if response := await request.response():
            exchange.status, exchange.content_type = response.status, response.headers.get("content-type", "")
        if response is None or request.failure:
            return None if exchange.status == 204 else f"It failed: {request.failure}."
        if request.redirected_to or not _TEXTUAL.search(exchange.content_type.partition(";")[0] or "text/"):
            return None
        if (await request.sizes())["responseBodySize"] <= _MAX_BODY_BYTES:
            body = await response.body()
            if len(body) <= _MAX_BODY_BYTES:
                exchange.body = body
                return None
        return f"Its body is over {_MAX_BODY_BYTES:,} bytes. Fetch it with the http server."

    def _keep_within_limit(self) -> None:
        kept = 0
        for exchange in reversed(self.entries):
            kept += len(exchange.body or b"")
            if exchange.body and kept > _MAX_KEPT_BYTES:
                exchange.body, exchange.note = None, "Its body was dropped to make room for later ones."


def _parsed(text: str) -> Any:
    """As JSON if it is that, whatever its label. Some APIs put a guard such as `)]}'` before it."""
    with suppress(ValueError):
        return shallow(pydantic_core.from_json(re.sub(r"^\)\]\}',?|^for ?\(;;\);", "", text), allow_inf_nan=False))
    return text
