"""The servers that read pages give one answer."""

import gzip
import random
import re

import pytest

from tests.servers.support.client import connect
from tests.servers.support.site import Reply, redirect

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

LOCAL = {"allow_localhost": True, "host_delay": 0, "max_body_bytes": 100_000}
URL = "https://shop.example/tea/"
RSS = """<?xml version="1.0"?><!-- made by hand --><rss xmlns:dc="urn:dc"><channel><title>News</title><link>/</link>
<item><title>Tea &amp; caf&eacute;</title><link>https://example.com/1?a=1&b=2</link><pubDate>4 Mar 2026</pubDate>
<dc:creator>Ann</dc:creator><description><![CDATA[<p>Now <b>hot</b>.]]></description></item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title><entry><title>Tea</title>
<link rel="edit" href="/edit"/><link href="https://example.com/1"/><summary>1 &lt;b> 2</summary></entry></feed>"""
SITEMAP = """<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><loc>https://example.com/a</loc><lastmod>2026-03-04</lastmod></url><url><loc>https://example.com/b</loc></url>
</urlset>"""
LOGIN = "<title>Shop</title><form><label>Name <input name=user></label><input type=password></form>"
SOUP = """<div> </div> <p> <b> </b> <table> <td> <td> </table> <li> <dt> <dd> <pre> </pre> <br> <center> <sup> </sup>
<ruby> <rt> <noscript> </noscript> <span hidden> </span> <!-- c --> <a href=b> <a href=''> </a> </i>
<input type=checkbox> <img alt=Yes src=data:, data-src=a.png> <i class=fa-times> Red Red 10 $5 é&nbsp;
\x01 \x0c &#0;"""
STORY = "<p>" + "Our teas are picked by hand and dried in the shade. " * 20


@pytest.fixture(scope="module")
async def parsing():
    async with connect("gateway_parsing", LOCAL) as running:
        yield running


@pytest.fixture(scope="module")
async def templates():
    async with connect("gateway_templates", LOCAL) as running:
        yield running


@pytest.fixture(scope="module")
async def search():
    async with connect("gateway_search", LOCAL) as running:
        yield running


@pytest.fixture
def template(templates):
    async def create(**regions):
        template_id = (await templates.call("create_template", name=f"Test {random.random()}"))["template_id"]
        for name, region in regions.items():
            await templates.call("add_region", template_id=template_id, region_name=name, matches="all", **region)
        return template_id

    return create


def is_xpath(selector):
    return selector.startswith("/")


def region(selector):
    css, _, attribute = selector.partition("@")
    return {"selector_xpath": selector} if is_xpath(selector) else {"selector_css": css, "attribute": attribute or None}


async def by_parsing(parsing, html, selector):
    if is_xpath(selector):
        return [each["text"] for each in await parsing.call("xpath_query", html=html, xpath=selector)]
    css, at, attribute = selector.partition("@")
    fields = {"text": at + attribute} if attribute else None
    found = await parsing.call("find_all", html=html, url=URL, selector=css, fields=fields)
    return [each["text"] for each in found if each["text"] is not None]


@pytest.mark.parametrize(
    ("html", "selector", "values"),
    [
        ("<div>Price<noscript>Enable JS</noscript><center>10</center>EUR</div>", "div", ["Price 10 EUR"]),
        ("<dl><dt>Colour<dd>Red<dt>Ships in<dd>May</dl>", "dt:contains(Colour) + dd", ["Red"]),
        ("<dl><dt>Colour<dd>Red<dt>Ships in<dd>May</dl>", "dt:contains(Ships in) + dd", ["May"]),
        ("<table><tr><td>a<td>b</table>", "//table/tr/td", ["a", "b"]),
        ("<table id=t><tr><td>a<tr><td>b</table>", "//table[@id='t']/tr[2]/td", ["b"]),
        (
            "<p>10<sup>6</sup> m<sup>-2</sup>, 2<sup>n</sup>, 1<sup>st</sup>, a<sup>[1]</sup>",
            "p",
            ["10^6 m^-2, 2^n, 1st, a[1]"],
        ),
        (
            "<p>$19<sup>99</sup><p>5<sup>50</sup> €<p>H<sub>2</sub>O 11<sub>2</sub>",
            "p",
            ["$19.99", "5.50 €", "H2O 11_2"],
        ),
        ("<p><ruby>港<rp>(</rp><rt>みなと</rt><rp>)</rp></ruby>へ", "p", ["港(みなと)へ"]),
        ("<p><span hidden>$99.00</span>$49.00<p><b style='display: none'>$9</b>$4", "p", ["$49.00", "$4"]),
        (
            "<tr><td><img alt=False><td><input type=checkbox checked><td><input type=checkbox>",
            "td",
            ["False", "true", "false"],
        ),
        ("<tr><td>SSO<td><svg><title>Included</title></svg><td><i class='bi bi-x-lg'></i>", "tr", ["SSO Included ✗"]),
        ("<li><i class='fa fa-check'></i><li><svg><use href='#icon-cross'/></svg>", "li", ["✓", "✗"]),
        ("<li><i class='fa fa-check'></i>API<li><i class='fa fa-times'></i>SSO", "li", ["API", "✗ SSO"]),
        ("<li>Tag<button><i class='fa fa-times'></i></button><li><i class='icon-checkout'></i>", "li", ["Tag", ""]),
        (
            "<img src='data:,' data-src=boat.jpg><img data-src=/b.jpg>",
            "img@src",
            [f"{URL}boat.jpg", "https://shop.example/b.jpg"],
        ),
        (RSS, "item > link", ["https://example.com/1?a=1&b=2"]),
        (RSS, "item > :is(title, pubDate)", ["Tea & café", "4 Mar 2026"]),
        (RSS, "//item/dc:creator | //pubDate", ["4 Mar 2026", "Ann"]),
        (SITEMAP, "//url", ["https://example.com/a 2026-03-04", "https://example.com/b"]),
    ],
)
async def test_what_an_element_says(parsing, templates, template, html, selector, values):
    assert await by_parsing(parsing, html, selector) == values
    template_id = await template(value=region(selector))
    assert (await templates.call("apply_template", template_id=template_id, html=html, url=URL))["data"][
        "value"
    ] == values


async def test_parsing_and_templates_agree_on_any_page(parsing, templates, template):
    selectors = ["div", "td", "li, b", "p:contains(Red)", "dt + dd", "pre", "a@href", "img@src"]
    selectors += ["//div", "//table/tr/td", "//tbody//b", "//*[@hidden]"]
    pieces = re.findall(r"<[^>]*>|[^<> ]+", SOUP)
    template_id = await template(**{f"r{at}": region(each) for at, each in enumerate(selectors)})
    chance = random.Random(17)
    answered = set()
    for _ in range(40):
        html = "".join(chance.choices(pieces, k=50))
        data = (await templates.call("apply_template", template_id=template_id, html=html, url=URL))["data"]
        for selector, values in zip(selectors, data.values(), strict=True):
            assert await by_parsing(parsing, html, selector) == (values or []), (selector, html)
            answered |= {selector} if any(values or []) else set()
    assert answered == set(selectors)


async def test_an_item_of_a_feed_is_an_item_of_a_batch(templates, template):
    template_id = await template(link=region("link"), date=region("//pubDate"), by={"selector_xpath": "dc:creator"})
    batch = await templates.call("extract_batch", template_id=template_id, html=RSS, root_selector="item")
    assert batch["results"][0]["data"] == {
        "link": ["https://example.com/1?a=1&b=2"],
        "date": ["4 Mar 2026"],
        "by": ["Ann"],
    }


@pytest.mark.parametrize(
    ("xml", "text", "links"),
    [
        (RSS, "Tea & café\nhttps://example.com/1?a=1&b=2 4 Mar 2026\nNow hot.", ["https://example.com/1?a=1&b=2"]),
        (ATOM, "Tea\nhttps://example.com/1\n1 <b> 2", ["https://example.com/1"]),
        (
            SITEMAP,
            "https://example.com/a 2026-03-04\nhttps://example.com/b",
            [f"https://example.com/{end}" for end in "ab"],
        ),
    ],
    ids=["rss", "atom", "sitemap"],
)
async def test_feeds_and_sitemaps_are_read_as_their_entries(parsing, search, site, xml, text, links):
    for body, kind in [(xml, "text/xml"), (gzip.compress(b"\xef\xbb\xbf" + xml.encode()), "application/gzip")]:
        url = site.add("/feed", Reply(body, headers={"Content-Type": kind}))
        page = await search.call("get_page_content", url=url)
        assert (page["text"], page["warnings"]) == (text, [])
        assert (await parsing.call("extract_article", url=url))["text"] == text
        assert [link["url"] for link in await parsing.call("extract_links", url=url)] == links


async def test_a_feed_that_was_cut_short_is_read_with_a_warning(search, site):
    page = await search.call("get_page_content", url=site.add("/feed", SITEMAP[:-30]))
    assert page["text"].startswith("https://example.com/a")
    assert page["warnings"][0].startswith("The XML is damaged")


async def test_a_gzip_file_is_unpacked_within_the_limit(parsing, site):
    url = site.add("/sitemap.xml.gz", gzip.compress(b" " * 1_000_000))
    assert (await parsing.failure("extract_links", url=url)).startswith("too_large")


async def test_a_meta_refresh_is_followed(parsing, templates, template, site):
    site.add("/new", STORY)
    url = site.add("/old", "<meta http-equiv=refresh content='0;url=new'>Redirecting...")
    assert (await parsing.call("extract_article", url=url))["text"].startswith("Our teas")
    applied = await templates.call("apply_template", template_id=await template(text=region("p")), url=url)
    assert applied["metadata"]["url"] == f"{site.origin}/new"


@pytest.mark.parametrize(
    ("asked", "final", "html", "words"),
    [
        ("/orders", "/accounts/login/?next=/orders", LOGIN + STORY, "login form"),
        ("/orders", "/", LOGIN, "login form"),
        ("/orders", "/u/signin", "<h1>Welcome</h1><form><input type=email></form>", "login form"),
        ("/orders", None, f"<h1>Please sign in</h1>{LOGIN}", "login form"),
        ("/app", None, "<nav>Shop</nav><div id=root></div><p>© Shop<script src=a.js></script>", "scripts"),
        ("/app", None, "<div class=spinner>Loading…</div><script>go()</script>", "scripts"),
        ("/login", None, LOGIN, None),
        ("/teas", "/teas/", LOGIN + STORY, None),
        ("/1", "/blog/fix-your-login-page", f"{STORY}<form><input type=email></form>", None),
        ("/note", None, "<p>Closed today.<script src=count.js></script>", None),
    ],
)
async def test_a_page_that_stands_in_for_another_is_told(
    parsing, templates, search, template, site, asked, final, html, words
):
    site.add((final or asked).partition("?")[0], html)
    url = site.add(asked, redirect(final)) if final else site.origin + asked
    applied = await templates.call("apply_template", template_id=await template(rows=region("tr")), url=url)
    warnings = applied["metadata"]["warnings"]
    assert [words in each and "browser" in each for each in warnings] == [True] * bool(words)
    assert (await search.call("get_page_content", url=url))["warnings"] == warnings
    assert (await parsing.call("extract_article", url=url))["warnings"] == warnings
    bare = await parsing.result("find_all", {"url": url, "selector": "tr"})
    assert [block.text for block in bare.content] == ['{"result":[]}', *(f"Warning: {each}" for each in warnings)]


async def test_a_cut_result_is_told(parsing, search, site):
    for tool, query in [("find_all", {"selector": "p"}), ("xpath_query", {"xpath": "//p"})]:
        cut, whole = [await parsing.result(tool, {"html": "<p>a<p>b", "limit": limit, **query}) for limit in (1, 2)]
        assert "Raise limit" in cut.content[1].text
        assert len(whole.content) == 1
    page = await search.call("get_page_content", url=site.add("/", STORY), max_chars=10)
    assert "offset=10" in page["warnings"][0]
