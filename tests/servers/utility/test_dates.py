import random
from datetime import datetime, timedelta

import pytest

from gateway_common.reading.dates import Hints, parse

pytestmark = pytest.mark.anyio
NOW = "2026-03-04T10:00:00Z"


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2026-03-04", "2026-03-04"),
        ("2026/3/4", "2026-03-04"),
        ("March 3rd, 2026 at 5pm", "2026-03-03T17:00:00"),
        ("Tue, 03 Mar 2026 10:00:00 +0100", "2026-03-03T10:00:00+01:00"),
        ("2026-03-04 10:00 EST", "2026-03-04T10:00:00-05:00"),
        ("3 July 2026 10:00 Europe/Paris", "2026-07-03T10:00:00+02:00"),
        ("July 3, 2026 10:00 PT", "2026-07-03T10:00:00-07:00"),
        ("Published on March\xa03, 2026 by Ann", "2026-03-03"),
        ("3. März 2026", "2026-03-03"),
        ("2026年3月4日", "2026-03-04"),
        ("13/04/2026", "2026-04-13"),
        ("04/13/26", "2026-04-13"),
        ("04/04/2026", "2026-04-04"),
        ("March 2026", "2026-03"),
        ("Q3 2026", "2026-07"),
        ("March 4-6, 2026", "2026-03-04"),
        ("4.–6. März 2026", "2026-03-04"),
        ("30+ days ago", "2026-02-02"),
        ("2026-03-04 10:00-05:00", "2026-03-04T10:00:00-05:00"),
        ("5pm", "2026-03-04T17:00:00"),
        ("Monday", "2026-03-02"),
        ("yesterday", "2026-03-03"),
        ("Posted 2 days ago", "2026-03-02"),
        ("hace 2 días", "2026-03-02"),
        ("3 hours ago", "2026-03-04T07:00:00+00:00"),
        ("next Friday", "2026-03-06"),
        ("1700000000", "2023-11-14T22:13:20+00:00"),
        ("1700000000000", "2023-11-14T22:13:20+00:00"),
    ],
)
async def test_dates_with_one_reading(utility, text, iso):
    found = await utility.call("parse_date", text=text, relative_to=NOW)
    assert (found["iso"], found["ambiguous"]) == (iso, False)


@pytest.mark.parametrize(
    ("text", "options", "reading"),
    [
        ("03/04/2026", {}, ("2026-03-04", "MDY", "2026-04-03")),
        ("03.04.2026", {}, ("2026-04-03", "DMY", "2026-03-04")),
        ("03/04/2026 10:30", {"language": "en-GB"}, ("2026-04-03T10:30:00", "DMY", "2026-03-04T10:30:00")),
        ("03/04/2026", {"date_order": "DMY"}, ("2026-04-03", "DMY", None)),
        ("2026/03/04", {"date_order": "DMY"}, ("2026-03-04", "YMD", None)),
    ],
)
async def test_an_ambiguous_date_says_which_reading_it_took(utility, text, options, reading):
    found = await utility.call("parse_date", text=text, **options)
    assert (found["iso"], found["date_order"], found["alternative"]) == reading
    assert found["ambiguous"] == bool(reading[2])


@pytest.mark.parametrize(
    "text",
    ["", "hello", "I may go", "12", "31/02/2026", "February 30, 2026", "2026-13-01", "price 12.50", "in 99999 years"],
)
async def test_what_is_no_date(utility, text):
    assert (await utility.failure("parse_date", text=text)).startswith("invalid_date")


@pytest.mark.parametrize("text", ["March 4, 2026 5-7pm", "4 March 2026 10:00-12:00"])
async def test_a_range_of_times_is_refused(utility, text):
    assert "range of times" in await utility.failure("parse_date", text=text)


async def test_written_dates_come_back(utility):
    chance = random.Random(8)
    for _ in range(60):
        day = (datetime(1980, 1, 1) + timedelta(days=chance.randrange(20_000))).date()
        text = day.strftime(chance.choice(["%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d"]))
        assert (await utility.call("parse_date", text=text))["iso"] == day.isoformat(), text


@pytest.mark.parametrize(
    ("date", "options", "iso", "note"),
    [
        ("2026-01-15T12:00:00+01:00", {"tz": "new york"}, "2026-01-15T06:00:00-05:00", None),
        ("2026-07-15 12:00", {"tz": "UTC+5:30"}, "2026-07-15T17:30:00+05:30", "UTC was assumed"),
        ("15 July 2026 noon", {"tz": "utc", "from_tz": "Europe/Paris"}, "2026-07-15T10:00:00+00:00", None),
        ("2026-10-25 02:30", {"tz": "UTC", "from_tz": "Europe/Paris"}, "2026-10-25T00:30:00+00:00", "came twice"),
        ("2026-03-29 02:30", {"tz": "UTC", "from_tz": "Europe/Paris"}, "2026-03-29T01:30:00+00:00", "skipped"),
        ("4 March 2026 10:00 IST", {"tz": "UTC"}, "2026-03-04T04:30:00+00:00", "several zones"),
        ("03/04/2026 10:00 UTC", {"tz": "JST"}, "2026-03-04T19:00:00+09:00", "Read as MDY"),
    ],
)
async def test_time_zones_and_what_was_assumed(utility, date, options, iso, note):
    found = await utility.call("normalize_timezone", date=date, **options)
    assert found["iso"] == iso
    assert note in found["note"] if note else found["note"] is None


async def test_an_unknown_zone_gets_a_suggestion(utility):
    failure = await utility.failure("normalize_timezone", date=NOW, tz="Europe/Berlim")
    assert failure.startswith("invalid_timezone")
    assert "Europe/Berlin" in failure


def test_common_forms_are_read_as_dateparser_reads_them():
    chance = random.Random(4)
    months = ["Jan", "february", "MAR", "May", "December", "3", "04", "12", "13"]
    for _ in range(60):
        month, day = chance.choice(months), chance.choice(["1", "04", "12", "13", "28"])
        gap = " " if month.isalpha() else chance.choice("/-")
        text = gap.join([*chance.sample([day, month], 2), "2026"]) + chance.choice(["", " 9:05", ", 23:59:01"])
        if (day, month) != ("13", "13"):
            assert parse(text, Hints()) == parse(text, Hints(language="en")), text  # A language goes to dateparser.
