"""Makes references to results, and follows them."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Callable
from typing import Any

from gateway.context import Caller
from gateway.errors import CallError, Code, StoreUnavailable
from gateway.jobs.job import Job
from gateway.protocol.codec import Json, as_object, dumps, without
from gateway.protocol.content import blocks_of, result_of, text_of
from gateway.results import reading
from gateway.results.contents import Contents, words_in
from gateway.results.job_results import LIMIT_KEY, JobResults
from gateway.results.preview import summary
from gateway.results.sizes import off_loop, off_loop_if_large
from gateway.stores.memory import MemoryStore
from gateway.stores.results import ResultStore

logger = logging.getLogger(__name__)

PREFIX = "gateway://results/"
# A text that is being read stays in memory, so that its next page costs no more than a small result's.
OPEN_TEXT_CHARS = 64_000_000
OPEN_TEXT_SECONDS = 300


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(PREFIX) and " " not in value[:200].partition("#")[0]


class References:
    def __init__(self, store: ResultStore) -> None:
        self._store = store
        self._results = JobResults(store)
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

    def for_job(self, job: Job[Json], limit: Callable[[], int]) -> Json:
        """The reply to a request whose job goes on: a reference to wait on. `limit` is as for `shorten`."""
        self._results.keep(job, limit)
        return self._still_running(PREFIX + job.id, job.caller)

    async def read(self, ref: str, caller: Caller, part: reading.Part | None, patience: float) -> Json:
        """A part of a stored result. With no `part`, a slow call's own reply, or else the first page."""
        ref, _, fragment = ref.partition("#")
        is_whole, part = part is None and not fragment, part or reading.Part()
        key = _id_of(ref), caller.identity
        text = None if is_whole else self._open_texts.get((key, fragment, part.query))
        if text is None or not await self._results.has(key):
            if (result := await self._load(ref, caller, patience)) is None:
                return self._still_running(ref, caller)
            if LIMIT_KEY in as_object(result.get("_meta")) and (is_whole or result.get("isError")):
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

    async def close(self) -> None:
        await self._results.close()

    async def _load(self, ref: str, caller: Caller, patience: float | None = None) -> Json | None:
        """The whole result behind a reference. None if its call is still running after `patience` seconds."""
        if not is_reference(ref):
            raise CallError(Code.INVALID_ARGUMENTS, f"A reference starts with {PREFIX}. Use one as a result gave it.")
        return await self._results.load((_id_of(ref), caller.identity), caller, patience)

    def _still_running(self, ref: str, caller: Caller) -> Json:
        note = "The call carries on. Do not repeat it: pass the ref to gateway_read_result, which waits for the result."
        status = self._results.status((_id_of(ref), caller.identity))
        return result_of({"ref": ref, "status": "running", **status, "note": note})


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
    limit, contents = result["_meta"][LIMIT_KEY], Contents.of(result)
    result = {**result, "_meta": without(result["_meta"], LIMIT_KEY)}
    return _summed_up(result, contents, ref, limit) if 0 < limit < contents.size else result


def _summed_up(result: Json, contents: Contents, ref: str, limit: int) -> Json:
    short = result_of(summary(contents, ref, limit))
    media = [block for block in blocks_of(result) if words_in(block) is None]
    return {**result, **short, "content": [*short["content"], *media]}


def _new_reference() -> str:
    return PREFIX + secrets.token_hex(16)


def _id_of(ref: str) -> str:
    return ref.removeprefix(PREFIX).partition("#")[0].strip()
