"""JSON-LD, each block read by itself so that a broken one costs nothing else."""

import html
import json
import math
import re
from contextlib import suppress
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from gateway_common.nesting import shallow
from gateway_common.reading.text import without_controls
from gateway_common.text import well_formed

SELECTOR = 'script[type*="ld+json" i]'

_WRAPPING = re.compile(r"\A(?:\s|<!--.*?-->(?=\s*[\[{])|<!--|//[^\n]*|/\*.*?\*/|<!\[CDATA\[)*+", re.DOTALL)
_BETWEEN_VALUES = re.compile(r"(?:[\s,;]|//[^\n]*|/\*.*?\*/|\]\]>|-->)*+", re.DOTALL)
_MAX_REPAIRED_CHARS = 200_000  # Repairing is slow.


def find_json_ld(tree: LexborHTMLParser) -> tuple[list[dict[str, Any]], list[str]]:
    """The items, and a warning for each block that is not valid JSON."""
    items, warnings = [], []
    for number, script in enumerate(tree.css(SELECTOR), 1):
        text = _WRAPPING.sub("", script.text())
        if re.match(r"[\[{\s]*&(?:quot|#34|#x22);", text):
            text = html.unescape(text)
        try:
            found = _objects(_values(text))
        except (ValueError, RecursionError):
            found = _repaired(text)
            warnings.append(f"JSON-LD block {number} is malformed and was {'repaired' if found else 'skipped'}.")
        items += found
    return items, warnings


def _values(text: str) -> list[Any]:
    """Some sites put several in one block."""
    decoder = json.JSONDecoder(strict=False)
    values, position = [], 0
    while position < len(text):
        value, end = decoder.raw_decode(text, position)
        values.append(value)
        gap = _BETWEEN_VALUES.match(text, end)
        position = gap.end() if gap else end
    return values


def _repaired(text: str) -> list[dict[str, Any]]:
    import json_repair

    if len(text) <= _MAX_REPAIRED_CHARS:
        with suppress(ValueError, RecursionError):
            # Repair makes something of any text, so keep only what still looks like linked data.
            objects = _objects([json_repair.loads(text)])
            return [
                item
                for item in objects
                if "@graph" in item or ("@type" in item and len(item.keys() - {"@context"}) > 1)
            ]
    return []


def _objects(values: list[Any]) -> list[dict[str, Any]]:
    flat = (item for value in shallow(values) for item in (value if isinstance(value, list) else [value]))
    return [_tidied(item) for item in flat if item and isinstance(item, dict)]


def _tidied(value: Any) -> Any:
    """Without control characters, halves of emoji, and numbers that JSON cannot carry."""
    if isinstance(value, str):
        return well_formed(without_controls(value), "ignore")
    if isinstance(value, dict):
        return {_tidied(key): _tidied(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_tidied(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
