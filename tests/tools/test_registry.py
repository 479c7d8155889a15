import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.tools.names import Claim, assign
from tests.servers.support.site import Site
from tests.support.client import RpcFailure, code, text, value
from tests.support.world import eventually

LEGAL = re.compile(r"[A-Za-z0-9_-]{1,50}")
WORDS = st.text("ab_.- 天", max_size=4) | st.text(max_size=70)


def children_tools(client):
    return {name: tool for name, tool in client.tools().items() if not name.startswith("gateway_")}


@given(st.lists(st.builds(Claim, WORDS, WORDS, WORDS), unique_by=lambda claim: (claim.server, claim.name)))
def test_names_are_legal_distinct_and_independent_of_order(claims):
    names = assign(claims, reserved={"a_b"})
    assert all(LEGAL.fullmatch(name) for name in names)
    assert len({*names, "a_b"}) == len(claims) + 1
    assert assign(claims[::-1], reserved={"a_b"}) == names[::-1]


def test_awkward_names_are_all_listed_and_callable(world):
    offers = {"a": ["a.b", "a_b", "b_c", "x" * 70, "天气", "时间"], "a_b": ["c"]}
    client = world.configure(
        {s: world.child(s, tools=[{"name": n} for n in names]) for s, names in offers.items()}
    ).connect()
    listed = children_tools(client)
    expected = [(server, name) for server, names in offers.items() for name in names]
    assert all(LEGAL.fullmatch(name) for name in listed)
    for spellings in (listed, [f"{server}.{name}" for server, name in expected]):
        assert [(answer["server"], answer["tool"]) for answer in (value(client.call(n)) for n in spellings)] == expected


def test_a_prefix_renames_and_an_empty_one_cannot_shadow_the_gateway(world):
    tools = [{"name": "plain"}, {"name": "gateway_list_servers"}]
    client = world.configure(
        {"one": world.child("one", prefix="p"), "two": world.child("two", tools=tools, prefix="")}
    ).connect()
    assert {"p_echo", "plain"} <= client.tools().keys()
    assert [prompt["name"] for prompt in client.request("prompts/list")["prompts"]] == ["p_greet", "greet"]
    assert "servers" in value(client.call("gateway_list_servers"))


def test_all_pages_are_read_and_a_repeating_cursor_stops(world):
    tools = [{"name": f"t{number}"} for number in range(7)]
    client = world.configure({"kid": world.child("kid", "--page", "3", "--repeat-cursor", tools=tools)}).connect()
    assert len(children_tools(client)) == 7
    assert "nextCursor" not in client.request("tools/list")


def test_more_tools_than_the_limit_are_refused(world):
    world.configure({"kid": world.child("kid", tools=[{"name": f"t{number}"} for number in range(10_001)])})
    assert "10,000 tools" in world.run("servers", "refresh", "kid", status=1).stderr


def test_announcements_after_every_listing_die_down_unheard(world):
    client = world.configure({"kid": world.child("kid", "--announce-after-list")}).connect()
    client.tools()
    time.sleep(2)
    assert len(world.events("kid", "list")) <= 6
    assert not client.heard("tools/list_changed")


def test_schemas_pass_untouched_and_nothing_is_fetched(world):
    with Site() as site:
        tree = {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#/definitions/tree"}}}}
        schemas = {
            "recursive": {
                "type": "object",
                "definitions": {"tree": tree},
                "properties": {"root": {"$ref": "#/definitions/tree"}},
            },
            "remote": {"type": "object", "properties": {"it": {"$ref": f"{site.origin}/schema.json"}}},
            "endless": {"type": "object", "properties": {"it": {"$ref": "#/properties/it"}}},
        }
        tools = [{"name": name, "inputSchema": schema, "x-new": 1} for name, schema in schemas.items()]
        client = world.configure({"kid": world.child("kid", tools=tools)}).connect()
        assert list(children_tools(client).values()) == [{**tool, "name": f"kid_{tool['name']}"} for tool in tools]
        assert code(client.call("kid_recursive", {"root": {"kids": [{"kids": 5}]}})) == "invalid_arguments"
        assert value(client.call("kid_remote", {"it": 1}))["it"] == 1
        assert value(client.call("kid_endless", {"it": 1}))["it"] == 1
        assert not site.requests


def test_a_tool_with_an_invalid_schema_is_unlisted_but_found_and_callable(world):
    schema = {"type": "object", "properties": {"n": {"type": "int"}}}
    tools = [
        {"name": "broken", "description": "Count penguins", "inputSchema": schema},
        {"name": "bare", "inputSchema": {}},
    ]
    client = world.configure({"kid": world.child("kid", tools=tools)}).connect()
    assert children_tools(client) == {"kid_bare": {"name": "kid_bare", "inputSchema": {"type": "object"}}}
    assert eventually(lambda: "kid.broken is left out" in world.stderr)
    assert "kid.broken" in world.servers()["kid"]["warnings"][0]
    assert value(client.call("gateway_search_tools", {"query": "penguins"}))["tools"][0]["name"] == "kid.broken"
    assert value(client.call("kid_broken", {"n": 1}))["n"] == 1


def test_a_contested_uri_is_read_from_the_server_that_gave_it(world):
    client = world.configure({name: world.child(name) for name in ("one", "two")}).connect()

    def read(uri):
        return client.request("resources/read", {"uri": uri})["contents"][0]["text"]

    listed = [read(resource["uri"]) for resource in client.request("resources/list")["resources"]]
    assert listed == ["note://shared of one", "note://one of one", "note://shared of two", "note://two of two"]
    for uri in ("note://shared", "made://just-now"):
        link = {"result": {"content": [{"type": "resource_link", "uri": uri, "name": "it"}]}}
        links = [client.call(f"{name}_mirror", link)["content"][0]["uri"] for name in ("one", "two")]
        assert list(map(read, links)) == [f"{uri} of one", f"{uri} of two"]


def test_an_excluded_tool_and_a_disabled_server_are_gone_from_every_route(world):
    servers = {"kid": world.child("kid", excludeTools=["cr*"]), "off": world.child("off", disabled=True)}
    client = world.configure(servers).connect()
    assert "kid_crash" not in client.tools()
    assert "kid.crash" not in text(client.call("gateway_search_tools", {"query": "crash"}))
    for name, arguments in (
        ("kid_crash", {}),
        ("gateway_call_tool", {"name": "kid.crash"}),
        ("gateway_describe_tool", {"name": "kid.crash"}),
    ):
        with pytest.raises(RpcFailure, match="Unknown tool"):
            client.call(name, arguments)
    assert "Unknown tool" in world.run("tools", "call", "kid.crash", status=2).stderr
    assert "servers enable off" in world.run("tools", "call", "off.echo", status=2).stderr
    assert not world.events("kid", "call")
    assert not world.events("off", "start")


def test_an_unlisted_server_is_found_and_callable_and_lists_only_what_is_pinned(world):
    tools = [{"name": "count", "description": "Count penguins"}, {"name": "pinned"}]
    servers = {"quiet": world.child("quiet", tools=tools, listed=False), "kid": world.child("kid", tools=tools[:1])}
    calls = {"wrap": ["quiet.count"], "outer": ["workflow.wrap"], "mixed": ["quiet.count", "kid.count"]}
    workflows = {name: {"steps": [{"tool": tool} for tool in called]} for name, called in calls.items()}
    client = world.configure(servers, {"workflows": workflows}, pinnedTools=["quiet.pinned"]).connect()
    assert children_tools(client).keys() == {"quiet_pinned", "kid_count", "workflow_mixed"}
    assert "quiet.count" in text(client.call("gateway_search_tools", {"query": "penguins"}))
    assert value(client.call("quiet_count"))["server"] == "quiet"
