"""`gateway jobs`"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.invocation import invocation
from gateway.cli.output import ago, print_json, print_table, report

if TYPE_CHECKING:
    from gateway.jobs.status import JobFiles, JobStatus
    from gateway.protocol.codec import Json

SHORT_ID = 8


def list_() -> None:
    """Show the work that is going on in every gateway: background calls, scripts, crawls and installs."""
    jobs = sorted(_files().others(), key=lambda job: job.started)
    if invocation().as_json:
        print_json([_shown(job) for job in jobs])
    elif jobs:
        rows = [(job.id[:SHORT_ID], job.title, job.client, ago(job.started), _state(job)) for job in jobs]
        print_table(("ID", "JOB", "CLIENT", "FOR", "PROGRESS"), rows)
    else:
        print("No job is running.")


def cancel(job_id: Annotated[str, typer.Argument(metavar="ID", help="The start of its id, or its reference.")]) -> None:
    """Stop a job. What it has done so far stays done."""
    job = _files().cancel(job_id)
    report(_shown(job) | {"cancelled": True}, f"Cancelled {job.title}.")


def _files() -> JobFiles:
    from gateway.jobs.status import JobFiles

    return JobFiles(invocation().source.home.jobs)


def _shown(job: JobStatus) -> Json:
    return job.model_dump(exclude={"format"})


def _state(job: JobStatus) -> str:
    return "waits for an answer" if job.is_waiting else job.progress


COMMANDS = (list_, cancel)
