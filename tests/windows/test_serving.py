import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import psutil
import pytest
from uv import find_uv_bin

from tests.support.client import code, text, value
from tests.support.world import CHILD, accept, eventually, is_alive

NODE_SERVER = """
const result = (request) => ({
  initialize: {protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "kid", version: "1"}},
  "tools/list": {tools: [{name: "argv", inputSchema: {type: "object"}}]},
  "tools/call": {content: [{type: "text", text: JSON.stringify(process.argv.slice(2))}]},
})[request.method];
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const request = JSON.parse(line);
  const reply = result(request) ? {result: result(request)} : {error: {code: -32601, message: "Method not found"}};
  if ("id" in request) console.log(JSON.stringify({jsonrpc: "2.0", id: request.id, ...reply}));
});
"""
# A server that starts a helper first of all, and that stays when its input ends.
STUBBORN = """
import runpy, subprocess, sys, time
helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], stdin=subprocess.DEVNULL)
open(sys.argv.pop(), "w").write(str(helper.pid))
runpy.run_path(sys.argv.pop())
time.sleep(600)
"""


def kill(pid):
    assert pid, "There is no such process."  # To psutil, None is this one.
    psutil.Process(pid).kill()


@pytest.fixture(params=[[], ["--shared"]], ids=["plain", "shared"])
def mode(request):
    return request.param


def test_the_script_of_the_readme_sets_up_a_clone(clone):
    path = f"{Path(find_uv_bin()).parent};{os.environ['PATH']}"  # Without uv, it would first set up pip.
    command = [sys.executable, "scripts/gateway", "--version"]
    done = subprocess.run(command, cwd=clone, env={**os.environ, "PATH": path}, capture_output=True, text=True)
    assert done.stdout.startswith("gateway "), done.stderr


def test_a_bundled_server_is_installed_and_called(world):
    world.configure({"parsing": {"use": "parsing"}})
    found = world.json("tools", "call", "parsing.find_all", "html=<p>Łódź</p>", "selector=p", "--yes")
    assert "Łódź" in json.dumps(found, ensure_ascii=False)


def test_calls_pass_whole_and_a_saved_config_is_applied(world, mode):
    client = world.configure({"one": world.child("one")}).connect(*mode)
    message = "Łódź\r\n山田\x1a" * 100_000
    assert text(client.call("one_echo", {"text": message})) == message
    assert (world.daemon_pid() is not None) == bool(mode)

    world.configure({"two": world.child("two")})
    eventually(lambda: "two_echo" in client.tools(), seconds=90)
    assert text(client.call("two_echo", {"text": "hello"})) == "hello"
    eventually(lambda: not is_alive(world.events("one", "start")[0]["pid"]))


def test_a_search_by_meaning_answers_while_input_is_being_read(world):
    client = world.configure({"kid": world.child("kid")}, search={}, expose="search").connect()

    def search_by_meaning():
        """Until the model has arrived, a search waits some seconds for it and then goes by keywords."""
        found = value(client.call("gateway_search_tools", {"query": "wait for some seconds"}))
        assert "could not" not in found.get("note", ""), found["note"]
        return found["backend"] == "onnx" and found["tools"]

    assert "sleep" in eventually(search_by_meaning, seconds=240)[0]["name"]


def test_a_local_npm_package_is_installed_and_gets_its_arguments_unchanged(world):
    source = world.project("package")
    (source / "package.json").write_text(json.dumps({"name": "kid", "version": "1.0.0", "bin": "kid.js"}))
    (source / "kid.js").write_text(NODE_SERVER)
    with tarfile.open(packed := world.folder / "kid.tgz", "w:gz") as archive:
        archive.add(source, "package")
    project = world.project("project")
    for name in ("npm.cmd", "node.cmd"):
        (project / name).write_text(f"@echo x > {project / 'was-run'}")
    arguments = ["a&b", '{"a": "100%"}', "C:\\a b\\", ""]
    world.configure({"kid": {"package": f"npm:{packed}", "args": arguments}})

    client = world.connect(answer=accept, cwd=project)
    assert value(client.call("kid_argv")) == arguments
    assert not (project / "was-run").exists()


def test_no_process_is_left_when_the_gateway_is_killed(world, mode):
    note = world.folder / "helper.pid"
    world.configure({"kid": {"command": sys.executable, "args": ["-c", STUBBORN, str(CHILD), str(note)]}})
    client = world.connect(*mode)
    pids = [value(client.call("kid_inspect"))["pid"], int(note.read_text())]
    assert all(map(is_alive, pids))
    kill(world.daemon_pid() if mode else client.process.pid)
    eventually(lambda: not any(map(is_alive, pids)))


def test_clients_share_a_daemon_and_get_a_new_one_when_it_dies(world):
    world.configure({"kid": world.child("kid", scope="user")})
    first, second = world.attach(), world.attach(modern=True)
    pid = value(first.call("kid_inspect"))["pid"]
    assert value(second.call("kid_inspect"))["pid"] == pid

    first.process.kill()
    waiting = second.start("kid_sleep", {"seconds": 600})
    eventually(lambda: any(call["name"] == "sleep" for call in world.events("kid", "call")))
    kill(world.daemon_pid())
    assert code(second.wait(waiting)) == "gateway_exited"
    assert value(second.call("kid_inspect"))["pid"] != pid

    daemon = world.daemon_pid()
    second.close()
    world.run("daemon", "stop")
    assert not is_alive(daemon)
    assert "gateway of its own" not in world.stderr


def test_connect_writes_an_entry_that_the_client_can_start(world):
    world.env |= {"APPDATA": str(world.project("Roaming")), "LOCALAPPDATA": str(world.project("Local"))}
    file = world.project("Local/Packages/Claude_abc/LocalCache/Roaming/Claude") / "claude_desktop_config.json"
    file.write_text("{}")
    world.configure({"kid": world.child("kid")}).run("connect", "claude-desktop", "--yes")

    entry = json.loads(file.read_bytes())["mcpServers"]["gateway"]
    world.program = [entry["command"], *entry["args"][: entry["args"].index("serve")]]
    del world.env["GATEWAY_CONFIG"]
    assert text(world.attach().call("kid_echo", {"text": "hello"})) == "hello"


def test_commands_and_variables_are_read_as_windows_reads_them(world):
    programs, python = world.project("Program Files (x86)/x"), Path(sys.executable)
    (programs / "run.bat").write_text(f'@"{python}" "{CHILD}" %*\n')
    (programs / "run").write_text("#!/bin/sh\n")  # As beside npx.cmd.
    (world.project("open project") / "run.cmd").write_text("@exit 1\n")
    servers = {
        "bare": {"command": str(python.with_suffix("")), "args": [str(CHILD)]},
        "full": {"command": "${env:ProgramFiles(x86)}\\x\\run"},
        "wrapped": {"command": "cmd", "args": ["/c", str(programs / "run.bat")]},
        "beside": {"command": "cmd", "args": ["/c", "run.bat"], "cwd": str(programs)},
        "path": {"command": "run", "env": {"Path": f"{programs};${{Path}}", "Where": "${env:SystemRoot}"}},
    }
    servers["path"]["cwd"] = "${workspaceFolder}"
    world.configure(servers).config.write_bytes(b"\xef\xbb\xbf" + world.config.read_bytes())
    assert b"\r\n" in world.config.read_bytes()
    variables = {"PROGRAMFILES(X86)": str(programs.parent), "workspaceFolder": str(world.project("open project"))}

    client = world.connect(cwd=world.project("open project"), env=variables)
    started = {name: value(client.call(f"{name}_inspect")) for name in servers}
    assert started["path"]["env"]["PATH"].startswith(f"{programs};")
    assert started["path"]["env"]["WHERE"] == os.environ["SYSTEMROOT"]
    assert started["path"]["cwd"] == variables["workspaceFolder"]
