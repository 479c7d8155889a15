"""Actions that run as jobs, so that they outlive the request and a reload of the page, and can ask questions."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from gateway.calls.approval import is_approval_question
from gateway.context import Caller, ConsentAnswer, ConsentRequest
from gateway.endpoint.panel.screen import Right
from gateway.errors import UsageError
from gateway.install.consent import is_consent_question, question_text
from gateway.jobs.job import Job, Question, Work
from gateway.jobs.jobs import Jobs
from gateway.protocol.codec import Json, as_object

ELICIT = "elicitation/create"
# A page that was reloaded can still get the result of this many of the latest jobs.
KEPT_RESULTS = 20
_CAPABILITIES: Json = {"elicitation": {"form": {}, "url": {}}}

SendEvent = Callable[[Json], None]


class PanelJobs:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._running: set[Job[Json]] = set()
        self._ended: deque[Job[Json]] = deque(maxlen=KEPT_RESULTS)

    def start(self, title: str, caller: Caller, work: Work[Json]) -> Job[Json]:
        async def run(own: Caller) -> Json:
            own.on_consent = partial(_ask_consent, own)
            return await work(own)

        self._jobs.check_room()
        job = self._jobs.start(title[:200], replace(caller, capabilities=_CAPABILITIES), run)
        self._jobs.add(job)
        self._running.add(job)
        job.task.add_done_callback(lambda _: self._keep(job))
        return job

    async def attend(self, job: Job[Json], caller: Caller, send: SendEvent) -> Json:
        """Sends the page the job's id, progress and questions, and gives its result."""

        async def show(method: str, params: Json) -> Json:
            shown = next(described(job, one) for one in job.questions.values() if one.params is params)
            send(shown)
            try:
                return await asyncio.Future[Json]()  # The answer comes as another action, and that cancels this.
            finally:
                send({"id": shown["id"], "closed": True})

        send({"id": None, "job": job.id})
        if job.progress:
            send({"progress": job.progress})
        await job.wait(replace(caller, capabilities=_CAPABILITIES, on_question=show))
        return job.result()

    def started_by(self, job_id: str, caller: Caller) -> Job[Json]:
        for job in (*self._running, *self._ended):
            if job.id == job_id and job.caller.identity == caller.identity:
                return job
        raise UsageError("That result is no longer kept. Activity shows how the call ended.")

    def close(self) -> None:
        for job in list(self._running):
            job.cancel("the panel was ended")

    def _keep(self, job: Job[Json]) -> None:
        self._running.remove(job)
        self._ended.append(job)


def visible(jobs: Jobs, caller: Caller) -> list[Job[Any]]:
    """The owner sees all, and anyone else their own."""
    return [job for job in jobs if Right.MANAGE.is_held_by(caller) or job.caller.identity == caller.identity]


def described(job: Job[Any], question: Question) -> Json:
    """As the page's `questionParts` takes it."""
    params, about = question.params, {"id": f"{job.id}.{question.id}", "title": job.title}
    if isinstance(request := params.get("consent"), ConsentRequest):
        return {**about, "kind": "install", "consent": asdict(request)}
    kind = "install" if is_consent_question(params) else "approval" if is_approval_question(params) else "question"
    return {**about, "kind": kind, **{key: params.get(key) for key in ("message", "mode", "url", "requestedSchema")}}


async def _ask_consent(caller: Caller, request: ConsentRequest) -> ConsentAnswer:
    """No child can imitate this question, since no JSON holds a `ConsentRequest`."""
    reply = await caller.ask(ELICIT, {"message": question_text(request), "consent": request})
    return ConsentAnswer(reply.get("action") == "accept", as_object(reply.get("content")).get("remember") is True)
