"""The bearer tokens that the owner has given out. Only their hashes are kept."""

from __future__ import annotations

import hashlib
import re
import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel, ConfigDict

from gateway.errors import StoreUnavailable
from gateway.files import Stamp, read_text, stamp, write_atomically

PREFIX = "gw_"


class Token(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: Literal[1] = 1
    name: str
    profile: str | None
    created: str
    sha256: str
    id: str | None = None
    """Tells it from earlier tokens of the same name. Those that 0.1.0 made have none."""

    @property
    def identity(self) -> str:
        """What its holder's results, sessions and saved logins are filed under."""
        return f"token:{self.name}#{self.id}" if self.id else f"token:{self.name}"

    @classmethod
    def make(cls, name: str, profile: str | None) -> tuple[Token, str]:
        """The record, and the token itself."""
        secret = PREFIX + secrets.token_urlsafe(32)
        created = datetime.now(UTC).isoformat(timespec="seconds")
        return cls(name=name, profile=profile, created=created, sha256=hashed(secret), id=secrets.token_hex(6)), secret


def caller_name(identity: str) -> str:
    """A caller as records show it: a token's holder goes by the token's name."""
    return match[1] if (match := re.fullmatch(r"(token:.*)#[0-9a-f]{12}", identity)) else identity


def hashed(secret: str) -> str:
    """No salt and no stretching: a token is 256 random bits, not a password."""
    return hashlib.sha256(secret.encode()).hexdigest()


class TokenStore(Protocol):
    async def find(self, sha256: str) -> Token | None: ...

    async def all(self) -> list[Token]: ...

    async def add(self, token: Token) -> bool:
        """False if its name is taken."""

    async def remove(self, name: str) -> None: ...


class LocalTokens:
    """One JSON line for each."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp: Stamp = None
        self._by_hash: dict[str, Token] = {}

    async def find(self, sha256: str) -> Token | None:
        return self._current().get(sha256)

    async def all(self) -> list[Token]:
        return list(self._current().values())

    async def add(self, token: Token) -> bool:
        return self._change(lambda old: old if any(one.name == token.name for one in old) else [*old, token])

    async def remove(self, name: str) -> None:
        self._change(lambda old: [one for one in old if one.name != name])

    def _current(self) -> dict[str, Token]:
        if (current := stamp(self._path)) != self._stamp:
            self._by_hash, self._stamp = {token.sha256: token for token in self._read()}, current
        return self._by_hash

    def _read(self) -> list[Token]:
        try:
            return [Token.model_validate_json(line) for line in read_text(self._path).splitlines() if line.strip()]
        except FileNotFoundError:
            return []
        except (OSError, ValueError):
            raise StoreUnavailable(f"{self._path} is damaged, or from a newer gateway. Mend or remove it.") from None

    def _change(self, change: Callable[[list[Token]], list[Token]]) -> bool:
        from filelock import FileLock

        with FileLock(self._path.parent / "locks" / "tokens.lock"):
            before = self._read()
            after = change(before)
            write_atomically(self._path, "".join(f"{one.model_dump_json()}\n" for one in after).encode())
            return after != before
