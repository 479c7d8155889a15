"""`installed.toml`: what is installed, at exactly which versions, and which answers people asked to have remembered."""

from __future__ import annotations

import logging
import time
import tomllib
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from gateway.errors import ConfigError
from gateway.files import Stamp, read_text, stamp, write_atomically
from gateway.settings.home import Home

logger = logging.getLogger(__name__)

LEDGER_VERSION = 1
RECEIPT = "gateway-install.json"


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


class Choice(BaseModel):
    model_config = ConfigDict(extra="allow")

    package: str
    install: bool


class Records(BaseModel):
    model_config = ConfigDict(extra="allow")

    version: int = LEDGER_VERSION
    installs: dict[str, Install] = {}
    choices: dict[str, Choice] = {}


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
            write_atomically(path, tomli_w.dumps(records.model_dump()).encode())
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
