"""What the panel's page calls. Everything here needs a token, even under `--no-auth`, since it can give consent."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from gateway.context import Caller
from gateway.endpoint.http.access import Policy
from gateway.endpoint.http.plain import caller_of
from gateway.endpoint.http.wire import Outbox, Refusal, read_json
from gateway.endpoint.methods import Endpoint
from gateway.endpoint.panel.events import send_events
from gateway.endpoint.panel.page import page
from gateway.endpoint.panel.screen import Action, Right
from gateway.endpoint.panel.screens.activity import ActivityScreen
from gateway.endpoint.panel.screens.servers import ServersScreen
from gateway.endpoint.panel.screens.testing import TestingScreen
from gateway.endpoint.panel.screens.waiting import WaitingScreen
from gateway.endpoint.principal import Principal
from gateway.errors import GatewayError
from gateway.protocol.codec import Json, as_object

logger = logging.getLogger(__name__)

PATH = "/panel"
_LACKING = {
    Right.CHANGE: "Your profile is read-only, so it may change nothing. Ask the gateway's owner.",
    Right.MANAGE: "Only the gateway's owner may manage its servers.",
}


class Panel:
    """Each action is a POST whose reply is a stream: any `progress` and `consent` events, then `done` or `failed`.

    The pages' streams of events end when `ending` is set.
    """

    def __init__(self, endpoint: Endpoint, policy: Policy, ending: asyncio.Event) -> None:
        gateway = endpoint.gateway
        self._endpoint = endpoint
        self._policy = policy
        self._ending = ending
        self._waiting = WaitingScreen(gateway)
        self._screens = [ServersScreen(gateway), ActivityScreen(gateway), self._waiting, TestingScreen(gateway)]
        self._actions = {name: action for screen in self._screens for name, action in screen.actions().items()}
        policy.open_paths.add(PATH)  # A link cannot carry a header, so the page checks its token itself.

    def routes(self) -> list[Route]:
        return [Route(PATH, self._page), Route(PATH + "/{action}", self, methods=["POST"])]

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
            work = partial(self._perform, self._action(name, caller), as_object(await read_json(request)), caller)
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

    async def _perform(self, action: Action, given: Json, caller: Caller, outbox: Outbox) -> None:
        caller.on_consent = partial(self._waiting.ask_consent, caller, outbox.put)
        caller.client.name = "panel"
        caller.on_progress = lambda progress: outbox.put({"progress": progress})
        try:
            outbox.put({"id": None, "done": await action.run(given, caller)})
        except GatewayError as error:
            outbox.put({"id": None, "failed": str(error)})
        except Exception:
            logger.exception("An action of the panel failed")
            outbox.put({"id": None, "failed": "The gateway failed. Its stderr says where."})
        finally:
            outbox.end()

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
