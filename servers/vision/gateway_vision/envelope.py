"""The envelope around the results of analyses and captures."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from typing_extensions import TypedDict

from gateway_common.errors import ToolError

Data = TypeVar("Data")


class Envelope(TypedDict, Generic[Data]):
    ok: bool
    data: Data
    warnings: list[str]
    meta: dict[str, Any]


@dataclass
class Report:
    """What a call gathers beside its data."""

    warnings: list[str] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)

    def around(self, data: Data) -> Envelope[Data]:
        meta = {**self.meta, "duration_ms": round((time.monotonic() - self.started) * 1000), "untrusted": True}
        return {"ok": True, "data": data, "warnings": self.warnings, "meta": meta}


@contextmanager
def reporting() -> Iterator[Report]:
    """A failure inside carries `ok: false` and the warnings so far."""
    report = Report()
    try:
        yield report
    except ToolError as error:
        error.details.update(ok=False, warnings=report.warnings, meta=report.meta)
        raise
