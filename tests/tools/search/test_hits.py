"""What the gateway adds to a search: needs, copies, and its preference among near-equals."""

import json
import re
import shutil

import pytest

from tests.support.client import code, value
from tests.support.world import ROOT, World

pytestmark = pytest.mark.slow

REPORT = {"name": "report", "description": "Write the quarterly report"}
INVOICE = {"name": "invoice", "description": "Send an invoice"}


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("office"))
    shop, wider = world.project("shop"), {**REPORT, "inputSchema": {"type": "object", "properties": {"year": {}}}}
    servers = {
        "home": world.child("home", tools=[wider, INVOICE], description="Private", env={"API_KEY": "first-secret"}),
        "parsing": {"use": "parsing"},
        "vision": {"use": "vision"},
    }
    of_shop = {
        "work": world.child(
            "work", "--instructions", "an-unlabelled-secret", tools=[REPORT], env={"API_KEY": "second-secret"}
        )
    }
    world.configure(servers, {"projects": {str(shop): {"mcpServers": of_shop}}})
    world.env = {name: value for name, value in world.env.items() if not name.startswith("VISION_")}
    world.run("servers", "refresh", "home", "work", cwd=shop)
    with world.stack:
        yield world, world.connect(cwd=shop)


def hits(client, **arguments):
    return value(client.call("gateway_search_tools", arguments))["tools"]


def test_copies_are_one_hit_that_says_how_they_differ_and_the_project_s_is_first(office):
    found = hits(office[1], query="quarterly")
    assert [(hit["name"], list(hit["copies"])) for hit in found] == [("work.report", ["work.report", "home.report"])]
    work, home = found[0]["copies"].values()
    assert re.fullmatch("this project's; .*; its own API_KEY", work)
    assert re.fullmatch(r"global; Private; .*home\.tools\.json; its own API_KEY; takes year", home)
    assert "secret" not in json.dumps(found)


def test_several_needs_get_their_hits_and_each_says_what_it_needs(office):
    found = hits(office[1], query="send invoice", queries=["parsing.find_all", "vision.describe_image"], limit=3)
    assert [(hit["for"], hit["name"], hit.get("needs")) for hit in found] == [
        ("send invoice", "home.invoice", None),
        ("parsing.find_all", "parsing.find_all", ["install"]),
        ("vision.describe_image", "vision.describe_image", ["install", "credentials"]),
    ]
    assert hits(office[1], queries=["invoice"])[0]["name"] == "home.invoice"
    assert code(office[1].call("gateway_search_tools", {"queries": []})) == "invalid_arguments"


def test_of_two_equals_the_one_that_has_worked_comes_first(world):
    client = world.configure({"one": world.child("one"), "number-two": world.child("two")}).connect()
    first, second = hits(client, query="echo")[0]["copies"]
    assert not client.call(second, {"text": "hi"}).get("isError")
    copies = hits(client, query="echo")[0]["copies"]
    assert (list(copies), copies[second].startswith("has worked before")) == ([second, first], True)


def test_the_command_shows_needs_and_copies(office):
    world = office[0]
    done = world.run("tools", "search", "quarterly", "--also", "find_all", "--limit", "2", cwd=world.project("shop"))
    assert [line.split()[:3] for line in done.stdout.splitlines()[1:]] == [
        ["work.report", "general", "Write"],
        ["=", "work.report", "this"],
        ["=", "home.report", "global;"],
        ["parsing.find_all", "parsing", "install"],
    ]


def test_everyday_requests_find_the_tools_of_real_servers(world, downloaded):
    def installed(name):
        return world.child(name, tools=json.loads((ROOT / f"registry/snapshots/{name}.json").read_bytes())["tools"])

    servers = {"atlassian": installed("atlassian"), "playwright": installed("playwright-mcp")}
    world.configure({**servers, "browser": {"use": "browser"}}, search={"model": ["Xenova/all-MiniLM-L6-v2"]})
    shutil.copytree(downloaded, world.home / "cache/search")
    found = world.json("tools", "search", "create a jira ticket", "--also", "open a page in the browser")
    assert [hit["name"] for hit in found[:2]] == ["atlassian.jira_create_issue", "playwright.browser_navigate"]
