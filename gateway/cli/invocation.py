"""The options of this run, and the gateway that its command works with."""

from __future__ import annotations

import functools
import gc
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import typer

if TYPE_CHECKING:
    from gateway.core import Gateway
    from gateway.settings.config import Config, ConfigSource

T = TypeVar("T")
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
        from gateway.settings.config import ConfigSource

        return ConfigSource.find(self.config, self.home)

    def load(self) -> Config:
        from gateway.settings.config import load_config

        self._mention_config_here()
        return load_config(self.source)

    def _mention_config_here(self) -> None:
        """A config runs commands, so one that happens to lie in the current folder is never loaded unasked."""
        from gateway.settings.home import CONFIG_NAME, shipped

        here = Path(CONFIG_NAME)
        if (
            not self.source.chosen
            and here.is_file()
            and not any(map(here.samefile, (self.source.path, shipped(CONFIG_NAME))))
        ):
            logger.warning("%s in this folder is not loaded. To use it, add: --config %s", here, here)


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


def done_importing() -> None:
    """Imports make many objects and no garbage. Not searching them for any saves a quarter of the start."""
    gc.freeze()
    gc.enable()


def with_gateway(work: Callable[[Gateway], Awaitable[T]]) -> T:
    """Run `work` with a gateway that asks and reports on the terminal."""
    import asyncio

    from gateway.cli.terminal import Terminal
    from gateway.core import Gateway

    config = invocation().load()

    async def run() -> T:
        gateway = Gateway(config)
        with Terminal(gateway.caller, assume_yes=invocation().yes):
            try:
                gateway.open()
                return await work(gateway)
            finally:
                await gateway.close()

    done_importing()
    return asyncio.run(run())
