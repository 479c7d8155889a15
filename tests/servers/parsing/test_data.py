import json

import pytest

pytestmark = pytest.mark.anyio
RELEASES = "<h2>Latest Releases</h2><ul><li>v0.100.0 - November 2024<li>v0.99.0 - October 2024</ul>"
SUPPORT = """<table><caption>Browser Support</caption><tr><th>Browser<th>Version<th>Support
<tr><td>Chrome<td>90+<td>Yes<tr><td>Firefox<td>88+<td>Yes</table>"""


def block(text):
    return f"<script type='application/ld+json'>{text}</script>"


async def test_tables_have_keyed_rows(parsing, site):
    url = site.add("/", SUPPORT)
    found = await parsing.call("extract_data", url=url, extract_type="table", reasoning="Get package info")
    assert (found["type"], found["source"]) == ("table", url)
    assert found["tables"] == [
        {
            "caption": "Browser Support",
            "headers": ["Browser", "Version", "Support"],
            "rows": [
                {"Browser": "Chrome", "Version": "90+", "Support": "Yes"},
                {"Browser": "Firefox", "Version": "88+", "Support": "Yes"},
            ],
        }
    ]


async def test_lists_have_titles_and_menus_come_last(parsing, site):
    url = site.add("/", f"<nav><ul><li>Home</ul></nav>{RELEASES}")
    assert (await parsing.call("extract_data", url=url, extract_type="list", reasoning="Get releases"))["lists"] == [
        {"title": "Latest Releases", "items": ["v0.100.0 - November 2024", "v0.99.0 - October 2024"], "nested": False},
        {"title": None, "items": ["Home"], "nested": False},
    ]


@pytest.mark.parametrize(
    ("html", "items"),
    [
        (
            "<ol><li>a<ul><li>b<ul><li>c</ul></ul><li>d</ol>",
            [{"text": "a", "items": [{"text": "b", "items": ["c"]}]}, "d"],
        ),
        ("<ul><li>a</li><ul><li>b</li></ul></ul>", [{"text": "a", "items": ["b"]}]),
        (
            "<dl><dt>os:<dd>Files<dd>Paths<div><dt>re<dt>regex<dd>Patterns</div></dl>",
            ["os: Files", "os: Paths", "re, regex: Patterns"],
        ),
    ],
)
async def test_nested_and_definition_lists(parsing, html, items):
    assert [
        each["items"] for each in (await parsing.call("extract_data", html=html, extract_type="list"))["lists"]
    ] == [items]


async def test_fields(parsing, site):
    html = "<h1 class=product-name>Premium\x08 Plan</h1><p class=price>$99.00<li>Feature 1<li>Feature 2"
    selectors = {"price": ".price", "title": "h1.product-name", "features": "li", "logo": "img@src"}
    found = await parsing.call("extract_data", url=site.add("/", html), extract_type="fields", selectors=selectors)
    assert found["data"] == {
        "price": "$99.00",
        "title": "Premium Plan",
        "features": ["Feature 1", "Feature 2"],
        "logo": None,
    }
    assert "needs selectors" in await parsing.failure("extract_data", html=html, extract_type="fields")


@pytest.mark.parametrize(
    ("text", "items", "warning"),
    [
        ('[{"a": 1}, {}, null, {"b": NaN}]', [{"a": 1}, {"b": None}], None),
        ('//<![CDATA[\n{"a": "x\ny\\u0007\\ud83d"};{"b": "//c"}\n//]]>', [{"a": "x\ny"}, {"b": "//c"}], None),
        ('<!-- {"a": 1} -->', [{"a": 1}], None),
        ("{&quot;a&quot;: 1}", [{"a": 1}], None),
        ('{"@type": "Book", "name": "Emma",}', [{"@type": "Book", "name": "Emma"}], "repaired"),
        ("{not json", [], "skipped"),
        pytest.param('{"@type": "A", "a":' * 300 + "1" + "}" * 300, [], "skipped", id="deep"),
        pytest.param("[" * 100_000, [], "skipped", id="deeper"),
    ],
)
async def test_an_odd_json_ld_block_costs_nothing_else(parsing, text, items, warning):
    good = {"@type": "Product", "name": "Tea"}
    found = await parsing.call("extract_data", html=block(text) + block(json.dumps(good)), extract_type="json-ld")
    assert found["json_ld"] == [*items, good]
    assert found["warnings"] == ([f"JSON-LD block 1 is malformed and was {warning}."] if warning else [])


async def test_microdata(parsing):
    html = """<div itemscope itemtype=https://schema.org/Product itemref=far><b itemprop="name title">Tea</b>
        <img itemprop=image src=a.png><img itemprop=image src=b.png><div itemprop=description><p>Hot.<p>Green.</div>
        <p itemprop=offers itemscope id=offer itemref=offer><data itemprop=price value=4>four</data></div>
        <time id=far itemprop=releaseDate datetime=2026-01-02>Friday</time>"""
    found = await parsing.call("extract_data", html=html, url="https://example.com/", extract_type="microdata")
    properties = {
        "name": "Tea",
        "title": "Tea",
        "image": ["https://example.com/a.png", "https://example.com/b.png"],
        "description": "Hot.\n\nGreen.",
        "offers": {"properties": {"price": "4"}},
        "releaseDate": "2026-01-02",
    }
    assert found["microdata"] == [{"type": "https://schema.org/Product", "properties": properties}]


async def test_auto_gives_every_kind_and_max_items_caps_each(parsing):
    cards = "".join(f"<div class=plan><h3>Plan {n}</h3><b>${n}</b></div>" for n in range(3))
    html = block('{"@type": "WebSite"}') + SUPPORT + RELEASES + cards + "<p itemscope>Hi"
    found = await parsing.call("extract_data", html=html, reasoning="Get all structured data")
    assert [len(found[kind]) for kind in ("json_ld", "microdata", "records", "tables", "lists")] == [1] * 5
    capped = await parsing.call("extract_data", html=html, max_items=1)
    assert (found["truncated"], capped["truncated"]) == (False, True)
    assert [
        len(capped[kind][0][key]) for kind, key in [("records", "rows"), ("tables", "rows"), ("lists", "items")]
    ] == [1] * 3


def listing(number, pager):
    cards = "".join(f"<div class=card><h2>Item {number}{n}</h2><b>${number}{n}</b></div>" for n in range(3))
    return f"{block('{}')}<table><tr><th>N<tr><td>{number}</table>{cards}{pager}"
