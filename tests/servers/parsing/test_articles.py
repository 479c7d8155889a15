import base64

import pytest

from tests.servers.support.client import connect
from tests.servers.support.pdfs import SCAN, pdf

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
PARAGRAPHS = [
    "The harbour of New Haven will get a tidal turbine next spring, the council said on Monday.",
    "Dr. Ann Lee, who leads the project, expects the tidal turbine to power 3.5 thousand homes around the harbour.",
    "Lunch was served afterwards.",
    "Fishermen in New Haven worry that the tidal turbine could disturb the herring that spawn in the harbour.",
]
TEXT = "\n".join(PARAGRAPHS)
PAGE = f"""<html lang=en><title>Tides to power homes | Coast News</title>
<meta property=og:site_name content="Coast News">
<meta property=og:image content=/t.jpg><meta name=keywords content="energy, tides">
<link rel=canonical href=https://example.com/t>
<link rel=alternate type=application/rss+xml href=/feed><script type="application/ld+json">
{{"@context": "https://schema.org", "@type": "NewsArticle", "author": {{"@type": "Person", "name": "Bo Park"}},
"datePublished": "2024-05-06"}}</script><nav><a href=/>Home</a></nav><article><h1>Tides to power homes</h1>
<p>{PARAGRAPHS[0]}<figure><figcaption>Photo: the council's own archive</figcaption></figure><p>{PARAGRAPHS[1]}
<p>Read more: <a href=/wind>Wind farm opens after years of delay</a><p>{PARAGRAPHS[2]}<p>{PARAGRAPHS[3]}</article>
<div id=comments><p>What a waste of money, if you ask me.</div><footer>© 2019 Coast News</footer>"""


async def test_an_article_comes_without_what_surrounds_it(parsing, site):
    article = await parsing.call("extract_article", url=site.add("/", PAGE))
    assert article["text"] == TEXT
    assert (article["title"], article["author"], article["date"]) == ("Tides to power homes", "Bo Park", "2024-05-06")


async def test_an_article_as_markdown(parsing):
    html = PAGE.replace("Fishermen", "<a href=/f>Fishermen</a>")
    article = await parsing.call("extract_article", html=html, url="https://example.com/t", format="markdown")
    assert "[Fishermen](https://example.com/f) in" in article["text"]


async def test_a_huge_page_is_read_whole(parsing):
    rows = "".join(f"<p>Clause <b>{n}</b>." for n in range(15_000))
    article = await parsing.call("extract_article", html=f"<title>Act</title><nav>Menu</nav>{rows}<footer>Bye")
    assert (article["title"], article["text"]) == ("Act", "\n".join(f"Clause {n}." for n in range(15_000)))


async def test_metadata(parsing):
    found = await parsing.call("extract_metadata", html=PAGE, url="https://example.com/t?from=mail")
    assert found["meta"]["og:site_name"] == found["site_name"] == "Coast News"
    assert (found["language"], found["keywords"]) == ("en", ["energy", "tides"])
    assert [found["url"], found["image"], *found["feeds"]] == [
        f"https://example.com/{end}" for end in ("t", "t.jpg", "feed")
    ]


async def test_nothing_is_made_up_for_a_bare_page(parsing):
    article = await parsing.call("extract_article", html="<p>Closed today.</p><footer>© 2019</footer>")
    assert (article["author"], article["date"]) == (None, None)
    assert article["text"].startswith("Closed today.")


@pytest.mark.parametrize(
    ("text", "best"),
    [
        (TEXT, {"tidal turbine", "harbour", "New Haven"}),
        ("Die Brücke über den Fluss ist alt. Die Stadt will die Brücke und den Fluss schützen.", {"Brücke", "Fluss"}),
        ("机器学习很有用。我们研究机器学习。他们也喜欢机器学习。", {"机器学习"}),
    ],
)
async def test_keywords(parsing, text, best):
    assert set(await parsing.call("extract_keywords", text=text, limit=len(best))) == best


async def test_a_summary_is_whole_sentences_in_order_without_the_aside(parsing):
    summary = await parsing.call("summarize", html=PAGE, max_sentences=3)
    assert summary == " ".join(PARAGRAPHS[:2] + PARAGRAPHS[3:])
    assert await parsing.call("summarize", text=TEXT) == " ".join(PARAGRAPHS)


async def test_a_summary_is_never_over_its_length_nor_empty(parsing):
    for length in range(1, 340, 17):
        summary = await parsing.call("summarize", text=TEXT, max_length=length)
        assert 0 < len(summary) <= length
        assert summary != PARAGRAPHS[2]


async def test_no_text(parsing):
    assert [await parsing.call(tool, text="") for tool in ("summarize", "extract_keywords")] == ["", []]
    assert (await parsing.failure("summarize")).startswith("invalid_arguments")


async def test_a_pdf_comes_by_page_with_its_scans_flagged(parsing, site):
    found = await parsing.call("extract_pdf", url=site.add("/a.pdf", pdf("Café\nmenu", SCAN, "")))
    assert (found["page_count"], found["scanned"]) == (3, True)
    assert [(page["text"], page["scanned"]) for page in found["pages"]] == [
        ("Café\nmenu", False),
        ("", True),
        ("", False),
    ]


async def test_some_pages_of_a_pdf(parsing):
    data = base64.b64encode(pdf(*"abcde")).decode()
    found = await parsing.call("extract_pdf", base64=data, pages="4-, 1")
    assert [(page["page"], page["text"]) for page in found["pages"]] == [(1, "a"), (4, "d"), (5, "e")]
    for pages in ("6", "0", "3-2", "x"):
        assert "pages 1 to 5" in await parsing.failure("extract_pdf", base64=data, pages=pages)


@pytest.mark.parametrize("body", [b"<p>Log in first", pdf("a")[:60]])
async def test_what_is_not_a_pdf(parsing, site, body):
    assert (await parsing.failure("extract_pdf", url=site.add("/a.pdf", body))).startswith("not_pdf")


async def test_an_encrypted_pdf_asks_for_its_password(parsing, site):
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}> >> /Root"
    url = site.add("/a.pdf", pdf("a").replace(b"/Root", lock.encode()))
    assert (await parsing.failure("extract_pdf", url=url, password="wrong")).startswith("password_required")


async def test_files_are_read_only_inside_the_allowed_folders(tmp_path):
    (allowed := tmp_path / "papers").mkdir()
    for folder in (allowed, tmp_path):
        (folder / "a.pdf").write_bytes(pdf("a"))
    (allowed / "link.pdf").symlink_to(tmp_path / "a.pdf")
    async with connect("gateway_parsing", {"allowed_dirs": [str(allowed)]}) as parsing:
        assert (await parsing.call("extract_pdf", path=str(allowed / "a.pdf")))["pages"][0]["text"] == "a"
        for name in ("../a.pdf", "link.pdf", "missing.pdf"):
            assert (await parsing.failure("extract_pdf", path=str(allowed / name))).startswith("invalid_path")
