"""A response as a tool's result."""

import base64
import re
from contextlib import suppress
from typing import Any, NotRequired

import pydantic_core
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.nesting import shallow
from gateway_common.text import is_binary
from gateway_common.web.charset import decode
from gateway_common.web.fetch import Response

_TEXTUAL = re.compile(r"^text/|json|[/+]xml$|script|urlencoded|yaml")
_BINARY = re.compile(r"^(?:image|audio|video|font)/|pdf|zip")
_MAX_SHELL_CHARS = 50_000
_MAX_PARSED_CHARS = 300_000


class Answer(TypedDict):
    status: int
    ok: bool
    url: str
    headers: dict[str, str]
    text: NotRequired[str]
    json: NotRequired[Any]
    base64: NotRequired[str]
    attempts: int
    proxy: NotRequired[str]


def describe(response: Response, attempts: int, proxy: str | None) -> Answer:
    answer = Answer(
        status=response.status,
        ok=200 <= response.status < 300,
        url=response.url,
        headers=dict(response.headers),
        attempts=attempts,
    )
    if proxy:
        answer["proxy"] = proxy
    if _is_binary(response):
        answer["base64"] = base64.b64encode(response.body).decode()
        return answer
    answer["text"] = decode(response.body, response.headers.get("content-type", ""), response.fallback_encodings)
    if "json" in response.media_type:
        with suppress(ValueError):
            answer["json"] = shallow(pydantic_core.from_json(answer["text"], allow_inf_nan=False))
    return answer


def page_warnings(answer: Answer, asked: str, media_type: str) -> tuple[str, ...]:
    """Of a login form or an empty shell in place of the page. Most pages are ruled out without being parsed."""
    text = answer.get("text", "")
    is_suspect = answer["url"] != asked or "password" in text or (len(text) < _MAX_SHELL_CHARS and "<script" in text)
    if not (answer["ok"] and media_type == "text/html" and is_suspect and len(text) < _MAX_PARSED_CHARS):
        return ()
    from gateway_common.reading.notices import find_notices
    from gateway_common.reading.page import Page

    try:
        return find_notices(Page(text, answer["url"]), asked).warnings
    except ToolError:  # It is too deeply nested to be either.
        return ()


def _is_binary(response: Response) -> bool:
    if _TEXTUAL.search(response.media_type):
        return False
    return bool(_BINARY.search(response.media_type)) or is_binary(response.body[:1024])
