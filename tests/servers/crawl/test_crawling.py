"""Finding pages, bad pages, a second run, and what is done with a stored crawl. They share one server."""

import gzip
import itertools
import json
import sqlite3
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import anyio
import pytest

from tests.servers.crawl.sites import add_pages, failures, page, paths_of, sitemap, tagged
from tests.servers.support.browser import require_chromium
from tests.servers.support.conventions import check_tools
from tests.servers.support.pdfs import pdf
from tests.servers.support.site import Reply, Site, redirect

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

LOGIN = "<title>Log in</title><form><input name=user><input type=password></form>"


async def test_the_examples(server, site):
    site.add("/docs/", page("Welcome", "descaling"))
    site.add("/docs/descaling", "<main><h1>Descaling</h1><p>Descale the kettle once a month.</p></main>")
    await check_tools(server, site)


async def test_pages_are_found_by_links_sitemaps_and_feeds_and_fetched_once(server, crawl, site):
    here = f"{site.origin}/docs"
    links = ["a", "a#part", "a?utm_source=x", "index.html", "old", "/outside", "/docs-old/", "logo.png", "private"]
    start = page("Start", *links, "/files/a.pdf", head="<link rel=alternate type=application/rss+xml href=/feed>")
    site.add("/go", redirect("/docs/"))
    for path in ("/docs/", "/docs/index.html"):
        site.add(path, start)
    site.add("/docs/old", redirect("/docs/a", 301))
    site.add("/files/a.pdf", pdf("The annual report"))
    site.add("/robots.txt", f"User-agent: *\nDisallow: /docs/private\nSitemap: {site.origin}/index.xml")
    site.add("/index.xml", sitemap(f"{site.origin}/part.xml.gz", kind="sitemap"))
    site.add("/part.xml.gz", gzip.compress(sitemap(f"{here}/mapped", f"{site.origin}/other.pdf").encode()))
    site.add("/sitemap.xml", sitemap(f"{here}/guessed"))
    site.add("/feed", f"<rss><channel><item><link>{here}/fed?utm_medium=rss</link></item></channel></rss>")
    for name in ("a", "mapped", "guessed", "fed"):
        site.add(f"/docs/{name}", page(f"About {name}"))
    report = await crawl(url=f"{site.origin}/go")
    wanted = ["/docs/", "/docs/a", "/docs/fed", "/docs/guessed", "/docs/mapped", "/files/a.pdf"]
    assert (paths_of(site, report["added"]), report["pages"], report["complete"]) == (wanted, 6, True)
    assert (report["failed"], report["skipped"]) == ([], {"duplicate": 1, "robots": 1})
    assert "robots.txt forbids 1" in report["warnings"][0]
    assert max(Counter(site.paths).values()) == 1
    assert not {"/outside", "/docs-old/", "/docs/logo.png", "/docs/private", "/other.pdf"} & set(site.paths)
    mapped = await server.call("map", url=f"{site.origin}/go")
    assert (paths_of(site, mapped["urls"]), mapped["complete"]) == (wanted, True)
    mapped = await server.call("map", url=f"{here}/", max_pages=2)
    assert (len(mapped["urls"]), mapped["complete"]) == (2, False)


async def test_a_page_is_kept_once_however_it_is_spelled(crawl, site):
    texts = {"/docs/a,b": "One", "/docs/A%2Cb": "One", "/DOCS/b": "Two", "/docs/B": "Three", "/docs/sub/c": "Four"}
    for path, text in texts.items():
        site.add(path, page(text))
    for path, text in {"/docs/print": "Four", "/docs/misnamed": "Five"}.items():
        site.add(path, page(text, "c", head="<base href=/docs/sub/><link rel=canonical href=c>"))
    site.add("/docs/", page("Start", "print", "misnamed", *list(texts)[:-1]))
    report = await crawl(url=f"{site.origin}/docs")
    kept = [path.replace("A%2C", "a,") for path in paths_of(site, report["added"])]
    assert sorted(kept) == ["/DOCS/b", "/docs/", "/docs/B", "/docs/a,b", "/docs/misnamed", "/docs/sub/c"]
    assert (report["skipped"], report["failed"]) == ({"duplicate": 2}, [])
    report = await crawl(url=f"{site.origin}/docs")
    assert (report["pages"], report["added"] + report["changed"] + report["removed"]) == (6, [])


async def test_another_site_is_left_alone_unless_its_documents_are_wanted(crawl, site):
    with Site() as other:
        report_url = other.add("/report.pdf", pdf("Figures"))
        site.add("/", page("Start", "/away", other.add("/", page("Other")), report_url))
        site.add("/away", redirect(f"{other.origin}/"))
        report = await crawl()
        assert (report["skipped"], other.paths) == ({"external_document": 1, "redirects_outside": 1}, [])
        assert report_url in report["warnings"][0]
        assert (await crawl(external_documents=True))["added"] == [report_url]


async def test_pages_that_a_sitemap_could_not_give_are_told(server, crawl, site):
    site.add("/robots.txt", Reply("Oops", 500), "")
    assert "Try again later" in await server.failure("crawl", url=site.origin)
    with Site() as other:
        site.add("/docs/", page("Start"))
        site.add("/sitemap.xml", Reply("Oops", 500), sitemap(f"{other.origin}/docs/a", f"{other.origin}/shop"))
        assert list(failures(site, await crawl(url=f"{site.origin}/docs/"))) == ["/sitemap.xml"]
        report = await crawl(url=f"{site.origin}/docs/")
    assert (report["failed"], report["skipped"], other.paths) == ([], {"other_host": 1}, [])
    assert f"{other.origin}/docs/a" in report["warnings"][0]


async def test_include_is_reached_through_other_pages_and_exclude_is_never_fetched(crawl, site):
    site.add("/", page("Start", "/shelf", "/item/secret"))
    site.add("/shelf", page("Shelf", "/item/kettle", "/item/mug"))
    for item in ("kettle", "mug"):
        site.add(f"/item/{item}", page(item))
    report = await crawl(include=["/item/*"], exclude="secret")
    assert paths_of(site, report["added"]) == ["/item/kettle", "/item/mug"]
    report = await crawl(exclude=["secret", "mug"])
    assert (paths_of(site, report["removed"]), report["added"], report["pages"]) == (["/item/mug"], [], 1)
    assert "/item/secret" not in site.paths


async def test_a_bad_page_costs_that_page_alone(crawl, site):
    def month(request):
        number = int(request.target.partition("=")[2])
        return page(f"No events in month {number}", f"?month={number + 1}", f"?month={number - 1}")

    bad = {
        "/dead": (Reply("No", 404), "HTTP 404. Linked from"),
        "/broken": (Reply("Oops", 500), "HTTP 500"),
        "/busy": (Reply("Later", 429, {"Retry-After": "0"}), "HTTP 429"),
        "/huge.zip": (b"PK" * 150_000, "too_large"),
        "/unending": (lambda _: Reply(itertools.repeat(b"<p>more</p>" * 1000)), "too_large"),
        "/cut.pdf": (b"%PDF-1.4 and no more", "damaged_document"),
        "/self": (redirect("/self"), "loop"),
        "/cut.xml": (sitemap(f"{site.origin}/good")[:-4], "damaged"),
        "/map.xml": (page("An error page"), "named as a sitemap"),
    }
    for path, (reply, _) in bad.items():
        site.add(path, reply)
    site.add("/", page("Start", *bad, "/ping", "/calendar?month=100", "/maze/", "/shy", "/good"))
    site.add("/robots.txt", "Sitemap: /map.xml")
    site.add("/ping", redirect("/pong"))
    site.add("/pong", redirect("/ping"))
    site.add("/calendar", month)
    for path in ("/maze/", "/maze/on/"):
        site.add(path, page("A maze", "on/"))
    site.add("/shy", Reply("Later", 429, {"Retry-After": "0"}), page("Now"))
    site.add("/good", page("Good"))
    report = await crawl()
    failed = failures(site, report)
    assert report["complete"]
    assert [path for path in paths_of(site, report["added"]) if "month" not in path] == ["/", "/good", "/maze/", "/shy"]
    assert all(words in failed.pop(path) for path, (_, words) in bad.items())
    assert sorted(error.partition(":")[0] for error in failed.values()) == ["endless", "loop", "loop"]
    assert site.paths.count("/calendar") < 30


@pytest.mark.parametrize("parameter", ["sid", "visit"])
async def test_a_new_session_id_in_every_answer_has_an_end(crawl, site, parameter):
    paths, ids = ["/", "/a", "/b"], itertools.count()

    def reply(request):
        query = f"?{parameter}={next(ids):032x}"
        return page(f"The text of {request.path}", *(path + query for path in paths))

    for path in paths:
        site.add(path, reply)
    first, second = await crawl(max_pages=5), await crawl(max_pages=5)
    assert (first["complete"], first["pages"], second["complete"], second["pages"]) == (True, 3, True, 3)
    assert second["added"] + second["changed"] + second["removed"] == []
    assert len(site.paths) < 30


async def test_a_long_pause_ends_the_call_and_loses_no_page(crawl, site):
    def body():
        refused.set()
        yield b"Later"

    paths, refused = add_pages(site, 12), threading.Event()
    site.add(paths[0], Reply(body(), 429, {"Retry-After": "3600"}))
    for path in paths[1:]:
        site.add(path, lambda request: refused.wait(120) and page(request.path))
    report = await crawl()
    assert (report["complete"], list(failures(site, report))) == (False, [paths[0]])
    assert "Try again in" in report["warnings"][0]


async def test_a_start_that_fails_is_an_error_and_keeps_no_crawl(server, site, name):
    site.add("/robots.txt", "User-agent: *\nDisallow: /closed")
    site.add("/members", redirect("/login"))
    for path, code in {"/closed": "robots_disallowed", "/none": "fetch_failed", "/members": "login_required"}.items():
        assert (await server.failure("crawl", url=site.origin + path, name=name)).startswith(code)
        assert (await server.failure("map", url=site.origin + path)).startswith(code)
    assert (await server.failure("crawl", url="ftp://127.0.0.1/")).startswith("invalid_url")
    assert (await server.failure("crawl", url=site.origin, session="typo")).startswith("unknown_session")
    assert (await server.failure("delete", name=name)).startswith("unknown_crawl")


async def test_a_shell_is_rendered_and_its_changes_are_seen(server, crawl, site, name):
    require_chromium()
    script = "fetch('/data').then(r => r.text()).then(html => root.innerHTML = html)"
    site.add("/", tagged(f"<div id=root></div><script>{script}</script>"))
    site.add("/data", "<p>Five in stock <a href=/plain>more</a>", "<p>Four in stock <a href=/plain>more</a>")
    site.add("/plain", page("Plain"))
    assert (await crawl())["pages"] == 2
    assert site.paths.count("/plain") == 1
    assert paths_of(site, (await crawl())["changed"]) == ["/"]
    assert "Four in stock" in (await server.call("read", name=name, url="/"))["markdown"]
    assert "without its scripts" in (await crawl(name=f"{name} plain", render=False))["warnings"][0]


async def test_a_second_run_asks_conditionally_and_reports_real_changes(server, crawl, site, name):
    date, answers = "Mon, 03 Mar 2025 10:00:00 GMT", []

    def dated(request):
        answers.append(status := 304 if request.headers["If-Modified-Since"] == date else 200)
        return Reply(page("Dated") * (status == 200), status, {"Last-Modified": date})

    add_pages(site, 6, tagged)
    site.add("/p0", dated)
    site.add("/p5", tagged(page("Unlinked later", "/orphan")))
    site.add("/orphan", tagged(page("Orphan")))
    await crawl()
    site.add("/p1", page("The text of /p1", "/", "/new", footer="Built at 10:42"))
    site.add("/p2", page("Wholly new zebra"))
    site.add("/p3", Reply("Gone", 410))
    site.add("/p4", Reply("Oops", 500))
    site.add("/p5", page("Unlinked later"))
    site.add("/new", page("New"))
    site.requests.clear()
    report = await crawl()
    assert [paths_of(site, report[key]) for key in ("added", "changed", "removed")] == [["/new"], ["/p2"], ["/p3"]]
    assert (list(failures(site, report)), report["pages"]) == (["/p4"], 8)
    assert (answers[0], set(answers[1:])) == (200, {304})  # It may be asked twice, to compare it with the new /p2.
    assert all(each.headers["If-None-Match"] for each in site.requests if each.path in ("/", "/orphan"))
    diff = (await server.call("read", name=name, url="p2", changes=True))["diff"]
    assert diff.endswith("-The text of /p2\n+Wholly new zebra")
    found = (await server.call("search", name=name, query="zebra p2 p3"))["passages"]
    assert [each["text"] for each in found] == ["Wholly new zebra"]
    assert "no longer has" in await server.failure("read", name=name, url="/p3")
    entries = (await server.call("list", name=name))["crawls"][0]["entries"]
    assert Counter(entry["change"] for entry in entries) == {None: 6, "added": 1, "changed": 1, "removed": 1}
    report = await crawl()
    assert report["added"] + report["changed"] + report["removed"] == []


@pytest.mark.parametrize("spares_start", [False, True], ids=["all", "all but the start"])
@pytest.mark.parametrize(
    "reply",
    [Reply("Down", 503), Reply("No site here", 404), Reply("Who?", 401), redirect("/login"), LOGIN],
    ids=["503", "404", "401", "redirect to a login", "login form"],
)
async def test_a_site_in_trouble_loses_no_page(crawl, site, reply, spares_start):
    paths = add_pages(site, 12)
    await crawl()
    for path in paths + ["/"] * (not spares_start):
        site.add(path, reply)
    report = await crawl()
    assert (report["pages"], report["removed"], report["changed"]) == (13, [], [])
    assert len(report["failed"]) == (12 if spares_start else 1)
    assert report["complete"] == spares_start


async def test_a_maintenance_page_or_no_connection_changes_nothing(server):
    with Site() as site:
        paths = add_pages(site, 2)
        await server.call("crawl", url=site.origin)
        for path in ("/", *paths):
            site.add(path, Reply(page("Back soon"), headers={"Connection": "close"}))
        reports = [await server.call("crawl", url=site.origin)]
        for path in ("/", *paths):
            site.add(path, Reply(iter([]), headers={"Content-Length": "9"}))
        reports.append(await server.call("crawl", url=site.origin))
    for report in reports:
        assert (report["pages"], report["complete"], report["changed"], report["removed"]) == (3, False, [], [])


@pytest.mark.parametrize("spares_start", [False, True], ids=["all", "all but the start"])
async def test_a_maintenance_page_with_the_menu_and_a_counter_is_no_change(crawl, site, spares_start):
    paths, numbers = add_pages(site, 4), itertools.count()
    await crawl()
    for path in paths + ["/"] * (not spares_start):
        site.add(path, lambda _: page(f"Back soon. Request {next(numbers)}", *paths))
    report = await crawl()
    assert (report["pages"], report["changed"], report["complete"]) == (5, [], spares_start)
    assert [each["error"].partition(":")[0] for each in report["failed"]] == ["placeholder"] * (
        4 if spares_start else 1
    )


async def test_maintenance_that_begins_in_the_first_run_is_not_stored(crawl, site):
    paths = add_pages(site, 12)
    await crawl(max_pages=3)
    for path in ("/", *paths):
        site.add(path, page("Back soon"))
    report = await crawl()
    assert (report["complete"], report["pages"], report["failed"]) == (False, 3, [])
    add_pages(site, 12)
    report = await crawl()
    assert (report["complete"], len(report["added"]), report["failed"]) == (True, 13, [])


async def test_an_outage_midway_is_resumed(crawl, site):
    paths = add_pages(site, 20)
    for path in paths:
        site.add(path, Reply("Down", 502))
    site.add("/", page("Start", *paths), Reply("Down", 502))
    report = await crawl()
    assert (report["complete"], report["failed"]) == (False, [])
    add_pages(site, 20)
    report = await crawl()
    assert (report["complete"], report["pages"], len(report["added"])) == (True, 21, 21)


async def test_a_crawl_cut_by_max_pages_resumes_and_removes_nothing(crawl, site):
    paths = add_pages(site, 7)
    assert [((report := await crawl(max_pages=3))["pages"], report["complete"]) for _ in range(3)] == [
        (3, False),
        (6, False),
        (8, True),
    ]
    assert max(Counter(site.paths).values()) == 1
    site.add(paths[0], Reply("Gone", 404))
    report = await crawl(max_pages=3)
    assert (report["pages"], report["removed"], report["complete"]) == (8, [], False)
    assert "max_pages" in report["warnings"][0]
    assert paths_of(site, (await crawl())["removed"]) == [paths[0]]


async def test_a_resumed_crawl_gets_past_a_check_for_cookies(crawl, site):
    def checked(html):
        return lambda request: html if request.headers["Cookie"] else redirect(f"/check?to={request.path}")

    site.add("/check", lambda request: redirect(request.target.partition("=")[2], **{"Set-Cookie": "seen=1; Path=/"}))
    add_pages(site, 3, checked)
    await crawl(max_pages=1)
    report = await crawl()
    assert (report["pages"], report["complete"], report["failed"]) == (4, True, [])


async def test_a_running_crawl_can_be_searched_awaited_and_cancelled(server, crawl, site, name):
    paths, asked, gate, told = add_pages(site, 3), threading.Event(), threading.Event(), []
    site.add(paths[2], lambda _: (asked.set(), gate.wait(120), page("Slow"))[2])
    is_waiting, arguments = anyio.Event(), {"url": site.origin, "name": name}

    async def note(progress, total, message):
        told.append(progress)
        if message.startswith("Waiting"):
            is_waiting.set()

    async def second():
        reports.append((await server.result("crawl", arguments, progress_callback=note)).structured_content)

    reports = []
    async with anyio.create_task_group() as waiting, anyio.create_task_group() as first:
        first.start_soon(crawl)
        await anyio.to_thread.run_sync(asked.wait)
        found = await server.result("search", {"name": name, "query": "start"})
        assert found.structured_content["passages"]
        assert "unfinished" in found.content[1].text
        assert (await server.failure("delete", name=name)).startswith("crawl_running")
        waiting.start_soon(second)
        await is_waiting.wait()
        site.add(paths[2], page("Quick"))
        first.cancel_scope.cancel()
    gate.set()
    assert (reports[0]["complete"], len(reports[0]["added"]), site.paths.count("/")) == (True, 4, 1)
    assert told == sorted(set(told))


async def test_progress_is_up_to_date_while_a_slow_page_is_awaited(server, site):
    paths, gate, was_told = add_pages(site, 4), threading.Event(), []
    site.add(paths[0], lambda _: (was_told.append(gate.wait(100)), page("Slow"))[1])

    async def note(progress, total, message):
        if message == "Pages read: 4, addresses to go: 1":
            gate.set()

    await server.result("crawl", {"url": site.origin}, progress_callback=note)
    assert was_told == [True]


async def test_a_template_gives_records(server, crawl, site, name, data):
    regions = [
        {"name": "item", "selector_css": "b", "required": True},
        {"name": "price", "selector_css": "i", "transformations": ["ParsePrice"]},
    ]
    (folder := data.with_name("templates") / "templates").mkdir(parents=True)
    (folder / "one.json").write_text(json.dumps({"name": "Product", "regions": regions}))
    site.add("/", tagged(page("Start", "/shelf")))
    shelf = site.add("/shelf", tagged("<li><b>Kettle</b> <i>$24.50</i><li><b>Mug</b>"))
    assert "records" not in await crawl()
    report = await crawl(template="Product", root_selector="li")
    records = [
        {"source_url": shelf, "item": "Kettle", "price": 24.5},
        {"source_url": shelf, "item": "Mug", "price": None},
    ]
    assert (report["records"], report["changed"]) == (records, [])
    assert (await crawl())["records"] == records
    exported = await server.call("export", name=name, format="records")
    assert list(map(json.loads, Path(exported["path"]).read_text().splitlines())) == records
    assert "fits no page" in (await crawl(template={"regions": [{"name": "x", "selector_css": "h6"}]}))["warnings"][0]
    broken = {"regions": [{"name": "x", "selector_css": "[["}]}
    assert (await server.failure("crawl", url=site.origin, name=name, template=broken)).startswith("invalid_selector")


async def test_search_takes_a_plain_question(server, crawl, site, name):
    site.add("/", "<h1>Index</h1><ul><li><a href=/cache>lru_cache size</a><li><a href=/ja>ja</a><li><a href=/fr>fr</a>")
    site.add("/cache", "<h1>Caches</h1><h2>Size</h2><p>What limits lru_cache is its maxsize, which defaults to 128.")
    site.add("/ja", "<h1>天気</h1><p>東京の天気は晴れです。")
    site.add("/fr", "<h1>Café</h1><p>Le café ouvre à sept heures.")
    await crawl()

    async def best(query):
        hit = (await server.call("search", name=name, query=query))["passages"][0]
        return hit["url"].removeprefix(site.origin), hit["heading"], hit["text"]

    assert (await best("What's the \"default size of functools.lru_cache()? (AND NOT* x:y)"))[:2] == (
        "/cache",
        "Caches > Size",
    )
    assert await best("東京の天気は？") == ("/ja", "天気", "東京の天気は晴れです。")
    assert (await best("CAFE"))[0] == "/fr"
    assert "No page has" in (await server.result("search", {"name": name, "query": "walrus"})).content[1].text
    assert (await server.failure("search", name=name, query="?!")).startswith("invalid_query")


async def test_search_ignores_accents_case_and_width_in_any_script(server, crawl, site, name):
    texts = {
        "елка": "Ёлка зимой",
        "STRASSE": "Die Straße",
        "ΚΑΦΕΣ": "Ζεστός καφές",
        "서울 날씨": "서울의 날씨는 맑습니다",
        "الطقس": "الطَّقْس جميل",
        "lodz": "Łódź",
        "テスト": "ﾃｽﾄです",
        "kettle": "Kettle™ für dich",
        "ខ្មែរ": "ភាសាខ្មែរងាយ",
    }
    for path, text in zip(add_pages(site, len(texts)), texts.values(), strict=True):
        site.add(path, page(text, head="<meta charset=utf-8>"))
    await crawl()
    for query, text in texts.items():
        found = (await server.call("search", name=name, query=query, limit=1))["passages"]
        assert [each["text"] for each in found] == [text]


async def test_export_writes_three_forms_inside_its_folder(server, crawl, site, name, data, tmp_path):
    paths = ["/A", "/a", "/con", "/a/..%2F..%2F..%2Fout", "/a?page=2"]
    site.add("/", page("Start", *paths))
    for path in paths[:-1]:
        site.add(path, lambda request: page(f"Text of {request.target}"))
    await crawl()

    async def export(path, **options):
        return Path((await server.call("export", name=name, path=path, **options))["path"])

    assert (await export("all.md")).read_text().count(f"---\nurl: {site.origin}/") == 6
    assert json.loads((await export("all.jsonl")).read_text().splitlines()[0])["markdown"] == "Start"
    folder = await export("tree")
    assert len({str(path).lower() for path in folder.rglob("*.md")}) == 6
    (folder / "notes.md").write_text("Mine")
    site.add("/con", Reply("Gone", 404))
    await crawl()
    assert (await server.failure("export", name=name, path="tree")).startswith("file_exists")
    assert len(list((await export("tree", overwrite=True)).rglob("*.md"))) == 6
    assert (folder / "notes.md").exists()
    (data / "exports" / "link").symlink_to(tmp_path)
    for path in ("../x.md", str(tmp_path / "x.md"), "link/x.md", ".", "a\0.md"):
        assert (await server.failure("export", name=name, path=path)).startswith("invalid_path")
    first = await server.call("read", name=name, url="/A", max_chars=4)
    rest = await server.call("read", name=name, url="/A#top", offset=first["next_offset"])
    assert (first["markdown"] + rest["markdown"], rest["next_offset"]) == ("Text of /A", None)


async def test_a_crawl_belongs_to_its_caller_and_its_address(server, crawl, site, name):
    add_pages(site, 1)
    await crawl()
    other = {"meta": {"gateway/caller": "someone else"}}
    assert (await server.result("list", {}, **other)).structured_content == {"crawls": []}
    for tool, more in {"search": {"query": "start"}, "read": {"url": "/"}, "export": {}, "delete": {}}.items():
        assert (await server.result(tool, {"name": name, **more}, **other)).structured_content[
            "error"
        ] == "unknown_crawl"
    assert (await server.failure("crawl", url=f"{site.origin}/p0", name=name)).startswith("name_taken")


async def test_a_store_of_a_newer_format_or_a_damaged_one_is_refused_and_can_be_deleted(
    server, crawl, site, name, data
):
    add_pages(site, 1)
    others = set(data.rglob("*.sqlite"))
    await crawl()
    (path,) = set(data.rglob("*.sqlite")) - others
    with closing(sqlite3.connect(path)) as store:
        assert store.execute("PRAGMA user_version").fetchone() == (1,)
        store.execute("PRAGMA user_version = 2")
    assert "newer release" in await server.failure("crawl", url=site.origin, name=name)
    path.write_bytes(b"damaged" * 1000)
    assert (await server.failure("search", name=name, query="start")).startswith("store_failed")
    assert not (await server.result("list", {})).is_error
    await server.call("delete", name=name)
    assert (await crawl())["pages"] == 2
