"""Keeps the result of a job whose request was answered with a reference, for any process that shares the store."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable

from gateway.context import Caller
from gateway.errors import CallError, Code, RpcError, StoreUnavailable
from gateway.jobs.job import Job
from gateway.jobs.status import progress_text
from gateway.protocol.codec import Json, as_object, dumps, loads
from gateway.results.sizes import off_loop_if_large
from gateway.stores.memory import MemoryStore
from gateway.stores.results import MAX_AGE_SECONDS, MAX_BYTES, ResultStore
from gateway.tasks import Background

logger = logging.getLogger(__name__)

LIMIT_KEY = "gateway/maxResultChars"
"""In the `_meta` of a job's stored result: the size past which its reply would have been shortened."""
# Until a job ends, a note stands in for its result, and is renewed this often. Another process waits while it is.
HEARTBEAT_SECONDS = 4.0
LOST_AFTER_SECONDS = 3 * HEARTBEAT_SECONDS
CHECK_SECONDS = 0.25
CLOSE_SECONDS = 5.0
_RUNNING_KEY = "gateway/runningAt"

Key = tuple[str, str]
"""A result's id, and its owner."""


class JobResults:
    def __init__(self, store: ResultStore) -> None:
        self._store = store
        self._running: dict[Key, tuple[Job[Json], asyncio.Task[None]]] = {}
        """Each job, with the task that stores its result."""
        self._unstored = MemoryStore[bytes](MAX_BYTES, MAX_AGE_SECONDS)
        self._background = Background()

    def keep(self, job: Job[Json], limit: Callable[[], int]) -> None:
        """From now on, the job's id is that of a result."""
        job.is_detached = True
        key = job.id, job.caller.identity
        self._running[key] = job, self._background.start(self._store_when_done(key, job, limit))

    async def load(self, key: Key, caller: Caller, patience: float | None) -> Json | None:
        """Any stored result, a job's or not. None if its job is still running after `patience` seconds."""
        if key in self._running:
            job, storing = self._running[key]
            if not await job.wait(caller, patience):
                return None
            await asyncio.wait([storing])
        began, first_seen = time.monotonic(), None
        while True:
            result = await self._stored(key)
            if (beat := as_object(result.get("_meta")).get(_RUNNING_KEY)) is None:
                return result
            first_seen, waited = first_seen or beat, time.monotonic() - began
            # After a laptop's sleep every note is old, so the job gets the time for one more.
            if time.time() - beat > LOST_AFTER_SECONDS and (beat != first_seen or waited > 1.5 * HEARTBEAT_SECONDS):
                text = "The gateway that ran this job was killed before it ended, or could not store its result."
                raise CallError(Code.RESULT_EXPIRED, f"{text} Check what it did, then make the call again.")
            if patience is not None and waited > patience and time.time() - beat < LOST_AFTER_SECONDS:
                return None
            await asyncio.sleep(CHECK_SECONDS)

    async def has(self, key: Key) -> bool:
        try:
            return self._unstored.get(key) is not None or await self._store.has(*key)
        except StoreUnavailable:
            return False

    def status(self, key: Key) -> Json:
        """What can be said of a job that is still running."""
        job = self._running[key][0] if key in self._running else None
        if job and job.questions:
            return {"progress": "It waits for a person's answer, which can also be given in `gateway panel`."}
        return {"progress": text} if job and (text := progress_text(job)) else {}

    async def close(self) -> None:
        """The jobs have been cancelled by now, which their results must still say."""
        await self._background.wait(CLOSE_SECONDS)
        await self._background.close()

    async def _stored(self, key: Key) -> Json:
        try:
            stored = self._unstored.get(key) or await self._store.get(*key)
        except StoreUnavailable as error:
            raise CallError(Code.RESULT_EXPIRED, f"{error}. Make the call that gave the reference again.") from error
        if stored is None:
            text = f"The result {key[0][:40]} is not stored any more."
            raise CallError(Code.RESULT_EXPIRED, f"{text} Make the call that gave it again.")
        return as_object(await off_loop_if_large(loads, stored))

    async def _store_when_done(self, key: Key, job: Job[Json], limit: Callable[[], int]) -> None:
        try:
            while not job.task.done():
                with contextlib.suppress(StoreUnavailable):
                    await self._store.put(*key, dumps({"content": [], "_meta": {_RUNNING_KEY: time.time()}}))
                await asyncio.wait([job.task], timeout=HEARTBEAT_SECONDS)
            result = _outcome(job)
            meta = {**as_object(result.get("_meta")), LIMIT_KEY: limit()}
            encoded = await off_loop_if_large(dumps, {**result, "_meta": meta})
            try:
                await self._store.put(*key, encoded)
            except StoreUnavailable as error:  # The call may have been a write, which cannot be made again.
                logger.warning("A finished call's result is kept in memory. %s", error)
                self._unstored.put(key, encoded)
        finally:
            del self._running[key]


def _outcome(job: Job[Json]) -> Json:
    try:
        return job.result()
    except CallError as error:
        return error.as_result()
    except RpcError as error:
        text = error.message
    except Exception:
        text = "The gateway failed. Its log says where."
    return {"content": [{"type": "text", "text": text}], "isError": True}
