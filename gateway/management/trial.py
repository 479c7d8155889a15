"""Starts a server from a new install before any gateway uses that."""

import tempfile
from pathlib import Path

from gateway.context import Caller
from gateway.install.ledger import Install
from gateway.runtime.server import Server
from gateway.runtime.supervisor import Supervisor
from gateway.settings.source import ConfigSource
from gateway.settings.specs import ServerSpec


async def try_install(source: ConfigSource, spec: ServerSpec, caller: Caller, install: Install) -> None:
    """Raises CallError if it does not start. Neither its tools nor its failure are taken for the old version's."""

    async def keep_config() -> None:
        pass

    supervisor = Supervisor(source, keep_config)
    supervisor.installer.on_trial = install
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(spec, source.home._replace(cache=Path(scratch)), supervisor.installer, lambda: None)
        try:
            await supervisor.ensure_started(server, caller)
        finally:
            await supervisor.close()
