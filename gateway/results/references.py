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
from gateway.results import reading
from gateway.results.contents import Contents, words_in
from gateway.results.preview import summary
from gateway.results.running import Running
from gateway.results.sizes import off_loop, off_loop_if_large
from gateway.stores.memory import MemoryStore
from gateway.stores.results import MAX_AGE_SECONDS, MAX_BYTES, ResultStore
from gateway.tasks import Background

logger = logging.getLogger(__name__)

PREFIX = "gateway://results/"
MAX_RUNNING = 1000
# A question that nobody comes back for must not hold its call for ever.
MAX_RUNNING_SECONDS = 3600
# A text that is being read stays in memory, so that its next page costs no more than a small result's.
OPEN_TEXT_CHARS = 64_000_000
OPEN_TEXT_SECONDS = 300
_LIMIT_KEY = "gateway/maxResultChars"


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(PREFIX) and " " not in value[:200].partition("#")[0]


class References:
    def __init__(self, store: ResultStore) -> None:
        self._store = store
        self._running: dict[tuple[str, str], Running] = {}
        self._background = Background()
        self._unstored = MemoryStore[bytes](MAX_BYTES, MAX_AGE_SECONDS)
        self._open_texts = MemoryStore[str](OPEN_TEXT_CHARS, OPEN_TEXT_SECONDS)

    async def shorten(self, result: Json, limit: int, caller: Caller) -> Json:
        """`result`, or if it is over `limit` characters, a summary with its reference."""
        if not limit or (contents := await off_loop_if_large(_over, result, limit)) is None:
            return result
        ref = _new_reference()
        try:
            await self._store.put(_id_of(ref), caller.identity, await off_loop_if_large(dumps, result))
        except StoreUnavailable as error:
            logger.warning("A large result goes out whole. %s", error)
            return result
        return await off_loop_if_large(_summed_up, result, contents, ref, limit)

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

    async def read(self, ref: str, caller: Caller, part: reading.Part | None, patience: float) -> Json:
        """A part of a stored result. With no `part`, a slow call's own reply, or else the first page."""
        ref, _, fragment = ref.partition("#")
        is_whole, part = part is None and not fragment, part or reading.Part()
        key = _id_of(ref), caller.identity
        text = None if is_whole else self._open_texts.get((key, fragment, part.query))
        if text is None or not await self._has(key):
            if (result := await self._load(ref, caller, patience)) is None:
                return still_running(ref)
            if _LIMIT_KEY in as_object(result.get("_meta")) and (is_whole or result.get("isError")):
                return await off_loop_if_large(_as_answered, result, ref)
            text = await off_loop(_text, result, fragment, part.query)
        self._open_texts.put((key, fragment, part.query), text)
        if part.pattern:
            return result_of(await off_loop(reading.grep, text, part.pattern, part.offset, part.limit))
        return result_of(reading.page(text, part.offset, part.limit))

    async def contents(self, ref: str, caller: Caller) -> Contents:
        """What a reference stands for, with its JMESPath applied."""
        result = as_object(await self._load(ref, caller))
        if result.get("isError"):
            raise CallError(Code.INVALID_ARGUMENTS, f"The call behind {ref[:80]} failed: {text_of(result)[:500]}")
        return await off_loop(_worked_out, result, ref.partition("#")[2])

    async def wait_for_calls_of(self, client: Client) -> None:
        """Returns when none of the calls that the client left running is running any more."""
        if tasks := [running.task for running in self._running.values() if running.caller.client is client]:
            await asyncio.wait(tasks)

    async def close(self) -> None:
        await self._background.close()

    async def _load(self, ref: str, caller: Caller, patience: float | None = None) -> Json | None:
        """The whole result behind a reference. None if its call is still running after `patience` seconds."""
        if not is_reference(ref):
            raise CallError(Code.INVALID_ARGUMENTS, f"A reference starts with {PREFIX}. Use one as a result gave it.")
        key = _id_of(ref), caller.identity
        if (running := self._running.get(key)) is not None:
            return await running.wait(caller, patience)
        try:
            stored = self._unstored.get(key) or await self._store.get(*key)
        except StoreUnavailable as error:
            raise CallError(Code.RESULT_EXPIRED, f"{error}. Make the call that gave the reference again.") from error
        if stored is None:
            raise CallError(
                Code.RESULT_EXPIRED, f"{ref[:80]} is not stored any more. Make the call that gave it again."
            )
        return as_object(await off_loop_if_large(loads, stored))

    async def _has(self, key: tuple[str, str]) -> bool:
        try:
            return self._unstored.get(key) is not None or await self._store.has(*key)
        except StoreUnavailable:
            return False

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
            encoded = await off_loop_if_large(dumps, result)
            try:
                await self._store.put(*key, encoded)
            except StoreUnavailable as error:  # The call may have been a write, which cannot be made again.
                logger.warning("A finished call's result is kept in memory. %s", error)
                self._unstored.put(key, encoded)
        return result


def still_running(ref: str) -> Json:
    note = "The call carries on. Do not repeat it: pass the ref to gateway_read_result, which waits for the result."
    return result_of({"ref": ref, "status": "running", "note": note})


def _over(result: Json, limit: int) -> Contents | None:
    return contents if (contents := Contents.of(result)).size > limit else None


def _text(result: Json, *queries: str | None) -> str:
    return Contents.of(result, *queries).text


def _worked_out(result: Json, query: str) -> Contents:
    """Both forms are made here, so that taking either costs the event loop nothing."""
    contents = Contents.of(result, query)
    _ = contents.value, contents.text
    return contents


def _as_answered(result: Json, ref: str) -> Json:
    """The reply that a slow call would have got had it been in time."""
    limit, contents = result["_meta"][_LIMIT_KEY], Contents.of(result)
    result = {**result, "_meta": without(result["_meta"], _LIMIT_KEY)}
    return _summed_up(result, contents, ref, limit) if 0 < limit < contents.size else result


def _summed_up(result: Json, contents: Contents, ref: str, limit: int) -> Json:
    short = result_of(summary(contents, ref, limit))
    media = [block for block in blocks_of(result) if words_in(block) is None]
    return {**result, **short, "content": [*short["content"], *media]}


def _new_reference() -> str:
    return PREFIX + secrets.token_hex(16)


def _id_of(ref: str) -> str:
    return ref.removeprefix(PREFIX).partition("#")[0].strip()
