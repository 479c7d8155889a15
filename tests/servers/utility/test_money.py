import io
import zipfile
from datetime import date, timedelta

import pytest

from tests.servers.support.client import connect
from tests.servers.support.site import Reply

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
TODAY = date.today()
DAILY = f"""<?xml version="1.0" encoding="UTF-8"?>
<gesmes:Envelope xmlns:gesmes="http://www.gesmes.org/xml/2002-08-01" xmlns="http://www.ecb.int/vocabulary/2002-08-01/eurofxref">
<gesmes:subject>Reference rates</gesmes:subject><Cube><Cube time='{TODAY}'>
<Cube currency='USD' rate='1.25'/><Cube currency='GBP' rate='0.5'/></Cube></Cube></gesmes:Envelope>"""
DOLLARS = {"amount": 10, "from_currency": "usd", "to_currency": "£"}


@pytest.mark.parametrize(
    ("text", "hint", "price"),
    [
        ("Now $1,299.99", None, (1299.99, "$", None)),
        ("$5", "CAD", (5, "$", "CAD")),
        ("−12,50 zł", None, (-12.5, "zł", "PLN")),
        ("Call us", None, (None, None, None)),
    ],
)
async def test_prices(utility, text, hint, price):
    found = await utility.call("parse_price", text=text, currency_hint=hint)
    assert (found["amount"], found["currency"], found["currency_code"]) == price


async def test_the_latest_rates_are_fetched_once_and_kept_for_when_the_bank_is_down(site, tmp_path):
    site.add("/eurofxref-daily.xml", DAILY, Reply(status=503))
    expected = {"amount": 4, "currency": "GBP", "rate": 0.4, "date": str(TODAY)}
    for offline in (False, True):
        async with connect("gateway_utility", {"rates_url": site.origin}, data_dir=tmp_path) as utility:
            for _ in range(2):
                assert await utility.call("convert_currency", **DOLLARS) == expected | {"offline": offline}
    assert len(site.requests) == 2


async def test_a_recent_day_comes_from_the_history_and_nonsense_gives_way_to_the_bundled_rates(site):
    archive, yesterday = io.BytesIO(), TODAY - timedelta(days=1)
    with zipfile.ZipFile(archive, "w") as opened:
        opened.writestr("eurofxref-hist.csv", f"Date,USD,CYP,GBP,\n{TODAY},1,N/A,1,\n{yesterday},2,N/A,1,\n")
    site.add("/eurofxref-hist.zip", archive.getvalue())
    site.add("/eurofxref-daily.xml", "<html>Sign in to the Wi-Fi</html>")
    async with connect("gateway_utility", {"rates_url": site.origin}) as utility:
        assert (await utility.call("convert_currency", **DOLLARS, date=str(yesterday)))["amount"] == 5
        fallback = await utility.call("convert_currency", **DOLLARS)
    assert fallback["offline"]
    assert "2026" < fallback["date"] < str(TODAY)


async def test_a_weekend_takes_fridays_rates(utility):
    assert (await utility.call("convert_currency", **DOLLARS, date="2024-01-07"))["date"] == "2024-01-05"


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"from_currency": "$"}, "unknown_currency"),
        ({"to_currency": "RUB"}, "no_rate"),
        ({"date": "1990-01-01"}, "no_rate"),
        ({"date": "2999-01-01"}, "no_rate"),
    ],
)
async def test_no_rate_is_made_up(utility, change, code):
    assert (await utility.failure("convert_currency", **DOLLARS | change)).startswith(code)
