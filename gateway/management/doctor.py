"""Looks for what is wrong, or costly, and says how to mend it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gateway.context import Caller
from gateway.errors import CallError, SwitchedOff
from gateway.install.versions import newest_version
from gateway.management.costs import Cost, costs
from gateway.management.extras import missing_setup
from gateway.management.gateway_entry import unshared_entries
from gateway.management.globs import unmatched_globs
from gateway.management.journal import connect_journals
from gateway.management.secret_listing import secrets_in_env_file
from gateway.management.servers import ServerManager
from gateway.processes.environment import ProgramNotFound, find_program, search_path
from gateway.processes.sandbox import report, support
from gateway.runtime.server import Server
from gateway.settings.keychain import Keychain, NoKeychain
from gateway.settings.packages import Kind, program_name
from gateway.tools.finder import Finder

COSTLY_TOKENS = 25_000
AT_ONCE = 4
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "warning", "problem"]
    subject: str
    message: str
    fix: str = ""


class Doctor:
    def __init__(self, manager: ServerManager, finder: Finder, caller: Caller, *, offline: bool) -> None:
        self._supervisor = manager.supervisor
        self._finder = finder
        self._caller = caller
        self._registry = manager.registries.of(caller.client)
        self._source = self._registry.config.source
        self._installer = self._supervisor.installer
        self._servers = list(self._registry.servers.values())
        self._startable = [one for one in self._servers if not one.spec.problem and self._installer.is_ready(one.spec)]
        self._path = search_path(caller.client.workspace.variables)
        self._offline = offline
        self._turns = asyncio.Semaphore(AT_ONCE)

    async def findings(self) -> list[Finding]:
        of_servers = [finding for found in await asyncio.gather(*map(self._server, self._servers)) for finding in found]
        return [
            *self._config(),
            *self._clients(),
            await asyncio.to_thread(self._keychain),
            self._node(),
            *self._browser(),
            self._model(),
            *of_servers,
            *self._sandboxes(),
            *self._uninstalled(),
            *self._tools(),
        ]

    def costs(self) -> list[Cost]:
        return costs(self._registry, self._caller)

    def _config(self) -> Iterator[Finding]:
        source, config = self._source, self._registry.config
        yield Finding("ok", "config", "The built-in default." if source.is_default else str(source.path))
        problems = {spec.problem for spec in config.servers.values()}
        warnings = [warning for warning in config.warnings if warning not in problems]
        for warning in (*warnings, *unmatched_globs(self._registry)):
            yield Finding("warning", "config", warning, f"Edit {source.path}")
        for project in (project for project in config.projects if not project.is_dir()):
            message = f"The project folder {project} does not exist, so no client sees its servers."
            yield Finding("warning", "config", message, f"Correct it under 'projects' in {source.path}")
        if os.name != "nt" and source.env_file.is_file() and source.env_file.stat().st_mode & 0o077:
            yield Finding(
                "warning", "variables", f"Other users can read {source.env_file}.", f"chmod 600 {source.env_file}"
            )

    def _clients(self) -> Iterator[Finding]:
        for copy in self._source.home.private_copies():
            message = f"A packaged client keeps its own copy of the gateway's files, which only it sees: {copy}"
            fix = r"Close it, and merge that folder and any other home in AppData into %USERPROFILE%\.mcp-tool-gateway"
            yield Finding("warning", "home", message, fix)
        for client, path in unshared_entries():
            message = f"Each of its windows starts a gateway of its own ({path}). With --shared, all use one."
            file = [] if path == client.user_file() else ["--file", str(path)]
            yield Finding("note", client.title, message, self._source.command("connect", client.name, *file))
        for client in (client for client, journal in connect_journals(self._source.home) if journal.is_unfinished):
            fix = f"Run it again to complete it, or: {self._source.command('connect', client.name, '--undo')}"
            yield Finding("warning", client.title, "A `connect` was interrupted, so its servers may run twice.", fix)

    def _keychain(self) -> Finding:
        source = self._source
        if problem := Keychain(self._caller.client.workspace.variables).problem():
            files = f"new secrets stay in {source.env_file} and sign-ins in a plain file, which only you can read"
            if isinstance(problem, NoKeychain):
                fix = "To keep secrets out of files, run a keychain such as GNOME Keyring, or use ${cmd:...}."
                return Finding("note", "keychain", f"No keychain works here, so {files}.", fix)
            return Finding("warning", "keychain", f"It cannot be used ({problem.cause}), so {files}.", "Unlock it.")
        if names := secrets_in_env_file(source):
            message = f"It works, but {source.env_file} holds {', '.join(names)} in plain text."
            return Finding("note", "keychain", message, source.command("secrets", "move"))
        return Finding("ok", "keychain", "It works.")

    def _node(self) -> Finding:
        try:
            return Finding("ok", "Node.js", find_program("node", self._path, self._source.folder))
        except ProgramNotFound:
            names = [server.spec.name for server in self._servers if _needs_node(server)]
            message = f"Not found, and needed by {', '.join(names)}." if names else "Not found; npm servers need it."
            return Finding("problem" if names else "note", "Node.js", message, "Install Node.js 20 or later.")

    def _browser(self) -> Iterator[Finding]:
        """An installed server is asked itself, since it knows more places and its own settings."""
        waiting = [server.spec for server in self._servers if not self._installer.is_ready(server.spec)]
        if name := next((spec.name for spec in waiting if spec.manifest and spec.manifest.base.setup), None):
            for program in _BROWSERS:
                try:
                    yield Finding("ok", "Chromium", find_program(program, self._path, self._source.folder))
                    return
                except ProgramNotFound:
                    continue
            message = "None is on the PATH. Installing the server looks further, and offers a download."
            yield Finding("note", "Chromium", message, self._installer.consent.command(name))

    def _model(self) -> Finding:
        settings = self._registry.config.settings.search
        if self._finder.has_model(self._registry.config):
            return Finding("ok", "search model", "None is needed." if settings.backend == "keyword" else "It is here.")
        fix = self._source.command("tools", "search", "anything")
        return Finding("note", "search model", "Not here yet. The first search downloads it.", fix)

    async def _server(self, server: Server) -> list[Finding]:
        spec, command = server.spec, self._source.command
        if spec.problem:
            return [
                Finding(
                    "problem", spec.name, spec.problem, f"Mend that, or run: {command('servers', 'disable', spec.name)}"
                )
            ]
        if server not in self._startable:
            return []
        async with self._turns:
            self._caller.report(f"Checking {spec.name}, {self._startable.index(server) + 1} of {len(self._startable)}")
            try:
                await self._supervisor.ensure_started(server, self._caller)
                found = [Finding("ok", spec.name, "It starts and answers.")]
            except CallError as error:
                found = [
                    Finding(
                        "problem", spec.name, error.message, f"Read its log: {command('servers', 'logs', spec.name)}"
                    )
                ]
            await self._supervisor.stop(server, self._caller.client)
            if found[0].level == "ok" and await missing_setup(spec, self._supervisor):
                message = "It needs a further download, such as a browser."
                found.append(Finding("warning", spec.name, message, command("servers", "install", spec.name)))
            return [*found, *await self._newer(server)]

    def _sandboxes(self) -> Iterator[Finding]:
        for server in self._servers:
            spec, edit = server.spec, f"Edit its 'sandbox' in {self._source.path}"
            if spec.entry.url and spec.entry.sandbox:
                yield Finding("warning", spec.name, "It is remote, so there is no process to sandbox.", edit)
            if spec.sandbox is None:
                continue
            try:
                support.require_support(spec.name, spec.sandbox)
            except CallError as error:
                yield from [] if server in self._startable else [Finding("problem", spec.name, error.message, edit)]
                continue
            yield Finding("ok", spec.name, spec.secrets.hide(f"It is sandboxed: {spec.sandbox.describe()}."))
            yield from (Finding("note", spec.name, text, edit) for text in report.partly_closed(spec.sandbox))
            for gap in support.gaps(spec.sandbox):
                yield Finding("warning", spec.name, f"On this system it can still {gap}.", "See docs/sandbox.md")

    def _uninstalled(self) -> Iterator[Finding]:
        specs = (server.spec for server in self._servers)
        if names := [spec.name for spec in specs if not spec.problem and not self._installer.is_ready(spec)]:
            message = f"{', '.join(names)}. The first call of each asks to install it."
            yield Finding("note", "not installed", message, self._source.command("servers", "install", "--all"))

    async def _newer(self, server: Server) -> list[Finding]:
        spec, source = server.spec, self._source
        install = self._installer.find(spec.package)
        if self._offline or not install or not spec.package:
            return []
        newest = await newest_version(spec, source.home.installs / install.folder, self._supervisor.launcher)
        if newest in (None, install.version):
            return []
        update = source.command("servers", "update", spec.name)
        fix = f"Change the version in {source.path}" if install.version in spec.package.spec else update
        return [Finding("note", spec.name, f"Version {newest} is out; {install.version} is installed.", fix)]

    def _tools(self) -> Iterator[Finding]:
        for tool in dict.fromkeys(self._registry.catalog.by_name.values()):
            if tool.refusal and not isinstance(tool.refusal, SwitchedOff):
                fix = (
                    self._source.command("servers", "approve", tool.server) if tool.upstream else "Edit that workflow."
                )
                yield Finding("problem", tool.full_name, tool.refusal.message, fix)
            elif tool.schema_error:
                message = f"It is left out of tools/list for its input schema: {tool.schema_error}"
                yield Finding(
                    "warning", tool.full_name, message, "Tell its author. gateway_call_tool still reaches it."
                )
        tokens = sum(cost.tokens for cost in self.costs() if cost.is_listed)
        if tokens > COSTLY_TOKENS and self._registry.config.settings.expose == "all":
            message = f"Listing all tools takes about {tokens:,} tokens of every conversation."
            yield Finding("note", "context", message, 'Set "expose": "search" in mcpSettings.')


def _needs_node(server: Server) -> bool:
    package, program, _ = server.spec.launch
    return bool(package and package.kind is Kind.NPM) or program_name(program or "") in ("node", "npx", "npm")
