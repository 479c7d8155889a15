"""An entry of the activity, and the ways to ask for some."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from gateway.protocol.codec import Json, loads, without
from gateway.stores.tokens import caller_name

Kind = Literal["call", "install", "approval", "restart", "config", "gap"]
Grouping = Literal["tool", "run"] | int
"""A field, or the seconds of a period. A period's key is the time at which it begins."""

SUCCESSES = ("ok", "cached")
UNANSWERED = "input_required"
"""The server has asked the client something. The entry is replaced when the client repeats the call."""
NO_FAILURES = (*SUCCESSES, UNANSWERED)


class Entry(NamedTuple):
    """A row of the store."""

    id: str
    time: float
    """When it began."""
    kind: Kind
    client: str
    project: str
    caller: str
    """The identity of the owner, or of the holder of a token."""
    server: str
    tool: str
    """For what is not a call, its kind."""
    outcome: str
    seconds: float
    result_chars: int
    run: str | None
    """The id of the workflow's or script's call that this is a step of."""
    details: str | None = None
    """A JSON object with the fields that only some entries have."""

    @property
    def has_failed(self) -> bool:
        return self.outcome not in NO_FAILURES

    def as_json(self) -> Json:
        fields = self._asdict() | {
            "time": datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds"),
            "project": self.project or None,
            "caller": caller_name(self.caller),
            "seconds": round(self.seconds, 4),
        }
        details: Json = loads(self.details or "{}")
        return without(fields, "details") | details


@dataclass(frozen=True)
class Filter:
    """An entry must fit every field that is set."""

    server: str | None = None
    client: str | None = None
    failed: bool = False
    caller: str | None = None
    text: str | None = None
    """Occurs in the tool's name, the project, the outcome, the arguments or the result."""
    since: float | None = None
    id: str | None = None
    run: str | None = None
    without_steps: bool = False
    """Leaves out the steps of the runs that have ended, and so have an entry to stand for them."""


EVERYTHING = Filter()


class Page(NamedTuple):
    entries: list[Entry]
    """Oldest first."""
    cursor: int
    """As `after` of the next read, it gives what was written since."""
    has_older: bool


class Totals(NamedTuple):
    """Of the calls that have the same `key`, such as their tool."""

    key: str
    calls: int
    failures: int
    seconds: float
    slowest: float
    result_chars: int
