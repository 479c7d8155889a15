"""Installs each package once, however many calls and gateway processes want it."""

from __future__ import annotations

import asyncio
import contextlib
import secrets
import shutil
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path

from gateway.context import Caller
from gateway.errors import CallError, Code
from gateway.files import rename
from gateway.install.bundled import bundled_revision, install_bundled
from gateway.install.consent import Consent
from gateway.install.ledger import RECEIPT, Install, Ledger
from gateway.install.npm import install_from_npm
from gateway.install.python import install_from_pypi
from gateway.install.staging import Staging, StepFailed
from gateway.processes.environment import ProgramNotFound, installer_environment
from gateway.processes.launcher import Launcher
from gateway.processes.log import ServerLog
from gateway.settings.config import ConfigSource
from gateway.settings.packages import Kind, Package
from gateway.settings.specs import ServerSpec
from gateway.tasks import Background

_RECIPES = {Kind.PYPI: install_from_pypi, Kind.BUNDLED: install_bundled, Kind.NPM: install_from_npm}
# Clients that renew their timeout on progress must hear something even while one download takes minutes.
HEARTBEAT_SECONDS = 2.0


@dataclass
class _Job:
    step: str
    watchers: list[Caller] = field(default_factory=list)
    task: asyncio.Task[None] = field(init=False)

    def report(self, step: str) -> None:
        self.step = step
        for caller in self.watchers:
            caller.report(step)


class Installer:
    def __init__(self, source: ConfigSource, launcher: Launcher, folders_in_use: Callable[[], set[str]]) -> None:
        self._root = source.home.installs
        self._logs = source.home.logs
        self._ledger = Ledger(source.home)
        self._launcher = launcher
        self._folders_in_use = folders_in_use
        self._jobs: dict[str, _Job] = {}
        self._background = Background()
        self.consent = Consent(self._ledger, source)

    def find(self, package: Package | None) -> Install | None:
        """The package's install, if it is whole and current."""
        install = self._ledger.read().installs.get(package.key) if package else None
        if package is None or install is None or package.kind is Kind.LAUNCHER:
            return install
        folder = self._root / install.folder
        # An environment's Python is a link, which breaks when the system's Python is upgraded.
        is_whole = (folder / RECEIPT).exists() and ((folder / "bin/python").exists() or not (folder / "bin").exists())
        return install if is_whole and install.revision == _revision(package) else None

    def is_ready(self, spec: ServerSpec) -> bool:
        return spec.package is None or self.find(spec.package) is not None

    def is_installing(self, spec: ServerSpec) -> bool:
        return spec.package is not None and spec.package.key in self._jobs

    def needs_consent(self, spec: ServerSpec) -> bool:
        return spec.package is not None and not self.consent.standing_answer(spec, spec.package)

    @property
    def is_busy(self) -> bool:
        return bool(self._jobs)

    async def require_consent(self, spec: ServerSpec, caller: Caller, tool: str | None = None) -> None:
        """Ask whether the server's package may be installed, unless it is there or on its way."""
        if spec.package and not self.is_ready(spec) and not self.is_installing(spec):
            await self.consent.require(spec, spec.package, caller, tool)

    async def install(self, spec: ServerSpec, caller: Caller) -> None:
        """Install the server's package if it is missing. `require_consent` comes first."""
        if spec.package and not self.is_ready(spec):
            await self._join(spec, spec.package, caller, update=False)

    async def update(self, spec: ServerSpec, caller: Caller) -> None:
        """Install the newest version that the entry allows. The old one stays if that fails."""
        if spec.package:
            await self.consent.require(spec, spec.package, caller, None)
            await self._join(spec, spec.package, caller, update=True)

    async def uninstall(self, spec: ServerSpec) -> bool:
        """Remove the package and the remembered choice, never the server's data. False if it was not installed."""
        if (package := spec.package) is None:
            return False
        async with self._exclusively(package, lambda _: None):
            was_installed = package.key in self._ledger.read().installs
            self._ledger.change(lambda old: (old.installs.pop(package.key, None), old.choices.pop(spec.name, None)))
            await self._sweep(package)
        return was_installed

    async def close(self) -> None:
        await self._background.close()

    async def _join(self, spec: ServerSpec, package: Package, caller: Caller, *, update: bool) -> None:
        if (job := self._jobs.get(package.key)) is None:
            job = self._jobs[package.key] = _Job(f"Installing {spec.name}")
            job.task = self._background.start_awaited(self._install(spec, package, job, update))
            job.task.add_done_callback(lambda _: self._jobs.pop(package.key))
        job.watchers.append(caller)
        try:
            while not job.task.done():  # If this caller leaves, the job goes on.
                caller.report(job.step)
                await asyncio.wait([job.task], timeout=HEARTBEAT_SECONDS)
        finally:
            job.watchers.remove(caller)
        job.task.result()

    async def _install(self, spec: ServerSpec, package: Package, job: _Job, update: bool) -> None:
        log = ServerLog(self._logs, spec.qualified_name, spec.secrets)
        try:
            async with self._exclusively(package, job.report):
                if package.kind is Kind.LAUNCHER:
                    self._record(Install(key=package.key, package=log.clean(str(package))))
                elif update or not self.find(package):
                    await self._build(spec, package, log, lambda step: job.report(log.clean(step)), update)
        except (StepFailed, ProgramNotFound, OSError) as error:
            problem = log.clean(f"Cannot install {spec.name!r} ({package}): {error}")
            log.note(problem)
            advice = "Nothing was installed. Mend that, or check the package's name and your network, then run:"
            message = f"{problem}{log.last_output()}\n{advice} {self.consent.command(spec.name)}"
            raise CallError(Code.INSTALL_FAILED, message) from error

    async def _build(
        self, spec: ServerSpec, package: Package, log: ServerLog, report: Callable[[str], None], update: bool
    ) -> None:
        """Each install gets a new folder, so a child that runs from the old one is not disturbed."""
        name = f"{package.key}.{secrets.token_hex(3)}"
        staging = self._root / f"{name}.partial"
        earlier = self._ledger.read().installs.get(package.key)
        pins = earlier.pins if earlier and not update else []
        try:
            with self._launcher.removing_if_killed(staging):
                staging.mkdir()
                env = installer_environment(spec.variables)
                built = await _RECIPES[package.kind](Staging(staging, env, log, self._launcher, report), package, pins)
                fields = {"folder": name, "revision": _revision(package), "package": log.clean(built.package)}
                install = built.model_copy(update=fields)
                (staging / RECEIPT).write_text(install.model_dump_json(), encoding="utf-8")
                await asyncio.to_thread(rename, staging, self._root / name)
            self._record(install)
            log.note(f"Installed {install.package} {install.version}")
        finally:
            await self._sweep(package)

    def _record(self, install: Install) -> None:
        self._ledger.change(lambda records: records.installs.update({install.key: install}))

    async def _sweep(self, package: Package) -> None:
        """Remove the package's partial and outdated folders. The caller holds its lock."""
        current = self._ledger.read().installs.get(package.key)
        kept = {*self._folders_in_use(), current.folder if current else ""}
        for folder in self._root.glob(f"{package.key}.*"):
            if folder.name not in kept:
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    @contextlib.asynccontextmanager
    async def _exclusively(self, package: Package, report: Callable[[str], None]) -> AsyncIterator[None]:
        from filelock import FileLock, Timeout

        self._root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(Path(self._root.parent, "locks", f"{package.key}.lock"))
        waiting = False
        while not lock.is_locked:
            try:
                lock.acquire(blocking=False)
            except Timeout:
                if not waiting:
                    report("Waiting for another gateway that is installing the same package")
                waiting = True
                await asyncio.sleep(0.1)
        try:
            yield
        finally:
            lock.release()


def _revision(package: Package) -> str:
    return bundled_revision(package.spec) if package.kind is Kind.BUNDLED else ""
