import re

import pytest

pytestmark = pytest.mark.anyio
PAGE = "<h1 id=top>Shop</h1><table><tr><td>un<b>cut</b><script>x</script><td><a href='/a'>A</a><!--c--> b</table>"


async def test_an_outline_is_bounded_and_spent_on_the_content(parsing):
    menu = "".join(
        f"<div class=menu-{name}><a href=/{name}>{name}</a><b>new</b></div>" for name in "abcdefghijklmnopqrst"
    )
    card = "<div class=card><h2 class=name>Green tea from the hills</h2><span class=price>$4</span></div>"
    html = f"<title>Shop</title><nav>{menu}</nav><main><div><div id=list>{card * 500}</div></div></main>"
    found = await parsing.call("parse_html", html=html, max_chars=400)
    assert (found["title"], found["truncated"], found["counts"]["links"]) == ("Shop", True, 20)
    assert len(found["outline"]) <= 400
    assert found["outline"].endswith('div.card ×500\n   h2.name "Green tea from the hills"\n   span.price "$4"')


async def test_an_outline_can_look_into_one_part(parsing):
    found = await parsing.call("parse_html", html=PAGE, selector="td:has(a)")
    assert (found["outline"], found["truncated"]) == ('td "b"\n a[href="/a"] "A"', False)


@pytest.mark.parametrize(
    ("xpath", "expected"),
    [
        ("//h1", [{"tag": "h1", "text": "Shop", "id": "top"}]),
        ("/html/body/table/tbody/tr", [{"tag": "tr", "text": "uncut A b"}]),
        ("//table/tr/td[1]/text()", ["un"]),
        ("//a[re:test(@href, '^/[a-z]$')]/@href", ["/a"]),
        ("//comment()", ["c"]),
        ("count(//td)", 2),
        ("boolean(//video)", False),
        ("string(//h1)", "Shop"),
        ("number(//h1)", None),
        ("//video", []),
    ],
)
async def test_xpath(parsing, xpath, expected):
    assert await parsing.call("xpath_query", html=PAGE, xpath=xpath) == expected


async def test_xpath_reads_xml_as_xml(parsing):
    xml = """<?xml version="1.0" encoding="ISO-8859-1"?><feed xmlns="urn:a" xmlns:m="urn:m">
        <link>é</link><pubDate><![CDATA[a<b]]></pubDate><m:size>3</m:size></feed>"""
    found = await parsing.call("xpath_query", html=xml, xpath="//link/text() | //pubDate/text() | //m:size/text()")
    assert found == ["é", "a<b", "3"]


async def test_xml_entities_read_no_files(parsing, tmp_path):
    (secret := tmp_path / "private.txt").write_text("hidden words")
    xml = f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]><a>x&e;</a>'
    assert await parsing.call("xpath_query", html=xml, xpath="string(/a)") == "x"


@pytest.mark.parametrize("xpath", ["", "//a[", "nope()", "//x:y", "$v", "//a[re:test(., '(')]"])
async def test_a_bad_xpath_is_quoted_back(parsing, xpath):
    assert (await parsing.failure("xpath_query", html=PAGE, xpath=xpath)).startswith(f"invalid_xpath: {xpath!r}")


async def test_xpath_never_drops_the_deep_part_of_a_page_silently(parsing):
    assert await parsing.call("xpath_query", html="<div>" * 5000 + "<p>a", xpath="//p/text()") == ["a"]


@pytest.mark.parametrize(
    "html",
    ["<!doctype html><title>A</title><p>b<br><ul><li>c<li>d</ul>", "<div><img src=a></div>", "<tr><td>a</td></tr>"],
)
async def test_well_formed_pages_and_fragments(parsing, html):
    assert await parsing.call("validate_html", html=html) == {"valid": True, "error_count": 0, "errors": []}


@pytest.mark.parametrize(
    ("html", "line", "words"),
    [
        ("<p>a</p>\n<div><span>b</div>", 2, "div"),
        ("<div>\n\nopen", 3, "closing tag"),
        ("<a b=1 b=2></a>", 1, "duplicate"),
        ("<html><title>A</title>", 1, "DOCTYPE"),
    ],
)
async def test_errors_have_a_place_and_a_message(parsing, html, line, words):
    found = await parsing.call("validate_html", html=html)
    assert (found["valid"], found["errors"][0]["line"]) == (False, line)
    assert re.search(words, found["errors"][0]["message"])
