"""Waiting: approvals, installs and questions, and the jobs that run."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from gateway.context import OWNER, Caller
from gateway.endpoint.methods import text_param
from gateway.endpoint.panel.jobs import ELICIT, described, visible
from gateway.endpoint.panel.screen import Action, Right, Screen
from gateway.errors import UsageError
from gateway.jobs.job import Job
from gateway.jobs.status import progress_text
from gateway.management.wanted_installs import find_wanted, key_of, wanted_installs
from gateway.protocol.codec import Json, as_object
from gateway.stores.tokens import caller_name
from gateway.text import visible_json

_REPLIES = ("accept", "decline", "cancel")


class WaitingScreen(Screen):
    def actions(self) -> Mapping[str, Action]:
        return {
            "waiting": Action(Right.LOOK, self._waiting),
            "answer": Action(Right.LOOK, self._answer),
            "cancel": Action(Right.LOOK, self._cancel),
            "approvals": Action(Right.MANAGE, self._approvals),
            "decide": Action(Right.MANAGE, self._decide),
            "install-wanted": Action(Right.MANAGE, self._install_wanted),
            "dismiss-wanted": Action(Right.MANAGE, self._dismiss_wanted),
        }

    def topics(self) -> Mapping[str, list[list[Any]]]:
        return {"jobs": [self.gateway.jobs.observers], "approvals": [self.gateway.approvals.observers]}

    async def _waiting(self, given: Json, caller: Caller) -> Json:
        jobs, is_owner = visible(self.gateway.jobs, caller), Right.MANAGE.is_held_by(caller)
        questions = [
            {**described(job, question), **_origin(job)}
            for job in jobs
            for question in job.questions.values()
            if question.method == ELICIT
        ]
        wanted = wanted_installs(self.gateway.manager, caller) if is_owner else []
        return {
            "questions": [one for one in questions if not (is_owner and one["kind"] == "approval")],  # See `approvals`.
            "installs": [{"id": key_of(one), "consent": asdict(one.request), "client": one.client} for one in wanted],
            "jobs": [_described_job(job) for job in jobs],
        }

    async def _answer(self, given: Json, caller: Caller) -> Json:
        """With an elicitation's `action` and `content`, or for an install with `install` and `remember`."""
        job_id, _, question_id = text_param(given, "id").partition(".")
        reply: Json = {key: given[key] for key in ("action", "content") if key in given} or {
            "action": "accept" if given.get("install") is True else "decline",
            "content": {"remember": given.get("remember") is True},
        }
        if reply.get("action") not in _REPLIES:
            raise UsageError(f"'action' must be one of {', '.join(_REPLIES)}.")
        job = self._job(job_id, caller)
        question = job.questions.get(question_id) if job else None
        return {"was_open": bool(job and question and question.method == ELICIT and job.answer(question_id, reply))}

    async def _cancel(self, given: Json, caller: Caller) -> Json:
        if job := self._job(text_param(given, "id"), caller):
            job.cancel()
        return {"was_running": job is not None}

    async def _approvals(self, given: Json, caller: Caller) -> Json:
        def read() -> list[Json]:
            pending = self.gateway.approvals.pending()
            return [{**one.shown(), "arguments": visible_json(one.arguments)} for one in pending]

        return {"approvals": await asyncio.to_thread(read)}

    async def _decide(self, given: Json, caller: Caller) -> Json:
        approvals = self.gateway.approvals
        (approvals.allow if given.get("allow") is True else approvals.deny)(text_param(given, "id"))
        return {}

    async def _install_wanted(self, given: Json, caller: Caller) -> Json:
        """The page has shown what is to be installed, so this is the consent. The install is a job of its own."""
        wanted = find_wanted(text_param(given, "id"), self.gateway.manager, caller)
        await self.gateway.supervisor.installer.install(wanted.spec, caller)
        return {}

    async def _dismiss_wanted(self, given: Json, caller: Caller) -> Json:
        wanted = find_wanted(text_param(given, "id"), self.gateway.manager, caller)
        self.gateway.supervisor.installer.consent.dismiss(wanted.spec)
        return {}

    def _job(self, job_id: str, caller: Caller) -> Job[Any] | None:
        return next((job for job in visible(self.gateway.jobs, caller) if job.id == job_id), None)


def _origin(job: Job[Any]) -> Json:
    client, identity = job.caller.client, job.caller.identity
    return {
        "client": client.name,
        "project": str(client.project) if client.project else None,
        "caller": None if identity == OWNER else caller_name(identity),
    }


def _described_job(job: Job[Any]) -> Json:
    progress = as_object(job.progress)
    return {
        **_origin(job),
        "id": job.id,
        "title": job.title,
        "started": job.started,
        "is_asking": bool(job.questions),
        "message": progress_text(job),
        **{key: progress[key] for key in ("progress", "total") if isinstance(progress.get(key), int | float)},
    }
