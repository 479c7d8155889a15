"""A response as a tool's result."""

import base64
import re
from contextlib import suppress
from typing import Any, NotRequired

import pydantic_core
from typing_extensions import TypedDict

from gateway_common.nesting import shallow
from gateway_common.text import is_binary
from gateway_common.web.charset import decode
from gateway_common.web.fetch import Response

_TEXTUAL = re.compile(r"^text/|json|[/+]xml$|script|urlencoded|yaml")
_BINARY = re.compile(r"^(?:image|audio|video|font)/|pdf|zip")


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


def _is_binary(response: Response) -> bool:
    if _TEXTUAL.search(response.media_type):
        return False
    return bool(_BINARY.search(response.media_type)) or is_binary(response.body[:1024])
