"""What the panel's page calls. Everything here needs a token, even under `--no-auth`, since it can give consent."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from gateway.context import Caller
from gateway.endpoint.http.access import Policy
from gateway.endpoint.http.plain import caller_of
from gateway.endpoint.http.wire import Outbox, Refusal, read_json
from gateway.endpoint.methods import Endpoint, text_param
from gateway.endpoint.panel.events import send_events
from gateway.endpoint.panel.jobs import PanelJobs, SendEvent
from gateway.endpoint.panel.page import page
from gateway.endpoint.panel.screen import Action, Right
from gateway.endpoint.panel.screens.activity import ActivityScreen
from gateway.endpoint.panel.screens.entries import EntriesScreen
from gateway.endpoint.panel.screens.servers import ServersScreen
from gateway.endpoint.panel.screens.testing import TestingScreen
from gateway.endpoint.panel.screens.waiting import WaitingScreen
from gateway.endpoint.principal import Principal
from gateway.errors import GatewayError
from gateway.management.projects import Projects
from gateway.protocol.codec import Json, as_object

logger = logging.getLogger(__name__)

PATH = "/panel"
_LACKING = {
    Right.CHANGE: "Your profile is read-only, so it may change nothing. Ask the gateway's owner.",
    Right.MANAGE: "Only the gateway's owner may manage its servers.",
}


class Panel:
    """Each action is a POST whose reply is a stream: any progress and questions, then `done` or `failed`.

    One that runs as a job first gives its `job`, and the action `resume` with that `id` takes up its stream again.
    The pages' streams of events end when `ending` is set.
    """

    def __init__(self, endpoint: Endpoint, policy: Policy, ending: asyncio.Event) -> None:
        gateway = endpoint.gateway
        self._endpoint = endpoint
        self._policy = policy
        self._ending = ending
        self._jobs = PanelJobs(gateway.jobs)
        self._projects = Projects(gateway.registries)
        self._screens = [
            ServersScreen(gateway, self._projects),
            EntriesScreen(gateway, self._projects),
            ActivityScreen(gateway),
            WaitingScreen(gateway),
            TestingScreen(gateway),
        ]
        self._actions = {name: action for screen in self._screens for name, action in screen.actions().items()}
        policy.open_paths.add(PATH)  # A link cannot carry a header, so the page checks its token itself.

    def routes(self) -> list[Route]:
        return [Route(PATH, self._page), Route(PATH + "/{action}", self, methods=["POST"])]

    async def close(self) -> None:
        self._jobs.close()
        await self._projects.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if not scope["has_token"]:
            raise Refusal(401, "Open the link that `gateway panel` prints.", headers={"www-authenticate": "Bearer"})
        if not self._admits(scope["principal"]):
            raise Refusal(403, "Your profile may not use the panel. Ask the gateway's owner.")
        if (name := request.path_params["action"]) == "events":
            work = partial(self._send_events, request)
        else:
            caller = caller_of(request, self._endpoint)
            caller.client.name = "panel"
            run = self._resume if name == "resume" else partial(self._run, name, self._action(name, caller))
            work = partial(_perform, run, as_object(await read_json(request)), caller)
        with Outbox(receive) as outbox:
            task = asyncio.create_task(work(outbox))
            try:
                await outbox.stream(send, {})
            finally:
                task.cancel()

    async def _page(self, request: Request) -> Response:
        principal = request.scope["principal"] if request.scope["has_token"] else None
        principal = principal or await self._policy.principal_of(request.query_params.get("token", ""))
        return page(401 if principal is None else 200 if self._admits(principal) else 403)

    def _admits(self, principal: Principal) -> bool:
        profile = principal.profile(self._endpoint.gateway.config)
        return profile is None or profile.allow_panel

    def _action(self, name: str, caller: Caller) -> Action:
        if (action := self._actions.get(name)) is None:
            raise Refusal(404, "The panel has no such action.")
        if not action.needs.is_held_by(caller):
            raise Refusal(403, _LACKING[action.needs])
        return action

    async def _run(self, name: str, action: Action, given: Json, caller: Caller, send: SendEvent) -> Json:
        if action.job is None:
            return await action.run(given, caller)
        title = f"{action.job} {given.get('name', '')}".strip() or name
        return await self._jobs.attend(self._jobs.start(title, caller, partial(action.run, given)), caller, send)

    async def _resume(self, given: Json, caller: Caller, send: SendEvent) -> Json:
        return await self._jobs.attend(self._jobs.started_by(text_param(given, "id"), caller), caller, send)

    async def _send_events(self, request: Request, outbox: Outbox) -> None:
        sending = asyncio.create_task(send_events(self._screens, outbox, partial(self._rights, request)))
        try:
            await self._ending.wait()
        finally:
            sending.cancel()
            outbox.end()

    async def _rights(self, request: Request) -> Json | None:
        """What the holder of the request's token may do now. None once it has expired, or lost the panel."""
        with contextlib.suppress(Refusal):
            principal = await self._policy.principal_of(request.headers["authorization"].partition(" ")[2].strip())
            if principal and self._admits(principal):
                caller = caller_of(request, self._endpoint)
                return {right.name.lower(): right.is_held_by(caller) for right in _LACKING}
        return None


async def _perform(
    run: Callable[[Json, Caller, SendEvent], Awaitable[Json]], given: Json, caller: Caller, outbox: Outbox
) -> None:
    caller.on_progress = lambda progress: outbox.put({"progress": progress})
    try:
        outbox.put({"id": None, "done": await run(given, caller, outbox.put)})
    except GatewayError as error:
        outbox.put({"id": None, "failed": str(error)})
    except OSError as error:
        outbox.put({"id": None, "failed": f"A file cannot be read or written: {error}. Mend that, and try again."})
    except Exception:
        logger.exception("An action of the panel failed")
        outbox.put({"id": None, "failed": "The gateway failed. Its stderr says where."})
    finally:
        outbox.end()
