import random

import pytest

pytestmark = pytest.mark.anyio


async def test_cleaning_keeps_a_document_whole(parsing):
    html = "<!DOCTYPE html><!-- a --><html><head><style>p{}</style></head><body><noscript><!--b-->c</noscript><p>d"
    cleaned = await parsing.call("clean_html", html=html)
    assert cleaned == {"html": "<!DOCTYPE html><html><head></head><body><p>d</p></body></html>"}


async def test_cleaning_takes_tags_and_selectors(parsing):
    html = "<nav><div class=ad>a</div></nav><p>b &lt; c</p><div class=ad>d</div><footer>e</footer><script>f</script>"
    cleaned = await parsing.call("clean_html", html=html, remove=["nav", ".ad", "footer"])
    assert cleaned["html"] == "<p>b &lt; c</p><script>f</script>"


@pytest.mark.parametrize(
    ("html", "options", "safe"),
    [
        ("<title>T</title><script>x()</script><img src=a onerror=x()>", {}, '<img src="a">'),
        ("<a href=' javascript:x()'>a</a>", {}, '<a rel="noopener noreferrer">a</a>'),
        ("<a href='java&#1;script:x()'>a</a>", {}, '<a rel="noopener noreferrer">a</a>'),
        ("<P>a<b>b</b></P>", {"allowed_tags": ["P"]}, "<p>ab</p>"),
        ("<p>a &lt;b&gt;</p>", {"allowed_tags": []}, "a &lt;b&gt;"),
        ("<p class=a id=b>c</p>", {"allowed_attributes": ["class"]}, '<p class="a">c</p>'),
    ],
)
async def test_sanitizing(parsing, html, options, safe):
    assert await parsing.call("sanitize_html", html=html, **options) == {"html": safe}


@pytest.mark.parametrize("options", [{"allowed_tags": ["Script"]}, {"allowed_attributes": ["onclick"]}])
async def test_what_runs_code_cannot_be_allowed(parsing, options):
    assert "cannot be made safe" in await parsing.failure("sanitize_html", html="<p>a", **options)


async def test_markdown(parsing):
    html = """<title>T</title><nav>Menu</nav><main><h2>A</h2><script>x</script><ul><li><a href="b (1)">B</a></ul>
        <pre><code class="language-py">if x:\n  y</code></pre><table><tr><th>N<tr><td>1</table></main>"""
    assert await parsing.call("to_markdown", html=html, url="https://example.com/", selector="main") == (
        "## A\n\n- [B](https://example.com/b%20%281%29)\n\n```py\nif x:\n  y\n```\n\n| N |\n| --- |\n| 1 |"
    )


async def test_text_stays_text_in_markdown_and_none_is_dropped(parsing):
    html = "<p>A well-known &lt;b&gt; *tag*: <code>&lt;b&gt;</code></p><p hidden><a href='javascript:x'>More</a>"
    assert await parsing.call("to_markdown", html=html) == "A well-known &lt;b> \\*tag\\*: `<b>`\n\nMore"
    assert (await parsing.failure("to_markdown", html="<div>" * 600 + "a")).startswith("too_complex")


async def test_splitting_loses_nothing_and_cuts_no_element_that_fits(parsing):
    chance = random.Random(2)
    elements = []

    def element(depth):
        if not depth or chance.random() < 0.2:
            return chance.choice(["some words &amp; more ", "<br>", "<!-- <p> -->", "<script>'<div>'</script>", "\r\n"])
        inner = "".join(element(depth - 1) for _ in range(chance.randint(1, 4)))
        elements.append(f"<div id={len(elements)} title='a > b'>{inner}</div>")
        return elements[-1]

    html = "\ufeff<!doctype html><body>" + "".join(element(4) for _ in range(8))
    for size in (40, 150, 700, 5000):
        chunks = await parsing.call("split_html", html=html, chunk_size=size)
        assert "".join(chunks) == html
        assert max(map(len, chunks)) <= size
        assert all(any(each in chunk for chunk in chunks) for each in elements if len(each) <= size)


@pytest.mark.parametrize(
    ("html", "chunks"),
    [
        ("<ul><li>first<li>second<li>third</ul>", ["<ul><li>first", "<li>second", "<li>third</ul>"]),
        ("<p>a</p><script>a_long_line()</script>b", ["<p>a</p>", "<script>a_long_line()</script>", "b"]),
        ("one two three four five", ["one two three ", "four five"]),
        ("", []),
    ],
)
async def test_where_cuts_fall(parsing, html, chunks):
    assert await parsing.call("split_html", html=html, chunk_size=15) == chunks


async def test_batches_find_what_the_whole_page_does(parsing):
    html = "<main>" + "".join(f"<section><div class=price>${n}</div></section>" for n in range(3000)) + "</main>"
    chunks = await parsing.call("split_html", html=html)
    batches = [await parsing.call("find_all", html=chunk, selector="div.price") for chunk in chunks]
    assert len(batches) == 3
    assert [found["text"] for batch in batches for found in batch] == [f"${n}" for n in range(3000)]
