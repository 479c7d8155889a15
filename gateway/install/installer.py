"""Installs each package once, however many calls and gateway processes want it."""

from __future__ import annotations

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable

from gateway.activity.log import Activity
from gateway.context import Caller
from gateway.errors import CallError, Code, GatewayError, code_of
from gateway.files import rename
from gateway.install.bundled import bundled_revision, install_bundled
from gateway.install.confined import install_sandbox
from gateway.install.consent import Consent
from gateway.install.folders import PARTIAL, InstallFolders
from gateway.install.ledger import Install, Ledger, record_key
from gateway.install.npm import install_from_npm, is_newest_on_npm
from gateway.install.python import install_from_pypi, is_newest_on_pypi
from gateway.install.staging import CHECK_THE_NAME, Staging, StepFailed, environment_for
from gateway.jobs.job import Job
from gateway.jobs.jobs import Jobs
from gateway.processes.environment import ProgramNotFound
from gateway.processes.launcher import Launcher
from gateway.processes.log import ServerLog
from gateway.processes.sandbox.support import require_support
from gateway.processes.secret_reader import with_secrets
from gateway.settings.packages import Kind, Package
from gateway.settings.source import ConfigSource
from gateway.settings.specs import ServerSpec
from gateway.settings.variables import references_in
from gateway.tasks import Background

_RECIPES = {Kind.PYPI: install_from_pypi, Kind.BUNDLED: install_bundled, Kind.NPM: install_from_npm}
_IS_NEWEST = {Kind.PYPI: is_newest_on_pypi, Kind.NPM: is_newest_on_npm}
# Clients that renew their timeout on progress must hear something even while one download takes minutes.
HEARTBEAT_SECONDS = 2.0

Trial = Callable[[Install], Awaitable[None]]
"""Starts the server from an install that is not yet in use. Raises CallError if that fails."""


class Installer:
    def __init__(
        self,
        source: ConfigSource,
        launcher: Launcher,
        jobs: Jobs,
        folders_in_use: Callable[[], set[str]],
        activity: Activity | None,
    ) -> None:
        self.on_trial: Install | None = None
        """Takes the place of its package's recorded install."""
        self.folders_in_use = folders_in_use
        """By this gateway and by all others that share its home."""
        self._activity = activity
        self._logs = source.home.logs
        self._ledger = Ledger(source.home)
        self._folders = InstallFolders(source.home.installs, lambda: folders_in_use() | self._ledger.read().folders)
        self._source = source
        self._launcher = launcher
        self._jobs = jobs
        self._installing: dict[str, Job[None]] = {}
        self._background = Background()
        self.consent = Consent(self._ledger, source)

    def find(self, package: Package | None) -> Install | None:
        """The package's install, if it is whole and current."""
        if package is None:
            return None
        if self.on_trial and self.on_trial.key == record_key(package, _revision(package)):
            return self.on_trial
        install = self._ledger.read().find(package, _revision(package))
        return install if install and (package.kind is Kind.LAUNCHER or self._folders.is_whole(install)) else None

    def previous(self, package: Package) -> Install | None:
        """The install that the package's last update replaced, if it is still whole."""
        install = self._ledger.read().previous.get(record_key(package, _revision(package)))
        return install if install and self._folders.is_whole(install) else None

    def is_ready(self, spec: ServerSpec) -> bool:
        return spec.package is None or self.find(spec.package) is not None

    def is_installing(self, spec: ServerSpec) -> bool:
        return spec.package is not None and spec.package.key in self._installing

    def needs_consent(self, spec: ServerSpec) -> bool:
        return spec.package is not None and not self.consent.standing_answer(spec, spec.package)

    async def require_consent(self, spec: ServerSpec, caller: Caller, tool: str | None = None) -> None:
        """Ask whether the server's package may be installed, unless it is there or on its way."""
        if spec.sandbox:  # Nobody should be asked to install what cannot run.
            require_support(spec.name, spec.sandbox)
        if spec.package and not self.is_ready(spec) and not self.is_installing(spec):
            await self.consent.require(spec, spec.package, caller, tool)

    async def install(self, spec: ServerSpec, caller: Caller) -> None:
        """Install the server's package if it is missing. `require_consent` comes first."""
        if spec.package and not self.is_ready(spec):
            await self._join(spec, spec.package, caller, None)

    async def update(self, spec: ServerSpec, caller: Caller, trial: Trial) -> None:
        """Install the newest version that the entry allows. The old one stays in use unless that passes `trial`."""
        if spec.package:
            await self.consent.require(spec, spec.package, caller, None)
            await self._join(spec, spec.package, caller, trial)

    async def roll_back(self, spec: ServerSpec) -> None:
        """Exchange the install for the one that its last update replaced."""
        if package := spec.package:
            async with self._folders.changing(package.key):
                key, current = record_key(package, _revision(package)), self.find(package)
                if previous := self.previous(package):
                    self._record(previous.model_copy(update={"key": key}), current)
                    return
        raise GatewayError(f"No earlier version of {spec.name!r} is kept. To get one, name it in the server's entry.")

    async def uninstall(self, spec: ServerSpec) -> bool:
        """Remove the package and the remembered choice, never the server's data. False if it was not installed."""
        if (package := spec.package) is None:
            return False
        async with self._folders.changing(package.key):
            installs = self._ledger.read().all_of(package)
            self._ledger.change(lambda records: records.remove(installs))
            self._ledger.change(lambda records: records.choices.pop(spec.name, None))
        if package.key != package.plain_key and any(install.key == package.plain_key for install in installs):
            async with self._folders.changing(package.plain_key):
                pass  # Leaving the block removes the folder.
        return bool(installs)

    def sweep(self) -> None:
        """In the background, remove what killed installs have left."""
        self._background.start(self._folders.sweep())

    async def close(self) -> None:
        await self._background.close()

    async def _join(self, spec: ServerSpec, package: Package, caller: Caller, trial: Trial | None) -> None:
        if (job := self._installing.get(package.key)) is None:
            title = f"{'Updating' if trial else 'Installing'} {spec.name}"
            work = functools.partial(self._install_and_note, spec, package, trial)
            job = self._installing[package.key] = self._jobs.start(title, caller, work)
            job.task.add_done_callback(lambda _: self._installing.pop(package.key))
            self._jobs.add(job)
        while not job.task.done():  # If this caller leaves, the job goes on.
            caller.report(job.progress.get("message") or job.title)
            await job.wait(caller, HEARTBEAT_SECONDS)
        job.result()

    async def _install_and_note(self, spec: ServerSpec, package: Package, trial: Trial | None, caller: Caller) -> None:
        before, began, outcome = self.find(spec.package), time.monotonic(), "cancelled"
        try:
            await self._install(spec, package, trial, caller)
            outcome = "ok"
        except Exception as error:
            outcome = str(code_of(error))
            raise
        finally:
            if self._activity and ((now := self.find(spec.package)) != before or outcome != "ok"):
                verb, seconds = "updated" if before else "installed", time.monotonic() - began
                version = f": version {now.version}" if now and now.version else ""
                detail = f"{spec.name} was {verb}{version}" if outcome == "ok" else f"{spec.name} was not {verb}"
                self._activity.note("install", detail, caller, server=spec.name, outcome=outcome, seconds=seconds)

    async def _install(self, spec: ServerSpec, package: Package, trial: Trial | None, caller: Caller) -> None:
        log = ServerLog(self._logs, spec.qualified_name, spec.secrets)
        try:
            await self._folders.sweep()
            async with self._folders.changing(package.key, caller.report):
                if package.kind is Kind.LAUNCHER:
                    approved = Install(key=package.key, package=log.clean(str(package)))
                    self._ledger.change(lambda records: records.add(approved, None))
                elif trial or not self.find(package):
                    await self._build(spec, package, log, lambda step: caller.report(log.clean(step)), trial)
        except (StepFailed, ProgramNotFound, OSError) as error:
            problem = log.clean(f"Cannot install {spec.name!r} ({package}): {error}")
            log.note(problem)
            advice = error.advice if isinstance(error, StepFailed) else CHECK_THE_NAME
            again = self.consent.how_to("update" if trial else "install", spec)
            message = f"{problem}{log.last_output()}\nNothing was installed. {advice}, then {again}"
            raise CallError(Code.INSTALL_FAILED, message) from error

    async def _build(
        self, spec: ServerSpec, package: Package, log: ServerLog, report: Callable[[str], None], trial: Trial | None
    ) -> None:
        revision, current = _revision(package), self.find(package)
        key, recorded = record_key(package, revision), self._ledger.read().find(package, revision)
        folder = self._folders.new(key)
        partial = folder.with_name(folder.name + PARTIAL)
        cwd = spec.folder if spec.folder.is_dir() and not spec.is_bundled else partial
        if spec.deferred and references_in([str(package), environment_for(spec)]):  # Such as a registry's token.
            spec = await with_secrets(spec, self._source, self._launcher)
        wanted = spec.package or package
        sandbox, network = install_sandbox(spec, partial), spec.sandbox.network if spec.sandbox else True
        staging = Staging(partial, cwd, environment_for(spec), log, self._launcher, report, sandbox, network)
        with self._launcher.removing_if_killed(partial):
            partial.mkdir()
            if current and await self._is_newest(staging, wanted, current):
                return
            built = await _RECIPES[package.kind](staging, wanted, recorded.pins if recorded and not trial else [])
            await asyncio.to_thread(rename, partial, folder)
        named = {"key": key, "folder": folder.name, "package": log.clean(built.package)}
        install = built.model_copy(update={**named, "revision": revision, "index": list(package.index)})
        if current and trial:
            if await self._folders.are_alike(current, install):
                return
            report(f"Trying {spec.name} {install.version}")
            try:
                await trial(install)
            except CallError as error:
                text = f"Version {install.version} of {spec.name!r} does not start, so {current.version} stays in use."
                log.note(text)
                raise CallError(Code.INSTALL_FAILED, f"{text}\n{error.message}") from error
        self._record(install, current)
        log.note(f"Installed {install.package} {install.version}")

    async def _is_newest(self, staging: Staging, package: Package, current: Install) -> bool:
        """False also where only building the package can tell, as for one from a folder."""
        if package.kind is Kind.BUNDLED:
            return not package.companions
        folder = self._folders.root / current.folder
        return package.name is not None and await _IS_NEWEST[package.kind](staging, package, folder)

    def _record(self, install: Install, replaced: Install | None) -> None:
        self._folders.seal(install)
        self._ledger.change(lambda records: records.add(install, replaced))


def _revision(package: Package) -> str:
    return bundled_revision(package.spec) if package.kind is Kind.BUNDLED else ""
