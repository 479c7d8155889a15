"""`installed.toml`: what is installed, at exactly which versions, and which answers people asked to have remembered."""

from __future__ import annotations

import logging
import time
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from gateway.errors import ConfigError
from gateway.files import Stamp, read_text, stamp, write_atomically
from gateway.settings.home import Home
from gateway.settings.packages import Kind, Package

logger = logging.getLogger(__name__)

LEDGER_VERSION = 1
RECEIPT = "gateway-install.json"
# Of one bundled server. Gateways of that many releases can share a home without reinstalling it in turns.
KEPT_REVISIONS = 3


def record_key(package: Package, revision: str) -> str:
    return f"{package.key}_{revision[:8]}" if revision else package.key


class Install(BaseModel):
    model_config = ConfigDict(extra="allow")

    key: str
    package: str
    version: str = ""
    folder: str = ""
    """Its name under `installs/`. An approved launcher line has none."""
    revision: str = ""
    """For a bundled server, the hash of its source and pins."""
    programs: dict[str, str] = {}
    """The package's own entry points, with their paths in the folder."""
    pins: list[str] = []
    index: list[str] | None = None
    """The settings that chose its registry. The first release did not note them."""


class Choice(BaseModel):
    model_config = ConfigDict(extra="allow")

    package: str
    install: bool


class Records(BaseModel):
    model_config = ConfigDict(extra="allow")

    version: int = LEDGER_VERSION
    installs: dict[str, Install] = {}
    previous: dict[str, Install] = {}
    """What the last update or rollback of each install replaced."""
    choices: dict[str, Choice] = {}

    @property
    def folders(self) -> set[str]:
        return {install.folder for install in (*self.installs.values(), *self.previous.values())}

    def find(self, package: Package, revision: str) -> Install | None:
        install = self.installs.get(record_key(package, revision)) or self._from_first_release(package)
        return install if install and install.revision == revision else None

    def all_of(self, package: Package) -> list[Install]:
        """In any revision."""
        if package.kind is Kind.BUNDLED:
            return self._revisions(package.key)
        return [one for one in (self.installs.get(package.key), self._from_first_release(package)) if one]

    def add(self, install: Install, replaced: Install | None) -> None:
        self.installs.pop(install.key, None)  # So the newest comes last.
        self.installs[install.key] = install
        if replaced:
            self.previous[install.key] = replaced
        self.remove(self._revisions(install.key.partition("_")[0])[:-KEPT_REVISIONS])

    def remove(self, installs: Iterable[Install]) -> None:
        for install in installs:
            self.installs.pop(install.key, None)
            self.previous.pop(install.key, None)

    def _revisions(self, package_key: str) -> list[Install]:
        return [install for key, install in self.installs.items() if key.partition("_")[0] == package_key]

    def _from_first_release(self, package: Package) -> Install | None:
        """That release obeyed an entry's variables but left them out of the key, and never read an `.npmrc`."""
        install = None if package.has_project_registry else self.installs.get(package.plain_key)
        return install if install and install.index is None else None


class Ledger:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._stamp: Stamp = None
        self._records = Records()
        self._was_read = False

    def read(self) -> Records:
        if (current := stamp(self._home.ledger)) != self._stamp:
            try:
                self._records = self._load()[0]
            except ConfigError as error:
                if not self._was_read:
                    raise
                logger.warning("%s What it said before stays in use.", error)
            self._stamp = current
        self._was_read = True
        return self._records

    def change(self, edit: Callable[[Records], object]) -> None:
        import tomli_w
        from filelock import FileLock

        path = self._home.ledger
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            records, is_damaged = self._load()
            if is_damaged:
                write_atomically(path.with_suffix(f".damaged-{int(time.time())}.toml"), path.read_bytes())
            edit(records)
            write_atomically(path, tomli_w.dumps(records.model_dump(exclude_none=True)).encode())
            self._records, self._stamp = records, stamp(path)

    def _load(self) -> tuple[Records, bool]:
        path = self._home.ledger
        try:
            document = tomllib.loads(read_text(path))
            if isinstance(version := document["version"], int) and version > LEDGER_VERSION:
                raise ConfigError(f"{path} was written by a newer gateway. Upgrade this one.")
            return Records.model_validate(document), False
        except FileNotFoundError:
            return Records(), False
        except (tomllib.TOMLDecodeError, ValidationError, KeyError):
            logger.warning("%s is damaged. Using the installs' own receipts; the next change keeps a copy.", path)
            receipts = sorted(self._home.installs.glob(f"*/{RECEIPT}"), key=lambda receipt: stamp(receipt) or (0, 0))
            return Records(installs={install.key: install for install in map(_receipt, receipts) if install}), True


def _receipt(path: Path) -> Install | None:
    try:
        install = Install.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None
    return install if install.folder == path.parent.name else None
