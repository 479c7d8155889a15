"""Makes references to results, and follows them."""

from __future__ import annotations

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from gateway.context import Caller, Client
from gateway.errors import CallError, Code, RpcError, StoreUnavailable
from gateway.protocol.codec import Json, as_object, dumps, loads, without
from gateway.protocol.content import blocks_of, result_of, text_of
from gateway.results.contents import Contents, words_in
from gateway.results.preview import summary
from gateway.results.running import Running
from gateway.stores.results import ResultStore
from gateway.tasks import Background

logger = logging.getLogger(__name__)

PREFIX = "gateway://results/"
MAX_RUNNING = 1000
# A question that nobody comes back for must not hold its call for ever.
MAX_RUNNING_SECONDS = 3600
_LIMIT_KEY = "gateway/maxResultChars"


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(PREFIX) and " " not in value[:200].partition("#")[0]


class References:
    def __init__(self, store: ResultStore) -> None:
        self._store = store
        self._running: dict[tuple[str, str], Running] = {}
        self._background = Background()

    async def shorten(self, result: Json, limit: int, caller: Caller) -> Json:
        """`result`, or if it is over `limit` characters, a summary with its reference."""
        if not limit or (contents := Contents.of(result)).size <= limit:
            return result
        ref = _new_reference()
        try:
            await self._store.put(_id_of(ref), caller.identity, dumps(result))
        except StoreUnavailable as error:
            logger.warning("A large result goes out whole. %s", error)
            return result
        return _summed_up(result, contents, ref, limit)

    async def within(
        self, seconds: float, caller: Caller, limit: Callable[[], int], work: Callable[[Caller], Awaitable[Json]]
    ) -> Json:
        """The shortened result of `work`, or after `seconds` a reference to wait on."""
        if len(self._running) >= MAX_RUNNING:
            raise CallError(Code.BUSY, f"{MAX_RUNNING} calls are still running. Wait for some to end.")
        ref, running = _new_reference(), Running(caller)
        key = _id_of(ref), caller.identity
        running.task = self._background.start_awaited(self._finish(key, limit, work(running.caller)))
        try:
            result = await running.wait(caller, seconds)
        except asyncio.CancelledError:
            running.task.cancel()
            raise
        if result is not None:
            return await self.shorten(result, limit(), caller)
        self._running[key] = running
        running.task.add_done_callback(lambda _: self._running.pop(key))
        return still_running(ref)

    async def load(self, ref: str, caller: Caller, patience: float | None = None) -> Json | None:
        """The whole result behind a reference. None if its call is still running after `patience` seconds."""
        if not is_reference(ref):
            raise CallError(Code.INVALID_ARGUMENTS, f"A reference starts with {PREFIX}. Use one as a result gave it.")
        if (running := self._running.get((_id_of(ref), caller.identity))) is not None:
            return await running.wait(caller, patience)
        try:
            stored = await self._store.get(_id_of(ref), caller.identity)
        except StoreUnavailable as error:
            raise CallError(Code.RESULT_EXPIRED, f"{error}. Make the call that gave the reference again.") from error
        if stored is None:
            raise CallError(
                Code.RESULT_EXPIRED, f"{ref[:80]} is not stored any more. Make the call that gave it again."
            )
        return as_object(loads(stored))

    async def contents(self, ref: str, caller: Caller) -> Contents:
        """What a reference stands for, with its JMESPath applied."""
        result = as_object(await self.load(ref, caller))
        if result.get("isError"):
            raise CallError(Code.INVALID_ARGUMENTS, f"The call behind {ref[:80]} failed: {text_of(result)[:500]}")
        return await selected(result, ref.partition("#")[2])

    def as_answered(self, result: Json, ref: str) -> Json | None:
        """The reply that a call would have got had it been in time, if it was answered with `ref` instead."""
        meta = as_object(result.get("_meta"))
        if _LIMIT_KEY not in meta:
            return None
        limit, contents = meta[_LIMIT_KEY], Contents.of(result)
        result = {**result, "_meta": without(meta, _LIMIT_KEY)}
        return _summed_up(result, contents, ref, limit) if 0 < limit < contents.size else result

    async def wait_for_calls_of(self, client: Client) -> None:
        """Returns when none of the calls that the client left running is running any more."""
        if tasks := [running.task for running in self._running.values() if running.caller.client is client]:
            await asyncio.wait(tasks)

    async def close(self) -> None:
        await self._background.close()

    async def _finish(self, key: tuple[str, str], limit: Callable[[], int], work: Awaitable[Json]) -> Json:
        try:
            async with asyncio.timeout(MAX_RUNNING_SECONDS):
                result = await work
        except CallError as error:
            result = error.as_result()
        except TimeoutError:
            result = CallError(Code.TIMEOUT, "The call was given up after an hour. Make it again.").as_result()
        except RpcError as error:
            if key not in self._running:
                raise
            result = {"content": [{"type": "text", "text": error.message}], "isError": True}
        if key in self._running:
            result = {**result, "_meta": {**as_object(result.get("_meta")), _LIMIT_KEY: limit()}}
            await self._store.put(*key, dumps(result))
        return result


async def selected(result: Json, *queries: str | None) -> Contents:
    contents = Contents.of(result)
    for query in filter(None, queries):
        contents = await asyncio.to_thread(contents.select, query)
    return contents


def still_running(ref: str) -> Json:
    note = "The call carries on. Do not repeat it: pass the ref to gateway_read_result, which waits for the result."
    return result_of({"ref": ref, "status": "running", "note": note})


def _summed_up(result: Json, contents: Contents, ref: str, limit: int) -> Json:
    short = result_of(summary(contents, ref, limit))
    media = [block for block in blocks_of(result) if words_in(block) is None]
    return {**result, **short, "content": [*short["content"], *media]}


def _new_reference() -> str:
    return PREFIX + secrets.token_hex(16)


def _id_of(ref: str) -> str:
    return ref.removeprefix(PREFIX).partition("#")[0].strip()
