"""A request on its way to a server, and what a stage of the pipeline is."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from gateway.context import Caller
from gateway.deadline import Deadline
from gateway.protocol.codec import Json
from gateway.runtime.instance import Instance
from gateway.runtime.link import Link
from gateway.runtime.pool import Lease
from gateway.runtime.server import Server
from gateway.tools.tool import Tool


@dataclass(slots=True)
class Call:
    """For a prompt, a resource or a completion, `called_tool` is None."""

    method: str
    params: Json
    caller: Caller
    name: str
    """For messages and records, such as `server.tool`."""
    upstream: Server | None
    called_tool: Tool | None = None
    lease: Lease | None = None
    link: Link | None = None
    deadline: Deadline | None = None
    held_seconds: float = 0
    """How long it waited for a person's approval, which is no part of the tool's time."""
    sent_at: float | None = None
    on_question: Callable[[], None] | None = None
    """Told when the server asks the caller something."""

    @property
    def server(self) -> Server:
        assert self.upstream, "Tools that run inside the gateway leave the pipeline before this stage."
        return self.upstream

    @property
    def instance(self) -> Instance:
        assert self.lease, "This stage comes after the lease."
        return self.lease.instance

    @property
    def tool(self) -> Tool:
        assert self.called_tool, "This stage is for tools only."
        return self.called_tool

    @property
    def arguments(self) -> Json:
        arguments: Json = self.params["arguments"]
        return arguments


Handler = Callable[[Call], Awaitable[Json]]
Stage = Callable[[Handler, Call], Awaitable[Json]]
