"""Asks a modern client something in the middle of a call.

Such a client takes no requests. The call is parked, the client gets `input_required` with a handle, and its repeated
request resumes the call. If it has asked only for consent or approval and has sent nothing to a server, a replica that
does not hold it can begin it again, with the answers. Only the replica that first claims the handle goes on.
"""

from __future__ import annotations

import asyncio
import itertools
import secrets
from dataclasses import replace

from gateway.calls.approval import is_approval_question
from gateway.context import Caller
from gateway.endpoint.signing import VALID_SECONDS, StateSigner, refusal
from gateway.errors import CallError
from gateway.files import digest
from gateway.install.consent import is_consent_question
from gateway.jobs.job import Work
from gateway.jobs.jobs import Jobs
from gateway.protocol.codec import Json, as_object
from gateway.protocol.eras import Era, needs_input
from gateway.protocol.rpc import Request
from gateway.protocol.translate import question_for_client
from gateway.settings.models import Rate
from gateway.stores import Stores
from gateway.stores.approvals import WAITING_SECONDS

_ONCE = Rate(1, WAITING_SECONDS)


class _Conversation:
    """The job of one call, over all its rounds."""

    expiry: asyncio.TimerHandle

    def __init__(
        self, stores: Stores, jobs: Jobs, request: Request, caller: Caller, work: Work[Json], consents: Json
    ) -> None:
        self.consents: Json | None = consents if stores.are_shared else None
        """The answers so far by their questions' keys, or None if no other replica may begin this call again."""
        self.unclaimed: str | None = None
        """The handle with which another replica could do so now."""
        self._stores = stores
        self._approvals = itertools.count()
        self._claiming = asyncio.Lock()
        self._is_taken_over = False
        title = str(request.params.get("name") or request.params.get("uri"))[:200]
        caller = replace(caller, before_send=self._before_send) if stores.are_shared else caller
        self.job = jobs.start(title, caller, lambda own: work(replace(own, on_question=self._ask)))

    async def claim(self) -> bool:
        """Keep the call at this replica. If another has begun it again already, cancel it here and give False."""
        async with self._claiming:
            if handle := self.unclaimed:
                self._is_taken_over, self.unclaimed = not await _claim(self._stores, handle), None
        if self._is_taken_over:
            self.job.cancel("another replica has taken it over")
        return not self._is_taken_over

    async def _before_send(self) -> None:
        """A parked call can get here too: in a script's parallel calls, or after an answer in the panel."""
        self.consents = None
        if not await self.claim():
            raise self.job.cancellation()

    async def _ask(self, method: str, params: Json) -> Json:
        is_approval = is_approval_question(params)
        consents = self.consents = self.consents if is_approval or is_consent_question(params) else None
        if consents is None:
            return await self.job.ask(method, params)
        # A yes covers one call, so a second one with the same arguments is another question.
        key = f"consent-{digest(params)[:16]}" + (f"-{next(self._approvals)}" if is_approval else "")
        if key not in consents:
            consents[key] = await self.job.ask(method, params, key)
        return as_object(consents[key])


class ParkedCalls:
    def __init__(self, stores: Stores, jobs: Jobs) -> None:
        self._jobs = jobs
        self._stores = stores
        self._signer = StateSigner(stores.signing_key)
        self._parked: dict[str, _Conversation] = {}

    def __len__(self) -> int:
        return len(self._parked)

    async def serve(self, request: Request, caller: Caller, work: Work[Json]) -> Json:
        state = request.params.pop("requestState", None)
        opened = {} if state is None else await self._signer.verify(state, request, caller)
        request.params.update(opened.get("child", {}))
        if "handle" in opened:
            return await self._attend(await self._resume(opened, request, caller, work), request, caller)
        if caller.capabilities:
            conversation = _Conversation(self._stores, self._jobs, request, caller, work, {})
            return await self._attend(conversation, request, caller)
        return await self._with_state_signed(await work(caller), request, caller)

    def close(self) -> None:
        for handle in list(self._parked):
            self._expire(handle)

    async def _attend(self, conversation: _Conversation, request: Request, caller: Caller) -> Json:
        job = conversation.job
        try:
            while not job.questions and not job.task.done():
                await job.wait(caller, until_asked=True)
            if job.questions:
                return await self._park(conversation, request, caller)
        except (asyncio.CancelledError, CallError):
            job.cancel("its client has given it up")
            raise
        if job.task.cancelled() and request.method == "tools/call":
            return job.cancellation().as_result()
        return await self._with_state_signed(job.result(), request, caller)

    async def _with_state_signed(self, result: Json, request: Request, caller: Caller) -> Json:
        """A modern child's own round."""
        if not needs_input(result) or "requestState" not in result:
            return result
        own = {"child": {"requestState": result["requestState"]}}
        return {**result, "requestState": await self._signer.sign(own, request, caller)}

    async def _park(self, conversation: _Conversation, request: Request, caller: Caller) -> Json:
        self._jobs.check_room()
        self._jobs.add(conversation.job)
        handle = secrets.token_hex(16)
        asked = {
            name: {"method": one.method, "params": question_for_client(one.method, one.params, Era.MODERN)}
            for name, one in conversation.job.questions.items()
        }
        contents = {"handle": handle, "asked": list(asked), "consents": conversation.consents}
        conversation.unclaimed = None if conversation.consents is None else handle
        # A call that waits for approval holds no server, so it may wait as long as the approval does.
        is_approval = all(is_approval_question(one.params) for one in conversation.job.questions.values())
        seconds = WAITING_SECONDS if is_approval else VALID_SECONDS
        state = await self._signer.sign(contents, request, caller, seconds)
        self._parked[handle] = conversation
        conversation.expiry = asyncio.get_running_loop().call_later(seconds, self._expire, handle)
        return {"resultType": "input_required", "inputRequests": asked, "requestState": state}

    async def _resume(self, opened: Json, request: Request, caller: Caller, work: Work[Json]) -> _Conversation:
        handle, responses = opened["handle"], as_object(request.params.pop("inputResponses", None))
        if conversation := self._parked.get(handle):
            if not await conversation.claim() or not self._parked.pop(handle, None):
                raise refusal()
            conversation.expiry.cancel()
            for key, response in responses.items():
                if isinstance(response, dict):
                    conversation.job.answer(key, response)
            return conversation
        if opened["consents"] is None or not self._stores.are_shared or not await _claim(self._stores, handle):
            raise refusal()
        answered = {key: responses[key] for key in opened["asked"] if key in responses}
        return _Conversation(self._stores, self._jobs, request, caller, work, opened["consents"] | answered)

    def _expire(self, handle: str) -> None:
        conversation = self._parked.pop(handle)
        conversation.expiry.cancel()
        conversation.job.cancel("its client did not come back with an answer")


async def _claim(stores: Stores, handle: str) -> bool:
    """True for the first of all replicas to ask."""
    return not await stores.rates.take(f"handle:{handle}", _ONCE)
