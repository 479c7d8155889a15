"""Real calls on every route, as `gateway activity` shows them."""

import asyncio
import contextlib
import json
import subprocess

import pytest

from gateway import CallError, Gateway, Workflow, WorkflowStep
from tests.support.client import RpcFailure, text, value
from tests.support.world import World, accept, eventually, is_alive

pytestmark = pytest.mark.slow

SECRET = "the-key-of-kid"
UNRULY = "evil\x1b[2J\x9b\n\u202eclient"
TWICE = {"steps": [{"tool": "kid.echo", "arguments": {"text": word}} for word in ("a", "b")]}


def python_api(world):
    return Gateway.from_config(world.config, home=world.home)


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """A daemon with two clients, an HTTP server, a command and a program have all used one home."""
    world = World(tmp_path_factory.mktemp("activity"))
    servers = {
        "kid": world.child("kid", env={"API_KEY": SECRET}),
        "new": world.child("new", "--era", "modern"),
        "gone": world.child("gone", enabled=False),
    }
    world.configure(servers, {"workflows": {"twice": TWICE}}, activity="arguments")
    with world.stack:
        editor = world.attach(name="editor", cwd=world.project("shop"))
        unruly = world.attach(name=UNRULY, modern=True, answer=accept)
        served = world.serve_http()
        editor.call("kid_echo", {"text": f"send {SECRET}"})
        editor.call("gateway_call_tool", {"name": "kid.echo", "arguments": {"text": "x" * 20_000}})
        editor.call("gateway_call_readonly_tool", {"name": "kid_append", "arguments": {"key": "k"}})
        editor.call("gateway_call_tool", {"name": "kid.echo"})
        editor.call("gateway_call_tool", {"name": "kid.echo", "arguments": "[]"})
        for name, arguments in (("kid_nothing", {"a": 1}), ("gateway_call_tool", {"name": "no\x1bsuch"})):
            with contextlib.suppress(RpcFailure):
                editor.call(name, arguments)
        editor.call("gateway_call_tool", {"name": "workflow.twice"})
        editor.call("kid_crash")
        editor.call("kid_lookup")
        question = {"message": "?", "requestedSchema": {"type": "object", "properties": {}}}
        unruly.call("new_ask", {"method": "elicitation/create", "params": question, "times": 2})
        agent = world.attach(name="agent")
        agent.call("gateway_run_script", {"code": 'await call("kid.lookup", text="scripted")'})
        job = value(agent.call("gateway_call_tool", {"name": "kid.sleep", "background": True}))
        agent.call("gateway_read_result", {"ref": job["ref"]})
        remote = served.connect(name="remote", modern=True)
        remote.call("kid_echo", {"text": "over HTTP"})
        remote.http.post(f"{served.address}/panel/call", json={"name": "kid.lookup", "arguments": {}}).read()
        world.run("tools", "call", "kid.echo", "text=typed")
        world.run("servers", "restart", "kid")
        world.run("servers", "remove", "gone")

        async def program():
            async with python_api(world) as gateway:
                await gateway.run_workflow(Workflow("mine", [WorkflowStep("kid.echo", {"text": "step"})]))

        asyncio.run(program())
        served.stop()
        daemon = world.daemon_pid()
        world.run("daemon", "stop")
        eventually(lambda: not is_alive(daemon))
        world.entries = world.json("activity")
    return world


def calls_of(world, client):
    return [one for one in world.entries if one["client"] == client and one["kind"] == "call"]


def test_each_call_is_one_entry_under_the_tool_that_was_meant(used):
    assert [(one["tool"], one["outcome"]) for one in calls_of(used, "editor")] == [
        ("kid.echo", "ok"),
        ("kid.echo", "ok"),
        ("kid.append", "forbidden"),
        ("kid.echo", "invalid_arguments"),
        ("kid.echo", "invalid_arguments"),
        ("kid.nothing", "unknown_tool"),
        ("no\x1bsuch", "unknown_tool"),
        ("workflow.twice", "ok"),
        ("kid.echo", "ok"),
        ("kid.echo", "ok"),
        ("kid.crash", "server_exited"),
        ("kid.lookup", "ok"),
    ]
    assert {one["project"] for one in calls_of(used, "editor")} == {str(used.folder / "shop")}
    assert [one["time"] for one in used.entries] == sorted(one["time"] for one in used.entries)


@pytest.mark.parametrize(
    ("client", "tools"),
    [
        (UNRULY, ["new.ask"]),
        ("remote", ["kid.echo"]),
        ("panel", ["kid.lookup"]),
        ("cli", ["kid.echo"]),
        ("python", ["workflow.mine", "kid.echo"]),
    ],
)
def test_every_route_names_its_client(used, client, tools):
    assert [(one["tool"], one["outcome"]) for one in calls_of(used, client)] == [(tool, "ok") for tool in tools]


def test_steps_name_their_run(used):
    tools = {one["id"]: one["tool"] for one in used.entries}
    steps = [(tools[one["run"]], one["arguments"]["text"]) for one in used.entries if one["run"]]
    assert steps == [
        ("workflow.twice", "a"),
        ("workflow.twice", "b"),
        ("gateway.run_script", "scripted"),
        ("workflow.mine", "step"),
    ]


def test_work_in_the_background_is_one_entry_too(used):
    tools = [one["tool"] for one in calls_of(used, "agent") if one["tool"] != "gateway.read_result"]
    assert tools == ["gateway.run_script", "kid.lookup", "kid.sleep"]


def test_arguments_are_kept_without_secrets_and_say_when_they_are_cut(used):
    hidden, cut, refused, *_ = calls_of(used, "editor")
    assert (hidden["arguments"], hidden["result"], hidden["arguments_hidden"]) == ({"text": "send ***"}, "send ***", 1)
    assert (cut["arguments_cut"], cut["result_cut"], cut["result_chars"]) == (True, True, 20_000)
    assert (refused["arguments"], "arguments_cut" in refused) == ({"key": "k"}, False)
    files = list(used.home.glob("activity*"))
    assert files
    assert not any(SECRET.encode() in path.read_bytes() or path.stat().st_mode & 0o077 for path in files)


def test_restarts_and_config_changes_count_once_however_many_gateways_see_them(used):
    assert [one["detail"] for one in used.entries if one["kind"] != "call"] == [
        "kid is started again after a failure",
        "kid is restarted on request",
        "server gone was removed",
    ]


def test_filters_combine(used):
    found = used.json("activity", "--server", "kid", "--client", "Editor", "--failed", "--limit", "2")
    assert [one["tool"] for one in found] == ["kid.nothing", "kid.crash"]


def test_the_listing_nests_steps_and_spells_out_control_characters(used):
    shown = used.run("activity").stdout
    assert shown.replace("\n", "").isprintable()
    assert "evil\\x1b[2J\\x9b\\n\\u202eclient" in shown
    lines = shown.splitlines()
    assert len(lines) - len(used.entries) in (2, 3)  # The headings, and a line for each day.
    run = next(number for number, line in enumerate(lines) if "workflow.twice" in line)
    assert lines[run + 1].split()[1:6] == ["editor", "shop", "-", "kid.echo", "ok"]


def test_the_summary_has_totals_and_what_unused_tools_cost(used):
    summary = used.json("activity", "--summary", "--server", "kid")
    echo, unused = summary["tools"][0], {one["tool"]: one["tokens"] for one in summary["unused"]}
    assert (echo["tool"], echo["calls"], echo["failures"], echo["result_chars"]) == ("kid.echo", 9, 2, 20_039)
    assert unused["kid.blob"] > 20
    assert not unused.keys() & {"kid.echo", "new.echo"}
    assert "Listed but never used" in used.run("activity", "--summary").stdout


def test_follow_shows_every_call_of_gateways_that_write_at_once(world):
    world.configure({"kid": world.child("kid")})
    clients = [world.connect(name=f"client {number}") for number in range(3)]
    command = [*world.program, "activity", "--follow", "--json"]
    with subprocess.Popen(command, env=world.env, stdout=subprocess.PIPE) as following:
        try:
            clients[0].call("kid_echo", {"text": "private"})
            seen = [json.loads(following.stdout.readline())]
            started = [(one, one.start("kid_echo", {"text": "private"})) for _ in range(40) for one in clients]
            assert all(text(client.wait(request)) == "private" for client, request in started)
            seen += [json.loads(following.stdout.readline()) for _ in started]
        finally:
            following.terminate()
    assert len({one["id"] for one in seen}) == 121
    assert "private" not in json.dumps(seen)


def test_off_writes_nothing_and_a_broken_store_fails_no_call(world, caplog):
    store = world.home / "activity-v1.sqlite"

    async def call(level):
        world.configure({"kid": world.child("kid"), "lost": lost}, activity=level, autoDownload=True)
        async with python_api(world) as gateway:
            assert text(await gateway.call_raw("kid.echo", {"text": "hi"})) == "hi"
            with contextlib.suppress(CallError):
                await gateway.call("lost.anything")
            return (
                [] if store.is_dir() else [(one.tool, one.outcome) for one in (await gateway.activity.read()).entries]
            )

    lost = {"package": f"pypi:{world.folder / 'missing.whl'}"}
    assert asyncio.run(call("off")) == []
    assert not store.exists()
    store.write_bytes(b"not a database" * 1000)
    assert {("kid.echo", "ok"), ("install", "install_failed")} <= set(asyncio.run(call("calls")))
    assert "is damaged" in caplog.text
    store.unlink()
    store.mkdir()
    asyncio.run(call("calls"))
    assert "missing from the activity" in caplog.text


def test_a_new_config_keeps_arguments_and_says_so(world):
    assert '"activity": "arguments"' in world.run("init", "--empty").stderr
    assert json.loads((world.home / "mcp_config.json").read_text())["mcpSettings"]["activity"] == "arguments"
