"""The manifests in `registry/`: what the gateway knows of a server before it is installed."""

from __future__ import annotations

import functools
import tomllib
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from gateway.settings.home import shipped
from gateway.settings.models import Scope


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ToolPolicy(_Strict):
    cache: bool = False
    cache_with: str | None = None
    """Cache only the calls that give this argument, such as `html`: the others fetch."""
    timeout: float | None = None


class AliasTool(_Strict):
    tool: str | None = None
    """The tool that answers. Default: the one of the same name."""
    description: str | None = None
    rename: dict[str, str] = {}
    """The alias's argument names, each with the name that the tool knows."""
    defaults: dict[str, Any] = {}
    fixed: dict[str, Any] = {}
    """Arguments that the alias sets and does not show. Both of these use the tool's own names."""
    result: str | None = None
    """A JMESPath over the tool's value."""


class Setup(_Strict):
    """A further download that `gateway servers install` offers. The commands are arguments to the install's Python."""

    check: list[str]
    """Exits with 0 where there is nothing to do."""
    question: str
    run: list[str]


class Manifest(_Strict):
    format: Literal[1]
    name: str
    description: str
    category: str = ""
    bundled: bool = False
    package: str | None = None
    requirements: list[str] = []
    """Installed beside the package, where its own bounds are too loose."""
    args: list[str] = []
    extras: list[str] = []
    size_mb: float | None = None
    scope: Scope | None = None
    """The widest sharing that is safe. Default: `user` for a bundled server, else `client`."""
    keeps_state: bool = False
    """Stopping it loses something, such as an open page, so it is not stopped for being idle."""
    on_leave: str | None = None
    """A tool to call for a client that has left, which frees what the server held for that client."""
    env: list[str] = []
    """Variables that are passed on to the child when set."""
    data_files: dict[str, str] = {}
    """Variables that name a file of the user's, which the server would otherwise keep inside its install."""
    makes_folders: bool = False
    """The arguments are folders, and the server exits unless they exist."""
    max_result_chars: int | None = None
    tools: dict[str, ToolPolicy] = {}
    setup: Setup | None = None

    alias_of: str | None = None
    launch_lines: list[str] = []
    shows: dict[str, AliasTool] = {}
    config: dict[str, Any] = {}
    """Defaults for the child's settings."""
    rename_config: dict[str, str] = {}
    """The alias's setting names, each with a dotted path in the child's settings."""

    @property
    def base(self) -> Manifest:
        """The server that really runs."""
        return manifests()[self.alias_of] if self.alias_of else self


@functools.cache
def manifests() -> dict[str, Manifest]:
    return {
        path.stem: Manifest(name=path.stem, **tomllib.loads(path.read_text(encoding="utf-8")))
        for path in sorted(shipped("registry").glob("*.toml"))
    }
