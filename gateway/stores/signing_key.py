"""The key that signs what a modern client carries from one round of a call to the next."""

import secrets
from typing import Protocol


class SigningKey(Protocol):
    async def candidates(self) -> list[bytes]:
        """The key to sign with, followed by any others that may have signed something."""


class LocalKey:
    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)

    async def candidates(self) -> list[bytes]:
        return [self._key]
