"""Clients and their calls: who is calling, how to ask them something, and where their progress goes."""

from __future__ import annotations

import asyncio
import contextlib
import secrets
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from gateway.errors import INTERNAL_ERROR, METHOD_NOT_FOUND, RpcError
from gateway.protocol.codec import Json, as_object
from gateway.protocol.eras import Era, declares
from gateway.settings.models import Profile, Scope
from gateway.settings.workspace import Workspace

OWNER = "owner"
TRACE_KEYS = ("traceparent", "tracestate", "baggage")
LIST_ROOTS = "roots/list"
# No person is involved in listing roots, so a client that takes longer will not answer at all.
ROOTS_SECONDS = 10.0

Request = TypeVar("Request")
Answer = TypeVar("Answer", "ConsentAnswer", "ApprovalAnswer")


@dataclass(frozen=True)
class ConsentRequest:
    """What a person is shown before anything is installed."""

    server: str
    package: str
    source: str
    tool: str | None = None
    size_mb: float | None = None


@dataclass(frozen=True)
class ConsentAnswer:
    install: bool
    remember: bool = False


AskConsent = Callable[[ConsentRequest], Coroutine[Any, Any, ConsentAnswer]]
ConsentCallback = Callable[[ConsentRequest], ConsentAnswer | bool | Awaitable[ConsentAnswer | bool]]


@dataclass(frozen=True)
class ApprovalRequest:
    """What a person is shown before an `ask` tool is called."""

    tool: str
    arguments: Json
    client: str = ""


@dataclass(frozen=True)
class ApprovalAnswer:
    allow: bool
    remember: bool = False
    """Allow every later call of that tool by the same client."""


AskApproval = Callable[[ApprovalRequest], Coroutine[Any, Any, ApprovalAnswer]]
ApprovalCallback = Callable[[ApprovalRequest], ApprovalAnswer | bool | Awaitable[ApprovalAnswer | bool]]


def as_coroutine(
    callback: Callable[[Request], Answer | bool | Awaitable[Answer | bool]], kind: type[Answer]
) -> Callable[[Request], Coroutine[Any, Any, Answer]]:
    """A program's callback may be plain or `async`, and may give a bare `True` for yes."""

    async def ask(request: Request) -> Answer:
        given = callback(request)
        answer = await given if isinstance(given, Awaitable) else given
        return answer if isinstance(answer, kind) else kind(answer is True)

    return ask


@dataclass(frozen=True)
class Overrides:
    """What a client's `serve` options set over the config, for that client alone."""

    expose: str | None = None
    reply_within: float | None = None


@dataclass(eq=False)
class Client:
    """One connection to the gateway. The command line and the Python API count as one each."""

    workspace: Workspace
    overrides: Overrides = field(default_factory=Overrides)
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    is_alone: bool = False
    """The gateway serves nobody else, so every instance of a server is this client's own."""
    is_connection: bool = True
    """False for an HTTP request outside a session. All such requests of one token have the same `id`."""
    default_scope: Scope | None = None
    """Takes the place of a server's own default."""
    window: str | None = None
    """Names a client of the daemon, also across its restarts. Bundled servers keep a default page for each."""
    is_resumed: bool = False
    """It was attached to a daemon that has ended, along with the servers that ran there."""
    has_left: bool = False
    """Its connection has closed. Its jobs go on."""
    name: str = ""
    between_calls: Caller | None = None
    """How to reach an MCP client outside its requests, and what it has declared."""
    on_notification: Callable[[str, Json], None] | None = None
    roots: list[Json] | None = None
    """Its last answer to `roots/list`. None until it is asked, and again when it announces a change."""
    project: Path | None = None
    """The configured project that it works in, else its first root, else its folder."""
    chosen_project: Path | None = None
    """The configured project that its first root lies in, where its folder lies in none."""
    located_by: tuple[object, object] | None = None
    """The config and the roots from which `project` was worked out."""
    allowed_tools: set[tuple[str, ...]] = field(default_factory=set, init=False)
    """The `ask` tools that the person has allowed for this connection. A copy of a client starts with none."""


@dataclass(slots=True)
class Parent:
    """The call of a tool that runs inside the gateway, as the calls that it makes in turn know it."""

    run: str | None
    """The entry of the activity that they are steps of."""
    has_called: bool = False


@dataclass(slots=True, eq=False)
class Caller:
    """A client during one request."""

    client: Client
    identity: str = OWNER
    profile: Profile | None = None
    """What the caller may do. None allows everything."""
    era: Era = Era.LEGACY
    capabilities: Json = field(default_factory=dict)
    info: Json | None = None
    log_level: str | None = None
    relays_rounds: bool = False
    """Whether an `input_required` result may go back as it is, for the client to repeat the call."""
    is_model: bool = False
    """The call is made by one of the gateway's own tools, and so for a model, never for the page of an MCP App."""
    is_in_background: bool = False
    """The request has been answered already, and the whole result will be stored."""
    trace: Json = field(default_factory=dict)
    """For the calls that a workflow or a tool of the gateway's own makes."""
    parent: Parent | None = None
    on_question: Callable[[str, Json], Awaitable[Json]] | None = None
    on_consent: AskConsent | None = None
    on_approval: AskApproval | None = None
    one_question: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Shared by the steps of a run, so that a person gets their approvals one at a time."""
    on_progress: Callable[[Json], None] | None = None
    on_log: Callable[[Json], None] | None = None
    before_send: Callable[[], Awaitable[None]] | None = None
    """Awaited before each call that goes to a server on its behalf. It may refuse that call by raising."""

    @property
    def run(self) -> str | None:
        return self.parent.run if self.parent else None

    def may_use(self, full_name: str, *, read_only: bool = True) -> bool:
        return self.profile is None or self.profile.permits(full_name, read_only=read_only)

    def may_see(self, server: str) -> bool:
        return self.profile is None or self.profile.reaches(server)

    def can_answer(self, method: str, params: Json | None = None) -> bool:
        return self.on_question is not None and declares(self.capabilities, method, params or {})

    async def ask(self, method: str, params: Json) -> Json:
        """Put an elicitation, sampling or roots request to the client."""
        if self.on_question is None or not self.can_answer(method, params):
            raise RpcError(METHOD_NOT_FOUND, f"The client that made this call does not support {method}.")
        if method != LIST_ROOTS:
            return await self.on_question(method, params)
        try:
            async with asyncio.timeout(ROOTS_SECONDS if self.era is Era.LEGACY else None):  # A parked call expires.
                answer = await self.on_question(method, params)
        except TimeoutError:
            raise RpcError(INTERNAL_ERROR, f"The client did not answer {method} in {ROOTS_SECONDS:g} s.") from None
        self.client.roots = roots if isinstance(roots := answer.get("roots"), list) else []
        return answer

    async def roots(self) -> list[Json]:
        """The client's roots, which it is asked for unless they are known. Empty if it has none to give."""
        client = self.client
        if client.roots is None and self.can_answer(LIST_ROOTS):
            with contextlib.suppress(RpcError):
                await self.ask(LIST_ROOTS, {})
            client.roots = client.roots or []
        return client.roots or []

    def report(self, message: str, fraction: float | None = None) -> None:
        """Tell the client how the gateway's own work for it is going."""
        if self.on_progress:
            self.on_progress({"message": message if fraction is None else f"{message} ({fraction:.0%})"})


def trace_of(params: Json) -> Json:
    meta = as_object(params.get("_meta"))
    return {key: meta[key] for key in TRACE_KEYS if isinstance(meta.get(key), str)}
