"""Starts or reaches a child, and explains a failure to do so."""

from __future__ import annotations

import asyncio
import importlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from gateway.context import Client
from gateway.errors import CallError, Code, RpcError
from gateway.install.installer import Installer
from gateway.processes.launcher import Launcher
from gateway.processes.log import ServerLog
from gateway.processes.sandbox import report
from gateway.processes.secret_reader import with_secrets
from gateway.protocol.eras import Era
from gateway.runtime.command import command_for
from gateway.runtime.handshake import PROBE_SECONDS, Handshake
from gateway.runtime.link import Link, OnRoots
from gateway.runtime.roots import within_sandbox
from gateway.runtime.server import Server
from gateway.runtime.start_queue import StartQueue
from gateway.runtime.stdio import StdioTransport
from gateway.runtime.transport import Transport
from gateway.settings.source import ConfigSource
from gateway.settings.specs import ServerSpec

# How a server for version 1 of the Python SDK dies under version 2. Many set no upper bound on it.
_NEEDS_OLDER_SDK = re.compile(
    r"No module named 'mcp\.|cannot import name '\w+' from 'mcp['.]"
    r"|(module 'mcp[\w.]*'|'Server' object) has no attribute"
)


@dataclass(frozen=True)
class Connector:
    source: ConfigSource
    installer: Installer
    launcher: Launcher
    starts: StartQueue = field(default_factory=StartQueue)

    def log_of(self, spec: ServerSpec) -> ServerLog:
        return ServerLog(self.source.home.logs, spec.qualified_name, spec.secrets)

    def install_folder(self, spec: ServerSpec) -> str:
        return install.folder if (install := self.installer.find(spec.package)) else ""

    async def with_secrets(self, spec: ServerSpec) -> ServerSpec:
        """The spec to start. Its package keeps the name under which it was installed, which holds no secret."""
        filled = await with_secrets(spec, self.source, self.launcher)
        return spec if filled is spec else replace(filled, launch=filled.launch._replace(package=spec.package))

    async def connect(
        self,
        server: Server,
        spec: ServerSpec,
        inherited: Mapping[str, str],
        wanted: Era,
        log: ServerLog,
        owner: Client | None,
        on_roots: OnRoots,
        on_spawn: Callable[[int], None],
    ) -> Link:
        """`spec` is the server's, with its secrets. `owner` is the client that the link is for, if for one alone."""
        speaks = server.snapshots.speaks
        transports: list[Callable[[], Transport]]
        if spec.entry.url:
            remote = await asyncio.to_thread(importlib.import_module, "gateway.runtime.remote")
            transports = remote.transports_for(spec, self.source, server.snapshots.input_schema)
        else:
            command = command_for(spec, inherited, self.installer.find(spec.package), self.source.home)
            transports = [partial(StdioTransport, spec.name, command, log, self.launcher, on_spawn)]
            on_roots = within_sandbox(on_roots, spec.sandbox) if spec.sandbox else on_roots

        protocol = spec.entry.protocol
        only = protocol in (Era.LEGACY, Era.MODERN)
        # Where the era matters, or the network is between, a slow answer must not be taken for silence.
        probe_seconds = spec.start_timeout / 3 if protocol == "match" or spec.entry.url else PROBE_SECONDS
        refusals: list[Exception] = []
        for transport in transports:

            def new_link(transport: Callable[[], Transport] = transport) -> Link:
                return Link(transport(), owner, on_roots, names_callers=spec.is_bundled)

            try:
                era = Era(protocol) if only else wanted
                return await Handshake(new_link, speaks, probe_seconds).open(era, only=only)
            except RpcError as refusal:
                refusals.append(refusal)
            except CallError:
                if not refusals:
                    raise
        raise refusals[0]

    def explain(self, spec: ServerSpec, error: Exception, log: ServerLog) -> CallError:
        """Why a start failed, and what to do about it."""
        path = self.source.path
        if isinstance(error, CallError) and error.code == Code.NEEDS_SETUP:
            return error
        if isinstance(error, TimeoutError):
            cause = f"it did not answer within {spec.start_timeout:g} s ('startTimeout').{log.last_output()}"
        elif isinstance(error, CallError):
            cause = error.message.replace(f"Server {spec.name!r}", "it", 1)
        elif isinstance(error, OSError):
            hint = " Does its first line (#!) name an interpreter that exists?" if error.filename else ""
            cause = f"{error.strerror}: {error.filename}.{hint}" if error.strerror else f"{error}."
        else:
            cause = f"{error}{log.last_output()}" if isinstance(error, RpcError) else str(error)
        if spec.sandbox and (line := report.explain(spec.sandbox)) not in cause:
            cause += f"\n{line}"
        if spec.package and _NEEDS_OLDER_SDK.search(cause):
            advice = f"""It seems to need an older MCP library: add "with": ["mcp<2"] to its entry in {path}."""
        else:
            advice = spec.setup_advice(path) or f"Mend that, or correct its entry in {path}."
        code = Code.TOO_LARGE if getattr(error, "code", None) == Code.TOO_LARGE else Code.START_FAILED
        return CallError(code, spec.secrets.hide(f"Cannot start {spec.name!r}: {cause}\n{advice}"))
