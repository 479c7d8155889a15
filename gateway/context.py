"""The caller of a call: who it is, how to ask it something, and where its progress goes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from gateway.errors import METHOD_NOT_FOUND, RpcError
from gateway.protocol.codec import Json, as_object
from gateway.protocol.eras import Era, declares
from gateway.settings.models import Profile

OWNER = "owner"
TRACE_KEYS = ("traceparent", "tracestate", "baggage")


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


def as_coroutine(callback: ConsentCallback) -> AskConsent:
    async def ask(request: ConsentRequest) -> ConsentAnswer:
        given = callback(request)
        answer = await given if isinstance(given, Awaitable) else given
        return answer if isinstance(answer, ConsentAnswer) else ConsentAnswer(install=answer is True)

    return ask


@dataclass(slots=True)
class Caller:
    identity: str = OWNER
    profile: Profile | None = None
    """What the caller may do. None allows everything."""
    era: Era = Era.LEGACY
    client: object = None
    """The connection that the call came on. Calls with the same one may see each other's questions and logs."""
    capabilities: Json = field(default_factory=dict)
    info: Json | None = None
    log_level: str | None = None
    relays_rounds: bool = False
    """Whether an `input_required` result may go back as it is, for the client to repeat the call."""
    trace: Json = field(default_factory=dict)
    """For the calls that a workflow or a tool of the gateway's own makes."""
    on_question: Callable[[str, Json], Awaitable[Json]] | None = None
    on_consent: AskConsent | None = None
    on_progress: Callable[[Json], None] | None = None
    on_log: Callable[[Json], None] | None = None

    def may_use(self, full_name: str, *, read_only: bool = True) -> bool:
        return self.profile is None or self.profile.permits(full_name, read_only=read_only)

    def may_see(self, server: str) -> bool:
        return self.profile is None or self.profile.reaches(server)

    async def ask(self, method: str, params: Json) -> Json:
        """Put an elicitation, sampling or roots request to the client."""
        if self.on_question is None or not declares(self.capabilities, method, params):
            raise RpcError(METHOD_NOT_FOUND, f"The client that made this call does not support {method}.")
        return await self.on_question(method, params)

    def report(self, message: str, fraction: float | None = None) -> None:
        """Tell the client how the gateway's own work for it is going."""
        if self.on_progress:
            self.on_progress({"message": message if fraction is None else f"{message} ({fraction:.0%})"})


def trace_of(params: Json) -> Json:
    meta = as_object(params.get("_meta"))
    return {key: meta[key] for key in TRACE_KEYS if isinstance(meta.get(key), str)}
