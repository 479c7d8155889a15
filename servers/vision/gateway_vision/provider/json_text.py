"""Finds the JSON in a model's answer."""

import json
import math
import re
from contextlib import suppress
from typing import Any

from gateway_common.nesting import shallow

_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)
_OPENING = re.compile(r"[{\[]")
_ASIDE = re.compile(r'[{\[][^{}\[\]"]*[}\]]')  # Such as [see below].


def json_in(text: str) -> Any:
    """The whole text, a code fence in it, or the longest object or list among other words. Else a ValueError."""
    for candidate in (text, *_FENCED.findall(text), _longest_value(text)):
        with suppress(ValueError, RecursionError):
            value = shallow(json.loads(candidate, parse_constant=_finite, parse_float=_finite, strict=False))
            json.dumps(value, ensure_ascii=False).encode()  # Refuses half of a surrogate pair.
            return value
    raise ValueError("the answer is not valid JSON")


def _longest_value(text: str) -> str:
    """Nothing if any is broken, since a whole part of an answer that was cut off would pass for all of it."""
    longest, end = "", 0
    while opening := _OPENING.search(text, end):
        try:
            _, end = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
            longest = max(longest, text[opening.start() : end], key=len)
        except (ValueError, RecursionError):
            if not (aside := _ASIDE.match(text, opening.start())):
                return ""
            end = aside.end()
    return longest


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a JSON number")
    return number
