"""Where the sign-in to one remote server is kept.

Without a keychain, all share one plain file. With one, each has an encrypted file of its own, and the keychain holds
only the key, since tokens are often longer than Windows lets a credential be. A server without such a file never
needs the keychain.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import secrets
import shutil

from filelock import AsyncFileLock
from mcp.client import oauth

from gateway.errors import CallError, Code
from gateway.files import digest, write_atomically
from gateway.settings.home import Home
from gateway.settings.keychain import Keychain, KeychainError, NoKeychain
from gateway.settings.specs import ServerSpec

logger = logging.getLogger(__name__)

USER_ID = "local"


class SignInStore:
    def __init__(self, spec: ServerSpec, home: Home) -> None:
        context = oauth.AuthContext(server_url=spec.entry.url or "", user_id=USER_ID, account=spec.name)
        self._server = spec.name
        self._keychain = Keychain(spec.workspace.variables, spec.start_timeout)
        self._tokens = oauth.StoreKey(kind="tokens", context=context)
        self._plain_folder = home.data / "oauth-v1"
        self._plain = oauth.FileOAuthStore(self._plain_folder, encryption_key=None)
        self._folder = home.data / "oauth-v2" / digest(str(self._tokens))[:32]
        self._key_name_file = self._folder / "key-name"
        """Once it exists, the encrypted file is the one in use."""
        self._lock_file = home.data / "locks" / "sign-ins.lock"
        self._keys: dict[str, str] = {}

    @property
    def may_have_tokens(self) -> bool:
        return self._plain_folder.exists() or self._key_name_file.exists()

    async def open(self) -> oauth.OAuthStore:
        """Raises CallError if it is encrypted, and the keychain cannot be used."""
        key = await self._key()
        return oauth.FileOAuthStore(self._folder, encryption_key=key) if key else self._plain

    async def has_plain_tokens(self) -> bool:
        return self._plain_folder.exists() and await self._plain.get(self._tokens) is not None

    async def encrypt(self) -> None:
        """Use the keychain from now on, if it works. Plain tokens move, and are deleted only once they have."""
        async with AsyncFileLock(self._lock_file):
            tokens = await self._plain.get(self._tokens) if self._plain_folder.exists() else None
            if not await self._key():
                name, key = f"sign-in-{secrets.token_hex(8)}", secrets.token_hex(32)
                try:
                    await asyncio.to_thread(self._keychain.write, {name: key})
                except KeychainError as error:
                    if not isinstance(error, NoKeychain):
                        logger.warning("The sign-in is not encrypted, as the keychain cannot be used: %s.", error.cause)
                    return
                shutil.rmtree(self._folder, ignore_errors=True)  # What a lost key had encrypted.
                if tokens:
                    encrypted = oauth.FileOAuthStore(self._folder, encryption_key=key)
                    await encrypted.compare_and_set(self._tokens, None, tokens, None)
                write_atomically(self._key_name_file, name.encode())
                self._keys[name] = key
            if tokens:
                await self._plain.compare_and_set(self._tokens, tokens, None, None)

    async def forget(self) -> None:
        """Remove the encrypted file and its key. That works while the keychain is locked, too."""
        if name := self._key_name():
            shutil.rmtree(self._folder)
            with contextlib.suppress(KeychainError):
                await asyncio.to_thread(self._keychain.remove, [name])

    def _key_name(self) -> str | None:
        try:
            return self._key_name_file.read_text("ascii", "replace")
        except FileNotFoundError:
            return None

    async def _key(self) -> str | None:
        """None also if someone has deleted it from the keychain, which is as good as signing out."""
        if (name := self._key_name()) and name not in self._keys:
            try:
                self._keys |= await self._keychain.read_async([name])
            except KeychainError as error:
                text = f"The sign-in to {self._server!r} is encrypted with a key in the keychain. {error.message}"
                raise CallError(Code.NEEDS_SETUP, text) from None
        return self._keys.get(name or "")
