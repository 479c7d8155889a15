"""Reads dates as people write them, and says so where it had to choose a reading."""

import functools
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.reading.zones import ABBREVIATIONS, SHARED_ABBREVIATIONS, find_zone, placed

Order = Literal["MDY", "DMY", "YMD"]

# Trying all of dateparser's 200 languages takes seconds.
_LANGUAGES = "en es fr de it pt nl ru pl tr sv da cs uk ja zh ko ar hi id vi"
_ISO_DAY = re.compile(r"\d{4}-(?:\d\d-\d\d|W\d\d(?:-\d)?)|\d{8}")
_YEAR_FIRST = re.compile(r"(?<!\d)\d{4}([-/.]) ?(\d\d?)\1 ?\d\d?(?!\d)")
_YEAR_LAST = re.compile(r"(?<![\d:./-])\d\d?(?:([-/.]) ?\d\d?\1 ?(?:\d{4}|\d\d)|/\d\d?)(?![\d/:])")
_TIMESTAMP = re.compile(r"(\d{10}(?:\.\d+)?)|(\d{13})")
_ZONE_NAME = re.compile(r"[(\[]?\b([A-Z][a-z]+(?:/[A-Z][A-Za-z_-]+){1,2}|[ECMP]T)[)\]]?$")
# Left to itself, dateparser takes the 6 of "March 4-6, 2026" for June.
_DAY_RANGE = re.compile(
    r"(?<=[^\W\d]{3} )(?<!(?:mon|tue|wed|thu|fri|sat|sun|day) )\d\d?( ?[-–] ?\d\d?)(?=,? \d{4}|$)"
    r"|^\d\d?\.?( ?[-–] ?\d\d?\.?)(?= [^\W\d]{3})",
    re.IGNORECASE,
)
# No zone is twelve hours or more behind UTC, so the end of "10:00-12:00" is no offset.
_TIME_RANGE = re.compile(
    r" \d\d?(?::\d\d)? ?(?:[ap]m)? ?[-–] ?\d\d?(?::\d\d)? ?[ap]m\b| \d\d?:\d\d ?[-–] ?(?:1[2-9]|2\d):\d\d",
    re.IGNORECASE,
)
# dateparser takes milliseconds for each date, and a list may hold thousands, so the commonest forms go without it.
_PLAIN = re.compile(
    r"(?P<first>\d\d?|[A-Za-z]+)[ ./-](?P<second>\d\d?|[A-Za-z]+)(?:, |[ ./-])(?P<year>[12]\d{3})"
    r"(?:,? (?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d))?)?"
)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, None)}
_AT_LEAST = re.compile(r"(?<=\d)\+(?= [^\W\d])")
_LENGTHS = {"year": 4, "quarter": 7, "month": 7, "week": 10, "day": 10}


class ParsedDate(TypedDict):
    iso: str
    precision: str
    ambiguous: bool
    date_order: Order | None
    alternative: str | None
    note: str | None


@dataclass(frozen=True)
class Hints:
    order: Order | None = None
    language: str | None = None
    zone: str | None = None
    now: str | None = None


@dataclass(frozen=True)
class _Reading:
    moment: datetime
    precision: str
    order: Order | None = None

    @property
    def iso(self) -> str:
        return self.moment.isoformat()[: _LENGTHS.get(self.precision)]


def parse(text: str, hints: Hints, target: str | None = None) -> ParsedDate:
    """With a `target`, the result is an instant in that zone."""
    text = " ".join(text.split())
    if (named := _ZONE_NAME.search(text)) is not None:
        text, hints = text[: named.start()].strip(), replace(hints, zone=named[1])
    if _TIME_RANGE.search(f" {text}"):
        raise ToolError("invalid_date", f"{text[:100]!r} holds a range of times. Give its start or its end.")
    remarks = []
    if days := _DAY_RANGE.search(text):
        text = text[: days.start(days.lastindex or 0)] + text[days.end() :]
        remarks.append("This is a range of days; read as its first.")
    if _AT_LEAST.search(text):
        text = _AT_LEAST.sub("", text)
        remarks.append("The + was left out, so the date is only a bound.")
    zone = find_zone(hints.zone or "UTC")
    readings = _readings(text, hints, _now(hints).astimezone(zone))
    if not readings:
        advice = "Check that the day exists, or give language or date_order."
        raise ToolError("invalid_date", f"{text[:100]!r} cannot be read as a date. {advice}")

    doubts = [f"Read as {readings[0].order}; set date_order to choose."] if len(readings) > 1 else []
    if (name := readings[0].moment.tzname()) in SHARED_ABBREVIATIONS and name in text.upper():
        doubts.append(f"{name} names several zones; read as {ABBREVIATIONS[name]}.")
    if readings[0].moment.tzinfo is None and (target or (hints.zone and readings[0].precision == "time")):
        remarks += [] if hints.zone else ["No zone was given, so UTC was assumed."]
        doubts += placed(readings[0].moment, zone)[1]
        readings = [_Reading(placed(each.moment, zone)[0], "time", each.order) for each in readings]
    if target:
        readings = [_in_zone(each, target) for each in readings]
    taken, *others = readings
    return ParsedDate(
        iso=taken.iso,
        precision=taken.precision,
        ambiguous=bool(doubts),
        date_order=taken.order,
        alternative=others[0].iso if others else None,
        note=" ".join(doubts + remarks) or None,
    )


def _in_zone(reading: _Reading, name: str) -> _Reading:
    try:
        return _Reading(reading.moment.astimezone(find_zone(name)), "time", reading.order)
    except OverflowError:
        raise ToolError("invalid_date", "The result is outside the years 1 to 9999. Give another date.") from None


def _now(hints: Hints) -> datetime:
    try:
        now = datetime.fromisoformat(hints.now) if hints.now else datetime.now(UTC).replace(microsecond=0)
    except ValueError:
        raise ToolError("invalid_date", "relative_to is not ISO 8601. Write it as 2026-03-04T10:00:00Z.") from None
    return now if now.tzinfo else now.replace(tzinfo=find_zone(hints.zone or "UTC"))


def _readings(text: str, hints: Hints, now: datetime) -> list[_Reading]:
    """The likeliest first. There are two where day and month could be swapped."""
    if stamp := _TIMESTAMP.fullmatch(text):
        return [_Reading(datetime.fromtimestamp(float(stamp[0]) / (1000 if stamp[2] else 1), UTC), "time")]
    with suppress(ValueError):
        return [_Reading(datetime.fromisoformat(text), "day" if _ISO_DAY.fullmatch(text) else "time")]
    orders: list[Order | None] = [None]
    if numeric := _YEAR_FIRST.search(text):
        orders = ["YMD"] if int(numeric[2]) <= 12 else []
    elif numeric := _YEAR_LAST.search(text):
        # Dots are never American, and nor are most languages other than English.
        day_first = numeric[1] == "." or (hints.language or "en") not in ("en", "en-US")
        orders = [hints.order] if hints.order else ["DMY", "MDY"] if day_first else ["MDY", "DMY"]
    elif text.isdigit() and len(text) != 4:
        return []
    found = [reading for order in orders if (reading := _read(text, order, hints.language, now))]
    return found[:1] if len({reading.moment for reading in found}) == 1 else found


def _read(text: str, order: Order | None, language: str | None, now: datetime) -> _Reading | None:
    if language is None and (plain := _PLAIN.fullmatch(text)):
        day, month = plain.group("first", "second")
        if day.isalpha() or (month.isdecimal() and order == "MDY"):
            day, month = month, day
        if day.isdecimal() and (month.lower() in _MONTHS or (month.isdecimal() and order in ("MDY", "DMY"))):
            return _plain_reading(plain, day, _MONTHS.get(month.lower()) or int(month), order)
    return _read_any(text, order, language, now)


def _read_any(text: str, order: Order | None, language: str | None, now: datetime) -> _Reading | None:
    from dateparser.date import DateDataParser  # type: ignore[import-untyped]

    settings: dict[str, Any] = {
        "RELATIVE_BASE": now,
        "RETURN_TIME_AS_PERIOD": True,
        "PREFER_DAY_OF_MONTH": "first",
        "TIMEZONE_ABBREVIATIONS": {name: find_zone(name).utcoffset(None) for name in SHARED_ABBREVIATIONS},
        **({"DATE_ORDER": order, "STRICT_DATE_ORDER": "all"} if order else {}),
    }
    # Among other words only a whole date counts, or "I may go" would be one.
    for leniency in ({}, {"IGNORE_SURROUNDING_TEXT": True, "STRICT_PARSING": True}):
        for kind in ("relative-time", "absolute-time"):
            options = settings | leniency | {"PARSERS": [kind]}
            with suppress(OverflowError, ValueError):
                found = DateDataParser(_languages(language), use_given_order=True, settings=options).get_date_data(text)
                if (moment := found.date_obj) is not None:
                    if kind == "relative-time" and moment.tzinfo is None:  # It counts from now, which has a zone.
                        moment = moment.replace(tzinfo=now.tzinfo)
                    moment = moment.replace(month=1, day=1) if found.period == "year" else moment
                    if found.period == "quarter":
                        moment = moment.replace(month=moment.month - (moment.month - 1) % 3, day=1)
                    return _Reading(moment, found.period, order)
    return None


def _plain_reading(plain: re.Match[str], day: str, month: int, order: Order | None) -> _Reading | None:
    hour, minute, seconds = (int(each or 0) for each in plain.group("hour", "minute", "seconds"))
    with suppress(ValueError):
        moment = datetime(int(plain["year"]), month, int(day), hour, minute, seconds)
        return _Reading(moment, "time" if plain["hour"] else "day", order)
    return None


@functools.cache
def _languages(tag: str | None) -> list[str]:
    from dateparser.data.languages_info import language_order  # type: ignore[import-untyped]

    if not tag:
        return _LANGUAGES.split()
    if (code := re.split("[-_]", tag)[0].lower()) not in language_order:
        raise ToolError("invalid_arguments", f"{tag[:20]!r} is not a known language. Give a code such as de or en-GB.")
    return list(dict.fromkeys([code, "en"]))
