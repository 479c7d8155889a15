"""What other processes see of a gateway's jobs, and how they cancel one."""

from __future__ import annotations

import os
import time
from collections.abc import Container
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from gateway.errors import GatewayError, UnknownName
from gateway.jobs.job import Job
from gateway.stores.status_files import StatusFiles

CANCEL_SECONDS = 15.0
_CANCEL = ".cancel"


class JobStatus(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: int = 1
    id: str
    title: str
    client: str
    project: str | None
    started: float
    progress: str
    is_waiting: bool
    """For the answer to a question."""
    gateway_pid: int

    @classmethod
    def of(cls, job: Job[Any]) -> JobStatus:
        client = job.caller.client
        return cls(
            id=job.id,
            title=job.title,
            client=client.name,
            project=str(client.project) if client.project else None,
            started=job.started,
            progress=progress_text(job),
            is_waiting=bool(job.questions),
            gateway_pid=os.getpid(),
        )


def progress_text(job: Job[Any]) -> str:
    done, total = job.progress.get("progress"), job.progress.get("total")
    counted = "" if done is None else f"{done} of {total}" if total else str(done)
    return str(job.progress.get("message") or counted)[:500]


class JobFiles(StatusFiles[JobStatus]):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, JobStatus)

    def cancel(self, given: str) -> JobStatus:
        """Cancel another process's job, and return when it has ended. The start of an id, or a reference, will do."""
        wanted, running = given.rpartition("/")[2], self.others()
        if len(found := [job for job in running if wanted and job.id.startswith(wanted)]) != 1:
            raise UnknownName("job", given, [], "It may have ended. `gateway jobs list` shows those that run.")
        request, give_up = self.folder / f"{found[0].id}{_CANCEL}", time.monotonic() + CANCEL_SECONDS
        request.touch()
        try:
            while any(job.id == found[0].id for job in self.others()):
                if time.monotonic() > give_up:
                    raise GatewayError(f"The job has not ended yet. It belongs to process {found[0].gateway_pid}.")
                time.sleep(0.05)
        finally:
            request.unlink(missing_ok=True)
        return found[0]

    def take_cancellations(self, own: Container[str]) -> list[str]:
        requests = [path for path in self.folder.glob(f"*{_CANCEL}") if path.stem in own]
        for path in requests:
            path.unlink(missing_ok=True)
        return [path.stem for path in requests]
