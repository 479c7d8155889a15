import pytest

pytestmark = pytest.mark.anyio
BASE = "https://example.com/shop/list?page=1"


@pytest.mark.parametrize(
    ("html", "urls"),
    [
        ("<a href='../a?x=1&amp;y=2#top'>", ["https://example.com/a?x=1&y=2#top"]),
        ("<a href=' /a\n/b c '>", ["https://example.com/a/b%20c"]),
        (
            "<a href='//other.test'></a><a href='?page=2'>",
            ["https://other.test/", "https://example.com/shop/list?page=2"],
        ),
        ("<base href='/new/'><a href='a'>", ["https://example.com/new/a"]),
        ("<base href='javascript:x'><a href='a'>", ["https://example.com/shop/a"]),
        ("<a name=x></a><a href=' JavaScript:go()'></a><a href='mailto:a@example.com'>", ["mailto:a@example.com"]),
        ("<a href='http://[broken'></a><map><area href='/b'></map>", ["http://[broken", "https://example.com/b"]),
    ],
)
async def test_links_resolve_as_in_a_browser(parsing, html, urls):
    assert [link["url"] for link in await parsing.call("extract_links", html=html, base_url=BASE)] == urls


async def test_without_a_base_links_stay_as_written(parsing):
    assert await parsing.call("extract_links", html="<a href='../a'> A <b>b</b></a>") == [
        {"url": "../a", "text": "A b"}
    ]


async def test_a_link_without_text_takes_its_label(parsing):
    html = "<a href=a><img alt='Logo'></a><a href=b aria-label=Cart></a><a href=c title=Help></a><a href=d></a>"
    assert [link["text"] for link in await parsing.call("extract_links", html=html)] == ["Logo", "Cart", "Help", ""]


@pytest.mark.parametrize("base", ["example.com", "localhost:8000", "/shop"])
async def test_a_base_must_be_absolute(parsing, base):
    assert (await parsing.failure("extract_links", html="<a href=a>", base_url=base)).startswith("invalid_url")
