import random
from html import escape

import pytest
from bs4 import BeautifulSoup

from tests.servers.support.client import connect

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
PRICES = "<div class='price'>$10</div><p>or</p><div class='price sale' hidden>$20</div>"


async def test_elements_are_flat_and_come_once_in_document_order(parsing):
    assert await parsing.call("find_all", html=PRICES, selector=".sale, p, div.price") == [
        {"tag": "div", "text": "$10", "class": "price"},
        {"tag": "p", "text": "or"},
        {"tag": "div", "text": "$20", "class": "price sale", "hidden": ""},
    ]


@pytest.mark.parametrize(("limit", "count"), [(None, 2), (1, 1), (9, 2)])
async def test_limit(parsing, limit, count):
    assert len(await parsing.call("find_all", html=PRICES, selector="div", limit=limit)) == count


async def test_no_match_is_not_an_error(parsing):
    values = [await parsing.call(tool, html=PRICES, selector="h1") for tool in ("find_all", "find_one", "extract_text")]
    assert values == [[], None, ""]


async def test_attributes_never_displace_the_tag_or_text(parsing):
    element = await parsing.call("find_one", html="<body text=red tag=x error=y>Hi", selector="body")
    assert element == {"tag": "body", "text": "Hi", "@text": "red", "@tag": "x", "@error": "y"}


@pytest.mark.parametrize("selector", ["", "div[", "//div", "p::text", "p:nonsense"])
async def test_a_bad_selector_is_quoted_back(parsing, selector):
    failure = await parsing.failure("find_all", html=PRICES, selector=selector)
    assert failure.startswith(f"invalid_selector: {selector!r}")


@pytest.mark.parametrize(
    ("html", "selector", "texts"),
    [
        ("<p>un<b>break</b>able <span>$9</span><sup>.99</sup>", "p", ["unbreakable $9.99"]),
        ("<div><h2>Tea</h2><p>a<br>b</p><script>x()</script><!-- c --></div>", "div", ["Tea a b"]),
        ("\ufeff<p>\r\n a&nbsp;&amp;\x07 b\x00</p>", "p", ["a & b"]),
        ('<script type="application/json"> {"a":  "<b>"} </script>', "script", ['{"a":  "<b>"}']),
        ("<title>Shop &amp; more</title>", "title", ["Shop & more"]),
        ("<ul><li>a<li>b<p>c</ul></div><li>d", "ul > li", ["a", "b c"]),
        ("<table><tr><td>a<td>b</table>", "table > tbody > tr", ["a b"]),
        ("<!-- row -->\n<tr><td>a</td><td>b</td></tr>", "td", ["a", "b"]),
        (PRICES, "div:contains('20')", ["$20"]),
        ("<table><tr><th>Price (net)<td>5<tr><th>Size<td>L", "tr:contains('Price (net)') td", ["5"]),
        ("<p>a</p><p><b>b</b></p>", "p:not(:contains(b))", ["a"]),
        (PRICES, 'p:-soup-contains("or") + div', ["$20"]),
        ("<p title=':contains(x)'>a</p>", "[title=':contains(x)']", ["a"]),
        ("<p><a>a</a></p><p>b</p>", "p:not(:has(a))", ["b"]),
    ],
)
async def test_text_is_what_a_reader_sees(parsing, html, selector, texts):
    assert [element["text"] for element in await parsing.call("find_all", html=html, selector=selector)] == texts


async def test_extract_text_keeps_lines_and_preformatting(parsing):
    html = "<title>T</title><style>p{}</style><h1>A\n b</h1>c<br>d<pre>if x:\n  <b>y</b></pre><table><tr><td>1<td>2"
    assert await parsing.call("extract_text", html=html) == "A b\nc\nd\nif x:\n  y\n1 2"


async def test_nested_matches_are_read_once(parsing):
    html = "<div>a<p><span><div>b</div></span></p></div><p>skipped</p><div>c</div>"
    assert await parsing.call("extract_text", html=html, selector="div") == "a\nb\nc"


async def test_any_text_and_attribute_come_back_as_written(parsing):
    chance = random.Random(7)
    words = ["".join(chance.choices("a<>&\"';#/=é日😀\\%-!", k=chance.randint(1, 12))) for _ in range(300)]
    html = "".join(f'<p title="{escape(word)}">{escape(word)}</p>' for word in words)
    expected = [{"tag": "p", "text": word, "title": word} for word in words]
    assert await parsing.call("find_all", html=html, selector="p") == expected


async def test_nested_matches_cannot_multiply_a_page_without_bound(parsing):
    failure = await parsing.failure("find_all", html="<div>" * 500 + "x" * 1_000_000, selector="div")
    assert failure.startswith("too_large")


CARDS = """<div class=card data-id=1><h2>Tea</h2><a href=/tea>more</a><div><b>$4</b><b>$5</b></div></div>
<div class=card data-id=2><h2>Jam</h2><a name=x></a></div>"""


async def test_fields_give_a_row_for_each_match(parsing):
    fields = {"name": "h2", "price": "b", "link": "a@href", "id": "@data-id"}
    assert await parsing.call("find_all", html=CARDS, url="https://example.com/", selector=".card", fields=fields) == [
        {"name": "Tea", "price": "$4", "link": "https://example.com/tea", "id": "1"},
        {"name": "Jam", "price": None, "link": None, "id": "2"},
    ]


async def test_a_field_prefers_what_is_inside_the_match_to_the_match(parsing):
    rows = await parsing.call("find_all", html=CARDS, selector=".card", fields={"inner": "div", "all": ""})
    assert rows == [{"inner": "$4$5", "all": "Tea more $4$5"}, {"inner": "Jam", "all": "Jam"}]


async def test_a_bad_field_is_reported_even_without_matches(parsing):
    assert (await parsing.failure("find_all", html="", selector="p", fields={"a": "b["})).startswith("invalid_selector")


async def test_attributes_by_name_or_all(parsing):
    html = "<svg viewBox='0 0 1 1' hidden></svg>"
    named = await parsing.call("extract_attributes", html=html, selector="svg", attrs=["viewbox", "id"])
    assert named == [{"viewbox": "0 0 1 1", "id": None}]
    assert await parsing.call("extract_attributes", html=html, selector="svg") == [{"viewBox": "0 0 1 1", "hidden": ""}]


@pytest.mark.parametrize("parser", ["lxml", "html.parser", "html5lib"])
async def test_a_soup_parser_gives_beautifulsoups_tree(parsing, parser):
    html = "<title>T</title><table><tr><td>a<td>b</table><p>c<p>d<!-- e --><b class='x y'>f<div>g</b>h</div><li>i<li>j"
    for selector in ("table > tr", "tbody", "p > p", "b > div", "b.y", "li", "title"):
        found = await parsing.call("find_all", html=html, selector=selector, parser=parser)
        expected = [node.get_text() for node in BeautifulSoup(html, parser).select(selector)]
        assert [element["text"].replace(" ", "") for element in found] == expected, selector


async def test_default_parser_applies_unless_a_call_names_another():
    rows = {"html": "<table><tr><td>a</td></tr></table>", "selector": "table > tr"}
    async with connect("gateway_parsing", {"default_parser": "lxml"}) as parsing:
        assert await parsing.call("find_all", **rows) == [{"tag": "tr", "text": "a"}]
        assert await parsing.call("find_all", **rows, parser="lexbor") == []
