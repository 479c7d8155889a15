"""Starts or reaches a child, and explains a failure to do so."""

from __future__ import annotations

import asyncio
import importlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from gateway.children.handshake import PROBE_SECONDS, Handshake
from gateway.children.launch import command_for
from gateway.children.link import Link
from gateway.children.stdio import StdioTransport
from gateway.children.transport import Transport
from gateway.context import Caller
from gateway.errors import CallError, Code, RpcError
from gateway.install.installer import Installer
from gateway.processes.log import ServerLog
from gateway.processes.reaper import Reaper
from gateway.protocol.codec import Json
from gateway.protocol.eras import Era
from gateway.settings.config import ConfigSource
from gateway.settings.specs import ServerSpec

# How a server for version 1 of the Python SDK dies under version 2. Many set no upper bound on it.
_NEEDS_OLDER_SDK = re.compile(
    r"No module named 'mcp\.|cannot import name '\w+' from 'mcp['.]"
    r"|(module 'mcp[\w.]*'|'Server' object) has no attribute"
)


@dataclass
class Services:
    """What all children share."""

    source: ConfigSource
    installer: Installer
    reaper: Reaper
    sole_client: Caller | None = None
    """Over stdio there is one client, and whatever a child says between calls is for it."""
    on_elicitation_complete: Callable[[Json], None] = lambda params: None


async def connect(
    spec: ServerSpec,
    wanted: Era,
    speaks: dict[Era, bool],
    input_schema: Callable[[str], Any],
    log: ServerLog,
    services: Services,
) -> Link:
    transports: list[Callable[[], Transport]]
    if spec.entry.url:
        remote = await asyncio.to_thread(importlib.import_module, "gateway.children.remote")
        transports = remote.transports_for(spec, services.source, input_schema)
    else:
        command = command_for(spec, services.installer.find(spec.package), services.source.home)
        transports = [partial(StdioTransport, spec.name, command, log, services.reaper)]

    protocol = spec.entry.protocol
    only = protocol in (Era.LEGACY, Era.MODERN)
    # Where the era matters, or the network is between, a slow answer must not be taken for silence.
    probe_seconds = spec.start_timeout / 3 if protocol == "match" or spec.entry.url else PROBE_SECONDS
    refusals: list[Exception] = []
    for transport in transports:

        def new_link(transport: Callable[[], Transport] = transport) -> Link:
            return Link(transport(), lambda: services.sole_client, names_callers=spec.is_bundled)

        try:
            return await Handshake(new_link, speaks, probe_seconds).open(Era(protocol) if only else wanted, only=only)
        except RpcError as refusal:
            refusals.append(refusal)
        except CallError:
            if not refusals:
                raise
    raise refusals[0]


def start_failure(spec: ServerSpec, error: Exception, log: ServerLog, source: ConfigSource) -> CallError:
    if isinstance(error, CallError) and error.code == Code.NEEDS_SETUP:
        return error
    if isinstance(error, TimeoutError):
        cause = f"it did not answer within {spec.start_timeout:g} s ('startTimeout').{log.last_words()}"
    elif isinstance(error, CallError):
        cause = error.message.replace(f"Server {spec.name!r}", "it", 1)
    elif isinstance(error, OSError):
        hint = " Does its first line (#!) name an interpreter that exists?" if error.filename else ""
        cause = f"{error.strerror}: {error.filename}.{hint}" if error.strerror else f"{error}."
    else:
        cause = f"{error}{log.last_words()}" if isinstance(error, RpcError) else str(error)
    if spec.package and _NEEDS_OLDER_SDK.search(cause):
        advice = f"""It seems to need an older MCP library: add "with": ["mcp<2"] to its entry in {source.path}."""
    else:
        advice = f"Mend that, or correct its entry in {source.path}."
    code = Code.TOO_LARGE if getattr(error, "code", None) == Code.TOO_LARGE else Code.START_FAILED
    return CallError(code, spec.secrets.hide(f"Cannot start {spec.name!r}: {cause}\n{advice}"))
