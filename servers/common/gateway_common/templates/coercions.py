"""Text as typed values. Each raises ValueError where the text is not one."""

import json
import math
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from gateway_common.errors import ToolError
from gateway_common.nesting import shallow
from gateway_common.prices import parse_price
from gateway_common.reading import dates
from gateway_common.reading.symbols import TICK

_PLAIN_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_GROUPED_NUMBER = re.compile(r"[-+−]?(?:\d{1,3}(?:[,.'’\s]\d{2,3})*[,.'’\s]\d{3}|\d+)(?:[.,]\d+)?")
_NUMBER_AMONG_WORDS = re.compile(
    r"""
    (?P<minus> (?<![\w.,]) [-–] | −\s? )?                    # The hyphen of A-12 is none.
    (?P<digits>
        (?: [1-9]\d? (?:,\d\d)+ ,\d{3} | [1-9]\d{0,2} (?P<gap>[,.'’\s]) \d{3} (?:(?P=gap)\d{3})* ) (?!\d) (?:[.,]\d+)?
      | \d+ (?:[.,]\d+)?
      | (?<![\w.,]) [.,]\d+
    )
    (?P<scale> [kKM]\b )?
    """,
    re.VERBOSE,
)
_SCALES = {"k": 10**3, "m": 10**6}
_WITH_DOTS = re.compile(r"\d\. ?\d\d?\. ?\d\d")  # Such a date starts with its day everywhere.
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_LONGEST_DATE = 500


def to_number(text: str) -> float:
    text = text.strip()
    if _PLAIN_NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else _finite(text)
    if _GROUPED_NUMBER.fullmatch(text) and (amount := parse_price(text).amount) is not None:
        return int(amount) if amount.as_tuple().exponent == 0 else _finite(amount)
    raise ValueError("it is not a number alone; use ParsePrice, or RegexExtract first")


def first_number(text: str) -> float:
    """The first number among words, as in `1 299 reviews`, `-5 °C` or `1.2k stars`."""
    if not (found := _NUMBER_AMONG_WORDS.search(text)):
        raise ValueError("it holds no number")
    number = to_number(re.sub(r"^,", ".", found["digits"]))
    if found["scale"]:
        number = round(number * _SCALES[found["scale"].lower()])
    return -number if found["minus"] else number


def to_boolean(text: str) -> bool:
    return text.strip().lower() in ("true", "yes", "1", TICK, "✔")


def to_date(text: str, *, order: dates.Order | None = None) -> str:
    """ISO 8601, as `utility.parse_date` reads it. Where that would have to guess the day, this fails."""
    text = text.strip()[:_LONGEST_DATE]
    try:
        found = dates.parse(text, dates.Hints(order))
    except ToolError:
        raise ValueError("it is not one date; use RegexExtract first") from None
    if found["alternative"] and not _WITH_DOTS.search(text):
        raise ValueError("either number may be the month; use Coerce:date/dmy or Coerce:date/mdy")
    if found["precision"] not in ("day", "time") or _lacks_year(text, order, found["iso"]):
        raise ValueError("it lacks a day, a month or a year")
    return found["iso"]


def _lacks_year(text: str, order: dates.Order | None, iso: str) -> bool:
    """Read at another time, `March 4` changes only its year, where `yesterday` changes its day too."""
    if iso[:4] in text:
        return False
    try:
        later = dates.parse(text, dates.Hints(order, now=(datetime.now(UTC) + timedelta(days=500)).isoformat()))["iso"]
    except ToolError:  # February 29
        return True
    return later[:4] != iso[:4] and later[4:10] == iso[4:10]


def to_amount(text: str) -> float:
    if (amount := parse_price(text).amount) is None:
        raise ValueError("it holds no price")
    return _finite(amount)


def to_currency(text: str) -> str:
    price = parse_price(text)
    if currency := price.code or price.currency:
        return currency
    raise ValueError("it names no currency")


def from_json(text: str) -> Any:
    try:
        value = shallow(json.loads(text, strict=False, parse_float=_finite, parse_constant=_finite))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    # A site that cuts a teaser inside an emoji leaves half of it, which no reply can carry.
    return json.loads(_HALF_CHARACTER.sub("\ufffd", json.dumps(value, ensure_ascii=False)))


def _finite(number: Any) -> float:
    if math.isfinite(value := float(number)):
        return value
    raise ValueError("it holds a number that JSON cannot")
