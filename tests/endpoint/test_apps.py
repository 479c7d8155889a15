import pytest

from tests.support.client import SHOWS_VIEWS, RpcFailure, code, text, value

VIEW = "ui://app/page.html"


def app(world, name, view=VIEW, *flags, **keys):
    tools = [
        {"name": "show", "_meta": {"ui": {"resourceUri": view}, "ui/resourceUri": view}},
        {"name": "poll", "_meta": {"ui": {"visibility": ["app"]}}},
        {"name": "think", "_meta": {"ui": {"visibility": ["model"]}}},
        {"name": "save"},
    ]
    return world.child(name, *flags, tools=tools, **keys)


def visibilities(client):
    tools = {name: tool for name, tool in client.tools().items() if not name.startswith("gateway_")}
    return {name: tool.get("_meta", {}).get("ui", {}).get("visibility") for name, tool in tools.items()}


def test_a_page_calls_its_tools_by_their_own_names_and_visibility_holds(world, modern):
    world.configure({"kid": app(world, "kid", maxResultChars=500)}, expose="search")
    client = world.connect(modern=modern, declares=SHOWS_VIEWS)
    assert visibilities(client) == {"kid_show": None} | {name: ["app"] for name in ("kid_poll", "show", "poll", "save")}
    assert client.hello["capabilities"]["extensions"].keys() == SHOWS_VIEWS["extensions"].keys()
    for name in ("kid_show", "poll", "save"):
        assert value(client.call(name, {"key": "x" * 2000}))["key"] == "x" * 2000
    with pytest.raises(RpcFailure, match="Unknown tool"):
        client.call("think")
    assert "kid.poll" not in text(client.call("gateway_search_tools", {"query": "poll"}))
    assert code(client.call("gateway_call_tool", {"name": "kid.poll"})) == "forbidden"
    assert code(client.call("gateway_run_workflow", {"definition": {"steps": [{"tool": "kid.poll"}]}})) == "forbidden"


def test_a_client_that_shows_no_pages_is_not_offered_their_tools(world):
    client = world.configure({"kid": app(world, "kid")}).connect()
    assert visibilities(client).keys() == {"kid_show", "kid_think", "kid_save"}
    assert world.events("kid", "hello")[0]["capabilities"] == {}


def test_the_child_hears_of_views_and_of_no_other_extension(world):
    servers = {era: world.child(era, "--era", era) for era in ("legacy", "modern")}
    declared = {"extensions": {**SHOWS_VIEWS["extensions"], "example/other": {}}, "tasks": {}}
    client = world.configure(servers).connect(declares=declared)
    meta = value(client.call("modern_inspect"))["params"]["_meta"]
    assert meta["io.modelcontextprotocol/clientCapabilities"] == SHOWS_VIEWS
    client.call("legacy_inspect")
    assert world.events("legacy", "hello")[0]["capabilities"] == SHOWS_VIEWS


def test_each_view_is_read_from_its_own_server_and_an_open_page_gets_its_own_tools(world):
    views = {"one": VIEW, "two": VIEW, "three": "ui://three/page.html"}
    world.configure({name: app(world, name, view) for name, view in views.items()})
    client = world.connect(declares=SHOWS_VIEWS)
    listed = client.tools()

    def open_page(server):
        meta = listed[f"{server}_show"]["_meta"]
        uri = meta["ui"]["resourceUri"]
        assert (uri.startswith("ui://"), meta["ui/resourceUri"]) == (True, uri)
        contents = client.request("resources/read", {"uri": uri})["contents"]
        assert contents == [{"uri": uri, "text": f"{views[server]} of {server}"}]

    open_page("two")
    assert value(client.call("poll"))["server"] == "two"
    open_page("one")
    open_page("three")
    with pytest.raises(RpcFailure, match="one_poll or two_poll"):
        client.call("poll")


def test_a_server_that_windows_share_is_told_of_views_whoever_starts_it(world):
    world.configure({"kid": app(world, "kid", scope="user")})
    plain, showing = world.attach(), world.attach(declares=SHOWS_VIEWS)
    assert [value(plain.call("kid_save"))["serial"], value(showing.call("poll"))["serial"]] == [1, 2]
    assert world.events("kid", "hello")[0]["capabilities"]["extensions"] == SHOWS_VIEWS["extensions"]
    assert ("kid_poll" in plain.tools(), "kid_poll" in showing.tools()) == (False, True)
