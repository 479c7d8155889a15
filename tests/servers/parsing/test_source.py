import itertools
import random

import pytest

from tests.servers.support.client import ERAS, connect
from tests.servers.support.conventions import check_tools
from tests.servers.support.pdfs import pdf
from tests.servers.support.site import Reply, redirect

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.mark.parametrize(("era", "parser"), list(zip(ERAS, ["lxml", "lexbor"], strict=True)))
async def test_every_example_holds(era, parser, site):
    config = {"default_parser": parser, "encodings": ["utf-8", "latin-1"], "allow_localhost": True}
    site.add("/report.pdf", pdf("Annual report"))
    async with connect("gateway_parsing", config, era=era) as parsing:
        await check_tools(parsing, site)


async def test_the_guard_is_on_by_default_and_settings_apply(site):
    async with connect("gateway_parsing", {"max_html_chars": 10}) as parsing:
        assert (await parsing.failure("extract_text", url=site.add("/", "page"))).startswith("blocked_url")
        assert (await parsing.failure("extract_text", html="x" * 11)).startswith("too_large")
    assert site.requests == []


async def test_a_page_without_a_label_is_read_in_the_configured_encoding(site):
    url = site.add("/", "<p>Łódź".encode("iso-8859-2"))
    async with connect(
        "gateway_parsing", {"encodings": ["utf-8", "latin2"]}, env={"ALLOW_LOCALHOST": "true"}
    ) as parsing:
        assert await parsing.call("extract_text", url=url) == "Łódź"


async def test_links_of_a_fetched_page_start_from_where_it_ended(parsing, site):
    site.add("/shop/", "<a href='tea'>Thé</a>".encode("cp1252"))
    links = await parsing.call("extract_links", url=site.add("/old", redirect("/shop/")), html="")
    assert links == [{"url": f"{site.origin}/shop/tea", "text": "Thé"}]


async def test_given_both_the_url_is_only_the_base(parsing, site):
    links = await parsing.call("extract_links", html="<a href='b'>B</a>", url=f"{site.origin}/a/")
    assert (links[0]["url"], site.requests) == (f"{site.origin}/a/b", [])


async def test_no_page_is_an_error_but_an_empty_one_is_not(parsing):
    assert await parsing.failure("extract_text") == "invalid_arguments: There is no page to read. Give html or url."
    assert await parsing.call("extract_text", html="") == ""


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply("%PDF-1.7\n1 0 obj"), "not_html"),
        (Reply(b"\x89PNG\r\n" + random.Random(1).randbytes(4000)), "not_html"),
        (Reply("<p>Oops", 500), "fetch_failed"),
        (redirect("/"), "fetch_failed"),
        (Reply(itertools.repeat(b"<p>more</p>" * 10_000)), "too_large"),
        (Reply("<div><br><i></i>" * 50_000), "too_complex"),
        (Reply("<div>" * 200_000), "too_complex"),
        (Reply("<div>" * 200_000 + "</div>" * 200_000), "too_complex"),
    ],
)
async def test_what_is_not_a_usable_page_gets_a_code(parsing, site, reply, code):
    assert (await parsing.failure("find_all", url=site.add("/", reply), selector="p")).startswith(code)


async def test_deep_and_long_pages_within_the_limit_are_read(parsing):
    assert await parsing.call("extract_text", html="<div>" * 5000 + "deep", selector="div") == "deep"
    unclosed = "<table>" + "<tr><td><font>x<br>" * 12_000
    assert len(await parsing.call("find_all", html=unclosed, selector="td")) == 12_000


def page_tools(server):
    """Each tool that reads a page, with the other arguments that it needs."""
    needed = {"selector": "p", "xpath": "//p", "field_name": "price"}
    for name, tool in server.tools.items():
        if "html" in tool.input_schema["properties"]:
            yield name, {argument: needed[argument] for argument in tool.input_schema.get("required", [])}


@pytest.mark.parametrize(
    ("html", "code"), [("%PDF-1.7", "not_html"), ("<div>" * 20_000, "too_complex")], ids=["pdf", "deep"]
)
async def test_every_tool_refuses_what_is_not_a_page(parsing, html, code):
    for name, arguments in page_tools(parsing):
        assert (await parsing.failure(name, html=html, **arguments)).startswith(code), name


async def test_no_tool_breaks_on_tag_soup_or_passes_on_control_characters(parsing):
    chance = random.Random(5)
    tags = "div p table tr td th ul li dl dt dd a b h1 select svg template pre span form title frameset x:y body"
    attributes = ["", " class='price card'", " colspan=3 rowspan=0", " itemscope itemref=a id=a", " itemprop=price"]
    attributes += [" href='/a&#1;'", " style=display:none", " class=1:2 id='a b'"]
    texts = ["$5", "Price:", "a\x07b", "&#7;", "<!-- c -->", "日本", " ", "<", "&", "Next"]

    def token():
        tag = chance.choice(tags.split())
        return chance.choice([f"<{tag}{chance.choice(attributes)}>"] * 2 + [f"</{tag}>", *chance.sample(texts, 2)])

    for html in [" ", *("".join(token() for _ in range(60)) for _ in range(12))]:
        for name, arguments in page_tools(parsing):
            found = repr(await parsing.call(name, html=html, **arguments))
            assert name == "split_html" or "\\x0" not in found, (name, html)
