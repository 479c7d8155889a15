"""The key that seals what a modern client carries from one round of a call to the next."""

import secrets
from typing import Protocol


class SealingKey(Protocol):
    async def candidates(self) -> list[bytes]:
        """The key to seal with, followed by any others that may have sealed something."""


class LocalKey:
    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)

    async def candidates(self) -> list[bytes]:
        return [self._key]
