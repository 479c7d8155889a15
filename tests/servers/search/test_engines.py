import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway_search.engines import bing, duckduckgo
from gateway_search.outcomes import Hit
from gateway_search.relevance import are_related
from tests.servers.search import engines as replies
from tests.servers.search.engines import HITS, KEY, PATHS, fields_of
from tests.servers.support.site import Reply, redirect

pytestmark = pytest.mark.anyio

NOW = {"Retry-After": "0"}
IMAGE, PAGE = "https://shop.test/widget.png", "https://shop.test/a"


@pytest.mark.parametrize("form", ["duckduckgo", "duckduckgo_lite", "bing", "searxng", "brave", "google"])
async def test_hits_come_in_order_without_ads_wrappers_or_repeats(search, engines, form):
    engine = form.partition("_")[0]
    script = {"title": "Script", "url": "javascript:void(0)", "snippet": ""}
    engines.add(PATHS[engine], getattr(replies, form)([script, *HITS, HITS[0]]))
    reply = await search.call("web_search", query="blue widgets", engine_order=[engine])
    assert reply["results"] == [{**hit, "engine": engine} for hit in HITS]
    assert (reply["engine"], reply["count"], reply["warnings"]) == (engine, 2, [])


@pytest.mark.parametrize(
    ("engine", "sent"),
    [
        ("duckduckgo", {"q": 'c++ & "!w" é', "b": "", "kl": "de-de", "df": "w", "kp": "1"}),
        ("bing", {"mkt": "de-DE", "adlt": "strict"}),
        ("searxng", {"format": "json", "language": "de-DE", "time_range": "week", "safesearch": "2"}),
        (
            "brave",
            {"count": "3", "country": "DE", "safesearch": "strict", "freshness": "pw", "text_decorations": "false"},
        ),
        ("google", {"key": KEY, "cx": "cx1", "num": "3", "safe": "active", "dateRestrict": "w1", "gl": "de"}),
    ],
)
async def test_each_engine_is_asked_in_its_own_terms(search, engines, engine, sent):
    options = {"limit": 3, "region": "de-DE", "time_range": "week", "safe_search": "strict"}
    await search.failure("web_search", query=" c++ &\n!w é", engine_order=[engine], **options)
    [request] = engines.requests
    assert (request.path, fields_of(request)) == (PATHS[engine], {"q": "c++ & !w é", **sent})
    assert request.headers["X-Subscription-Token"] == (KEY if engine == "brave" else None)
    assert request.headers["Sec-Fetch-Mode"] == ("navigate" if engine == "duckduckgo" else None)


@pytest.mark.parametrize(
    ("engine", "field", "codes", "unknown"),
    [
        ("brave", "country", {"en-GB": "GB", "ja_jp": "JP", "en-IE": "ALL", "cs-CZ": "ALL"}, ["en-IE", "cs-CZ"]),
        ("duckduckgo", "kl", {"ja-JP": "jp-jp", "ko-KR": "kr-kr", "zh-TW": "tw-tzh", "nb-NO": "no-no"}, []),
        ("duckduckgo", "kl", {"en-GB": "uk-en", "sl-SI": "sl-sl", "ca-ES": "ct-ca", "es-US": "ue-es"}, []),
        ("duckduckgo", "kl", {"fr-CA": "ca-fr", "en-DE": "de-de", "sw-KE": "wt-wt"}, ["sw-KE"]),
    ],
)
async def test_an_engine_gets_only_regions_that_it_has(search, engines, engine, field, codes, unknown):
    engines.add(PATHS[engine], getattr(replies, engine)(HITS))
    for region, code in codes.items():
        reply = await search.call("web_search", query="blue widgets", engine_order=[engine], region=region)
        assert fields_of(engines.requests[-1])[field] == code
        assert ("searched everywhere" in str(reply["warnings"])) == (region in unknown)


async def test_searxng_s_limiter_lets_a_search_through(search, engines):
    def limiter(request):
        sent = request.headers
        passes = "text/html" in sent["Accept"] and sent["Accept-Language"] and "gzip" in sent["Accept-Encoding"]
        return replies.searxng(HITS) if passes else Reply("Too Many Requests", 429)

    engines.add(PATHS["searxng"], limiter)
    assert (await search.call("web_search", query="blue widgets", engine_order=["searxng"]))["count"] == 2


@pytest.mark.parametrize(
    ("engine", "answer", "status", "detail"),
    [
        ("duckduckgo", replies.DUCKDUCKGO_BLOCK, "blocked", "a bot's"),
        ("duckduckgo", replies.DUCKDUCKGO_EMPTY, "no_results", ""),
        ("duckduckgo", "<main>A new design, with no-results</main>", "unknown_markup", ""),
        ("duckduckgo", Reply("", 429, NOW), "rate_limited", "429"),
        ("bing", replies.BING_BLOCK, "blocked", "captcha"),
        ("bing", redirect("/turing/captcha/start"), "blocked", "captcha"),
        ("bing", replies.BING_EMPTY, "no_results", ""),
        ("bing", "<ol id=b_results></ol>", "unknown_markup", ""),
        ("bing", replies.bing([{**HITS[1], "title": "Blue (band)"}]), "unrelated", "Blue (band)"),
        ("searxng", Reply("Forbidden", 403), "refused", "search.formats"),
        ("searxng", '{"results": [], "unresponsive_engines": [["qwant", "timeout"]]}', "error", "qwant"),
        ("searxng", Reply("Too Many Requests", 429, NOW), "rate_limited", "pass_ip"),
        ("brave", Reply('{"error": {"code": "VALIDATION", "detail": "Bad q."}}', 422), "error", "options. Bad q."),
        ("searxng", replies.searxng([]), "no_results", ""),
        ("searxng", '{"results": [{"href": "https://shop.test"}, 7]}', "unknown_markup", ""),
        ("brave", Reply('{"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}', 422), "refused", "TOKEN_INVALID"),
        ("brave", replies.brave([]), "no_results", ""),
        ("brave", "<html>", "unknown_markup", ""),
        ("google", Reply(json.dumps({"error": {"message": f"Bad key {KEY}"}}), 403), "refused", "Bad key ***. Its API"),
        ("google", Reply("{}", 429, NOW), "rate_limited", ""),
        ("google", replies.google([]), "no_results", ""),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
async def test_each_outcome_is_told_apart(search, engines, engine, answer, status, detail):
    engines.add(PATHS[engine], answer)
    result = await search.result("web_search", {"query": "blue widgets", "engine_order": [engine]})
    [attempt] = result.structured_content["attempts"]
    assert (attempt["status"], result.is_error) == (status, status != "no_results")
    assert detail in attempt["detail"]


@pytest.mark.parametrize(
    ("engine", "path", "answer"),
    [
        ("bing", "/images/async", replies.bing_images(IMAGE, PAGE)),
        ("searxng", "/searx/search", {"results": [{"title": "Blue widget", "url": PAGE, "img_src": IMAGE[6:]}]}),
        (
            "brave",
            "/res/v1/images/search",
            {"results": [{}, {"title": "Blue widget", "url": PAGE, "properties": {"url": IMAGE}}]},
        ),
        (
            "google",
            "/customsearch/v1",
            {"items": [{"title": "Blue widget", "link": IMAGE, "image": {"contextLink": PAGE}}]},
        ),
    ],
    ids=["bing", "searxng", "brave", "google"],
)
async def test_images_have_their_address_and_their_page(search, engines, engine, path, answer):
    engines.add(path, answer if isinstance(answer, str) else json.dumps(answer))
    reply = await search.call("search_images", query="blue widget", engine_order=["duckduckgo", engine])
    assert [(one["title"], one["url"], one["page_url"]) for one in reply["results"]] == [("Blue widget", IMAGE, PAGE)]
    assert reply["attempts"][0]["status"] == "unsupported"


@given(st.text())
def test_any_link_survives_its_wrapper_and_no_text_breaks_unwrapping(text):
    url = f"https://shop.test/{quote(text)}?q=é"
    assert duckduckgo.unwrap(replies.duckduckgo_link(url)) == bing.unwrap(replies.bing_link(url)) == url
    for broken in (text, f"//{text}", f"/l/?uddg={text}", f"/ck/a?u=a1{text}"):
        assert all(found[:4].lower() in ("", "http") for found in (duckduckgo.unwrap(broken), bing.unwrap(broken)))


@pytest.mark.parametrize(
    ("query", "title", "related"),
    [
        ("what's the latest model context protocol spec?", "Specification - Model Context Protocol", True),
        ("what's the latest model context protocol spec?", "Model (person): the latest news", False),
        ("pyhton asyncio tutorail", "Async IO in Python: a tutorial", True),
        ("creme brulee recipes", "Crème brûlée", True),
        ("go maps", "Google Maps", False),
        ("東京 天気予報", "東京の天気予報 - 週間", True),
        ("東京 天気予報", "大阪のホテル", False),
        ("погода в Москве", "Прогноз погоды: Москва", True),
        ("site:shop.test widgets -gadgets", "Widgets", True),
        ("site:wiki.test widgets", "Widgets", False),
        ("the who", "The Who", True),
    ],
)
def test_hits_are_judged_by_the_words_of_the_query(query, title, related):
    assert are_related(query, [Hit(title, "https://shop.test/1")]) == related
