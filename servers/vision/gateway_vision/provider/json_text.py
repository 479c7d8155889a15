"""Finds the JSON in a model's answer."""

import json
import math
import re
from contextlib import suppress
from typing import Any

from gateway_common.nesting import shallow

_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)


def json_in(text: str) -> Any:
    """The whole text, a code fence in it, or the one object or list among other words. Else a ValueError."""
    candidates = [text, *_FENCED.findall(text)]
    if opening := re.search(r"[{\[]", text):
        candidates.append(text[opening.start() : text.rfind("}" if opening[0] == "{" else "]") + 1])
    for candidate in candidates:
        with suppress(ValueError, RecursionError):
            value = shallow(json.loads(candidate, parse_constant=_finite, parse_float=_finite, strict=False))
            json.dumps(value, ensure_ascii=False).encode()  # Refuses half of a surrogate pair.
            return value
    raise ValueError("the answer is not valid JSON")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a JSON number")
    return number
