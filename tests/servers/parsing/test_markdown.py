import random
import re
from html import escape

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from gateway_common.reading.markdown import find_markdown
from gateway_common.reading.page import Page

pytestmark = pytest.mark.anyio

URL = "https://example.com/docs/page.html"
SPHINX = """<div role=main><section id=pools><h1>Pools<a class=headerlink href=#pools title=Permalink>¶</a></h1>
<dl class="py method"><dt class="sig sig-object py" id=shutdown><span class="sig-name">shutdown</span>(<em
class=sig-param><span>*</span></em>, <em class=sig-param>cancel_futures=False</em>)<a class=headerlink
href=#shutdown>¶</a></dt><dd><p>If <em>cancel_futures</em> is set, <a href=#submit title=submit><code><span
class=pre>submit()</span></code></a> raises <a href=errors.html#Error title=Error><code>Error</code></a>, a plain
<a href=errors.html#Error><code>Error</code></a>.</p><div class="highlight-python3 notranslate"><div
class=highlight><pre><span></span><span class=linenos>1</span><span class=n>pool</span>.shutdown()
</pre></div></div></dd></dl></section></div>"""


@pytest.mark.parametrize(("tool", "options"), [("to_markdown", {}), ("extract_article", {"format": "markdown"})])
async def test_a_manual_can_be_searched_and_is_lean(parsing, tool, options):
    found = await parsing.call(tool, html=SPHINX, url=URL, **options)
    assert (found["text"] if options else found).split("\n\n") == [
        "# Pools",
        "`shutdown(*, cancel_futures=False)`",
        "If *cancel_futures* is set, `submit()` raises [`Error`](https://example.com/docs/errors.html#Error), a plain "
        "`Error`.",
        "```python\npool.shutdown()\n```",
    ]


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<img alt=Boat src='data:image/gif;base64,R0' data-src=boat.jpg>", "![Boat](boat.jpg)"),
        ("<img src=blank.gif data-lazy-src=boat.jpg>", "![](boat.jpg)"),
        ("<picture><source srcset='boat.webp 1x'><img src='data:,'></picture>", "![](boat.webp)"),
        ("<ol start=3><li>a<ul><li>b<li><p>c<p>d</ul><li>e</ol>", "3. a\n   - b\n   - c\n\n     d\n4. e"),
        ("<ul><li>a</li><ul><li>b</ul></ul>", "- a\n  - b"),
        ("<ul><li><input type=checkbox checked> a</ul>", "- [x] a"),
        ("<blockquote><p>a<p>b<br>c</blockquote>", "> a\n>\n> b\n> c"),
        ("<p>a<b> b </b>c<i></i> <del>d</del>", "a **b** c ~~d~~"),
        ("<a href=/c><h3>Mug</h3></a>Hi!<a href=/d>[1]</a>", "### [Mug](/c)\n\nHi\\![[1]](/d)"),
        ("<p><b>a</b><b>b</b>", "**ab**"),
        ("<pre>a\n\n\n```</pre>", "````\na\n\n\n```\n````"),
        ("<a href=/c><h3>Mug</h3><p>$5</p></a>", "### [Mug](/c)\n\n$5"),
        ("<table><tr><td><h1>A</h1><td><p>b</table>", "# A\n\nb"),
        (
            "<table><tr><th colspan=2>A|B<tr><td rowspan=2>x<td><i class='fa fa-check'></i><tr><td>y</table>",
            "| A\\|B |  |\n| --- | --- |\n| x | ✓ |\n| x | y |",
        ),
        ("10<sup>6</sup> <ruby>港<rt>みなと</rt></ruby><span hidden>x</span>", "10^6 港(みなと)"),
    ],
)
def test_what_each_element_becomes(html, markdown):
    assert find_markdown(Page(html), None) == markdown


def test_any_text_is_the_same_once_the_markdown_is_rendered():
    chance = random.Random(5)
    signs = [*"*_`[]()<>#+-=!&\\|~.: ", " ", "a", "b_c", "1.", "amp;", "<b>", "---", "é"]
    frames = ["<p>{}</p>", "<h2>{}</h2>", "<ul><li>{}</ul>", "<a href=/x>{}</a>", "<code>{}</code>", "<pre>{}</pre>"]
    frames += ["<table><tr><td>{}<td></table>", "<blockquote>{}</blockquote>"]
    renderer = MarkdownIt().enable(["table", "strikethrough"])
    for _ in range(3000):
        text = "".join(chance.choices(signs, k=chance.randint(1, 8)))
        markdown = find_markdown(Page(chance.choice(frames).format(escape(text))), None)
        shown = LexborHTMLParser(renderer.render(markdown)).text()
        assert re.sub(r"\s", "", shown) == text.replace(" ", ""), markdown
