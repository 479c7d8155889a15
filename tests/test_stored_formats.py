"""Files exactly as a release wrote them. Every later one must open these, so add to them and never edit them."""

import asyncio
import hashlib
import json

import pytest

from gateway.stores.tokens import LocalTokens
from tests.support.client import RpcFailure, code, value

VERSION_1 = {
    "owner-token.json": '{"format": 1, "token": "kept"}',
    "tokens.jsonl": json.dumps(
        {
            "format": 1,
            "name": "ada",
            "profile": "readers",
            "created": "2026-12-25T09:00:00+00:00",
            "sha256": hashlib.sha256(b"gw_ada").hexdigest(),
        }
    ),
    "examples/kid-one.json": '{"format": 1, "tool": "kid.one", "examples": [{"input": {"a": 1}, "output": "b"}]}',
    "approved/kid.json": json.dumps({"format": 1, "tools": {"one": {"inputSchema": {"type": "object"}}}}),
    "installed.toml": 'version = 1\n[choices.time]\npackage = "mcp-server-time-2ca7ef02e1"\ninstall = false\n',
}


@pytest.fixture
def world(world):
    for name, text in VERSION_1.items():
        (world.home / name).parent.mkdir(parents=True, exist_ok=True)
        (world.home / name).write_text(text)
    del world.env["GATEWAY_TOKEN"]
    servers = {"kid": world.child("kid", tools=[{"name": "one"}, {"name": "two"}]), "time": {"use": "time"}}
    return world.configure(servers, {"configVersion": 1, "profiles": {"readers": {"readOnly": True}}}, pinTools=True)


def test_version_1_opens_whole(world):
    served = world.serve_http()
    owner = served.connect("kept")
    assert [name for name in owner.tools() if name.startswith("kid")] == ["kid_one"]
    assert value(owner.call("gateway_describe_tool", {"name": "kid.one"}))["examples"][0]["output"] == "b"
    assert code(owner.call("time_get_current_time", {"timezone": "UTC"})) == "consent_declined"
    assert code(served.connect("gw_ada").call("kid_one")) == "forbidden"


def test_what_a_newer_gateway_wrote_is_refused_and_left_alone(world):
    newer = VERSION_1["tokens.jsonl"].replace('"format": 1', '"format": 2')
    (world.home / "tokens.jsonl").write_text(newer)
    assert "newer gateway" in world.run("tokens", "create", "bob", status=1).stderr
    assert (world.home / "tokens.jsonl").read_text() == newer
    with pytest.raises(RpcFailure, match="cannot be checked"):
        world.serve_http().connect("gw_ada")


def test_a_token_without_an_id_keeps_the_identity_that_its_logins_are_saved_under(world):
    world.run("tokens", "create", "bob")
    assert asyncio.run(LocalTokens(world.home / "tokens.jsonl").all())[0].identity == "token:ada"
