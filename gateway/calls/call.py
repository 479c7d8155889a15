"""A request on its way to a server, and what a stage of the pipeline is."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from gateway.children.child import Child
from gateway.children.link import Link
from gateway.context import Caller
from gateway.deadline import Deadline
from gateway.protocol.codec import Json
from gateway.tools.tool import Tool


@dataclass(slots=True)
class Call:
    """For a prompt, a resource or a completion, `called_tool` is None."""

    method: str
    params: Json
    caller: Caller
    name: str
    """For messages and records, such as `server.tool`."""
    target: Child | None
    called_tool: Tool | None = None
    link: Link | None = None
    deadline: Deadline | None = None
    on_question: Callable[[], None] | None = None
    """Told when the server asks the caller something."""

    @property
    def child(self) -> Child:
        assert self.target, "Tools that run inside the gateway leave the pipeline before this stage."
        return self.target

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
