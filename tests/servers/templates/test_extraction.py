import html as markup
import random

import pytest

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

URL = "https://shop.example/tea/list"
SHOP = """<title>Shop</title><h1> Tea<b>pots</b>
    <script>ignored()</script><br>&amp; cups</h1>
<table><tr><th>Ships</th><td>Today</td></tr></table>
<ul>
  <li class="card" data-sku="A1" @click="x"><a href="kettle?a=1&amp;b=2"><h2>Kettle</h2></a><p>€1.299,50</p>
    <img srcset="s.jpg 1x, /l,1.jpg 2x"><i>steel</i><i>big</i></li>
  <li class="card" data-sku="B2"><a href="/mug"><h2>Mug</h2></a><p>Sold out</p><i>clay</i><fb:like></fb:like></li>
</ul>
<script type="application/ld+json">{"name": "a  b", "offers": [1]}</script>"""


def xpath(expression, **more):
    return {"selector_xpath": expression, **more}


def css(selector, **more):
    return {"selector_css": selector, **more}


@pytest.fixture
def apply(templates, create):
    async def apply(html, **regions):
        return await templates.call("apply_template", template_id=await create(**regions), html=html, url=URL)

    return apply


@pytest.mark.parametrize(
    ("region", "expected"),
    [
        ("h1", "Teapots & cups"),
        ("h2", ["Kettle", "Mug"]),
        ("h2, li h2", ["Kettle", "Mug"]),
        ('li:contains("Mug") p', "Sold out"),
        (css("h2", matches="first"), "Kettle"),
        (css("title", matches="all"), ["Shop"]),
        (css("li", attribute="DATA-SKU"), ["A1", "B2"]),
        (css("a", attribute="href"), ["https://shop.example/tea/kettle?a=1&b=2", "https://shop.example/mug"]),
        (css("img", attribute="srcset"), "https://shop.example/tea/s.jpg 1x, https://shop.example/l,1.jpg 2x"),
        (css("tr", extract="html"), "<th>Ships</th><td>Today</td>"),
        (css("body > script", transformations=["ParseJson"]), {"name": "a  b", "offers": [1]}),
        (css("i", transformations=["Filter:l"]), ["steel", "clay"]),
        (xpath("/html/body/table/tbody/tr[th='Ships']/td"), "Today"),
        (xpath("//h1"), "Teapots & cups"),
        (xpath("//li[2]/a/@href"), "https://shop.example/mug"),
        (xpath("//li[2]/a", attribute="href"), "https://shop.example/mug"),
        (xpath("//h2/text()"), ["Kettle", "Mug"]),
        (xpath("count(//li)"), 2),
        (xpath("substring-before(//li[2]/p, ' ')"), "Sold"),
    ],
)
async def test_what_a_region_reads(apply, region, expected):
    result = await apply(SHOP, value=region)
    assert (result["data"], result["metadata"]["errors"]) == ({"value": expected}, [])


async def test_links_follow_the_base_tag_in_html_too(apply):
    page = "<base href='/cdn/'><div><a href='a'>A</a><!-- c --></div>"
    result = await apply(page, body=css("div", extract="html"), link=css("[href='a']", attribute="href"))
    link = "https://shop.example/cdn/a"
    assert result["data"] == {"body": f'<a href="{link}">A</a><!-- c -->', "link": link}


async def test_regions_that_stop_matching_are_reported_and_the_rest_are_read(apply):
    result = await apply(
        SHOP,
        gone=".old",
        moved=css(".old", selector_xpath="//td"),
        broken=css("td", transformations=["Coerce:number"]),
        slow=css("title", transformations=["Regex:.+/" + "a" * 60, "Filter:^(a|aa)+b?(?<=c)$"]),
        fine=css("th", selector_xpath="//td"),
    )
    assert result["data"] == {"gone": None, "moved": "Today", "broken": None, "slow": None, "fine": "Ships"}
    report = result["metadata"]
    assert list(report["region_status"].values()) == ["no_match", "ok", "failed", "failed", "ok"]
    assert (report["regions_successful"], report["total_regions"]) == (2, 5)
    assert report["errors"][0] == "gone: Nothing matches .old."
    assert report["errors"][1].startswith("broken: Coerce:number failed on 'Today'")
    assert "took too long" in report["errors"][2]
    assert [warning.partition(":")[0] for warning in report["warnings"]] == ["moved"]


@pytest.mark.parametrize(
    ("steps", "text", "expected"),
    [
        (["trim"], " a b\n", "a b"),
        (["LOWERCASE"], "ÉA", "éa"),
        (["Uppercase"], "éa", "ÉA"),
        (["RemoveWhitespace"], " a\xa0b\n", "ab"),
        (["normalize_whitespace"], " a \n b ", "a b"),
        (["StripHtml"], "<p title='>'>a<b>b</b></p><p>1 < 2</p><style>x</style>", "ab 1 < 2"),
        (["StripHtml", "DecodeHtml"], "<i>&amp;lt; &eacute;&#x41;</i>", "&lt; éA"),
        (["ParseJson"], '{"a": [1, null]}', {"a": [1, None]}),
        ([r"Regex:(\d+)-(?<b>\d+)/${b}/$1$$\n"], "1-2 3-4", r"2/1$\n 4/3$\n"),
        ([r"regex:\//"], "a/b", "ab"),
        ([r"RegexExtract:/p/(\d+)/1"], "/p/42/x", "42"),
        ([r"RegexExtract:\d+"], "No 42", "42"),
        (["Filter:^In"], "In stock", "In stock"),
        (["Coerce:Number"], " 42 ", 42),
        (["Coerce:number"], "-1,299.50", -1299.5),
        (["Coerce:number"], "1 299", 1299),
        (["Coerce:number"], "4,5", 4.5),
        (["Coerce:number", "Coerce:string"], "007", "7"),
        (["Coerce:boolean"], "Yes", True),
        (["Coerce:boolean"], "maybe", False),
        (["Coerce:date"], "2026-03-04T05:06:07Z", "2026-03-04T05:06:07+00:00"),
        (["Coerce:date"], "March 4th, 2026", "2026-03-04"),
        (["Coerce:date"], "04.03.2026", "2026-03-04"),
        (["Coerce:date"], "Wed, 04 Mar 2026 17:30 GMT", "2026-03-04T17:30:00+00:00"),
        (["Coerce:date"], "4 Mar 2026 17:30 GMT+2", "2026-03-04T17:30:00+02:00"),
        ([r"Regex:(\d+)p/\1 pence"], "50p", "50 pence"),
        (["ParseJson"], r'["cut \ud83d"]', ["cut \ufffd"]),
        (["Coerce:date"], "March 4-6, 2026", "2026-03-04"),
        (["Coerce:date"], "2026-03-04 10:00 EST", "2026-03-04T10:00:00-05:00"),
        (["Coerce:date"], "4. März 2026", "2026-03-04"),
        (["Coerce:date"], "March 4", None),
        (["ParsePrice"], ",75 €", 0.75),
        (["Coerce:date/dmy"], "04/03/2026", "2026-03-04"),
        (["ParsePrice"], "Now 1.299,50 €", 1299.5),
        (["ParsePrice:currency"], "Now 1.299,50 €", "EUR"),
        (["Coerce:number"], "$5", None),
        (["Coerce:number"], "1e999", None),
        (["Coerce:date"], "March 2026", None),
        (["Coerce:date"], "04/03/2026", None),
        (["ParseJson"], "NaN", None),
        (["ParseJson"], "[" * 100 + "]" * 100, None),
        (["ParsePrice"], "Sold out", None),
        (["Filter:^In"], "Out", None),
        ([r"RegexExtract:(\d)/1"], "none", None),
    ],
)
async def test_transformations(apply, steps, text, expected):
    result = await apply(f'<p title="{markup.escape(text)}">', value=css("p", attribute="title", transformations=steps))
    assert repr(result["data"]["value"]) == repr(expected)
    assert bool(result["metadata"]["errors"]) == (expected is None)


@pytest.mark.parametrize("root", ["li.card", "//li"])
async def test_a_batch_reads_each_region_within_its_item(templates, create, root):
    template_id = await create(
        sku=css(":scope", attribute="data-sku"),
        name="ul > .card h2",
        from_top=xpath("string(//li//h2)"),
        tags=css(":scope > i", matches="all"),
        price=xpath("./p", transformations=["ParsePrice"]),
        next=xpath("following-sibling::li/@data-sku"),
    )
    batch = await templates.call("extract_batch", template_id=template_id, html=SHOP, url=URL, root_selector=root)
    assert [item["data"] for item in batch["results"]] == [
        {"sku": "A1", "name": "Kettle", "from_top": "Kettle", "tags": ["steel", "big"], "price": 1299.5, "next": "B2"},
        {"sku": "B2", "name": "Mug", "from_top": "Mug", "tags": ["clay"], "price": None, "next": None},
    ]
    assert [item["successful_regions"] for item in batch["results"]] == [6, 4]
    assert batch["metadata"]["errors"][0].startswith("price (1 of 2 items): ParsePrice failed on 'Sold out'")

    empty = await templates.call("extract_batch", template_id=template_id, html=SHOP, root_selector=".old")
    assert (empty["results"], empty["metadata"]["errors"]) == ([], ["Nothing matches the root selector .old."])


async def test_css_and_xpath_agree_on_tag_soup(templates, create):
    template_id = await create(by_css="div > b", by_xpath=xpath("//div/b"))
    chance = random.Random(3)
    pieces = ["<div>", "</div>", "<b>", "</b>", "<p>", "<table>", "<td>", "</table>", "<svg>", "<a {x}=1 :y>", "<x'y>"]
    pieces += ["<!-- c -->", "é", "\x01", " x ", "&#0;"]
    matched = 0
    for _ in range(60):
        page = "".join(chance.choices(pieces, k=40))
        data = (await templates.call("apply_template", template_id=template_id, html=page))["data"]
        assert data["by_css"] == data["by_xpath"], page
        matched += data["by_css"] is not None
    assert matched > 20


async def test_a_page_is_fetched_and_decoded_when_there_is_no_html(templates, create, site):
    url = site.add("/a/", "<meta charset=windows-1252><a href=b>Café</a>".encode("cp1252"))
    template_id = await create(name="a", link=css("a", attribute="href"))
    result = await templates.call("apply_template", template_id=template_id, url=url)
    assert result["data"] == {"name": "Café", "link": f"{url}b"}


@pytest.mark.parametrize(
    ("page", "code"),
    [
        ({}, "invalid_arguments"),
        ({"html": "<p>", "url": "shop"}, "invalid_url"),
        ({"html": "%PDF-1.7"}, "not_html"),
        ({"html": "<div>" * 100_000}, "too_complex"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_what_is_no_page_is_refused(templates, create, page, code):
    assert (await templates.failure("apply_template", template_id=await create(a="p"), **page)).startswith(code)


async def test_a_selector_is_inspected(templates):
    found = await templates.call("inspect_selector", html=SHOP, selector_css=".old", selector_xpath="//h2")
    assert (found["selector_type"], found["match_count"], found["preview"]) == ("xpath", 2, ["Kettle", "Mug"])
    missing = await templates.call("inspect_selector", html=SHOP, selector_css=".old")
    assert (missing["valid"], missing["matched"]) == (True, False)
    invalid = await templates.call("inspect_selector", html=SHOP, selector_css="li[")
    assert (invalid["valid"], "not a CSS selector" in invalid["problem"]) == (False, True)


async def test_raised_cents_an_empty_link_and_an_item_of_the_same_tag_as_its_part(templates, create):
    template_id = await create(price=css("div", transformations=["ParsePrice"]), image=css("img", attribute="src"))
    prices = ["$19<sup>99</sup>", "1.299 <i class=price-cents>50</i> €", "$5.<sup>25</sup>"]
    html = "".join(f"<div class=card><div>{price}</div><img src=''></div>" for price in prices)
    batch = await templates.call("extract_batch", template_id=template_id, html=html, url=URL, root_selector=".card")
    assert [item["data"] for item in batch["results"]] == [
        {"price": each, "image": ""} for each in (19.99, 1299.5, 5.25)
    ]
