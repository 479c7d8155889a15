"""One user's machine: a config, an empty home, and the ways to run the gateway there."""

import contextlib
import itertools
import json
import os
import re
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.client import HttpClient, StdioClient
from tests.support.tracebacks import has_own_traceback

ROOT = Path(__file__).parents[2]
CHILD = Path(__file__).with_name("child.py")
TOKEN = "the-owner-token"


def eventually(condition, seconds=30):
    """The condition's first true value."""
    give_up = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < give_up, "It never happened."
        time.sleep(0.02)
    return outcome


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def accept(method, params):
    return {"action": "accept", "content": {}}


def decline(method, params):
    return {"action": "decline"}


@dataclass
class Served:
    process: subprocess.Popen
    address: str
    stack: contextlib.ExitStack

    @property
    def url(self):
        return f"{self.address}/mcp"

    def connect(self, token=TOKEN, **options):
        return self.stack.enter_context(contextlib.closing(HttpClient(self.url, token, **options))).open()

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(40)
        finally:
            self.process.kill()


class World:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder, self.home, self.config = folder, folder / "home", folder / "config.json"
        self.program = [sys.executable, "-m", "gateway"]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GATEWAY_", "MCP_"))}
        self.env = {**inherited, "GATEWAY_HOME": str(self.home), "GATEWAY_TOKEN": TOKEN}
        self.env["UV_COMPILE_BYTECODE"] = "0"  # Half the cost of an install, for modules that no test imports.
        self.stack = contextlib.ExitStack()
        self.stack.callback(self._stop_daemons)
        self._numbers = itertools.count()

    def child(self, name, *flags, tools=None, answers=None, **keys):
        """An entry for the test server. With `tools`, it lists only those. `answers` fixes methods' results."""
        arguments = ["-S", str(CHILD), "--name", name, "--journal", str(self._journal(name)), *flags]
        if tools is not None:
            path = self.folder / f"{name}.tools.json"
            path.write_text(json.dumps([{"inputSchema": {"type": "object"}, **tool} for tool in tools]))
            arguments += ["--tools", str(path)]
        if answers:
            (path := self.folder / f"{name}.answers.json").write_text(json.dumps(answers))
            arguments += ["--answers", str(path)]
        return {"command": sys.executable, "args": arguments, **keys}

    def configure(self, servers, extra=None, **settings):
        """Search goes by keywords unless a test asks for the model."""
        document = {"mcpServers": servers, "mcpSettings": {"search": {"backend": "keyword"}, **settings}}
        partial = self.config.with_suffix(".partial")
        partial.write_text(json.dumps({**document, **(extra or {})}, indent=1))
        partial.replace(self.config)
        self.env["GATEWAY_CONFIG"] = str(self.config)
        return self

    def events(self, name, event):
        path = self._journal(name)
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

    def project(self, name):
        (folder := self.folder / name).mkdir(parents=True, exist_ok=True)
        return folder

    def connect(self, *arguments, cwd=None, env=None, **options):
        with (log := self._stderr_file()).open("w") as stderr:
            command, variables = [*self.program, "serve", *arguments], {**self.env, **(env or {})}
            client = StdioClient(command, env=variables, cwd=cwd or self.folder, stderr=stderr, **options)
        client.stderr_file = log
        return self.stack.enter_context(contextlib.closing(client)).open()

    def attach(self, *arguments, **options):
        """A client of the daemon."""
        return self.connect("--shared", *arguments, **options)

    def daemon_pid(self):
        return self.json("daemon", "status")["pid"]

    def serve_http(self, *arguments, port=0, cwd=None):
        log = self._stderr_file()
        with log.open("w") as stderr:
            command = [*self.program, "serve", "--transport", "http", "--port", str(port), *arguments]
            process = subprocess.Popen(command, env=self.env, cwd=cwd or self.folder, stderr=stderr)
        served = Served(process, "", self.stack)
        self.stack.callback(served.stop)
        eventually(lambda: "Serving" in log.read_text() or process.poll() is not None, seconds=90)
        assert process.poll() is None, log.read_text()
        served.address = re.search(r"(http://\S+)/mcp", log.read_text())[1]
        return served

    def start_server(self, command_for):
        """Run a program that listens on the port which `command_for(port) -> (command, variables)` gives it."""
        port = free_port()
        command, variables = command_for(port)
        process = subprocess.Popen(command, env={**self.env, **variables}, cwd=self.folder, stdout=subprocess.DEVNULL)
        self.stack.callback(Served(process, "", self.stack).stop)
        eventually(lambda: is_listening(port))
        return port

    def run(self, *arguments, status=0, stdin="", cwd=None):
        command = [*self.program, *map(str, arguments)]
        folder = cwd or self.folder
        done = subprocess.run(command, env=self.env, cwd=folder, input=stdin, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert not has_own_traceback(done.stderr), done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run("--json", *arguments, **options).stdout)

    def servers(self):
        return {server["name"]: server for server in self.json("servers", "list")}

    def installs(self):
        return sorted(path.name for path in (self.home / "installs").glob("*"))

    @property
    def stderr(self):
        """Of every `serve` so far."""
        return "".join(path.read_text() for path in sorted(self.folder.glob("stderr-*.txt")))

    @property
    def daemon_log(self):
        return "".join(path.read_text() for path in self.home.glob("logs/daemon/*"))

    def _stop_daemons(self):
        """They would outlive their clients, and the test, by a minute."""
        for record in Path(self.env.get("GATEWAY_HOME", self.home)).glob("daemons/*.json"):
            with contextlib.suppress(psutil.NoSuchProcess, FileNotFoundError):
                daemon = psutil.Process(json.loads(record.read_text())["pid"])
                if "gateway.daemon" in daemon.cmdline():
                    daemon.terminate()
                    eventually(lambda daemon=daemon: not is_alive(daemon.pid))

    def _stderr_file(self):
        return self.folder / f"stderr-{next(self._numbers)}.txt"

    def _journal(self, name):
        return self.folder / f"{name}.journal"
