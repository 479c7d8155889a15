"""The life of an instance as plain functions: its states, when it may start again, and when it is idle."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

FAILED_AFTER = 5
FIRST_BACKOFF_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 60.0


class State(StrEnum):
    """As code, logs, the CLI and the docs name them. The first four are a server's, which has no instance yet."""

    DISABLED = "disabled"
    NEEDS_SETUP = "needs_setup"
    NOT_INSTALLED = "not_installed"
    INSTALLING = "installing"
    STOPPED = "stopped"
    STARTING = "starting"
    RUNNING = "running"
    STOPPING = "stopping"
    BACKOFF = "backoff"
    FAILED = "failed"


class Event(Enum):
    START = auto()
    READY = auto()
    FAIL = auto()
    """It crashed, or did not come up."""
    STOP = auto()
    """It is being ended, through no fault of its own."""
    EXIT = auto()
    """Nothing is left of its process."""
    RESET = auto()
    """It has answered a call, or a person has restarted it, so its earlier failures no longer count."""


AT_REST = (State.STOPPED, State.BACKOFF, State.FAILED)


@dataclass(frozen=True, slots=True)
class Lifecycle:
    state: State = State.STOPPED
    failures: int = 0
    """Crashes and failed starts in a row."""
    retry_at: float = -math.inf

    def after(self, event: Event, now: float) -> Lifecycle:
        match event:
            case Event.START if self.state in AT_REST:
                return replace(self, state=State.STARTING)
            case Event.READY if self.state is State.STARTING:
                return replace(self, state=State.RUNNING)
            case Event.FAIL if self.state not in AT_REST:
                return Lifecycle(State.STOPPING, self.failures + 1, now + backoff_seconds(self.failures + 1))
            case Event.STOP if self.state not in AT_REST:
                return replace(self, state=State.STOPPING)
            case Event.EXIT if self.state not in AT_REST:
                return replace(self, state=_state_at_rest(self.failures))
            case Event.RESET:
                return Lifecycle(State.STOPPED if self.state in AT_REST else self.state)
        raise ValueError(f"An instance that is {self.state} cannot {event.name.lower()}.")

    def pause(self, now: float) -> float:
        """The seconds until it may start again."""
        return max(0.0, self.retry_at - now)


def backoff_seconds(failures: int) -> float:
    """The pause after this many crashes or failed starts in a row. One alone costs nothing."""
    return 0.0 if failures <= 1 else min(FIRST_BACKOFF_SECONDS * 2.0 ** min(failures - 2, 20), MAX_BACKOFF_SECONDS)


def _state_at_rest(failures: int) -> State:
    if not failures:
        return State.STOPPED
    return State.BACKOFF if failures < FAILED_AFTER else State.FAILED


@dataclass(slots=True)
class Usage:
    """When an instance was last used, and so when it is idle."""

    used_at: float = -math.inf
    linger: float | None = None
    """Set while it has only been started to be listed. It is then kept this long, and not for `idleTimeout`."""

    def note(self, now: float, linger: float | None = None) -> None:
        has_had_a_call = self.used_at > -math.inf and self.linger is None
        if linger is None or not has_had_a_call:
            self.used_at, self.linger = now, linger

    def idle_at(self, started_at: float, idle_timeout: float) -> float:
        if not idle_timeout:
            return math.inf
        return max(self.used_at, started_at) + min(idle_timeout, math.inf if self.linger is None else self.linger)
