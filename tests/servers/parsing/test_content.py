"""What extract_article keeps of a page."""

import pytest

pytestmark = pytest.mark.anyio

PROSE = [
    f"Paragraph {number} explains how the {thing} works, and what to do on the day when it stops doing so."
    for number, thing in enumerate(["parser", "scheduler", "cache", "queue", "logger", "router"] * 2)
]
FIRST, LAST = ("".join(f"<p>{each}</p>" for each in half) for half in (PROSE[:6], PROSE[6:]))
OWN = "This part has a sentence of its own, which is long enough to be taken for prose."
MENU = "<nav><a href=/>Home</a></nav><div class=sidebar><h3>Topics</h3><a href=/a>Gardening</a></div>"
FRAMES = {
    "main": MENU + "<main><h1>Guide</h1>{}</main><footer>Imprint</footer>",
    "role": MENU + "<div role=main><section><h1>Guide</h1>{}</section></div><div class=footer>Imprint</div>",
    "article": MENU + "<article><h1>Guide</h1>{}</article><footer>Imprint</footer>",
    "unmarked": MENU + "<div class=chapter><h1>Guide</h1>{}</div><div class=navfooter>Imprint</div>",
}
PARTS = [
    *(
        (f"<section id={name}><h2>Errors</h2><p>{OWN}</p></section>", ["Errors", OWN])
        for name in ("unrelated-errors", "comments", "sharing-state", "cookie-objects", "footer-options")
    ),
    (f"<div class=related-work><h2>Related work</h2><p>{OWN}</p></div>", ["Related work", OWN]),
    ("<ul><li><a href=/1>One</a><li><a href=/2>Two</a><li><a href=/3>Three</a></ul>", ["- One", "- Two", "- Three"]),
    ("<h2>See also</h2><p><a href=/x>Signals</a>", ["See also", "Signals"]),
    ("<pre><span class=comment># why</span>\n  go()</pre>", ["# why", "  go()"]),
    ("<aside class=note><p>Mind the gap.</aside>", ["Mind the gap."]),
    ("<table><tr><th>Flag<th>On<tr><td>-v<td><img alt=Yes></table>", ["| Flag | On |", "| -v | Yes |"]),
    ("<dl><dt id=http.cookies>cookies<dd>Up to 10<sup>6</sup>.</dl>", ["cookies", "Up to 10^6."]),
]


@pytest.mark.slow
@pytest.mark.parametrize("frame", FRAMES)
async def test_no_part_of_the_content_is_lost(parsing, frame):
    for part, lines in PARTS:
        for body, expected in [
            (FIRST + part + LAST, PROSE[:6] + lines + PROSE[6:]),
            (FIRST + LAST + part, PROSE + lines),
        ]:
            article = await parsing.call("extract_article", html=FRAMES[frame].format(body))
            assert article["text"].splitlines() == expected, part


async def test_furniture_inside_the_marked_content_is_left_out(parsing):
    furniture = """<div class=share-bar><a href=/s>Share</a></div><form><input name=mail>Get our letter</form>
        <div><a href=/other><img src=a.jpg><h3>Another story</h3></a></div>
        <h3>You may also like</h3><ul><li><a href=/more>Ten tips</a></ul>"""
    article = await parsing.call("extract_article", html=FRAMES["main"].format(FIRST + furniture + LAST))
    assert article["text"].splitlines() == PROSE


async def test_a_table_of_contents_is_the_content_of_its_page(parsing):
    chapters = "".join(f"<li><a href=/{number}>Chapter {number}</a>" for number in range(40))
    html = f"<main><h1>Guide</h1><ul>{chapters}</ul></main><div><p>{OWN}</div>"
    article = await parsing.call("extract_article", html=html)
    assert article["text"].splitlines() == [f"- Chapter {number}" for number in range(40)]


async def test_a_huge_page_inside_a_form_is_read(parsing):
    rows = "".join(f"<p>Clause <b>{number}</b>." for number in range(11_000))
    article = await parsing.call("extract_article", html=f"<p>Printed today<form>{rows}</form>")
    assert article["text"].endswith("Clause 10999.")
