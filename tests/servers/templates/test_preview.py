"""The readings that the recorder offers, through the tool that it previews them with."""

import pytest

pytestmark = pytest.mark.anyio


@pytest.fixture
def read(templates):
    async def read(html, selector, *steps, **more):
        arguments = {"html": html, "selector_css": selector, "transformations": list(steps), **more}
        return (await templates.call("preview_region", **arguments))["values"][0]

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 299 reviews", 1299),
        ("(1\u202f299\u202f000)", 1299000),
        ("1,299.50 points", 1299.5),
        ("1.299,5 km", 1299.5),
        ("1’299 Stück", 1299),
        ("1,23,456 views", 123456),
        ("−5 °C", -5),
        ("Low: –0,5°", -0.5),
        ("-1 200 m", -1200),
        ("Model A-12", 12),
        ("3-5 days", 3),
        ("Rating - 4.5 out of 5", 4.5),
        ("12 2026", 12),
        ("about .5 l", 0.5),
        ("No.5", 5),
        ("1.2k stars", 1200),
        ("5kg", 5),
        ("15%", 15),
        ("none", None),
    ],
)
async def test_the_first_number_among_words(read, text, expected):
    assert repr(await read(f"<p>{text}", "p", "ParseNumber")) == repr(expected)


@pytest.mark.parametrize(
    ("html", "selector"),
    [
        ("<del>$20.00</del><ins>$12.25</ins>", "p"),
        ("<s>20.00</s> 12.25", "p"),
        ("<del><b><i>$20.00</i></b></del><ins><b><i>$12.25</i></b></ins>", "i"),
        ("<b style='text-decoration: line-through'>$20.00</b><b>$12.25</b>", "b"),
        ("<b class=old-price>$20.00</b> <b>$12.25</b>", "p"),
        ("<strike>$20<sup>00</sup></strike>$12<sup>25</sup>", "p"),
    ],
)
async def test_a_sale_gives_the_price_to_pay(read, html, selector):
    assert await read(f"<p>{html}", selector, "ParsePrice") == 12.25


async def test_a_former_price_can_still_be_asked_for(read):
    sale = "<p><del><b>$20.00</b></del> <ins><b>$12.25</b></ins>"
    assert await read(sale, "del b", "ParsePrice") == 20
    assert await read(sale, "del", "ParsePrice") == 20
    assert await read(sale, "b", "ParsePrice", matches="all") == [20, 12.25]


async def test_a_long_list_is_previewed_by_its_start_and_checked_whole(templates):
    html = "<li><b>x</b>" * 30 + "<li>"
    preview = await templates.call("preview_region", html=html, root_selector="li", selector_css="b")
    assert preview == {"values": ["x"] * 20, "total": 31, "problem": "No value in 1 of 31 items. Nothing matches b."}
