import signal
import sys

import pytest

from tests.support.client import code, text, value
from tests.support.world import CHILD, eventually, is_alive

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("ending", ["idle", "end of input", signal.SIGTERM, signal.SIGKILL])
def test_nothing_of_a_stubborn_child_is_left(world, ending):
    client = world.configure(
        {"kid": world.child("kid", "--stubborn", idleTimeout=0.5 if ending == "idle" else 0)}
    ).connect()
    client.call("kid_lookup")
    family = world.events("kid", "grandchild")[-1]
    if ending == "end of input":
        client.close()
    elif ending != "idle":
        client.process.send_signal(ending)
    assert eventually(lambda: not is_alive(family["pid"]) and not is_alive(family["child"]))


def test_listing_starts_no_child_once_it_is_known_and_first_calls_share_one_start(world):
    world.configure({"kid": world.child("kid", "--start-delay", "0.5")}).run("servers", "refresh", "kid")
    client = world.connect()
    assert "kid_echo" in client.tools()
    assert client.request("prompts/list")["prompts"]
    assert client.request("resources/list")["resources"]
    assert len(world.events("kid", "start")) == 1

    calls = [client.start("kid_lookup") for _ in range(20)]
    assert sorted(value(client.wait(call))["serial"] for call in calls) == list(range(1, 21))
    assert len(world.events("kid", "start")) == 2


def test_an_idle_child_stops_and_the_next_call_starts_it(world):
    client = world.configure({"kid": world.child("kid")}, idleTimeout=0.3).connect()
    pid = value(client.call("kid_inspect"))["pid"]
    assert client.call("kid_sleep", {"seconds": 0.8})["content"][0]["text"] == "slept 0.8"
    eventually(lambda: not is_alive(pid))
    assert value(client.call("kid_inspect"))["pid"] != pid


def test_broken_children_show_why_and_leave_the_others_working(world):
    servers = {
        "dead": world.child("dead", "--exit-at-start", env={"API_KEY": "hunter2-secret"}),
        "mute": world.child("mute", "--start-delay", "100", startTimeout=2),
        "absent": {"command": "no-such-program"},
        "unset": {"command": "x", "env": {"KEY": "${NOT_SET_ANYWHERE}"}},
        "kid": world.child("kid"),
    }
    client = world.configure(servers).connect()
    assert "kid_echo" in client.tools()
    failures = {name: client.call(f"{name}_anything") for name in ("dead", "mute", "absent", "unset")}
    assert [code(failure) for failure in failures.values()] == ["start_failed"] * 3 + ["needs_setup"]
    for failure, cause in zip(
        failures.values(), ("*** was refused", "startTimeout", "no-such-program", "NOT_SET"), strict=True
    ):
        assert cause in text(failure)

    eventually(lambda: "try again in" in text(client.call("dead_anything")))
    states = {server["name"]: server for server in value(client.call("gateway_list_servers"))["servers"]}
    assert states["dead"]["state"] == "failed"
    assert "was refused" in states["dead"]["last_error"]
    assert "hunter2" not in world.stderr + "".join(path.read_text(errors="replace") for path in world.home.rglob("*.*"))


def test_noise_on_both_streams_goes_to_a_bounded_log(world):
    client = world.configure({"kid": world.child("kid", "--noise")}).connect()
    assert [text(client.call("kid_echo", {"text": str(number)})) for number in range(30)] == list(map(str, range(30)))
    assert "Welcome to version 1" in world.run("servers", "logs", "kid").stdout
    assert sum(path.stat().st_size for path in (world.home / "logs").iterdir()) < 2_200_000


def test_a_death_in_a_write_is_reported_not_replayed(world):
    client = world.configure({"kid": world.child("kid")}).connect()
    crashed = client.call("kid_crash")
    assert code(crashed) == "server_exited"
    assert "out of coffee" in text(crashed)
    assert len(world.events("kid", "call")) == 1
    assert text(client.call("kid_echo", {"text": "back"})) == "back"


@pytest.mark.parametrize("probe", ["error", "silent", "exit"])
def test_an_old_child_is_probed_once_and_remembered(world, probe):
    world.configure({"kid": world.child("kid", "--probe", probe)})
    for _ in range(2):
        client = world.connect(modern=True)
        assert text(client.call("kid_echo", {"text": "old"})) == "old"
        client.close()
    assert len(world.events("kid", "probed")) == (probe != "error")


def test_a_saved_config_changes_only_what_differs(world):
    servers = {"kid": world.child("kid"), "gone": world.child("gone")}
    client = world.configure(servers).connect()
    pids = {name: value(client.call(f"{name}_inspect"))["pid"] for name in servers}
    slow = client.start("kid_sleep", {"seconds": 1.5})

    world.configure({"kid": world.child("kid", toolTimeout=20), "new": world.child("new")})
    client.await_notification("tools/list_changed")
    eventually(lambda: "new_echo" in client.tools() and not is_alive(pids["gone"]))
    assert "gone_echo" not in client.tools()
    assert text(client.wait(slow)) == "slept 1.5"

    world.config.write_text('{"mcpServers": {')
    eventually(lambda: "last good config" in world.stderr)
    assert value(client.call("kid_inspect"))["pid"] == pids["kid"]


def test_a_changed_script_makes_the_snapshot_stale(world):
    script = world.folder / "server.py"
    entry = world.child("kid")
    original = (world.folder / entry["args"][1]).read_text()
    script.write_text(original)
    world.configure({"kid": {"command": sys.executable, "args": ["server.py"]}})
    assert "kid.echo" in [tool["name"] for tool in world.json("tools", "list")]
    script.write_text(original.replace("def echo(", "def repeat("))
    assert "kid.repeat" in [tool["name"] for tool in world.json("tools", "list")]


def test_servers_list_shows_what_other_gateways_run(world):
    world.configure({"kid": world.child("kid")})
    clients = [world.connect(), world.connect()]
    pids = [value(client.call("kid_inspect"))["pid"] for client in clients]
    shown = world.servers()["kid"]
    assert (shown["state"], sorted(shown["pids"])) == ("running", sorted(pids))
    for client in clients:
        client.process.kill()
        client.process.wait()
    assert world.servers()["kid"]["state"] == "stopped"


def test_damaged_snapshots_and_caches_are_rebuilt(world):
    world.configure({"kid": world.child("kid", cache=True)}).run("tools", "call", "kid.lookup")
    for path in (world.home / "cache").rglob("*.*"):
        path.write_bytes(b"\xff damaged" * 999)
    client = world.connect()
    assert "kid_lookup" in client.tools()
    assert value(client.call("kid_lookup")) == value(client.call("kid_lookup"))


def test_a_child_gets_network_settings_and_its_own_variables_but_no_other_secrets(world):
    world.env |= {"HTTPS_PROXY": "http://127.0.0.1:9", "SSL_CERT_FILE": "/ca.pem", "OTHER_TOKEN": "theirs"}
    (world.folder / ".env").write_text("MINE=from-file\n")
    world.configure({"kid": world.child("kid", env={"KEY": "${MINE}", "PORT": 80}, config={"depth": 2})})
    seen = value(world.connect(cwd="/").call("kid_inspect"))
    expected = {"HTTPS_PROXY": "http://127.0.0.1:9", "SSL_CERT_FILE": "/ca.pem", "KEY": "from-file", "PORT": "80"}
    assert expected.items() <= seen["env"].items()
    assert "depth" in seen["env"]["MCP_SERVER_CONFIG"]
    assert not {"OTHER_TOKEN", "GATEWAY_TOKEN", "MINE"} & seen["env"].keys()
    assert seen["cwd"] == str(world.folder)


def test_a_running_gateway_notices_a_mended_and_a_changed_script(world):
    script, original = world.folder / "server.py", CHILD.read_text()
    script.write_text("raise SystemExit('not yet')")
    client = world.configure({"kid": {"command": sys.executable, "args": ["server.py"]}}, idleTimeout=0.1).connect()
    assert "kid_echo" not in client.tools()
    script.write_text(original)
    eventually(lambda: "kid_echo" in client.tools())
    script.write_text(original.replace("def echo(", "def repeat("))
    assert eventually(lambda: "kid_repeat" in client.tools())


def test_a_subscription_outlives_an_edit_of_the_entry_and_an_odd_entry(world, modern):
    client = world.configure({"kid": world.child("kid")}).connect(modern=modern)
    client.listen(resourceSubscriptions=["note://kid"])
    odd = {"a": {"command": "x", "timeout": float("inf")}, "b": {"command": "npx", "args": ["x"], "cwd": "x" * 5000}}
    world.configure({"kid": world.child("kid", env={"EDITED": "1"}), **odd})
    eventually(lambda: "EDITED" in value(client.call("kid_inspect"))["env"])
    assert eventually(lambda: client.call("kid_touch", {"uri": "note://kid"}) and client.heard("resources/updated"))
