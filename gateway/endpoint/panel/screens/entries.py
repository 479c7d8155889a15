"""The Servers screen's edits of the config. Each gives the `change` that it made, for `undo`."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial

from gateway.context import Caller
from gateway.core import Gateway
from gateway.endpoint.methods import text_param
from gateway.endpoint.panel.screen import Action, Right, Screen
from gateway.endpoint.panel.screens.servers import project_in
from gateway.errors import UnknownName, UsageError
from gateway.management.drafts import Draft, from_catalogue, from_pasted
from gateway.management.entry_edits import ChangedMeanwhile, EntryEdits
from gateway.management.permissions import Permission, switched
from gateway.management.projects import Projects
from gateway.protocol.codec import Json, as_object
from gateway.settings.manifests import manifests
from gateway.settings.models import Scope
from gateway.settings.workspace import project_holding
from gateway.tools.catalog import tools_of


class EntriesScreen(Screen):
    def __init__(self, gateway: Gateway, projects: Projects) -> None:
        super().__init__(gateway)
        self._projects = projects
        self._editing = asyncio.Lock()

    def actions(self) -> Mapping[str, Action]:
        actions = {
            "catalogue": self._catalogue,
            "read-pasted": self._read_pasted,
            "add": self._add,
            "entry": self._entry,
            "save-entry": self._save_entry,
            "fill-in": self._fill_in,
            "switch": self._switch,
            "set-scope": self._set_scope,
            "set-permission": self._set_permission,
            "remove": self._remove,
            "undo": self._undo,
        }
        return {name: Action(Right.MANAGE, run) for name, run in actions.items()}

    async def _catalogue(self, given: Json, caller: Caller) -> Json:
        config = self.registry(caller).config
        known = sorted((one for one in manifests().values() if not one.alias_of), key=lambda one: not one.bundled)
        about = ("description", "category", "package")
        return {
            "servers": [
                {**_shown(from_catalogue(one, config)), **{key: getattr(one, key) for key in about}} for one in known
            ]
        }

    async def _read_pasted(self, given: Json, caller: Caller) -> Json:
        drafts = await asyncio.to_thread(from_pasted, str(given.get("text") or ""), self.registry(caller).config)
        return {"drafts": [_shown(draft) for draft in drafts]}

    async def _add(self, given: Json, caller: Caller) -> Json:
        outcome = await self._edit(given, lambda edits: edits.add(_texts(given, "entries"), _texts(given, "values")))
        folder = project_in(given)  # The config may spell it in another way.
        known = folder and project_holding(folder, self._projects.folders(caller))
        return {**outcome, "project": known and str(known)}

    async def _entry(self, given: Json, caller: Caller) -> Json:
        return {"text": await asyncio.to_thread(self._edits(given).text, text_param(given, "name"))}

    async def _save_entry(self, given: Json, caller: Caller) -> Json:
        name, text, before = (text_param(given, key) for key in ("name", "text", "before"))
        try:
            return await self._edit(given, lambda edits: edits.replace(name, text, before=before))
        except ChangedMeanwhile as conflict:
            return {"conflict": str(conflict), "current": conflict.current}

    async def _fill_in(self, given: Json, caller: Caller) -> Json:
        return await self._edit(given, lambda edits: edits.fill(text_param(given, "name"), _texts(given, "values")))

    async def _switch(self, given: Json, caller: Caller) -> Json:
        return await self._edit(
            given, lambda edits: edits.switch(text_param(given, "name"), on=given.get("on") is True)
        )

    async def _set_scope(self, given: Json, caller: Caller) -> Json:
        name, scope = text_param(given, "name"), _one_of(given, "scope", list(Scope))
        return await self._edit(given, lambda edits: edits.change_keys(name, lambda entry: {"scope": scope}))

    async def _set_permission(self, given: Json, caller: Caller) -> Json:
        name, wanted = text_param(given, "name"), Permission(_one_of(given, "permission", list(Permission)))
        server = self.gateway.manager.find(name, self._projects.caller_in(project_in(given), caller))
        tools = {tool.name: tool for tool in tools_of(server)}
        if (tool := tools.get(text_param(given, "tool"))) is None:
            raise UnknownName("tool", given["tool"], tools, "The server no longer has it.")
        change = partial(switched, tool, server.spec, wanted=wanted)
        return await self._edit(given, lambda edits: edits.change_keys(name, change))

    async def _remove(self, given: Json, caller: Caller) -> Json:
        return await self._edit(given, lambda edits: edits.remove(text_param(given, "name")))

    async def _undo(self, given: Json, caller: Caller) -> Json:
        if not isinstance(made_at := given.get("made_at"), int | float):
            raise UsageError("Say which change to undo, by its 'made_at'.")
        await self._edit(given, lambda edits: edits.undo(made_at))
        return {}

    async def _edit(self, given: Json, edit: Callable[[EntryEdits], None]) -> Json:
        """The edit is in force when this returns. It waits for locks and the disk, so it runs in a thread."""
        edits = self._edits(given)
        async with self._editing:
            before = edits.last_change()
            await asyncio.to_thread(edit, edits)
            change = edits.last_change()
            await self.gateway.registries.reload()
        return {"change": asdict(change) if change and change != before else None}

    def _edits(self, given: Json) -> EntryEdits:
        return EntryEdits(self.gateway.config.source, project_in(given))


def _shown(draft: Draft) -> Json:
    text = json.dumps(draft.entry, indent=2, ensure_ascii=False)
    return {"name": draft.name, "text": text, "blanks": [asdict(blank) for blank in draft.blanks]}


def _texts(given: Json, key: str) -> dict[str, str]:
    return {name: str(text) for name, text in as_object(given.get(key)).items()}


def _one_of(given: Json, key: str, choices: list[str]) -> str:
    if (value := text_param(given, key)) not in choices:
        raise UsageError(f"{key!r} must be one of {', '.join(choices)}.")
    return value
