"""Servers: their state, and installing, restarting, updating and signing in.

An action about one server takes its `name` and the `project` that its entry stands under, which is null for a global
one. Without that key, the name means what it does in the panel's own folder.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gateway.context import Caller
from gateway.core import Gateway
from gateway.endpoint.methods import text_param
from gateway.endpoint.panel.screen import Action, Right, Screen
from gateway.errors import ConfigError
from gateway.management.drafts import blanks_in
from gateway.management.entries import Entries, launch_text
from gateway.management.entry_edits import EntryEdits
from gateway.management.overview import Overview
from gateway.management.problems import config_problems
from gateway.management.projects import Projects
from gateway.protocol.codec import Json

LOG_LINES = 200


class ServersScreen(Screen):
    def __init__(self, gateway: Gateway, projects: Projects) -> None:
        super().__init__(gateway)
        self._projects = projects
        self._manager = gateway.manager
        self._overview = Overview(gateway.manager)

    def actions(self) -> Mapping[str, Action]:
        return {
            "servers": Action(Right.LOOK, self._servers),
            "server-details": Action(Right.LOOK, self._details),
            "install": Action(Right.CHANGE, self._install, job="Starting"),
            "restart": Action(Right.CHANGE, self._restart, job="Restarting"),
            "update": Action(Right.MANAGE, self._update, job="Checking"),
            "roll-back": Action(Right.MANAGE, self._roll_back, job="Rolling back"),
            "sign-in": Action(Right.MANAGE, self._sign_in, job="Signing in to"),
            "sign-out": Action(Right.MANAGE, self._sign_out),
        }

    def topics(self) -> Mapping[str, list[list[Any]]]:
        gateway = self.gateway
        return {"servers": [gateway.registries.watchers, gateway.supervisor.observers]}

    async def _servers(self, given: Json, caller: Caller) -> Json:
        here, is_owner = self.registry(caller).config, Right.MANAGE.is_held_by(caller)
        if caller.client.workspace.picks_project:  # This is the daemon, whose clients go by each server's own scope.
            caller = replace(caller, client=replace(caller.client, default_scope=None))
        folders = [None, *here.projects]
        callers = {one: self._projects.caller_in(one, caller) for one in folders} if is_owner else {None: caller}
        servers = [
            server
            for folder, there in callers.items()
            for server in self._overview.servers(there)
            if folder is None or server["project"]
        ]
        memory = await self._overview.memory(pid for server in servers for pid in server["pids"])
        for server in servers:
            spec = here.servers.get(server["name"])
            server["megabytes"] = {str(pid): round(memory[pid]) for pid in server["pids"]}
            server["can_test"] = bool(spec and spec.enabled and str(spec.project) == str(server["project"]))
        if not is_owner:
            return {"servers": servers}
        registries = {folder: self.registry(there) for folder, there in callers.items()}
        change = EntryEdits(here.source).last_change()
        return {
            "servers": servers,
            "clients": self._overview.clients(),
            "config": None if here.source.is_default else str(here.source.path),
            "home": str(Path.home()),
            "projects": [str(folder) for folder in here.projects],
            "problems": [asdict(one) for one in config_problems(self.gateway.registries.problem, registries)],
            "last_change": change and asdict(change),
        }

    async def _details(self, given: Json, caller: Caller) -> Json:
        name, there = self._server(given, caller)
        details: Json = {"tools": self._overview.tools(name, there), "log": self._manager.log(name, there, LOG_LINES)}
        if Right.MANAGE.is_held_by(caller):
            details |= {"instances": self._overview.instances(name, there), **self._as_written(name, there)}
        return details

    def _as_written(self, name: str, caller: Caller) -> Json:
        config, spec = self.registry(caller).config, self._manager.spec(name, caller)
        entry = Entries(config.source, config.source.folder, config.document).under(spec.project).get(name)
        if not isinstance(entry, dict):
            return {}
        blanks = [asdict(blank) for blank in blanks_in(entry, config)] if spec.problem else []
        return {"launch": spec.secrets.hide(launch_text(entry)), "blanks": blanks}

    async def _install(self, given: Json, caller: Caller) -> Json:
        await self._manager.start(*self._server(given, caller), given.get("tool"))
        return {}

    async def _restart(self, given: Json, caller: Caller) -> Json:
        await self._manager.restart(*self._server(given, caller))
        return {}

    async def _update(self, given: Json, caller: Caller) -> Json:
        server = self._server(given, caller)
        return {"is_another": await self._manager.update(*server), "version": self._manager.version(*server)}

    async def _roll_back(self, given: Json, caller: Caller) -> Json:
        await self._manager.roll_back(*(server := self._server(given, caller)))
        return {"version": self._manager.version(*server)}

    async def _sign_in(self, given: Json, caller: Caller) -> Json:
        await self._manager.log_in(*self._server(given, caller), by_questions=True)
        return {}

    async def _sign_out(self, given: Json, caller: Caller) -> Json:
        await self._manager.log_out(*self._server(given, caller))
        return {}

    def _server(self, given: Json, caller: Caller) -> tuple[str, Caller]:
        """Only the owner reaches into other projects."""
        if "project" in given and Right.MANAGE.is_held_by(caller):
            caller = self._projects.caller_in(project_in(given), caller)
        return text_param(given, "name"), caller


def project_in(given: Json) -> Path | None:
    if not given.get("project"):
        return None
    if not (folder := Path(text_param(given, "project").strip()).expanduser()).is_absolute():
        raise ConfigError(f"Give the whole path of the project's folder, and not {str(folder)!r}.")
    return folder
