"""What follows a command that may have written the config."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, ParamSpec

from gateway.cli.invocation import invocation
from gateway.cli.output import note
from gateway.errors import ConfigError

if TYPE_CHECKING:
    from gateway.activity.config_changes import Document

P = ParamSpec("P")

_KEEPS_ARGUMENTS = (
    "The new config keeps the start of each call's arguments and result for `gateway activity`, with secrets hidden"
    ' and for you alone. To keep none, change "activity": "arguments" to "calls" or "off".'
)


def edits_config(command: Callable[P, None]) -> Callable[P, None]:
    """The change goes into the activity also while no gateway runs, and a new config says what it keeps there."""

    @functools.wraps(command)
    def run(*arguments: P.args, **options: P.kwargs) -> None:
        source = invocation().source
        own_file = source.chosen or source.home.user_config
        existed, before = own_file.exists(), _document()
        command(*arguments, **options)
        if not own_file.exists():
            return
        if not existed:
            note(_KEEPS_ARGUMENTS)
        elif before is not None and _document() != before:
            with contextlib.suppress(ConfigError):
                _note_change(before)

    return run


def _document() -> Document | None:
    from gateway.settings.documents import read_document

    try:
        return read_document(invocation().source.path)
    except ConfigError:
        return None


def _note_change(before: Document) -> None:
    import asyncio

    from gateway.activity.log import Activity
    from gateway.context import Caller, Client
    from gateway.settings.config import load_config

    config = load_config(invocation().source)

    async def write() -> None:
        activity = Activity(lambda: config)
        activity.note_config(before, config.document, Caller(Client(config.workspace, name="cli")))
        await activity.close()

    asyncio.run(write())
