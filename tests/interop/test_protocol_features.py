"""Odd listings, MCP Apps and tasks, with the TypeScript SDK's client and with servers that were built on it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from mcp import types

from tests.support import pins
from tests.support.client import SHOWS_VIEWS, text, value
from tests.support.namespace import loopback_only
from tests.support.npm import npm_install
from tests.support.odd_definitions import JUNK, OddDefinitions

pytestmark = pytest.mark.slow

SEED = 1
COUNT = 3000


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return npm_install(tmp_path_factory.mktemp("npm"), pins.TYPESCRIPT_SDK, pins.SYSTEM_MONITOR, pins.EVERYTHING)


@pytest.fixture
def offline(programs):
    with loopback_only():
        yield


def test_no_definition_of_one_child_spoils_a_merged_list(world, programs, offline):
    odd, numbers = OddDefinitions(SEED), range(COUNT)
    tools = [odd.tool(f"t{n}") for n in numbers]
    answers = {
        "tools/list": {"tools": [*tools, *JUNK]},
        "prompts/list": {"prompts": [*(odd.prompt(f"p{n}") for n in numbers), *JUNK]},
        "resources/list": {"resources": [*(odd.resource(uri=f"odd://{n}") for n in numbers), *JUNK]},
        "resources/templates/list": {
            "resourceTemplates": [odd.resource(uriTemplate=f"odd://{n}/{{a}}") for n in numbers]
        },
    }
    world.configure({"odd": world.child("odd", answers=answers), "kid": world.child("kid")})
    world.run("servers", "refresh", "odd", "kid")
    script = shutil.copy(Path(__file__).with_name("lists.mjs"), programs.parents[1])
    command = ["node", script, json.dumps([*world.program, "serve"])]
    done = subprocess.run(command, env=world.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]

    seen = json.loads(done.stdout)
    assert [len(seen[key]) - COUNT for key in ("prompts", "resources", "resourceTemplates")] == [1, 2, 1]
    listed = {tool["name"]: tool for tool in seen["tools"]}
    assert "kid_echo" in listed
    assert sum("outputSchema" in tool for tool in listed.values()) > COUNT / 10
    left_out = [tool["name"] for tool in tools if f"odd_{tool['name']}" not in listed]
    assert len(left_out) < COUNT / 2
    assert all(f"odd.{name} is left out" in done.stderr for name in left_out)
    assert not any({"oneOf", "anyOf", "allOf"} & tool["inputSchema"].keys() for tool in listed.values())

    client = world.connect()
    types.ListToolsResult.model_validate(client.request("tools/list"))
    types.ListPromptsResult.model_validate(client.request("prompts/list"))
    types.ListResourcesResult.model_validate(client.request("resources/list"))
    types.ListResourceTemplatesResult.model_validate(client.request("resources/templates/list"))


@pytest.mark.parametrize(("modern", "flags"), [(False, ["--shared"]), (True, [])])
def test_an_app_shows_its_page_and_the_page_polls_its_server(world, programs, offline, modern, flags):
    monitor = {"command": str(programs / "mcp-system-monitor-server"), "args": ["--stdio"]}
    world.configure({"monitor": monitor}, expose="search", maxResultChars=100).run("servers", "refresh", "monitor")
    client = world.connect(*flags, modern=modern, declares=SHOWS_VIEWS)
    listed = client.tools()
    assert "hostname" in value(client.call("monitor_get-system-info"))
    view = listed["monitor_get-system-info"]["_meta"]["ui"]["resourceUri"]
    assert '"poll-system-stats"' in client.request("resources/read", {"uri": view})["contents"][0]["text"]
    assert listed["poll-system-stats"]["_meta"]["ui"]["visibility"] == ["app"]
    assert "memory" in value(client.call("poll-system-stats"))


def test_a_task_outlasts_the_time_limit_asks_its_question_and_gives_its_result(world, programs, offline):
    def answer(method, params):
        return {"roots": []} if method == "roots/list" else {"action": "accept", "content": {"interpretation": "snake"}}

    world.configure({"all": {"command": str(programs / "mcp-server-everything"), "toolTimeout": 3.5}})
    client = world.connect(modern=True, answer=answer)
    report = client.call("all_simulate-research-query", {"topic": "python", "ambiguous": True})
    assert "Research Report: python (snake)" in text(report)
