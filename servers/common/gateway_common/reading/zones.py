"""Time zones by name, abbreviation or offset."""

import difflib
import functools
import re
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from gateway_common.errors import ToolError

ABBREVIATIONS = {
    "Z": "UTC", "ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles",
    "EDT": "-04:00", "CST": "-06:00", "CDT": "-05:00", "MDT": "-06:00", "PST": "-08:00", "PDT": "-07:00",
    "BST": "+01:00", "CEST": "+02:00", "EEST": "+03:00", "MSK": "+03:00", "IST": "+05:30", "SGT": "+08:00",
    "HKT": "+08:00", "JST": "+09:00", "KST": "+09:00", "AEST": "+10:00", "AEDT": "+11:00",
}  # fmt: skip
SHARED_ABBREVIATIONS = {"BST", "CST", "IST"}

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+−])([01]?\d)(?::?([0-5]\d))?", re.IGNORECASE)


def find_zone(written: str) -> tzinfo:
    name = ABBREVIATIONS.get(written.strip().upper(), written.strip())
    if offset := _OFFSET.fullmatch(name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(size if offset[1] == "+" else -size)
    known, key = _zone_names(), name.lower().replace(" ", "_")
    if key in known:
        return ZoneInfo(known[key])
    nearest = [known[each] for each in difflib.get_close_matches(key[:60], known, n=1)] or ["Europe/Paris"]
    advice = f"Give an IANA name such as {nearest[0]}, or an offset such as +05:30."
    raise ToolError("invalid_timezone", f"{written[:60]!r} is not a time zone. {advice}")


@functools.cache
def _zone_names() -> dict[str, str]:
    """By lower-case name, and by city alone."""
    names = sorted(available_timezones())
    cities = {name.rpartition("/")[2].lower(): name for name in names if not name.startswith(("Etc/", "US/"))}
    return cities | {name.lower(): name for name in names}


def placed(naive: datetime, zone: tzinfo) -> tuple[datetime, list[str]]:
    """A wall-clock time in a zone, with a warning where a change of the clocks makes it unclear."""
    first, second = naive.replace(tzinfo=zone), naive.replace(tzinfo=zone, fold=1)
    before, after = first.utcoffset() or timedelta(), second.utcoffset() or timedelta()
    if before > after:
        return first, ["The clocks went back, so this time came twice; read as the first."]
    if before < after:
        return first + (after - before), ["The clocks skipped this time; read with the offset before the change."]
    return first, []
