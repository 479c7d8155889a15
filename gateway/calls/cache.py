"""Answers from memory the calls that the config or a manifest names, and forgets on every write."""

from __future__ import annotations

import asyncio
import logging
from collections import Counter
from collections.abc import Hashable
from fnmatch import fnmatchcase

from gateway.calls.call import Call, Handler
from gateway.errors import StoreUnavailable
from gateway.files import digest
from gateway.install.installer import Installer
from gateway.protocol import eras
from gateway.protocol.codec import Json, as_object, dumps, loads
from gateway.runtime.scopes import scope_key
from gateway.settings.specs import ServerSpec
from gateway.stores import Stores
from gateway.stores.cache import MAX_ENTRY_BYTES
from gateway.tasks import Background, SharedWork

logger = logging.getLogger(__name__)

DROP_AGAIN_SECONDS = 0.5


class Cache:
    def __init__(self, stores: Stores, installer: Installer) -> None:
        self.hits: Counter[str] = Counter()
        self.misses: Counter[str] = Counter()
        self._store = stores.cache
        self._is_shared = stores.are_shared
        self._background = Background()
        self._installer = installer
        self._flights: SharedWork[Json] = SharedWork()
        self._writes: Counter[str] = Counter()
        self._undropped: set[str] = set()

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        spec = call.server.spec
        if not _may_have_entries(spec):
            return await call_next(call)
        if _is_cacheable(call):
            is_on = spec.settings.cache_tool_results and spec.cache_ttl
            return await (self._read(call_next, call) if is_on else call_next(call))
        return await (call_next(call) if call.tool.is_read_only else self._write(call_next, call))

    async def close(self) -> None:
        await self._background.close()

    async def _write(self, call_next: Handler, call: Call) -> Json:
        server = call.tool.server
        self._writes[server] += 1
        try:
            await self._drop(server)
            return await call_next(call)
        finally:
            self._writes[server] -= 1
            await self._drop(server)

    async def _drop(self, server: str) -> None:
        try:
            await self._store.drop(server)
            self._undropped.discard(server)
        except StoreUnavailable as error:
            if server not in self._undropped:
                logger.warning("Calls go on without the cache. %s", error)
                self._background.start(self._drop_later(server))
            self._undropped.add(server)

    async def _drop_later(self, server: str) -> None:
        """Other processes would serve what the write has outdated."""
        while server in self._undropped:
            await asyncio.sleep(DROP_AGAIN_SECONDS)
            await self._drop(server)

    async def _read(self, call_next: Handler, call: Call) -> Json:
        spec = call.server.spec
        if spec.name in self._undropped:
            await self._drop(spec.name)
        is_a_round = any(field in call.params for field in eras.ROUND_FIELDS)
        if is_a_round or self._writes[spec.name] or spec.name in self._undropped:
            return await call_next(call)
        if call.server.snapshots.asks_for_roots:
            await call.caller.roots()
        key = self._key(call)
        try:
            stored, generation = await self._store.get(spec.name, key, spec.cache_ttl)
        except StoreUnavailable as error:
            logger.debug("%s", error)
            return await call_next(call)
        (self.misses if stored is None else self.hits)[spec.name] += 1
        if stored is not None:
            result = loads(stored)
            return {**result, "_meta": {**as_object(result.get("_meta")), "gateway/cached": True}}
        if not self._installer.is_ready(spec):  # Each caller has its own answer on consent.
            return await self._fill(call_next, call, None, generation)
        # Until the server has run, nobody knows whether its answer will depend on this client's roots.
        may_ask = call.server.snapshots.asks_for_roots_at_start is None and "roots" in call.caller.capabilities
        flight = key, generation, call.caller.client.id if may_ask else None
        return await self._flights.join(flight, lambda: self._fill(call_next, call, flight, generation))

    async def _fill(self, call_next: Handler, call: Call, flight: Hashable, generation: int) -> Json:
        is_interactive = False

        def note_question() -> None:
            nonlocal is_interactive
            is_interactive = True
            self._flights.keep_private(flight)

        call.on_question = note_question
        try:
            result = await call_next(call)
        except Exception:
            if call.server.is_retired:  # Its client has left, which is no reason for the others' calls to fail.
                self._flights.keep_private(flight)
            raise
        if eras.needs_input(result):
            note_question()
        if not is_interactive and not result.get("isError") and len(encoded := dumps(result)) <= MAX_ENTRY_BYTES:
            spec = call.server.spec
            try:
                # The key may have changed, by an install or by the server asking for roots.
                await self._store.put(spec.name, self._key(call), encoded, generation, spec.cache_ttl)
            except StoreUnavailable as error:
                logger.debug("%s", error)
        return result

    def _key(self, call: Call) -> str:
        spec, snapshots, client = call.server.spec, call.server.snapshots, call.caller.client
        key = scope_key(spec, call.server.inheritance, client)
        # Replicas have their own folders and installs, and are the same by the owner's word.
        launch = spec.entry.model_dump() if self._is_shared else (key.launch, snapshots.code_version)
        roots = (client.roots or []) if snapshots.asks_for_roots else None
        sharers = call.caller.identity, key.server, key.holder, roots
        return digest(sharers, launch, call.name, call.tool.digest, call.arguments)


def _may_have_entries(spec: ServerSpec) -> bool:
    """Also while its cache is switched off: a write must not be missed when that is switched on again."""
    policies = spec.manifest.base.tools.values() if spec.manifest else ()
    return spec.entry.cache is not None or any(policy.cache or policy.cache_with for policy in policies)


def _is_cacheable(call: Call) -> bool:
    tool, chosen = call.tool, call.server.spec.entry.cache
    arguments = tool.alias.arguments(call.arguments) if tool.alias else call.arguments
    if call.server.spec.is_bundled and arguments.get("session"):  # Any other server may have changed that login.
        return False
    if isinstance(chosen, list):
        names = tool.name, tool.full_name, tool.listed_name
        if tool.is_read_only:
            return any(fnmatchcase(name, glob) for glob in chosen for name in names)
        # Many reads have no annotations. Only its exact name vouches for one, or a write would be swallowed.
        return tool.annotations.get("readOnlyHint") is not False and any(name in chosen for name in names)
    if chosen is not None:
        return chosen and tool.is_read_only
    return tool.policy.cache or arguments.get(tool.policy.cache_with or "") is not None
