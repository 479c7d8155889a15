"""The stage that holds a call of an `ask` tool until a person has allowed it."""

from __future__ import annotations

import asyncio
import contextlib
import time
from dataclasses import replace

from gateway.activity.log import Activity, origin_of
from gateway.calls.call import Call, Handler
from gateway.context import OWNER, ApprovalAnswer, ApprovalRequest, AskApproval, Caller
from gateway.errors import CallError, Code, RpcError
from gateway.files import digest
from gateway.protocol.codec import Json, as_object
from gateway.results.sizes import off_loop_if_large
from gateway.settings.config import Config
from gateway.stores.approvals import Approval, Approvals, Verdict
from gateway.stores.tokens import caller_name
from gateway.text import visible_json
from gateway.tools.registries import Registries

# Nothing is ever cut from what a person agrees to. Past this size, a client's dialog is no place to show it.
MAX_DIALOG_CHARS = 100_000
CHECK_SECONDS = 0.2
_FORM = {
    "type": "object",
    "properties": {
        "remember": {
            "type": "boolean",
            "title": "Allow this tool, with any arguments, until this client disconnects",
            "default": False,
        }
    },
}


def is_approval_question(params: Json) -> bool:
    """Such a question also stands in `Approvals.pending`. By identity, so that no child can imitate one."""
    return params.get("requestedSchema") is _FORM


class RequireApproval:
    """It follows the stages that rewrite arguments, so the person sees what is sent, and precedes every time limit."""

    def __init__(self, approvals: Approvals, registries: Registries, activity: Activity) -> None:
        self._approvals = approvals
        self._registries = registries
        self._activity = activity
        approvals.on_answer = self._note

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        tool = call.tool
        if not (tool.asks if tool.upstream else tool.asks_by(self._config(call).settings.ask)):
            return await call_next(call)
        # A child's own questions must stay inside this call. Repeated by the client, it would need another yes.
        call.caller = replace(call.caller, relays_rounds=False)
        began = time.monotonic()
        try:
            async with call.caller.one_question:
                granted = None if _subject(call) in call.caller.client.allowed_tools else await self._obtain(call)
        finally:
            call.held_seconds = time.monotonic() - began
        try:
            return await call_next(call)
        except CallError:
            if granted and call.upstream and call.sent_at is None:  # Such as for a missing install. Nothing has run.
                self._keep_if_possible(granted, Verdict.ALLOWED)
            raise

    async def _obtain(self, call: Call) -> Approval | None:
        """Returns when the call may go on, with the stored approval that it has used up, if any."""
        caller, approvals = call.caller, self._approvals
        client, project, identity = origin_of(caller)  # The project is shown, and may decide what the server works on.
        key = (await off_loop_if_large(digest, identity, project, _subject(call), call.arguments))[:32]
        if (earlier := approvals.find(key, Verdict.ALLOWED)) and approvals.take(earlier, Verdict.ALLOWED):
            return earlier
        approval = Approval(
            key=key,
            server=call.tool.server,
            tool=call.name,
            arguments=call.arguments,
            client=client,
            project=project,
            caller=caller_name(identity),
        )
        if ask := caller.on_approval or await _by_elicitation(caller, approval):
            with contextlib.suppress(RpcError):
                if await self._ask(ask, approval, call):
                    return None
                raise self._declined(approval, call)
        if denied := approvals.find(key, Verdict.DENIED):
            raise self._declined(denied, call)
        raise self._required(approvals.find(key, Verdict.WAITING) or self._kept(approval), call)

    async def _ask(self, ask: AskApproval, approval: Approval, call: Call) -> bool:
        """While the question is open, it can also be answered in the panel or on the command line."""
        self._keep_if_possible(approval, Verdict.WAITING)
        question = asyncio.create_task(ask(ApprovalRequest(call.name, approval.arguments, approval.client)))
        try:
            while not question.done():
                await asyncio.wait([question], timeout=CHECK_SECONDS)
                if self._approvals.verdict_of(approval) is Verdict.DENIED:
                    return False
                if self._approvals.take(approval, Verdict.ALLOWED):
                    return True
            answer = question.result()
            if answer.allow and answer.remember:
                call.caller.client.allowed_tools.add(_subject(call))
            if not answer.allow and self._approvals.take(approval, Verdict.WAITING):
                self._keep_if_possible(approval, Verdict.DENIED)  # Its client may have declined without showing it.
            self._note(approval, answer.allow, call.caller, is_remembered=answer.remember)
            return answer.allow
        finally:
            question.cancel()
            self._approvals.take(approval, Verdict.WAITING)

    def _note(
        self, approval: Approval, is_allowed: bool, caller: Caller | None = None, *, is_remembered: bool = False
    ) -> None:
        answer = ("allowed for this connection" if is_remembered else "allowed once") if is_allowed else "declined"
        outcome = "ok" if is_allowed else Code.APPROVAL_DECLINED
        detail, origin = f"{approval.tool} was {answer}", (approval.client, approval.project or "", OWNER)
        self._activity.note("approval", detail, caller, server=approval.server, outcome=outcome, origin=origin)

    def _keep_if_possible(self, approval: Approval, verdict: Verdict) -> None:
        """A person who can be asked is asked, also when the disk or the store is full."""
        try:
            self._approvals.add(approval, verdict)
        except OSError:
            pass
        except CallError as error:
            if error.code != Code.BUSY:
                raise

    def _kept(self, approval: Approval) -> Approval:
        try:
            self._approvals.add(approval)
        except OSError as error:
            text = f"{approval.tool} needs a person's yes, and the request cannot be kept: {error}."
            raise CallError(Code.APPROVAL_REQUIRED, f"{text} Free some space, and call it again.") from error
        return approval

    def _required(self, approval: Approval, call: Call) -> CallError:
        text = f"{call.name} was not called: it needs a person's yes, and nobody can be asked here."
        way = f"Ask the user to allow it in the panel, or to run: {self._command(approval, call)}"
        return CallError(Code.APPROVAL_REQUIRED, f"{text} The same call then goes through once. {way}")

    def _declined(self, approval: Approval, call: Call) -> CallError:
        text = f"{call.name} was declined, and not called. Do not try it another way."
        if self._approvals.verdict_of(approval) is Verdict.DENIED:
            command = self._command(approval, call)
            text += f" If the user never saw the question, or wants it after all, they can run: {command}"
        return CallError(Code.APPROVAL_DECLINED, text)

    def _command(self, approval: Approval, call: Call) -> str:
        return self._config(call).source.command("approvals", "allow", approval.id)

    def _config(self, call: Call) -> Config:
        return self._registries.of(call.caller.client).config


def _subject(call: Call) -> tuple[str, ...]:
    """A yes for a tool does not pass to another project's server of that name, nor survive a change of its entry."""
    return call.name, *(call.upstream.spec.identity if call.upstream else ())


async def _by_elicitation(caller: Caller, approval: Approval) -> AskApproval | None:
    if not caller.can_answer("elicitation/create"):
        return None
    shown = await off_loop_if_large(visible_json, approval.arguments)

    async def ask(request: ApprovalRequest) -> ApprovalAnswer:
        message = f'Allow this call of "{request.tool}"?\n\n{shown}'
        reply = await caller.ask("elicitation/create", {"mode": "form", "message": message, "requestedSchema": _FORM})
        return ApprovalAnswer(reply.get("action") == "accept", as_object(reply.get("content")).get("remember") is True)

    return ask if len(shown) <= MAX_DIALOG_CHARS else None
