"""The installs that calls have needed where nobody could be asked."""

from __future__ import annotations

import contextlib

from gateway.context import Caller
from gateway.errors import ConfigError, UsageError
from gateway.install.consent import Wanted
from gateway.management.servers import ServerManager
from gateway.settings.config import load_config


def wanted_installs(manager: ServerManager, caller: Caller) -> list[Wanted]:
    """Without those whose entry has since been changed, disabled or removed, and those that are under way."""
    config, installer = manager.registries.of(caller.client).config, manager.supervisor.installer
    current = []
    for wanted in installer.consent.waiting():
        with contextlib.suppress(ConfigError):
            then = wanted.spec
            servers = load_config(config.source, then.workspace, document=config.document, project=then.project).servers
            now = servers.get(then.name)
            if now and now.enabled and now.identity == then.identity and not installer.is_installing(now):
                current.append(wanted)
    return current


def find_wanted(key: str, manager: ServerManager, caller: Caller) -> Wanted:
    """The key changes with the entry, so that a yes is for what was shown."""
    if found := next((one for one in wanted_installs(manager, caller) if key_of(one) == key), None):
        return found
    raise UsageError("That install no longer waits. It has begun, or its server was changed.")


def key_of(wanted: Wanted) -> str:
    return " ".join(wanted.spec.identity)
