"""Real servers from npm and PyPI, in a config as Claude Desktop has it, used by the official clients."""

import asyncio
import json
import shutil
import subprocess
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

from tests.support import pins
from tests.support.client import text
from tests.support.npm import npm_install
from tests.support.programs import require
from tests.support.world import ROOT, TOKEN, World

pytestmark = pytest.mark.slow

CALLS = {
    "filesystem_read_text_file": {"path": "note.txt"},
    "everything_get-sum": {"a": 2, "b": 3},
    "everything_get-structured-content": {"location": "Chicago"},
    "time_get_current_time": {"timezone": "Asia/Tokyo"},
}
EXPECTED = ["a note", "5", "temperature", "+09:00"]


@pytest.fixture(scope="module")
def desktop(tmp_path_factory):
    require("npm", "install Node.js")
    world = World(tmp_path_factory.mktemp("desktop"))
    (world.folder / "note.txt").write_text("a note")
    servers = {
        "filesystem": {"command": "npx", "args": ["-y", pins.FILESYSTEM, str(world.folder)]},
        "everything": {"command": "cmd", "args": ["/c", "npx", "-y", pins.EVERYTHING]},
        "time": {"command": "uvx", "args": [pins.TIME, "--local-timezone=UTC"]},
        **json.loads((ROOT / "mcp_config.json").read_text())["mcpServers"],
    }
    world.configure({})
    world.config.write_text(json.dumps({"mcpServers": servers, "globalShortcut": ""}, indent=2))
    world.run("servers", "install", "filesystem", "everything", "time")
    with world.stack:
        yield world


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_python_client(desktop, transport, mode):
    async def decline(context, params):
        return ElicitResult(action="decline")

    async def use():
        program, *arguments = desktop.program
        target = StdioServerParameters(command=program, args=[*arguments, "serve"], env=desktop.env)
        if transport == "http":
            http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60, trust_env=False)
            target = streamable_http_client(desktop.serve_http().url, http_client=http)
        async with Client(target, mode=mode, elicitation_callback=decline) as client:
            assert client.protocol_version == ("2025-11-25" if mode == "legacy" else "2026-07-28")
            assert CALLS.keys() <= {tool.name for tool in (await client.list_tools()).tools}
            for (name, given), expected in zip(CALLS.items(), EXPECTED, strict=True):
                assert expected in (await client.call_tool(name, given)).content[0].text
            resource = (await client.list_resources()).resources[0]
            assert (await client.read_resource(resource.uri)).contents
            declined = await client.call_tool("parsing_find_all", {"html": "", "selector": "p"})
            assert declined.content[0].text.startswith("consent_declined")

    asyncio.run(use())


def test_the_typescript_client(desktop, tmp_path):
    npm_install(tmp_path, pins.TYPESCRIPT_SDK)
    script = shutil.copy(Path(__file__).with_name("client.mjs"), tmp_path)
    command = ["node", script, json.dumps([*desktop.program, "serve"]), json.dumps(CALLS)]
    seen = json.loads(subprocess.run(command, env=desktop.env, stdout=subprocess.PIPE, check=True).stdout)
    assert CALLS.keys() <= set(seen["tools"])
    assert seen["prompts"]
    assert all(expected in text(result) for result, expected in zip(seen["results"], EXPECTED, strict=True))


def test_a_desktop_client_with_a_bare_path_can_start_them(desktop, world):
    """Node.js is only where nvm puts it."""
    node = world.folder / ".nvm/versions/node/v20.0.0/bin/node"
    node.parent.mkdir(parents=True)
    node.symlink_to(shutil.which("node"))
    world.env = {**desktop.env, "PATH": str(world.folder), "HOME": str(world.folder)}
    assert str(node.parent) in text(world.connect(cwd="/").call("everything_get-env"))


def test_search_finds_tools_by_meaning(desktop):
    def first(query):
        return desktop.json("tools", "search", query)[0]["name"]

    assert first("parse HTML and extract elements by CSS selector") == "parsing.find_all"
    assert first("what o'clock is it in Tokyo").startswith("time.")
    assert desktop.json("tools", "call", "gateway_search_tools", "query=add numbers")["backend"] == "onnx"


@pytest.mark.parametrize(("mode", "path"), [("sse", "sse"), ("streamableHttp", "mcp")])
def test_a_remote_server_of_either_transport(desktop, world, modern, mode, path):
    program = next(desktop.home.glob("installs/*/node_modules/.bin/mcp-server-everything"))
    port = world.start_server(lambda port: ([program, mode], {"PORT": str(port)}))
    client = world.configure({"far": {"url": f"http://127.0.0.1:{port}/{path}"}}).connect(modern=modern)
    assert "5" in text(client.call("far_get-sum", {"a": 2, "b": 3}))
