"""A view of every project of the config at once, wherever the one who looks is working."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from gateway.context import Caller
from gateway.errors import UsageError
from gateway.settings.workspace import Workspace
from gateway.tools.registries import Registries


class Projects:
    """It keeps a registry for each, in a workspace of its own, until it is closed."""

    def __init__(self, registries: Registries) -> None:
        self._registries = registries
        self._workspace: Workspace | None = None

    def folders(self, caller: Caller) -> tuple[Path, ...]:
        return self._registries.of(caller.client).config.projects

    def caller_in(self, project: Path | None, caller: Caller) -> Caller:
        """The caller as if it worked in that project or, with None, in no project."""
        if project and project not in self.folders(caller):
            raise UsageError(f"{project} is not a project of the config. It may have been removed just now.")
        if self._workspace is None:
            workspace = replace(caller.client.workspace, picks_project=False)
            self._registries.open(self._registries.load(workspace), lambda warning: None)
            self._workspace = workspace
        self._registries.open_project(self._workspace, project)
        client = replace(caller.client, workspace=self._workspace, project=project, chosen_project=project)
        return replace(caller, client=client)

    async def close(self) -> None:
        if self._workspace:
            await self._registries.close(self._workspace)
