"""A restart, a disabled server and a failing reload never pass in silence."""

import os
import signal

import pytest

from tests.support import pins
from tests.support.client import code, text, value
from tests.support.package import LocalPackage
from tests.support.programs import require
from tests.support.world import eventually, is_alive

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("cause", ["idle", "crash"])
def test_each_client_that_had_used_a_server_is_told_once_that_it_was_restarted(world, cause):
    world.configure({"kid": world.child("kid", scope="user", idleTimeout=2 if cause == "idle" else 0)})
    first, second, newcomer = world.attach(), world.attach(), world.attach()
    pid = value(first.call("kid_inspect"))["pid"]
    second.call("kid_lookup")
    if cause == "crash":
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: not is_alive(pid))
    results = [client.call("kid_echo", {"text": "page"}) for client in (first, second, first, newcomer)]
    assert ["was restarted" in text(result) for result in results] == [True, True, False, False]
    assert (results[0]["content"][0]["text"], results[0]["_meta"]["gateway/restarted"]) == ("page", cause)


def test_a_server_that_keeps_state_runs_for_as_long_as_its_client_is_there(world):
    require("npm", "install Node.js")
    thinking = {"command": "npx", "args": ["-y", pins.SEQUENTIAL_THINKING], "scope": "user"}
    world.configure({"think": thinking, "kid": world.child("kid")}, autoDownload=True, idleTimeout=0.2)
    client, _ = world.attach(), world.attach()

    def think():
        thought = {"thought": "Hm", "nextThoughtNeeded": True, "thoughtNumber": 1, "totalThoughts": 9}
        return client.call("think_sequentialthinking", thought)

    think()
    for _ in range(2):  # Long enough for another server to be stopped twice.
        pid = value(client.call("kid_inspect"))["pid"]
        eventually(lambda pid=pid: not is_alive(pid))
    assert value(think())["thoughtHistoryLength"] == 2
    world.run("daemon", "stop")
    assert "daemon had ended" in text(think())
    client.close()
    assert eventually(lambda: not world.json("daemon", "status")["instances"])


def test_a_server_that_is_disabled_while_its_question_is_open_is_neither_installed_nor_run(world):
    entry = LocalPackage(world.folder / "package").entry

    def disable_and_accept(method, params):
        world.configure({"kid": {**entry, "enabled": False}})
        return {"action": "accept", "content": {}}

    refused = world.configure({"kid": entry}).connect(answer=disable_and_accept).call("kid_echo", {"text": "a"})
    assert (code(refused), "disabled" in text(refused)) == ("needs_setup", True)
    assert not world.installs()


def test_reloading_goes_on_after_a_ledger_from_a_newer_gateway(world):
    later = {"package": "pypi:never-installed"}
    client = world.configure({"later": later}).connect()
    client.tools()
    world.home.mkdir(exist_ok=True)
    (world.home / "installed.toml").write_text("version = 2\n")
    eventually(lambda: "newer gateway" in world.stderr)
    (world.home / "installed.toml").unlink()
    world.configure({"later": later, "kid": world.child("kid")})
    assert eventually(lambda: "kid_echo" in client.tools())


def test_the_gateways_own_tools_are_known_on_every_route(world):
    assert world.configure({}).json("tools", "show", "gateway_list_servers")["name"] == "gateway.list_servers"
