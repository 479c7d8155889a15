"""Reads the bodies of successes and failures, in each provider's shape."""

import json
from dataclasses import dataclass
from typing import Any

from gateway_common.text import well_formed

_MAX_MESSAGE_CHARS = 400


@dataclass(frozen=True)
class Answer:
    text: str
    finish_reason: str | None
    refusal: str | None
    usage: dict[str, int]


@dataclass(frozen=True)
class Complaint:
    message: str
    code: str = ""
    parameter: str = ""


def read_answer(body: bytes) -> Answer | None:
    """None where the body is not a chat completion."""
    try:
        reply = json.loads(body)
        choice = reply["choices"][0]
        message, finish = choice["message"], choice.get("finish_reason")
        refusal = message.get("refusal") or ("its content filter stopped it" if finish == "content_filter" else None)
        usage = {name: count for name, count in (reply.get("usage") or {}).items() if isinstance(count, int)}
        return Answer(_text_of(message.get("content")), finish and str(finish), refusal and str(refusal), usage)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _text_of(content: Any) -> str:
    if isinstance(content, list):  # Reasoning models put their thinking in parts of another type.
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    text: str = (content or "").strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2].strip()
    return well_formed(text)


def read_complaint(text: str) -> Complaint:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return Complaint(_short(text))
    if isinstance(body, list) and body:  # Gemini.
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body.get("detail") or body
    if not isinstance(body, dict):
        return Complaint(_short(str(body)))
    code = body.get("code") or body.get("type") or ""
    return Complaint(_short(str(body.get("message") or body)), str(code), str(body.get("param") or ""))


def _short(text: str) -> str:
    return " ".join(text.split())[:_MAX_MESSAGE_CHARS].rstrip(".")
