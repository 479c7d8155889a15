"""What a screen of the panel is on the gateway's side: actions, and news of when to ask for them again."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from gateway.context import OWNER, Caller
from gateway.core import Gateway
from gateway.protocol.codec import Json
from gateway.tools.registry import Registry


class Right(Enum):
    """What an action needs, beyond the right to use the panel."""

    LOOK = auto()
    """Nothing. The action keeps to what the caller may see and do on any other route."""
    CHANGE = auto()
    """A profile that is not `readOnly`."""
    MANAGE = auto()
    """To be the owner, with no profile. An entry of the config is a command, which runs as the owner."""

    def is_held_by(self, caller: Caller) -> bool:
        if self is Right.MANAGE:
            return caller.identity == OWNER and caller.profile is None
        return self is Right.LOOK or caller.profile is None or not caller.profile.read_only


class Action(NamedTuple):
    """The page runs it with `act(NAME, given)`. A `GatewayError` reaches the page as its text."""

    needs: Right
    run: Callable[[Json, Caller], Coroutine[Any, Any, Json]]
    job: str | None = None
    """With this, it runs as a job, which can ask questions and outlives the page. Its title is this and the `name`."""


class Screen:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway

    def actions(self) -> Mapping[str, Action]:
        """By names that no other screen uses."""
        return {}

    def topics(self) -> Mapping[str, list[list[Any]]]:
        """For each name that the page can `follow`, the gateway's lists of observers that are told of such a change."""
        return {}

    def registry(self, caller: Caller) -> Registry:
        return self.gateway.registries.of(caller.client)
