"""Making and reading tool results."""

import re
from typing import Any

from gateway.errors import ToolError
from gateway.protocol.codec import Json, as_object, dumps_text, loads

NOTE_KEY = "gateway/note"
# A bare list or string has no place for a warning, so that comes as a further text block which starts like this.
WARNING = "Warning: "


def result_of(value: Any) -> Json:
    """Structured content, with the same JSON as text."""
    structured = value if isinstance(value, dict) else {"result": value}
    return {"content": [{"type": "text", "text": dumps_text(structured)}], "structuredContent": structured}


def blocks_of(result: Json) -> list[Json]:
    content = result.get("content")
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def text_of(result: Json) -> str:
    """The tool's own text, without the gateway's notes."""
    texts = (block for block in blocks_of(result) if block.get("type") == "text" and not is_note(block))
    return "\n".join(str(block.get("text", "")) for block in texts)


def with_note(result: Json, note: str) -> Json:
    """Adds a text block for the model to read, which programs that ask for the value do not see."""
    block = {"type": "text", "text": note, "_meta": {NOTE_KEY: True}}
    return {**result, "content": [*blocks_of(result), block]}


def is_note(block: Json) -> bool:
    return NOTE_KEY in as_object(block.get("_meta"))


def warnings_of(result: Json) -> list[str]:
    """What a program would miss if it took only a part of the value: the tool's warnings and the gateway's notes."""
    structured = result.get("structuredContent")
    own = as_object(structured).get("warnings")
    texts = [text for text in own if isinstance(text, str)] if isinstance(own, list) else []
    for block in blocks_of(result):
        text = str(block.get("text", ""))
        if is_note(block) or (structured is not None and text.startswith(WARNING)):
            texts.append(text.removeprefix(WARNING))
    return texts


def unwrapped(structured: Any) -> Any:
    return structured["result"] if isinstance(structured, dict) and structured.keys() == {"result"} else structured


def parsed(text: str) -> Any:
    """The object or list that `text` spells, else the text: many servers send JSON only this way."""
    if text.lstrip()[:1] not in ("{", "["):
        return text
    try:
        return loads(text)
    except ValueError:
        return text


def value_of(result: Json) -> Any:
    """What a program wants from a result: its structured content, else its text, else its blocks."""
    if result.get("structuredContent") is not None:
        return unwrapped(result["structuredContent"])
    blocks = [block for block in blocks_of(result) if not is_note(block)]
    return parsed(text_of(result)) if all(block.get("type") == "text" for block in blocks) else blocks


def raise_if_failed(result: Json) -> None:
    if result.get("isError"):
        structured = as_object(result.get("structuredContent"))
        text = text_of(result) or dumps_text(structured)
        code = structured.get("error")
        is_code = isinstance(code, str) and re.fullmatch(r"\w+", code)
        raise ToolError(str(code) if is_code else "tool_error", text, result)
