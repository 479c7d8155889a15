"""All jobs of one gateway process."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from gateway.context import Caller
from gateway.errors import CallError, Code
from gateway.jobs.job import Job, T, Work
from gateway.jobs.status import JobFiles, JobStatus
from gateway.tasks import Background, Coalesced

MAX_JOBS = 1000
CANCEL_CHECK_SECONDS = 0.25
PROGRESS_SECONDS = 0.5


class Jobs:
    """Iterating gives the listed ones, oldest first. Most work ends within its request, and is never listed."""

    def __init__(self, folder: Path) -> None:
        self.observers: list[Callable[[], None]] = []
        """Told when a listed job begins, ends, asks something, gets its answer, or reports progress."""
        self._listed: dict[str, Job[Any]] = {}
        self._files = JobFiles(folder)
        self._announcing = Coalesced(self._announce)
        self._announcing_progress = Coalesced(self._announcing.request, gather_seconds=PROGRESS_SECONDS)
        self._background = Background()
        self._watcher: asyncio.Task[None] | None = None

    def __iter__(self) -> Iterator[Job[Any]]:
        """A parked request that only passes on another job's questions is left out, or people would see both twice."""
        jobs = self._listed.values()
        relayed = {id(one.params) for job in jobs for one in job.questions.values() if one.relay}

        def only_passes_on(job: Job[Any]) -> bool:
            questions = job.questions.values()
            return bool(questions) and all(id(one.params) in relayed and not one.relay for one in questions)

        return iter([job for job in jobs if not only_passes_on(job)])

    def __len__(self) -> int:
        return len(self._listed)

    def start(self, title: str, caller: Caller, work: Work[T]) -> Job[T]:
        """`work` gets the job's own caller. Call `add` as soon as the job may outlive its request."""
        job = Job[T](title, caller, self._on_change)
        job.task = self._background.start_awaited(work(job.caller))
        return job

    def check_room(self) -> None:
        if len(self._listed) >= MAX_JOBS:
            raise CallError(Code.BUSY, f"{MAX_JOBS} jobs are running or waiting for answers. Wait for some to end.")

    def add(self, job: Job[Any]) -> None:
        """List the job until it ends, so that people can see, answer and cancel it."""
        if job.id in self._listed or job.task.done():
            return
        self._listed[job.id] = job
        job.task.add_done_callback(lambda _: self._remove(job))
        if self._watcher is None or self._watcher.done():
            self._watcher = self._background.start(self._follow_cancellations())
        self._announcing.request()

    async def wait_for(self, is_wanted: Callable[[Job[Any]], bool]) -> None:
        """Returns when no such job is running, not even one that another of them has begun meanwhile."""
        while tasks := [job.task for job in self if is_wanted(job)]:
            await asyncio.wait(tasks)

    async def close(self) -> None:
        await self._background.close()
        self._announcing_progress.cancel()
        self._announcing.cancel()
        self._files.close()

    def _remove(self, job: Job[Any]) -> None:
        del self._listed[job.id]
        self._announcing.request()

    def _on_change(self, job: Job[Any]) -> None:
        if job.id in self._listed:
            (self._announcing if job.questions else self._announcing_progress).request()

    def _announce(self) -> None:
        self._files.write([JobStatus.of(job) for job in self])
        for observer in list(self.observers):
            observer()

    async def _follow_cancellations(self) -> None:
        """`gateway jobs cancel` is another process, which leaves its request in a file."""
        while self._listed:
            await asyncio.sleep(CANCEL_CHECK_SECONDS)
            with contextlib.suppress(OSError):
                for job_id in self._files.take_cancellations(self._listed):
                    self._listed[job_id].cancel()
