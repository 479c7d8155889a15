"""Consent and installs, with a local package."""

import shlex
import subprocess
import tomllib

import pytest

from tests.support.client import code, text, value
from tests.support.package import LocalPackage
from tests.support.terminal import on_terminal
from tests.support.world import accept, decline, eventually

pytestmark = pytest.mark.slow

HELLO = {"text": "hello"}


@pytest.fixture
def package(world):
    package = LocalPackage(world.folder / "package")
    world.configure({"kid": package.entry})
    return package


def test_a_server_without_a_snapshot_is_named_and_installs_only_after_a_yes(world, package, modern):
    client = world.connect(modern=modern, answer=decline)
    assert "Not installed" in client.hello["instructions"]
    assert value(client.call("gateway_search_tools", {"query": "echo"}))["not_installed"]["servers"] == ["kid"]
    assert code(client.call("gateway_install_server", {"name": "kid"})) == "consent_declined"
    unasked = {"name": "kid_echo", "arguments": HELLO, "inputResponses": {"question-1": {"action": "accept"}}}
    assert code(client.request("tools/call", unasked)) == "consent_declined"
    assert not package.builds

    client.answer = accept
    assert "kid.echo" in value(client.call("gateway_install_server", {"name": "kid"}))["tools"]
    assert "kid_echo" in client.tools()


def test_where_nobody_can_be_asked_the_message_has_a_command_that_works(world, package):
    client = world.connect()
    refused = client.call("kid_echo", HELLO)
    assert code(refused) == "consent_required"
    bare = {name: value for name, value in world.env.items() if not name.startswith("GATEWAY_")}
    subprocess.run(shlex.split(text(refused).partition("run: ")[2]), env=bare, cwd="/", check=True)
    assert text(client.call("kid_echo", HELLO)) == "hello"


def test_a_remembered_no_holds_and_a_yes_covers_only_that_package(world, package):
    client = world.connect(answer=lambda method, params: {"action": "decline", "content": {"remember": True}})
    assert [code(client.call("kid_echo", HELLO)) for _ in range(2)] == ["consent_declined"] * 2
    assert len(client.questions) == 1

    status, _ = on_terminal(world, "servers", "install", "kid", prompt="Install it?", answer="a")
    assert status == 0
    world.configure({"kid": LocalPackage(world.folder / "another").entry})
    assert "consent_required" in world.run("tools", "call", "kid.echo", "text=a", status=1).stderr


def test_twenty_first_calls_in_two_gateways_share_one_install(world, package):
    package.hold.touch()
    clients = [world.connect(answer=accept) for _ in range(2)]
    calls = [(client, client.start("kid_lookup", progressToken=n)) for client in clients for n in range(10)]
    eventually(lambda: any("another gateway" in one["message"] for c in clients for one in c.heard("progress")))
    package.hold.unlink()
    assert sorted(value(client.wait(call))["serial"] for client, call in calls) == sorted([*range(1, 11)] * 2)
    assert (package.builds, len(world.installs()), [len(client.questions) for client in clients]) == (1, 1, [1, 1])
    steps = [one["progress"] for one in clients[0].heard("progress") if one["progressToken"] == 0]
    assert steps == sorted(set(steps))


def test_an_install_goes_on_without_its_caller(world, package):
    package.hold.touch()
    client = world.connect(answer=accept)
    impatient = client.start("kid_echo", HELLO)
    eventually(lambda: package.builds)
    client.cancel(impatient)
    assert value(client.call("gateway_list_servers"))["servers"][0]["state"] == "installing"
    package.hold.unlink()
    eventually(lambda: world.servers()["kid"]["installed"])
    assert text(client.call("kid_echo", HELLO)) == "hello"
    assert package.builds == 1


def test_a_slow_install_is_answered_with_a_reference(world, package, modern):
    package.hold.touch()
    client = world.connect("--reply-within", "1", modern=modern, answer=accept)
    ref = value(client.call("kid_echo", HELLO))["ref"]
    package.hold.unlink()
    assert eventually(lambda: text(client.call("gateway_read_result", {"ref": ref})) == "hello")


def test_a_kill_in_the_middle_leaves_nothing_and_loses_nothing(world, package):
    package.hold.touch()
    client = world.connect(answer=accept)
    client.start("kid_echo", HELLO)
    eventually(lambda: package.builds)
    client.process.kill()
    eventually(lambda: not world.installs())
    package.hold.unlink()
    assert not world.servers()["kid"]["installed"]
    assert world.json("--yes", "tools", "call", "kid.echo", "text=again") == "again"


def test_versions_are_locked_until_an_update_and_an_uninstall_removes_all(world, package):
    world.run("servers", "install", "--all")
    package.release("2.0")
    world.run("servers", "install", "kid")
    ledger = tomllib.loads((world.home / "installed.toml").read_text())
    assert (ledger["version"], [install["version"] for install in ledger["installs"].values()]) == (1, ["1.0"])
    assert "updated (2.0)" in world.run("servers", "update", "kid").stdout

    package.release("not a version")
    assert "install_failed" in world.run("servers", "update", "kid", status=1).stderr
    assert world.json("tools", "call", "kid.echo", "text=kept") == "kept"

    world.run("servers", "uninstall", "kid")
    assert (world.installs(), world.servers()["kid"]["state"]) == ([], "not_installed")


def test_a_damaged_ledger_loses_no_install(world, package):
    world.run("servers", "install", "kid")
    (world.home / "installed.toml").write_text("[[[")
    assert world.json("tools", "call", "kid.echo", "text=still") == "still"
    assert package.builds == 1


def test_a_server_for_the_older_sdk_is_told_how_to_get_it(world, package):
    package.rewrite("class Server: ...\nServer().list_tools()")
    advice = 'add "with": ["mcp<2"]'
    assert advice in world.configure({"kid": package.entry}).run("servers", "install", "kid", status=1).stderr
    *_, cause, last_words, next_step = world.run("servers", "list").stderr.splitlines()
    assert cause.startswith("kid: Cannot start")
    assert last_words.startswith("AttributeError")
    assert advice in next_step


def test_auto_download_installs_and_lists_without_asking(world, package):
    world.configure({"kid": package.entry}, autoDownload=True)
    assert "kid.echo" in [tool["name"] for tool in world.json("tools", "list")]


@pytest.mark.parametrize("source", ["pypi:no-such-package-for-gateway-tests", "npm:@gateway-tests/no-such-package"])
def test_a_package_that_does_not_exist_leaves_nothing_and_the_others_working(world, source):
    client = world.configure({"bad": {"package": source}, "kid": world.child("kid")}).connect(answer=accept)
    failed = client.call("bad_anything")
    assert code(failed) == "install_failed"
    assert source.partition(":")[2] in text(failed)
    assert not world.installs()
    assert text(client.call("kid_echo", HELLO)) == "hello"
