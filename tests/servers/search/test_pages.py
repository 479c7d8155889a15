import threading

import pytest

from tests.servers.search import engines as replies
from tests.servers.search.engines import PATHS, config_for
from tests.servers.support.browser import held
from tests.servers.support.client import connect
from tests.servers.support.conventions import check_tools
from tests.servers.support.documents import by_pandoc, by_reportlab, scan
from tests.servers.support.site import Reply, redirect
from tests.support.programs import require

pytestmark = pytest.mark.anyio

STORY = "Our blue widgets are cut from one piece of café-grade steel, and each is tested for a week before it is sold."
ARTICLE = f"""<title>Widgets</title><nav><a href=/>Home</a><a href=/cart>Cart</a></nav>
<article>{"".join(f"<p>{STORY} Part {number}.</p>" for number in range(30))}</article><footer>Imprint</footer>"""


def pdf(*pages):
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        "<< /Title (Price list) >>",
    ]
    for text in pages:
        drawing = f"BT /F 12 Tf 50 700 Td ({text}) Tj ET"
        page = "/Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources << /Font << /F 3 0 R >> >>"
        objects.append(f"<< {page} /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream")
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R /Info 4 0 R >>\n%%EOF".encode()


def hits_for(*urls):
    return replies.searxng([{"title": "Widgets", "url": url, "snippet": "In blue."} for url in urls])


async def test_the_examples_hold(search, engines):
    page = engines.add("/widgets", ARTICLE)
    engines.add(PATHS["searxng"], hits_for(page))
    engines.add("/images/async", replies.bing_images(f"{engines.origin}/widget.png", page))
    await check_tools(search, engines)


async def test_a_page_is_read_in_pieces_from_one_copy(search, site):
    site.add("/new", ARTICLE, ARTICLE, "<p>Changed since</p>")
    url = site.add("/old", redirect("/new"))
    whole = await search.call("get_page_content", url=url)
    assert (whole["final_url"], whole["title"], whole["next_offset"]) == (f"{site.origin}/new", "Widgets", None)
    assert whole["text"].splitlines() == [f"{STORY} Part {number}." for number in range(30)]
    pieces, offset = [], 0
    while offset is not None:
        piece = await search.call("get_page_content", url=url, max_chars=1000, offset=offset)
        pieces.append(piece["text"])
        offset = piece["next_offset"]
    assert ("".join(pieces), len(pieces)) == (whole["text"], 4)
    assert (await search.call("get_page_content", url=url))["text"] == "Changed since"


@pytest.mark.parametrize(
    ("reply", "title", "text"),
    [
        (
            Reply(pdf("Nut: $2", "Bolt: $3"), headers={"Content-Type": "application/octet-stream"}),
            "Price list",
            "Nut: $2\n\nBolt: $3",
        ),
        (pdf("Nut: $2").replace(b"(Price list)", b"<FEFF0041D800>"), "A", "Nut: $2"),
        (Reply("a < b\n  indented", headers={"Content-Type": "text/plain"}), "", "a < b\n  indented"),
        (Reply(f"<meta charset=windows-1252><h1>Été</h1><p>{STORY}".encode("cp1252")), "Été", STORY),
        (Reply(f"<p>{STORY}".encode("utf-16")), "", STORY),
        (f"<div id=app></div><noscript><article><p>{STORY * 5}</p></article></noscript>", "", STORY),
        (Reply(f"<!-- saved --><html><p>{STORY}</p>", headers={"Content-Type": "application/octet-stream"}), "", STORY),
    ],
    ids=["pdf", "pdf with a broken title", "text", "windows", "utf-16", "posts in noscript", "unlabelled html"],
)
async def test_a_body_is_read_by_what_it_holds(search, site, reply, title, text):
    page = await search.call("get_page_content", url=site.add("/", reply))
    assert page["title"] == title
    assert page["text"].endswith(text)


@pytest.mark.parametrize("kind", ["docx", "epub", "rtf"])
async def test_a_document_is_read_whatever_its_label(search, site, kind):
    reply = Reply(by_pandoc(kind), headers={"Content-Type": "text/html"})
    assert "24.50" in (await search.call("get_page_content", url=site.add("/", reply)))["text"]


@pytest.mark.slow
async def test_a_scanned_page_is_read_or_else_told(site):
    require("tesseract", "install the package tesseract-ocr")
    url = site.add("/", by_reportlab("Typed", scan("Order 4100 has left")))
    async with connect("gateway_search", {"allow_localhost": True, "ocr_seconds": 300}) as search:
        assert (await search.call("get_page_content", url=url))["text"] == "Typed\n\nOrder 4100 has left"
    async with connect("gateway_search", {"allow_localhost": True, "tesseract_path": "no-such-program"}) as search:
        page = await search.call("get_page_content", url=url)
    assert page["text"] == "Typed"
    assert page["warnings"][0].startswith("The scan on page 2 was not read: Tesseract was not found. Install it")


async def test_a_page_that_only_refreshes_to_another_is_followed(search, site):
    def moved(to):
        return f"<meta http-equiv=Refresh content=\"0; URL='{to}'\"><p>This page has moved."

    site.add("/new", f"<meta http-equiv=refresh content='5; url=/ad'>{ARTICLE}")
    page = await search.call("get_page_content", url=site.add("/old", moved("new")))
    assert (page["final_url"], page["title"]) == (f"{site.origin}/new", "Widgets")
    site.add("/b", moved("/a"))
    assert "in a loop" in await search.failure("get_page_content", url=site.add("/a", moved("/b")))
    away = site.add("/away", moved(f"http://blocked.localhost:{site.port}/new"))
    assert (await search.failure("get_page_content", url=away)).startswith("blocked_url")


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (Reply("No", 404), "fetch_failed: "),
        ("<div id=app></div><noscript>Turn on scripts</noscript><script>go()</script>", "extraction_failed: The page"),
        (pdf(""), "extraction_failed: The PDF has no text"),
        (b"%PDF-1.7 and no more", "extraction_failed: The PDF is damaged"),
        (Reply(b"PK\3\4\0\0", headers={"Content-Type": "application/zip"}), "extraction_failed: The URL is a binary"),
    ],
    ids=["404", "script", "scan", "damaged", "zip"],
)
async def test_what_cannot_be_read_says_why(search, site, reply, failure):
    assert (await search.failure("get_page_content", url=site.add("/", reply))).startswith(failure)


@pytest.mark.parametrize("url", ["ftp://shop.test/a", "https://", "shop"])
async def test_a_bad_url_has_its_own_code(search, url):
    assert (await search.failure("get_page_content", url=url)).startswith("invalid_url: ")


async def test_contents_are_fetched_together_and_one_bad_page_spoils_nothing(search, engines, site):
    both_asked = threading.Barrier(2, timeout=20)

    def together(body):
        return lambda request: (both_asked.wait(), body)[1]

    urls = [site.add("/a", together(ARTICLE)), f"{site.origin}/missing", site.add("/b", together(pdf("Nut: $2")))]
    engines.add(PATHS["searxng"], hits_for(*urls, f"http://blocked.localhost:{site.port}/a"))
    reply = await search.call("web_search", query="widgets", include_content=True, max_content_chars=16, timeout_s=30)
    article, missing, document, blocked = reply["results"]
    assert (article["content"], article["content_chars"], article["content_next_offset"]) == (
        "Our blue widgets",
        16,
        16,
    )
    assert document["content"] == "Nut: $2"
    assert [one["content_error"].partition(":")[0] for one in (missing, blocked)] == ["fetch_failed", "blocked_url"]


async def test_a_stalled_page_is_given_up(search, engines, site):
    with held() as never:
        engines.add(PATHS["searxng"], hits_for(site.add("/", never)))
        for seconds in (0.2, 2, 15):  # The engine has the same limit, and may miss it on a busy machine.
            arguments = {"query": "widgets", "engine_order": ["searxng"], "include_content": True, "timeout_s": seconds}
            if results := (await search.result("web_search", arguments)).structured_content["results"]:
                break
    [result] = results
    assert result["content_error"].startswith("timeout: ")


async def test_an_engine_is_exempt_from_the_guard_and_its_hits_are_not(site):
    site.add(PATHS["searxng"], hits_for(site.add("/private", ARTICLE)))
    async with connect("gateway_search", config_for(site, engine_order=["searxng"])) as search:
        [result] = (await search.call("web_search", query="widgets", include_content=True))["results"]
    assert result["content_error"].startswith("blocked_url: ")
    assert "/private" not in site.paths
