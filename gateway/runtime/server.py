"""One entry of the config, as one workspace sees it."""

from __future__ import annotations

from collections.abc import Callable

from gateway.errors import CallError, Code
from gateway.install.installer import Installer
from gateway.runtime.scopes import Inheritance
from gateway.runtime.snapshot_cache import SnapshotCache
from gateway.settings.home import Home
from gateway.settings.specs import ServerSpec


class Server:
    """What to run and what it offers. Whether it is running is a matter for the pool."""

    def __init__(self, spec: ServerSpec, home: Home, installer: Installer, on_change: Callable[[], None]) -> None:
        self.spec = spec
        """May be replaced by one with the same fingerprint, which differs in limits and names only."""
        self.inheritance = Inheritance(spec)
        self.snapshots = SnapshotCache(spec, home.snapshots, installer, on_change)
        self.is_retired = False
        """Its entry has been changed, disabled or removed, or its workspace closed."""

    def check_usable(self) -> None:
        if self.is_retired:
            text = f"Server {self.spec.name!r} was disabled, removed or changed while this call waited."
            raise CallError(Code.NEEDS_SETUP, f"{text} Nothing was done. If it is still in the config, call again.")
        if self.spec.problem:
            raise CallError(Code.NEEDS_SETUP, self.spec.problem)
