"""Text as typed values. Each raises ValueError where the text is not one."""

import json
import math
import re
from datetime import date, datetime
from typing import Any

from dateutil import parser  # type: ignore[import-untyped, unused-ignore]

from gateway_common.nesting import shallow
from gateway_common.prices import parse_price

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
_DAY_AND_MONTH = re.compile(r"(?<![\d./:-])(\d\d?)([./-])(\d\d?)\2\d{2,4}\b")
# The parser reads GMT+2 as POSIX does, two hours behind.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)\s*(?=[-+]\d)")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_LONGEST_DATE = 100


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
    return text.strip().lower() in ("true", "yes", "1")


def to_date(text: str, *, day_first: bool | None = None) -> str:
    """ISO 8601, with a time only if the text has one."""
    text = text.strip()
    for kind in (date, datetime):
        try:
            return kind.fromisoformat(text).isoformat()
        except ValueError:
            continue
    text = _ZONE_BEFORE_OFFSET.sub("", text)
    numeric = _DAY_AND_MONTH.search(text)
    if numeric and day_first is None:
        first, second = int(numeric[1]), int(numeric[3])
        if numeric[2] != "." and first != second and max(first, second) <= 12:
            raise ValueError("either number may be the month; use Coerce:date/dmy or Coerce:date/mdy")
        day_first = numeric[2] == "."
    try:
        # The parser fills what is missing from a default, so two defaults show what that was.
        one, other = (
            parser.parse(
                text[:_LONGEST_DATE], default=default, dayfirst=bool(numeric and day_first), tzinfos=_offset_only
            )
            for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
        )
    except (ValueError, OverflowError):
        raise ValueError("it is not a date alone; use RegexExtract first") from None
    if one.date() != other.date():
        raise ValueError("it lacks a day, a month or a year")
    return str((one if one.hour == other.hour else one.date()).isoformat())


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


def _offset_only(name: str | None, offset: int | None) -> int | None:
    """A name such as CST means several zones, and must not be read as this machine's."""
    return offset
