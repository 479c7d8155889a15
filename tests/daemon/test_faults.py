"""Whatever happens to the daemon costs at most the calls in flight."""

import json
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import code, text, value
from tests.support.world import ROOT, eventually, is_alive

pytestmark = pytest.mark.slow


def works(client):
    return text(client.call("kid_echo", {"text": "here"})) == "here"


def kill_daemon(world):
    os.kill(pid := world.daemon_pid(), signal.SIGKILL)
    eventually(lambda: not is_alive(pid))
    return pid


@pytest.fixture
def world(world):
    return world.configure({"kid": world.child("kid", scope="user")})


def test_ten_relays_at_once_make_one_daemon(world):
    with ThreadPoolExecutor(10) as threads:
        clients = list(threads.map(lambda _: world.attach(), range(10)))
    assert len({value(client.call("kid_inspect"))["pid"] for client in clients}) == 1
    assert len(world.json("daemon", "status")["clients"]) == 10
    assert not world.stderr


def test_a_killed_daemon_fails_the_calls_in_flight_and_the_session_goes_on(world, modern):
    client = world.attach(modern=modern)
    client.listen(resourceSubscriptions=["note://kid"])
    slow = client.start("kid_sleep", {"seconds": 60})
    child = eventually(lambda: world.events("kid", "call"))[0]["pid"]
    kill_daemon(world)
    assert code(client.wait(slow)) == "gateway_exited"
    eventually(lambda: not is_alive(child))

    assert works(client)
    assert [call["name"] for call in world.events("kid", "call")] == ["sleep", "echo"]
    eventually(lambda: client.call("kid_touch", {"uri": "note://kid"}) and client.heard("resources/updated"))
    assert len(client.heard("subscriptions/acknowledged")) == modern


def test_a_new_relay_replaces_what_a_killed_daemon_left(world):
    world.attach().close()
    dead = kill_daemon(world)
    assert not world.json("daemon", "status")["running"]
    assert not world.json("daemon", "stop")["stopped"]
    assert works(world.attach())
    assert world.daemon_pid() != dead


def test_stop_leaves_no_process_until_a_client_asks_again(world):
    client = world.attach()
    pids = value(client.call("kid_inspect"))["pid"], world.daemon_pid()
    assert world.json("daemon", "stop")["stopped"]
    assert not any(map(is_alive, pids))
    assert not world.json("daemon", "status")["running"]
    assert works(client)
    assert client.await_notification("tools/list_changed") is not None


def test_a_home_too_long_for_a_socket_works(world):
    world.env["GATEWAY_HOME"] = str(home := world.folder / ("long " * 30 + "home"))
    assert works(world.attach())
    address = json.loads(next(home.glob("daemons/*.json")).read_text())["address"]
    assert world.json("daemon", "stop")["stopped"]
    assert not os.path.exists(os.path.dirname(address))  # noqa: PTH110, PTH120


def test_without_a_daemon_the_relay_serves_by_itself_and_says_why(world):
    early = world.attach()
    kill_daemon(world)
    shutil.rmtree(world.home / "daemons")
    (world.home / "daemons").write_text("in the way")
    for client in (early, world.attach()):
        assert works(client)
        eventually(lambda client=client: "a gateway of its own" in client.stderr)
        assert "daemons" in client.stderr


def test_a_config_that_cannot_be_used_is_named_as_without_the_daemon(world):
    world.config.write_text("{")
    assert "line 1" in world.run("serve", "--shared", status=2).stderr
    assert "--shared is for stdio" in world.run("serve", "--shared", "--transport", "http", status=2).stderr


def test_bad_lines_and_piped_requests_are_answered_as_without_the_daemon(world):
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}
    lines = "\n".join(["!not json", "[]", json.dumps(hello), json.dumps({**hello, "id": 2, "method": "ping"})])
    world.run("servers", "refresh", "kid")
    plain, shared = (world.run("serve", *options, stdin=lines).stdout for options in ((), ("--shared",)))
    assert sorted(shared.splitlines()) == sorted(plain.splitlines())
    assert len(plain.splitlines()) == 4


def test_a_client_that_stops_reading_holds_up_nobody_and_loses_only_its_calls(world):
    other, deaf = world.attach(), world.attach()
    deaf.tools()
    with deaf.not_reading():
        calls = [deaf.start("kid_blob", {"size": 20_000_000}) for _ in range(12)]
        eventually(lambda: works(other) and len(world.json("daemon", "status")["clients"]) == 1, seconds=120)
    outcomes = {code(result) if (result := deaf.wait(call)).get("isError") else "ok" for call in calls}
    assert outcomes == {"ok", "gateway_exited"}
    assert works(deaf)


def test_another_release_gets_its_own_daemon_and_the_old_one_hands_over_when_it_can(world):
    code_folder = world.folder / "installed"
    shutil.copytree(ROOT / "gateway", code_folder / "gateway")
    for data in ("registry", "config", "servers", "mcp_config.json"):
        (code_folder / data).symlink_to(ROOT / data)
    world.env["PYTHONPATH"] = str(code_folder)
    world.configure({"kid": world.child("kid", scope="user")}, idleTimeout=0)
    old = world.attach()
    child, old_daemon = value(old.call("kid_inspect"))["pid"], world.daemon_pid()

    with (code_folder / "gateway/__init__.py").open("a") as source:
        source.write('__version__ = "upgraded"\n')
    new = world.attach()
    assert new.hello["serverInfo"]["version"] == "upgraded"
    assert value(old.call("kid_inspect"))["pid"] == child != value(new.call("kid_inspect"))["pid"]

    os.kill(child, signal.SIGKILL)  # The old daemon then holds nothing that would be lost.
    eventually(lambda: not is_alive(old_daemon))
    assert value(old.call("kid_inspect"))["pid"] == value(new.call("kid_inspect"))["pid"]


def test_a_relay_that_is_killed_with_its_whole_group_leaves_the_daemon_to_the_others(world):
    first = world.attach(start_new_session=True)
    second, daemon = world.attach(), world.daemon_pid()
    os.killpg(first.process.pid, signal.SIGKILL)
    assert works(second)
    assert world.daemon_pid() == daemon
