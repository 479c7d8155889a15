"""Metrics for Prometheus. They are gathered anew for each caller, who sees only what the profile allows."""

from __future__ import annotations

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import SimpleNamespace

from gateway.calls.record import CallRecord
from gateway.context import Caller
from gateway.core import Gateway
from gateway.runtime.instance import Instance
from gateway.settings.specs import ServerSpec
from gateway.settings.variables import map_texts
from gateway.text import well_formed

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, float("inf"))

Sample = tuple[str, Mapping[str, str], float]
"""A suffix for the family's name, labels, and the value."""


class Metrics:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._calls: Counter[tuple[str, str, str]] = Counter()
        self._buckets: dict[str, list[int]] = defaultdict(lambda: [0] * len(BUCKETS))
        self._seconds: dict[str, float] = defaultdict(float)
        gateway.pipeline.record.observers.append(self._count)

    def close(self) -> None:
        self._gateway.pipeline.record.observers.remove(self._count)

    def text(self, caller: Caller) -> bytes:
        """Of the servers and tools that the caller may know of."""
        from prometheus_client import Metric, generate_latest  # Slow to load, and most gateways are never scraped.

        families = []
        for name, kind, meaning, samples in self._families(caller):
            families.append(family := Metric(f"gateway_{name.removesuffix('_total')}", meaning, kind))
            for suffix, labels, value in samples:
                if caller.may_see(labels["server"]):
                    family.add_sample(f"gateway_{name}{suffix}", map_texts(labels, well_formed), value)
        return generate_latest(SimpleNamespace(collect=lambda: families))

    def _families(self, caller: Caller) -> Iterator[tuple[str, str, str, Iterable[Sample]]]:
        slots, cache = self._gateway.pipeline.slots, self._gateway.pipeline.cache

        supervisor = self._gateway.supervisor
        specs = [server.spec for server in self._gateway.registries.of(caller.client).servers.values()]

        def each(value: Callable[[ServerSpec], int]) -> list[Sample]:
            return [("", {"server": spec.name}, value(spec)) for spec in specs]

        def total(value: Callable[[Instance], int]) -> list[Sample]:
            return each(lambda spec: sum(map(value, supervisor.instances_of(spec))))

        def is_up(spec: ServerSpec) -> int:
            return int(any(instance.open_link for instance in supervisor.instances_of(spec)))

        yield "calls_total", "counter", "Tool calls, by how they ended.", self._outcomes(caller)
        yield "call_duration_seconds", "histogram", "From the request to the result.", self._durations()
        yield "calls_in_flight", "gauge", "Calls at the server.", total(lambda one: slots.load(one)[0])
        yield "queue_length", "gauge", "Calls that wait for a slot.", total(lambda one: slots.load(one)[1])
        yield "cache_hits_total", "counter", "Answered from the cache.", each(lambda spec: cache.hits[spec.name])
        yield "cache_misses_total", "counter", "Not found in it.", each(lambda spec: cache.misses[spec.name])
        yield "server_up", "gauge", "Whether it is running.", each(is_up)
        yield "server_starts_total", "counter", "All starts.", each(lambda spec: supervisor.starts[spec.qualified_name])
        yield (
            "server_restarts_total",
            "counter",
            "Starts after a failure.",
            each(lambda spec: supervisor.restarts[spec.qualified_name]),
        )

    def _outcomes(self, caller: Caller) -> Iterator[Sample]:
        for (server, tool, outcome), count in self._calls.items():
            if caller.may_use(tool):
                yield "", {"server": server, "tool": tool, "outcome": outcome}, count

    def _count(self, record: CallRecord) -> None:
        self._calls[record.server, record.tool, record.outcome] += 1
        self._buckets[record.server][bisect.bisect_left(BUCKETS, record.seconds)] += 1
        self._seconds[record.server] += record.seconds

    def _durations(self) -> Iterator[Sample]:
        for server, counts in self._buckets.items():
            for bound, count in zip(BUCKETS, itertools.accumulate(counts), strict=True):
                yield "_bucket", {"server": server, "le": str(bound).replace("inf", "+Inf")}, count
            yield "_sum", {"server": server}, self._seconds[server]
            yield "_count", {"server": server}, sum(counts)
