"""Several clients on one daemon: what they share, and what stays each one's own."""

import json
import socket
import subprocess

import httpx2
import psutil
import pytest

from tests.support.client import code, text, value
from tests.support.world import TOKEN, Served, accept, eventually, is_alive

pytestmark = pytest.mark.slow
FORM = {"message": "Which?", "requestedSchema": {"type": "object", "properties": {}}}


def pid_of(client, server="kid"):
    return value(client.call(f"{server}_inspect"))["pid"]


def test_each_scope_shares_as_far_as_it_says_and_the_status_shows_it(world, modern):
    scopes = {"own": {}, "near": {"scope": "project"}, "all": {"scope": "user"}}
    world.configure({name: world.child(name, **keys) for name, keys in scopes.items()})
    shop, blog = world.project("shop"), world.project("blog")
    clients = [world.attach(cwd=folder, modern=modern, name=f"in {folder.name}") for folder in (shop, shop, blog)]
    pids = {name: [pid_of(client, name) for client in clients] for name in scopes}
    assert [len(set(pids[name])) for name in scopes] == [3, 2, 1]
    assert pids["near"][0] == pids["near"][1]

    status = world.json("daemon", "status")
    assert status["clients"] == [{"name": f"in {one.name}", "project": str(one)} for one in (shop, shop, blog)]
    running = {(name, scopes[name].get("scope", "client"), pid) for name in scopes for pid in pids[name]}
    assert {(one["server"], one["scope"], one["pid"]) for one in status["instances"]} == running
    assert {name: set(one["pids"]) for name, one in world.servers().items()} == {one: set(pids[one]) for one in pids}
    said = world.run("daemon", "status").stdout
    assert """own runs 3 times. "scope": "project" (one for each project) would save 1 of them""" in said
    assert """own runs 3 times. "scope": "user" (one for all clients) would save 2 of them""" in said
    assert str(world.config) in said

    clients[0].close()
    eventually(lambda: not is_alive(pids["own"][0]))
    assert [pid_of(clients[1], name) for name in scopes] == [pids[name][1] for name in scopes]


def test_variables_and_options_hold_for_their_client_alone(world):
    kid = world.child("kid", scope="user", env={"KEY": "${KEY}"})
    world.configure({"kid": kid, "own": world.child("own")}, {"profiles": {"reader": {"readOnly": True}}})
    first = world.attach("--expose", "search", env={"KEY": "first's", "CLAUDE_PROJECT_DIR": "/a", "TZ": "Asia/Tokyo"})
    second = world.attach("--profile", "reader", env={"KEY": "second's"})
    third = world.attach()
    assert [value(one.call("kid_inspect"))["env"]["KEY"] for one in (first, second)] == ["first's", "second's"]
    assert code(third.call("kid_inspect")) == "needs_setup"
    eventually(lambda: "needs KEY" in third.stderr)
    assert "needs KEY" not in first.stderr

    assert value(first.call("own_inspect"))["env"]["CLAUDE_PROJECT_DIR"] == "/a"
    assert "CLAUDE_PROJECT_DIR" not in value(first.call("kid_inspect"))["env"]
    assert not {"CLAUDE_PROJECT_DIR", "TZ"} & value(third.call("own_inspect"))["env"].keys()
    assert ["own_inspect" in one.tools() for one in (first, second, third)] == [False, True, True]
    assert code(second.call("own_echo", {"text": "a"})) == "forbidden"
    assert "Unknown profile" in world.run("serve", "--shared", "--profile", "nobody", status=2).stderr


def test_a_question_and_a_grown_tool_reach_only_their_own_client(world):
    world.configure({"kid": world.child("kid", scope="user"), "own": world.child("own")})
    asked, other = world.attach(answer=accept), world.attach(answer=accept)
    other.call("kid_lookup")
    assert value(asked.call("kid_ask", {"method": "elicitation/create", "params": FORM}))[0]["action"] == "accept"
    assert not other.questions

    asked.call("own_grow")
    eventually(lambda: "own_grown" in asked.tools())
    other.call("own_lookup")
    assert ["own_grown" in one.tools() for one in (asked, other)] == [True, False]
    asked.call("kid_grow")
    assert eventually(lambda: "kid_grown" in other.tools())


def test_the_cache_is_shared_as_far_as_the_instance_is(world):
    world.configure({name: world.child(name, scope=name, cache=True) for name in ("user", "client")})
    first, second = world.attach(), world.attach()
    for name, is_shared in (("user", True), ("client", False)):
        first.call(f"{name}_lookup")
        assert first.call(f"{name}_lookup")["_meta"]["gateway/cached"]
        assert ("_meta" in second.call(f"{name}_lookup")) == is_shared


def test_a_restart_reaches_every_instance_and_a_save_every_client(world):
    world.configure({"kid": world.child("kid")})
    assert "No daemon is running" in world.run("servers", "restart", "kid").stdout
    clients = [world.attach(), world.attach()]
    before = list(map(pid_of, clients))
    assert world.json("servers", "restart", "kid")["restarted"] == 2
    assert not any(map(is_alive, before))
    after = world.servers()["kid"]["pids"]
    assert sorted(after) == sorted(map(pid_of, clients))
    assert "Did you mean kid" in world.run("servers", "restart", "kdi", status=2).stderr

    world.configure({"new": world.child("new")})
    for client in clients:
        client.await_notification("tools/list_changed")
        eventually(lambda client=client: "new_echo" in client.tools())
    eventually(lambda: not any(map(is_alive, after)))
    world.config.write_text("{")
    late = world.attach()
    assert text(late.call("new_echo", {"text": "still"})) == "still"
    assert eventually(lambda: all("last good config" in client.stderr for client in (*clients, late)))


def test_the_panel_shows_and_restarts_what_the_daemon_runs_and_no_port_is_open_without_it(world):
    client = world.configure({"kid": world.child("kid")}).attach()
    before, daemon = pid_of(client), psutil.Process(world.daemon_pid())
    assert not daemon.net_connections("inet")

    panel = subprocess.Popen([*world.program, "panel", "--port", "0"], env=world.env, stdout=subprocess.PIPE, text=True)
    world.stack.enter_context(panel)
    world.stack.callback(Served(panel, "", world.stack).stop)
    address = panel.stdout.readline().partition("?")[0]

    def act(action, **given):
        headers = {"authorization": f"Bearer {TOKEN}"}
        events = httpx2.post(f"{address}/{action}", json=given, headers=headers, timeout=60, trust_env=False).text
        return json.loads(events.rpartition("data: ")[2])["done"]

    assert act("overview")["servers"][0]["pids"] == [before]
    assert [call["tool"] for call in act("server", name="kid")["calls"]] == ["kid.inspect"]
    act("restart", name="kid")
    assert pid_of(client) != before
    panel.terminate()
    assert eventually(lambda: not daemon.net_connections("inet"))


def test_only_the_holder_of_the_secret_can_attach(world):
    world.configure({}).attach()
    (path,) = (world.home / "daemons").glob("*.json")
    assert (path.stat().st_mode & 0o077, path.parent.stat().st_mode & 0o077) == (0, 0)
    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.connect(json.loads(path.read_text())["address"])
        stranger.sendall(b'a guess\n{"format": 1, "command": "stop"}\n')
        assert stranger.recv(100) == b""
    assert world.json("daemon", "status")["running"]


def test_the_daemon_ends_after_its_last_client_and_job_and_leaves_nothing(world):
    world.configure({"kid": world.child("kid", scope="user")}, daemonIdleTimeout=0.2)
    client = world.attach("--reply-within", "0.1")
    eventually(lambda: "pid" in value(client.call("kid_inspect")))
    family = [daemon := psutil.Process(world.daemon_pid()), *daemon.children(recursive=True)]
    ref = value(client.call("kid_sleep", {"seconds": 2}))["ref"]
    client.close()
    eventually(lambda: not any(is_alive(process.pid) for process in family))
    assert world.json("daemon", "status") == {"running": False, "pid": None, "clients": [], "instances": []}
    assert text(world.attach().call("gateway_read_result", {"ref": ref})) == "slept 2"
