"""What a sandboxed child can and cannot do. Each refusal is also tried without a sandbox, where it must succeed."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from gateway.processes.sandbox import support
from tests.support.client import code, text
from tests.support.world import ROOT, eventually

pytestmark = pytest.mark.slow
PROBE = {"command": sys.executable, "args": ["-S", str(Path(__file__).with_name("probe.py"))], "protocol": "legacy"}


@pytest.fixture(scope="module")
def client(machine, sites):
    for name in ("user/.tool", "out", "home/data/other"):
        (machine.project(name) / "file.txt").write_text("there")
    sandboxes = {
        "free": False,
        "given": {"read": ["~/.tool"], "write": ["out"]},
        "wide": {"write": [str(machine.folder)]},
        "offline": {"network": False},
        "listed": {"network": [f"127.0.0.1:{sites[0]}"]},
        "nosy": {"read": [str(machine.home / "data/other")]},
        "typo": {"write": ["uot"]},
    }
    servers = {name: {**PROBE, "sandbox": sandbox} for name, sandbox in sandboxes.items()}
    servers["offline"]["env"] = {"KEY": "${cmd:cat user/diary.txt}"}
    servers["reader"] = {"command": "cat", "args": [str(machine.user / "diary.txt")], "protocol": "legacy"}
    machine.configure({"plain": PROBE, **servers}, sandbox=True, autoDiscoverTools=False)
    return machine.attach()


def run(client, server, expression):
    return client.call("gateway_call_tool", {"name": f"{server}.run", "arguments": {"code": expression}})


def works(client, server, expression):
    result = run(client, server, expression)
    assert not result.get("isError"), text(result)
    return text(result)


def refused(client, server, expression, error="PermissionError"):
    works(client, "free", expression)
    result = run(client, server, expression)
    assert result.get("isError"), text(result)
    assert error in text(result)
    return text(result)


def reading(path):
    return f"Path({str(path)!r}).read_text()"


def test_the_users_files_are_closed_and_the_error_says_what_is_open(machine, client):
    said = refused(client, "given", reading(machine.user / "diary.txt"))
    assert "It is sandboxed" in said
    assert f"it may write its own folders and {machine.folder / 'out'}" in said
    refused(client, "plain", f"os.listdir({str(machine.user)!r})")
    refused(client, "plain", f"Path({str(machine.user / 'new.txt')!r}).write_text('x')")
    assert "sandbox" not in text(run(client, "plain", "1 / 0"))


@pytest.mark.parametrize("server", ["plain", "wide"])
def test_the_gateways_files_are_closed_also_inside_a_given_folder(machine, client, server):
    (record,) = machine.home.glob("daemons/*.json")
    for path in (machine.folder / ".env", machine.config, record, machine.home / "data/other/file.txt"):
        refused(client, server, reading(path))
        refused(client, server, f"open({str(path)!r}, 'a').close()")
    refused(client, server, f"open({str(machine.home / 'tokens.jsonl')!r}, 'a').close()")
    refused(client, server, f"Path('/proc/{json.loads(record.read_text())['pid']}/environ').read_bytes()[:0]")


@pytest.mark.parametrize("folder", ["approvals", "run/jobs"])
def test_it_can_neither_see_nor_answer_approvals_and_jobs(machine, client, folder):
    path = str(machine.project(f"home/{folder}"))
    refused(client, "wide", f"os.listdir({path!r})")
    refused(client, "wide", f"Path({path!r}, 'answer').write_text('')")


def test_the_rest_of_such_a_folder_is_open(machine, client):
    assert works(client, "wide", reading(machine.user / "diary.txt")) == "private"
    works(client, "wide", "Path('out/wide.txt').write_text('x')")
    assert "cannot be listed" in refused(client, "wide", "os.listdir()")


def test_given_paths_and_its_own_folders_are_open(machine, client):
    assert works(client, "given", "(Path.home() / '.tool/file.txt').read_text()") == "there"
    refused(client, "given", "(Path.home() / '.tool/file.txt').open('a').close()")
    works(client, "given", "Path('out/a').mkdir(), Path('out/b').write_text('moved'), os.rename('out/b', 'out/a/b')")
    assert (machine.folder / "out/a/b").read_text() == "moved"
    works(client, "given", "[Path(os.environ[name], 'own').touch() for name in ('HOME', 'TMPDIR')]")
    home, temporary = works(client, "given", "os.environ['HOME'] + ':' + os.environ['TMPDIR']").split(":")
    refused(client, "plain", reading(Path(temporary, "own")))
    machine.run("servers", "restart", "given")
    eventually(lambda: not Path(temporary).exists())
    assert Path(home, "own").exists()


def test_a_server_with_a_secret_gets_that_and_is_still_confined(machine, client):
    assert works(client, "offline", "os.environ['KEY']") == "private"
    refused(client, "offline", reading(machine.user / "diary.txt"))


def test_descendants_are_confined_too(machine, client):
    command = f"subprocess.check_output(['cat', {str(machine.user / 'diary.txt')!r}], start_new_session=True)"
    refused(client, "plain", command, "CalledProcessError")
    assert works(client, "plain", "subprocess.check_output(['echo', 'hello'], text=True).strip()") == "hello"


def test_unix_sockets_outside_are_closed(machine, client):
    (record,) = machine.home.glob("daemons/*.json")
    daemon = json.loads(record.read_text())["address"]
    refused(client, "plain", f"socket.socket(socket.AF_UNIX).connect({daemon!r})")
    with socket.socket(socket.AF_UNIX) as bus:
        bus.bind("")  # An abstract address, as some session buses have.
        bus.listen()
        refused(client, "plain", f"socket.socket(socket.AF_UNIX).connect({bus.getsockname()!r})")
    assert works(client, "plain", "'DBUS_SESSION_BUS_ADDRESS' in os.environ") == "False"


def test_the_filter_for_older_kernels_allows_no_unix_socket_that_leads_anywhere(machine):
    script = """
from socket import *
from gateway.processes.sandbox import enter
enter.give_up_privileges()
enter.forbid_unix_sockets()
for make in (socket, socketpair, lambda: socket(AF_UNIX), lambda: socketpair(type=SOCK_DGRAM)):
    try: print(bool(make()))
    except PermissionError: print(False)
"""
    said = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert said.split() == ["True", "True", "False", "False"]


def test_the_network_is_open_closed_or_limited_to_a_list(client, sites):
    listed, other = (f"web.urlopen('http://127.0.0.1:{port}/').read()" for port in sites)
    assert "Tides" in works(client, "plain", other)
    assert "not use the network" in refused(client, "offline", other, "not permitted")
    assert "Tides" in works(client, "listed", listed)
    assert f"reach only 127.0.0.1:{sites[0]}" in refused(client, "listed", other, "403")
    for port in sites:
        refused(client, "listed", f"socket.create_connection(('127.0.0.1', {port}))", "ConnectionRefusedError")


def test_no_datagram_leaves_without_the_network(client):
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(60)
        for server in ("offline", "listed", "plain"):
            sending = f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'{server}', {listener.getsockname()})"
            run(client, server, sending)
        assert listener.recv(100) == b"plain"


@pytest.mark.parametrize(("server", "reason"), [("nosy", "the gateway's own files"), ("typo", "does not exist")])
def test_a_path_that_cannot_be_opened_refuses_the_start(client, server, reason):
    result = run(client, server, "1")
    assert code(result) == "needs_setup"
    assert reason in text(result)


def test_a_failed_start_and_an_exit_say_that_it_is_sandboxed(client):
    failed, exited = run(client, "reader", "1"), run(client, "offline", "os._exit(3)")
    assert (code(failed), code(exited)) == ("start_failed", "server_exited")
    assert "Permission denied" in text(failed)
    assert text(failed).count("It is sandboxed: it may read the system") == 1
    assert "It is sandboxed" in text(exited)


def test_the_status_and_the_doctor_show_it(machine, client):
    servers = machine.servers()
    assert servers["free"]["sandbox"] is None
    assert "not use the network" in servers["offline"]["sandbox"]
    said = " ".join(machine.run("doctor", "--offline", status=1).stdout.split())
    assert "It is sandboxed" in said
    assert "cannot be listed" in said


def test_a_change_of_sandbox_restarts_the_server(machine, client):
    pid, diary = works(client, "plain", "os.getpid()"), reading(machine.user / "diary.txt")
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind(address := str(machine.user / "s"))
        agent.listen()
        can_open_one = support.landlock_version() >= support.GUARDS_SOCKETS
        machine.configure({"plain": PROBE}, sandbox={"read": ["~/diary.txt"], "write": [address] * can_open_one})
        eventually(lambda: text(run(client, "plain", diary)) == "private")
        assert works(client, "plain", "os.getpid()") != pid
        connected = not run(client, "plain", f"socket.socket(socket.AF_UNIX).connect({address!r})").get("isError")
        assert connected == can_open_one
