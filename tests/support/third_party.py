"""Installs the third-party servers that have a manifest, and runs each directly or through a gateway."""

import asyncio
import contextlib
import json
import os
import re
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from gateway import Gateway
from gateway.runtime.snapshot import Snapshot
from gateway.settings.manifests import manifest_named
from tests.support import pins
from tests.support.client import RpcFailure, StdioClient
from tests.support.namespace import loopback_only, scratch_variables
from tests.support.npm import npm_install
from tests.support.programs import require
from tests.support.world import World

KEPT_INSTALLS = "THIRD_PARTY_INSTALLS"
"""The variable that names a folder in which installs are kept from one run to the next."""
SITE = "http://127.0.0.1:8400"  # Any port is free in a new namespace.
PAGE = "<!doctype html><title>Tide table</title><h1>Tides</h1><p>High water is at noon.</p><button>Later</button>"
REFUSED = "refused"
"""Stands for the answer to wrong arguments, which the gateway refuses in words of its own."""
# Install scripts are left out, since some report home. No server here needs its own.
_INSTALLING = {"NPM_CONFIG_IGNORE_SCRIPTS": "true", "UV_COMPILE_BYTECODE": "0"}


@dataclass(frozen=True)
class Case:
    """One server as a person would set it up. `{folder}` in any text stands for its working folder."""

    name: str
    """That of its manifest, which has the package and the version."""
    calls: list[tuple[str, dict, str]]
    """A tool, its arguments, and words of its answer, so that two like failures cannot pass for agreement."""
    args: list[str] = field(default_factory=list)
    exported: dict[str, str] = field(default_factory=dict)
    """Variables of the client's, which reach the server only if its manifest passes them on."""
    env: dict[str, str] = field(default_factory=dict)
    varying: str = r"(?!)"
    """Matches what differs between any two runs, such as the time."""
    repaired: dict[str, str] = field(default_factory=dict)
    """Globs of `tool.field` that the gateway lists differently on purpose, each with the reason."""
    local: str = r"(?!)"
    """Matches what its listing, as JSON, says of the machine that it runs on. The shipped snapshot leaves that out."""
    setting: Callable[[Path], contextlib.AbstractContextManager] = contextlib.nullcontext
    """Provides what else it needs, such as a database, inside the namespace. Gets the working folder."""
    needs_node_22: bool = False
    needs_programs: tuple[str, ...] = ()
    is_light: bool = False

    @property
    def manifest(self):
        return manifest_named(self.name)

    @property
    def launch_line(self):
        kind, _, package = self.manifest.package.partition(":")
        version, command = self.manifest.version, self.manifest.command
        if kind == "npm":
            return {"command": "npx", "args": ["-y", f"{package}@{version}", *self.args]}
        pinned = f"{package}=={version}"
        return {"command": "uvx", "args": [*(["--from", pinned, *command] if command else [pinned]), *self.args]}


class Bench:
    """Both runs use one install and one path, each from a fresh start, so that they can agree to the letter."""

    def __init__(self, case, folder, installs):
        self.case, self.folder, self.installs = case, folder / "work", installs
        self.world = World(folder / "gateway")
        self.requests = []
        """What the stand-in site was asked during the latest run."""
        self._path = [os.environ["PATH"]]
        self._program = None

    def install(self):
        """Through the gateway's installer but with no start, which must wait for the namespace."""
        for program in ("npm", *self.case.needs_programs):
            require(program, "install it with your system's package manager")
        if self.case.needs_node_22:
            node = self.installs / "node22/node_modules/.bin"
            self._path.insert(0, str(node if (node / "node").exists() else npm_install(node.parents[1], pins.NODE_22)))
        self.world.configure({self.case.name: {**self.case.launch_line, "env": _INSTALLING}}, autoDiscoverTools=False)
        install = asyncio.run(self._install())
        wanted = self.case.manifest.command[:1] or re.split("[:/]", self.case.manifest.package)[-1:]
        (program,) = [install.programs[wanted[0]]] if wanted[0] in install.programs else install.programs.values()
        self._program = self.installs / "installs" / install.folder / program
        self.world.home.mkdir()
        shutil.copy(self.installs / "installed.toml", self.world.home)
        (self.world.home / "installs").symlink_to(self.installs / "installs")
        return self

    def snapshot_to_ship(self, offers):
        if self.case.manifest.listing is None:
            return None
        text = re.sub(self.case.local, "", offers.model_dump_json())
        assert self.folder.parent.name not in text, "The listing names a path of this machine. Set the case's `local`."
        assert self.installs.as_posix() not in text, "The listing names the install. Set the case's `local`."
        return Snapshot.model_validate_json(text)

    def fill(self, value):
        return json.loads(json.dumps(value).replace("{folder}", str(self.folder)))

    @contextlib.contextmanager
    def direct(self):
        case = self.case
        with self._fresh_start() as variables, (self.world.folder / "direct.txt").open("w") as stderr:
            command = [self._program, *case.manifest.command[1:], *self.fill(case.args)]
            client = StdioClient(command, env=variables | self.fill(case.env), cwd=self.folder, stderr=stderr)
            try:
                yield client.open()
            finally:
                client.process.terminate()  # Some go on running when their input ends.
                client.close()

    @contextlib.contextmanager
    def gateway(self):
        """The world of a person whose config has the server's ordinary `npx` or `uvx` line."""
        entry = self.fill({**self.case.launch_line, "env": self.case.env, "cwd": "{folder}"})
        with self._fresh_start() as variables, self.world.stack:
            self.world.env = {**variables, "GATEWAY_HOME": str(self.world.home)}
            yield self.world.configure({self.case.name: entry}, startTimeout=240, toolTimeout=240)

    async def _install(self):
        gateway = Gateway.from_config(self.world.config, home=self.installs)
        try:
            spec, installer = gateway.manager.spec(self.case.name, gateway.caller), gateway.manager.supervisor.installer
            await installer.install(spec, gateway.caller)
            return installer.find(spec.package)
        finally:
            await gateway.close()

    @contextlib.contextmanager
    def _fresh_start(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        variables = scratch_variables(self.folder / "home") | {"PATH": os.pathsep.join(self._path)}
        (self.folder / "note.txt").write_text("High water is at noon.\n")
        self.requests = []
        with loopback_only(), _site(self.requests), self.case.setting(self.folder):
            yield variables | self.fill(self.case.exported)


def listing(client):
    """All that a server, or a gateway, offers."""
    capabilities = client.hello["capabilities"]

    def listed(capability, method, key):
        items, params = [], {}
        while capability in capabilities and params is not None:
            try:
                page = client.request(method, params)
            except RpcFailure:
                break
            items += page[key]
            params = {"cursor": page["nextCursor"]} if page.get("nextCursor") else None
        return items

    return Snapshot(
        instructions=client.hello.get("instructions") or "",
        tools=listed("tools", "tools/list", "tools"),
        prompts=listed("prompts", "prompts/list", "prompts"),
        resources=listed("resources", "resources/list", "resources"),
        templates=listed("resources", "resources/templates/list", "resourceTemplates"),
        has_resources="resources" in capabilities,
        has_completions="completions" in capabilities,
    )


@contextlib.contextmanager
def _site(requests):
    """Has one page. To all else it answers as a service does to a wrong key, and notes what it was sent."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            sent = self.rfile.read(int(self.headers.get("content-length") or 0))
            if self.path in ("/page", "/robots.txt", "/favicon.ico"):
                status, kind, body = 200, "text/html", PAGE if self.path == "/page" else ""
            else:
                requests.append((self.command, self.path, self.headers.get("authorization"), sent))
                status, kind, body = 401, "application/json", '{"message": "Bad key", "error": "Bad key"}'
            self.send_response_only(status)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        do_GET = do_POST = answer  # noqa: N815 (the library's names)

    with ThreadingHTTPServer(("127.0.0.1", int(SITE.rpartition(":")[2])), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
