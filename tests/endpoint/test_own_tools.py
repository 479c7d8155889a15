import json

import pytest

from tests.support.client import code, text, value


@pytest.fixture
def client(world):
    world.configure(
        {"kid": world.child("kid", category="testing", rateLimit="99/minute"), "parsing": {"use": "parsing"}}
    )
    return world.connect()


def found(client, **arguments):
    return [tool["name"] for tool in value(client.call("gateway_search_tools", arguments))["tools"]]


def test_search_filters_and_explains_itself(client):
    assert found(client, query="kid_echo")[0] == "kid.echo"
    assert {name.partition(".")[0] for name in found(client, query="text", category="Testing")} == {"kid"}
    assert found(client, query="without tags", server="parsing", limit=1, category=None) == ["parsing.extract_text"]
    assert code(client.call("gateway_search_tools", {"query": " "})) == "invalid_arguments"
    assert "parsing" in text(client.call("gateway_search_tools", {"query": "text", "server": "parsin"}))
    nothing = value(client.call("gateway_search_tools", {"query": "zzzqqq"}))
    assert (nothing["tools"], nothing["backend"], "note" in nothing) == ([], "keyword", True)


def test_describe_gives_all_that_is_known_without_installing(client):
    described = value(client.call("gateway_describe_tool", {"name": "parsing_find_all"}))
    assert (described["name"], described["category"], described["installed"]) == ("parsing.find_all", "parsing", False)
    assert all(described[key] for key in ("input_schema", "output_schema", "examples", "cost"))
    assert "outputSchema" not in client.tools()["parsing_find_all"]
    assert value(client.call("gateway_describe_tool", {"name": "kid.echo"}))["rate_limit"] == "99/minute"


def test_the_generic_call_takes_arguments_as_json_text_and_returns_the_schema_on_a_mismatch(client):
    assert text(client.call("gateway_call_tool", {"name": "kid.echo", "arguments": '{"text": "hi"}'})) == "hi"
    assert '"properties"' in text(client.call("gateway_call_tool", {"name": "kid.echo", "arguments": '{"txt": 1}'}))
    assert code(client.call("gateway_call_tool", {"name": "kid.echo", "arguments": "{oops"})) == "invalid_arguments"


def test_the_read_only_call_refuses_writes_the_open_world_and_itself_in_disguise(client, world):
    assert value(client.call("gateway_call_readonly_tool", {"name": "kid.lookup"}))["serial"] == 1
    for name in ("kid.append", "parsing.find_all", "gateway_call_tool", "gateway_install_server"):
        assert code(client.call("gateway_call_readonly_tool", {"name": name})) == "forbidden"
    assert len(world.events("kid", "call")) == 1


def test_search_mode_stays_small_with_thousands_of_wordy_tools(world):
    fields = {f"field_number_{n}": {"type": "string", "description": "Some words. " * 20} for n in range(40)}
    schema = {"type": "object", "properties": fields, "required": ["field_number_39"]}
    tools = [
        {"name": f"report_{n}", "description": 'Make a "report". ' * 99, "inputSchema": schema} for n in range(300)
    ]
    servers = {f"server-with-a-long-name-{n}": {"command": "unused"} for n in range(150)}
    servers["big"] = world.child("big", "--instructions", "Read this. " * 500, tools=tools)
    world.configure(servers, autoDiscoverTools=False, pinnedTools=[]).run("servers", "refresh", "big")
    client = world.connect("--expose", "search")

    assert len(json.dumps(client.request("tools/list"))) < 6000
    assert len(client.hello["instructions"].encode()) <= 2048
    assert "server-with-a-long-name-0" in client.hello["instructions"]
    hits = client.call("gateway_search_tools", {"query": "make a report"})
    assert len(text(hits)) < 6000
    assert [hit["arguments"].startswith("field_number_39: string") for hit in value(hits)["tools"]] == [True] * 10
    assert "Read this." in text(client.call("gateway_describe_tool", {"name": "big.report_1"}))


def test_search_mode_lists_pinned_tools_and_calls_the_others(world):
    client = world.configure({"kid": world.child("kid")}, expose="search", pinnedTools=["kid.e*"]).connect()
    assert [name for name in client.tools() if not name.startswith("gateway_")] == ["kid_echo"]
    assert value(client.call("kid_lookup"))["serial"] == 1
