"""Turns `key=value` words into a tool's arguments, guided by its schema."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path
from typing import Any

from gateway.cli.output import note
from gateway.errors import UsageError
from gateway.protocol.codec import MAX_MESSAGE_BYTES, Json, loads
from gateway.text import decode
from gateway.tools.schemas import properties_of, types_of


def read_words(words: list[str], as_json: str | None) -> tuple[Json, dict[str, str]]:
    """What `--args` gives, and each word's text. Checked before anything is installed or started."""
    texts: dict[str, str] = {}
    for word in words:
        key, is_pair, text = word.partition("=")
        if not is_pair or not key:
            raise UsageError(f"{word[:80]!r} is not an argument. Write key=value, or key=@file.")
        if key in texts:
            raise UsageError(f"{key!r} is given twice. For a list, write {key}='[1, 2]'.")
        texts[key] = _text_or_file(text)
    try:
        given = {} if as_json is None else loads(_text_or_file(as_json))
    except ValueError as error:
        raise UsageError(f"""--args is not JSON: {error}. Write it like '{{"key": "value"}}'.""") from None
    if not isinstance(given, dict):
        raise UsageError("""--args must be one JSON object, like '{"key": "value"}'.""")
    return given, texts


def typed(texts: dict[str, str], schema: Json) -> Json:
    properties = properties_of(schema)
    return {key: _value(text, types_of(properties.get(key, {})) - {"null"}) for key, text in texts.items()}


def _value(text: str, types: set[str]) -> Any:
    """Text stays text where the tool takes text, so that `zip=01234` and `name=true` arrive as written."""
    with contextlib.suppress(ValueError):
        value = loads(text.lower() if types == {"boolean"} else text)
        if "string" not in types or (isinstance(value, dict | list) and types & {"object", "array"}):
            return value if types != {"array"} or isinstance(value, list) else [text]
    return [text] if types == {"array"} and not text.startswith(("[", "gateway://")) else text


def _text_or_file(text: str) -> str:
    if not text.startswith("@") or text.startswith("@@"):
        return text.removeprefix("@")
    try:
        with (
            contextlib.nullcontext(sys.stdin.buffer) if text == "@-" else Path(text[1:]).expanduser().open("rb") as file
        ):
            data = file.read(MAX_MESSAGE_BYTES + 1)
    except OSError as error:
        raise UsageError(
            f"Cannot read {text[1:]}: {error.strerror}. For a text that starts with @, write @@."
        ) from None
    if len(data) > MAX_MESSAGE_BYTES:
        raise UsageError(f"{text[1:]} is larger than {MAX_MESSAGE_BYTES >> 20} MB, the limit for a call. Split it.")
    decoded = decode(data)
    if doubt := decoded.doubt:
        note(f"{text[1:]} {doubt}. If its letters come out wrong, save it as UTF-8.")
    return decoded.text
