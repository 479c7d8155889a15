"""Adds records to JSON and JSON Lines. The others stay as they were written, so that no number loses a digit."""

import json
import re
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from gateway_storage.records import Batch, Updates, identity
from gateway_storage.upserts import upsert_rows
from gateway_storage.values import json_text

_SPACE = re.compile(r"\s*")
_SPACE_AND_COMMA = re.compile(r"[\s,]*")
_LINE_END = re.compile(r"\r\n|\r|\n")


def merge_json(text: str, batch: Batch) -> tuple[str, Updates]:
    """The text with the records in it, and what they updated."""
    text = text if text.strip() else "[]\n"
    if not isinstance(json.loads(text), list):
        raise ValueError("it does not hold a list of records")
    end = _line_end(text)

    def indented(item: Any) -> str:
        return json.dumps(item, ensure_ascii=False, indent=2).replace("\n", f"{end}  ")

    opening, closing = text.index("[") + 1, text.rindex("]")
    inside, new, updates = _merge(text[opening:closing].rstrip(), _SPACE_AND_COMMA, batch, indented)
    items = ",".join(filter(None, [inside, *(f"{end}  {each}" for each in new)]))
    return f"[{items}{end if items else ''}]{end}", updates


def merge_lines(text: str, batch: Batch) -> tuple[str, Updates]:
    if text.lstrip().startswith("["):
        raise ValueError("it holds a list, which belongs in a file that ends in .json")
    kept, new, updates = _merge(text.rstrip(), _SPACE, batch, json_text)
    end = _line_end(text)
    return "".join(line + end for line in (kept, *new) if line), updates


def _merge(
    text: str, gap: re.Pattern[str], batch: Batch, write: Callable[[Any], str]
) -> tuple[str, list[str], Updates]:
    """Gives the text with its records updated, the texts of the new records, and the counts of the others."""
    found = list(_values(text, gap))
    if batch.mode != "upsert":
        return text, [write(record) for record in batch.records], Updates()

    def identify(item: Any) -> Hashable:
        return identity(item, batch.key) if isinstance(item, dict) else None

    items = [item for item, _, _ in found]
    updates = upsert_rows(items, batch, identify)
    given = set(map(identify, batch.records))
    pieces, done = [], 0
    for item, start, end in found:
        if identify(item) in given:
            pieces += [text[done:start], write(item)]
            done = end
    return "".join(pieces) + text[done:], [write(item) for item in items[len(found) :]], updates


def _values(text: str, gap: re.Pattern[str]) -> Iterator[tuple[Any, int, int]]:
    """Each with its start and its end."""
    decoder, end = json.JSONDecoder(), 0
    while (skipped := gap.match(text, end)) and skipped.end() < len(text):
        value, end = decoder.raw_decode(text, skipped.end())
        yield value, skipped.end(), end


def _line_end(text: str) -> str:
    found = _LINE_END.search(text)
    return found[0] if found else "\n"
