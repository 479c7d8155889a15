import json

import json5
import pytest

from tests.servers.support.site import Reply, Site
from tests.support.world import ROOT

pytestmark = pytest.mark.slow

LISTED = {
    "name": "io.github.example/weather",
    "description": "Forecasts",
    "packages": [
        {"registryType": "mcpb", "identifier": "https://example.com/w.mcpb"},
        {
            "registryType": "npm",
            "identifier": "weather-mcp",
            "version": "1.2.0",
            "transport": {"type": "stdio"},
            "packageArguments": [
                {"type": "named", "name": "--units", "value": "{units}", "variables": {"units": {"default": "si"}}},
                {"type": "positional", "value": "${HOME}"},
            ],
            "environmentVariables": [{"name": "WEATHER_KEY", "isRequired": True, "isSecret": True}, {"name": "DEBUG"}],
        },
    ],
}


def row(server, status="active"):
    return {"server": server, "_meta": {"io.modelcontextprotocol.registry/official": {"status": status}}}


def test_editing_the_default_config_works_on_a_copy(world):
    default = (ROOT / "mcp_config.json").read_bytes()
    world.run("servers", "add", "memory")
    assert (ROOT / "mcp_config.json").read_bytes() == default
    assert {"parsing", "memory"} <= world.servers().keys()
    assert "memory.read_graph" in [tool["name"] for tool in world.json("tools", "list")]
    assert not world.json("init")["created"]
    world.run("servers", "disable", "browser")
    assert not world.run("tools", "list").stderr


def test_servers_are_added_switched_and_removed_around_comments(world):
    world.configure({}).config.write_text('{\n  // Mine\n  "mcpServers": {}\n}\n')
    kid = world.child("kid")
    world.run("servers", "add", "kid", "--env", "API_KEY=very-secret", "--", kid["command"], *kid["args"])
    world.run("servers", "add", "far", "--url", "http://127.0.0.1:9/mcp", "--header", "X-Team: blue")
    assert world.json("tools", "call", "kid.inspect")["env"]["API_KEY"] == "very-secret"
    assert "very-secret" not in world.config.read_text()

    world.run("servers", "disable", "kid", "far")
    assert {server["state"] for server in world.servers().values()} == {"disabled"}
    world.run("servers", "enable", "kid")
    world.run("servers", "remove", "far")
    assert {name: server["state"] for name, server in world.servers().items()} == {"kid": "stopped"}
    world.run("servers", "undo")
    assert json5.loads(world.config.read_text())["mcpServers"]["far"]["headers"] == {"X-Team": "blue"}
    assert "// Mine" in world.config.read_text()


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["add", "memroy"], "Did you mean memory"),
        (["add", "kid", "--", "x"], "is taken"),
        (["add", "x", "--package", "left-pad"], "pypi:SPEC"),
        (["add", "x", "--url", "ftp://a"], "http://"),
        (["remove", "kdi"], "Did you mean kid"),
    ],
)
def test_a_wrong_edit_changes_nothing(world, arguments, advice):
    before = world.configure({"kid": {"command": "x"}}).config.read_bytes()
    assert advice in world.run("servers", *arguments, status=2).stderr
    assert world.config.read_bytes() == before


def test_known_servers_and_the_official_registry_are_searched_and_added_from(world):
    assert "time" in [one["name"] for one in world.json("servers", "available", "time zones")]
    pages = [
        {"servers": [row({**LISTED, "name": "a/spam"}, "deleted")], "metadata": {"nextCursor": "2"}},
        {"servers": [row(LISTED)], "metadata": {}},
    ]
    with Site() as registry:
        registry.add("/v0.1/servers", *map(json.dumps, pages), Reply(status=503))
        registry.add("/v0.1/servers/io.github.example%2Fweather/versions/latest", json.dumps(row(LISTED)))
        world.configure({}).env["GATEWAY_REGISTRY_URL"] = registry.origin
        assert [one["name"] for one in world.json("servers", "available", "weather", "--online")] == [LISTED["name"]]
        assert "Try again" in world.run("servers", "available", "--online", status=1).stderr
        assert "no server" in world.run("servers", "add", "a/absent", status=2).stderr
        assert "npx -y weather-mcp@1.2.0" in world.run("servers", "add", LISTED["name"], status=2).stderr
        entry = world.json("servers", "add", LISTED["name"], "--yes")["entry"]
    args = ["-y", "weather-mcp@1.2.0", "--units", "si", "$${HOME}"]
    assert entry == {"command": "npx", "args": args, "env": {"WEATHER_KEY": "${WEATHER_KEY}"}}
