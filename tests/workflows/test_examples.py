"""The shipped workflows, with the bundled servers really installed, on a local site."""

import csv
import json
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.servers.support.browser import LOCAL, require_chromium
from tests.servers.support.site import Reply, Site, redirect
from tests.support import pins
from tests.support.client import code, text, value
from tests.support.world import ROOT, World

pytestmark = pytest.mark.slow

FIELDS = {"name": ".name", "price": ".price"}
LOGIN = "<form method=post action=/session><input name=user><input type=password name=pass><button>Go</button></form>"
SHOP = """<ul></ul><script>
const page = new URLSearchParams(location.search).get("page");
for (const kind of ["Lamp", "=Desk"])
  document.querySelector("ul").innerHTML += `<li><b class=name>${kind} ${page}</b> <i class=price>$${page}.50</i>`;
</script>"""
SENTENCES = [
    "Widgets changed little for a century, until makers learnt to fold them from a single sheet.",
    "A folded widget weighs half as much as a cast one, and it lasts just as long in daily use.",
    "Shops now sell more folded widgets than all the other kinds together, and prices keep falling.",
]


@pytest.fixture(scope="module")
def site():
    def log_in(request):
        is_right = dict(parse_qsl(request.body.decode())) == {"user": "ada", "pass": "open sesame"}
        return redirect("/home", 303, **{"Set-Cookie": "in=1"}) if is_right else LOGIN

    def shop(request):
        if "in=1" not in request.headers.get("Cookie", ""):
            return redirect("/login")
        return Reply("Gone", 500) if urlsplit(request.target).query == "page=2&broken" else SHOP

    with Site() as site:
        pages = {"/login": LOGIN, "/session": log_in, "/home": "Welcome", "/shop": shop, "/public": SHOP}
        for path, reply in pages.items():
            site.add(path, reply)
        story = "".join(f"<p>{sentence}</p>" for sentence in SENTENCES)
        hit = {
            "url": site.add("/story", f"<title>Folded widgets</title><article>{story}</article>"),
            "title": "Folded widgets",
        }
        site.add("/search", Reply(json.dumps({"results": [hit]}), headers={"Content-Type": "application/json"}))
        yield site


@pytest.fixture(scope="module")
def world(tmp_path_factory, site):
    require_chromium()
    world, default = World(tmp_path_factory.mktemp("examples")), json.loads((ROOT / "mcp_config.json").read_text())
    configs = {
        "parsing": LOCAL,
        "browser": {**LOCAL, "secrets": {"shop": {"value": "open sesame", "domain": "127.0.0.1"}}},
        "search": {"engines": {"searxng": {"base_url": site.origin}}, "engine_order": ["searxng"]},
    }
    servers = {name: {**entry, "config": configs.get(name, {})} for name, entry in default["mcpServers"].items()}
    workflows = default["workflows"] | {"scrape": {"use": "scrape_behind_login"}}
    with world.stack:
        yield world.configure(servers, {"workflows": workflows}, autoDownload=True)


@pytest.fixture(scope="module")
def client(world):
    """One for all tests, so that each server and the browser start once."""
    return world.connect()


def run(client, name, **inputs):
    return value(client.call(f"workflow.{name}", inputs))


def run_for_long(client, name, inputs):
    """On a busy machine this outlasts the client's patience with one request."""
    reply = value(client.call("gateway_call_tool", {"name": name, "arguments": inputs, "background": True}))
    while reply.get("status") == "running":
        reply = value(client.call("gateway_read_result", {"ref": reply["ref"]}))
    return reply


def test_tables_to_database(client, site):
    url = site.add(
        "/tables", "<table><tr><th>a<tr><td>it's é</table><script>x</script><table><tr><th>b<tr><td>2</table>"
    )
    assert run(client, "tables_to_database", url=url)["tables"] == 2
    rows = value(client.call("storage.sql_query", {"sql": "SELECT data FROM scraped_data"}))["rows"]
    assert [json.loads(row["data"])["rows"] for row in rows] == [[["it's é"]], [["2"]]]
    assert "é" in rows[0]["data"]


def test_search_and_summarize(client):
    found = run(client, "search_and_summarize", query="folded widgets", max_length=100)
    assert found["title"] == "Folded widgets"
    assert found["summary"] in SENTENCES


def test_extract_and_save(client):
    html = "<li><b class=name>Lamp</b><i class=price>$5</i><li><b class=name>Desk</b>"
    schema = {"name": {"type": "string"}, "price": {"type": "string", "required": True}}
    outcome = run(
        client, "extract_and_save", html=html, selector="li", fields=FIELDS, schema=schema, target="items.json"
    )
    assert json.loads(Path(outcome["location"]).read_text()) == [{"name": "Lamp", "price": "$5"}]
    assert "price" in str(outcome["errors"])


def test_render_and_extract_gives_each_run_its_own_page(client, site):
    inputs = {"url": f"{site.origin}/public?page={{{{ item }}}}", "selector": "li", "fields": FIELDS}
    step = {"tool": "workflow.render_and_extract", "arguments": inputs, "forEach": [7, 8], "parallel": 2}
    beside = client.start("workflow_render_and_extract", inputs | {"url": f"{site.origin}/public?page=9"})
    pages = value(client.call("gateway_run_workflow", {"definition": {"steps": [step]}}))["result"]
    pages.append(value(client.wait(beside))["result"])
    assert [rows[0] for rows in pages] == [{"name": f"Lamp {page}", "price": f"${page}.50"} for page in (7, 8, 9)]


def test_200_pages_behind_a_login_go_into_a_csv_and_a_lost_page_fails_the_run(world, client, site):
    inputs = {
        "login_url": f"{site.origin}/login",
        "username": "ada",
        "secret": "shop",
        "selector": "li",
        "fields": FIELDS,
    }
    page_url = f"{site.origin}/shop?page={{page}}"
    done = run_for_long(client, "workflow.scrape", {**inputs, "page_url": page_url, "pages": 200, "wait_for": "load"})
    with Path(done["location"]).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[::2] == [{"name": f"Lamp {page}", "price": f"${page}.50"} for page in range(1, 201)]
    assert not any(row["name"].startswith("=") for row in rows)

    broken = json.dumps({**inputs, "page_url": f"{page_url}&broken", "pages": 3})
    failed = world.json("workflows", "run", "scrape_behind_login", "--args", broken, status=1)
    assert "1 of 3 pages were lost, and 4 records saved" in failed["message"]
    assert '"page":2' in failed["message"]


def test_a_config_with_aliases_unset_variables_and_a_missing_folder_works(tmp_path):
    def module(name, enabled, **config):
        return {
            "command": "python",
            "args": ["-m", name],
            "enabled": enabled,
            "autoDownload": enabled,
            "config": config,
        }

    files = {
        "command": "npx",
        "args": ["-y", pins.FILESYSTEM, "./scraped_data"],
        "autoDownload": True,
    }
    servers = {
        "beautifulsoup": module("mcp_beautifulsoup", True, default_parser="lxml"),
        "postgresql": module("mcp_postgresql", False, password="${PG_PASSWORD}"),
        "google-search": module("mcp_google_search", True, api_key="${UNSET_KEY}", search_engine_id="${UNSET_ID}"),
        "filesystem": files,
    }
    world = World(tmp_path).configure(servers, maxConcurrentCalls=5)
    with world.stack:
        client = world.connect()
        found = value(client.call("beautifulsoup_find_all", {"html": "<p>A", "selector": "p"}))["result"]
        assert found == [{"tag": "p", "text": "A"}]
        assert str(tmp_path / "scraped_data") in text(client.call("filesystem_list_allowed_directories"))
        unset = client.call("google-search_search", {"query": "anything"})
        assert (code(unset), "UNSET_KEY, UNSET_ID" in text(unset)) == ("needs_setup", True)
