"""The system's keychain, as one client's session sees it.

Each access runs `keychain_helper.py`. A process of its own can be given that client's session, which the daemon's need
not be, and can be ended when a prompt to unlock is never answered.
"""

from __future__ import annotations

import asyncio
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gateway.errors import CallError, Code
from gateway.settings.home import APP_NAME

# Long enough to type a password at a prompt to unlock.
PATIENCE_SECONDS = 30.0
WINDOWS_MAX_BYTES = 2560
_BUS = "DBUS_SESSION_BUS_ADDRESS"


class KeychainError(CallError):
    """The keychain is locked, does not answer, or refuses."""

    def __init__(self, cause: str, advice: str = "Unlock it, and try again.") -> None:
        super().__init__(Code.NEEDS_SETUP, f"The system's keychain cannot be used: {cause}. {advice}")
        self.cause = cause


class NoKeychain(KeychainError):
    def __init__(self) -> None:
        advice = f"On Linux that takes a Secret Service, such as GNOME Keyring, and the variable {_BUS}."
        super().__init__("this session has none", f"{advice} Without one, keep secrets in .env, or use ${{cmd:...}}.")


def fits(value: str) -> bool:
    return sys.platform != "win32" or len(value.encode("utf-16-le", "replace")) <= WINDOWS_MAX_BYTES


@dataclass(frozen=True)
class Keychain:
    """Every method but `problem` raises KeychainError."""

    variables: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    seconds: float = PATIENCE_SECONDS

    def problem(self) -> KeychainError | None:
        """Why no secret can be stored now."""
        try:
            self._ask(self._start(), "probe", {})
        except KeychainError as error:
            return error
        return None

    def read(self, names: Iterable[str]) -> dict[str, str]:
        """The values of those that it holds."""
        items = dict.fromkeys(names, "")
        return self._ask(self._start(), "read", items) if items else {}

    async def read_async(self, names: Iterable[str]) -> dict[str, str]:
        helper = self._start()
        try:
            return await asyncio.to_thread(self._ask, helper, "read", dict.fromkeys(names, ""))
        finally:
            helper.kill()  # After a cancellation, this frees the thread.

    def write(self, values: Mapping[str, str]) -> None:
        """Returns once each has been read back."""
        for name in (name for name, value in values.items() if not fits(value)):
            limit = f"Windows keeps at most {WINDOWS_MAX_BYTES // 2:,} characters, and {name} is longer"
            raise KeychainError(limit, "Keep it in .env, or use ${cmd:...}.")
        if values:
            self._ask(self._start(), "write", values)

    def remove(self, names: Iterable[str]) -> list[str]:
        """Gives those that it held."""
        return list(self._ask(self._start(), "remove", dict.fromkeys(names, "")))

    def _start(self) -> subprocess.Popen[bytes]:
        # A client's PYTHONPATH and the like are meant for another Python than the gateway's.
        given = {name: value for name, value in self.variables.items() if not re.match(r"PYTHON(?!_KEYRING)", name)}
        own = {name: value for name, value in os.environ.items() if re.match(r"PYTHON(?!_KEYRING)", name)}
        return subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("keychain_helper.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_usual_bus(given) | given | own,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def _ask(self, helper: subprocess.Popen[bytes], action: str, items: Mapping[str, str]) -> dict[str, str]:
        request = {"action": action, "service": APP_NAME, "items": dict(items), "seconds": self.seconds}
        with helper:
            try:
                answer = json.loads(helper.communicate(json.dumps(request).encode(), self.seconds)[0])
            except subprocess.TimeoutExpired:
                raise KeychainError(f"it did not answer within {self.seconds:g} s, and may be locked") from None
            except ValueError:
                raise KeychainError("the keyring library failed", "`keyring diagnose` may say why.") from None
            finally:
                helper.kill()
        if "values" not in answer:
            raise KeychainError(answer["error"]) if "error" in answer else NoKeychain()
        return dict(answer["values"])


def _usual_bus(variables: Mapping[str, str]) -> dict[str, str]:
    """Several clients start the gateway with hardly any variables, but systemd always puts the session's bus here."""
    if sys.platform != "linux":
        return {}
    bus = Path(variables.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}", "bus")
    return {_BUS: f"unix:path={bus}"} if os.path.exists(bus) else {}  # noqa: PTH110 (never raises)
