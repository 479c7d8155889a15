"""The options of this run, which every command takes."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import typer

if TYPE_CHECKING:
    from gateway.daemon.records import Place
    from gateway.settings.config import Config
    from gateway.settings.source import ConfigSource

logger = logging.getLogger(__name__)

GLOBAL_OPTIONS = "Also takes --config FILE, --home DIR, --json, --yes and --verbose."


@dataclass(frozen=True)
class Invocation:
    current: ClassVar[Invocation | None] = None

    config: Path | None = None
    home: Path | None = None
    as_json: bool = False
    yes: bool = False
    verbose: bool = False

    @functools.cached_property
    def source(self) -> ConfigSource:
        from gateway.settings.source import ConfigSource

        return ConfigSource.find(self.config, self.home)

    @property
    def daemon(self) -> Place:
        from gateway.daemon.records import Place

        return Place.find(self.source.home, self.source.chosen)

    def load(self, *, picks_project: bool = True) -> Config:
        from gateway.settings.config import load_config
        from gateway.settings.source import unloaded_config_warning
        from gateway.settings.workspace import Workspace

        workspace = replace(Workspace.here(), picks_project=picks_project)
        if warning := unloaded_config_warning(self.source, workspace.folder):
            logger.warning("%s", warning)
        return load_config(self.source, workspace)


def invocation() -> Invocation:
    return Invocation.current or Invocation()


def group(name: str, description: str, *commands: Callable[..., Any]) -> typer.Typer:
    app = typer.Typer(name=name, help=description, no_args_is_help=True)
    add_commands(app, *commands)
    return app


def add_commands(app: typer.Typer, *commands: Callable[..., Any]) -> None:
    """A command is named after its function, less a trailing underscore."""
    for command in commands:
        app.command(command.__name__.rstrip("_"), epilog=GLOBAL_OPTIONS)(command)
