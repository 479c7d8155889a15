"""Lets a filter or a projection read the workflow's names, as in `rows[?price > inputs.min]`.

In JMESPath, a name there is always a key of the item. That comes first here too: the expression is evaluated as usual,
and again with the workflow's value for each name that no item turned out to have.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from jmespath.visitor import TreeInterpreter

from gateway.protocol.codec import Json
from gateway.queries import CHAINS, OPTIONS, Node, Query, children_of, explained, paths_of

# Each item may read a whole outer list, which would square the work.
MAX_WEIGHT_READ = 2_000_000_000
_FREE_STEPS = 50_000
_STEPS_PER_WEIGHT = 10


class ScopedQuery:
    def __init__(self, query: Query) -> None:
        self._query = query
        self._reads = dict(_inner_reads(query.tree))
        """By the id of each node that may mean an outer name, the path that it starts with."""

    def paths(self) -> set[tuple[str, ...]]:
        """Those that certainly mean the workflow's names."""
        return self._query.paths() | {path for path in self._reads.values() if path[0] == "inputs" and path[1:]}

    def search(self, scope: Json, weigh: Callable[[Any], int]) -> Any:
        if not (names := {node: path[0] for node, path in self._reads.items() if path[0] in scope}):
            return self._query.search(scope)
        return _Interpreter(scope, names, weigh).evaluate(self._query.tree)


class _Interpreter(TreeInterpreter):
    def __init__(self, scope: Json, names: dict[int, str], weigh: Callable[[Any], int]) -> None:
        super().__init__(OPTIONS)
        self._scope = scope
        self._names = names
        self._weigh = weigh
        self._missing: dict[int, Node] = {}
        self._settled: set[int] = set()
        self._bound: dict[int, tuple[Any, int]] = {}
        self._weight_left = MAX_WEIGHT_READ
        self._steps = 0

    def evaluate(self, node: Node) -> Any:
        while True:
            try:
                with explained():
                    found = self.visit(node, self._scope)
            except ValueError:  # Such as for the null in contains(wanted, id).
                if not self._bind_missing():
                    raise
            else:
                if not self._bind_missing():
                    return found

    def visit(self, node: Any, value: Any) -> Any:
        if self._bound:
            self._count_step()
        if (key := id(node)) in self._bound:
            outer, weight = self._bound[key]
            self._weight_left -= weight
            return outer
        if key in self._names and key not in self._settled:
            self._missing[key] = node
            if isinstance(value, dict) and self._names[key] in value:
                self._settled.add(key)
                del self._missing[key]
        return super().visit(node, value)

    def _bind_missing(self) -> bool:
        """Whether there was a name that no item has."""
        missing, self._missing = self._missing, {}
        self._settled.update(missing)
        for key, node in missing.items():
            outer = self.evaluate(node)
            self._bound[key] = outer, self._weigh(outer)
        return bool(missing)

    def _count_step(self) -> None:
        self._steps += 1
        if self._weight_left < 0 or (self._steps > _FREE_STEPS and self._steps > self._most_steps):
            raise ValueError("it reads too much for each item; use a script")

    @cached_property
    def _most_steps(self) -> int:
        return _STEPS_PER_WEIGHT * self._weigh(self._scope)


def _inner_reads(node: Node) -> Iterator[tuple[int, tuple[str, ...]]]:
    children = children_of(node)
    inner = children if node["type"] == "expref" else children[1:] if node["type"] in CHAINS else []
    for part in inner:
        heads = list(_heads(part))
        is_condition = node["type"] == "filter_projection" and part is children[-1]
        if heads and heads[0][0] is part and not is_condition:  # As in rows[].title, which only ever means the key.
            continue
        for head, path in heads:
            # An expression that reads nothing else of its item, as in rows[?error], means the key, too.
            if path[0] == "inputs" or _reads_item(part) or any(other[0] != path[0] for _, other in heads):
                yield id(head), path
    for child in children:
        yield from _inner_reads(child)


def _heads(node: Node) -> Iterator[tuple[Node, tuple[str, ...]]]:
    """The longest chains, such as `inputs.rows[0].id`, that start with a name and are applied to the same value."""
    first = node
    while first["type"] in CHAINS:
        first = children_of(first)[0]
    if first["type"] == "field":
        yield node, min(paths_of(node))
    elif node["type"] != "expref":
        for child in children_of(node)[: 1 if node["type"] in CHAINS else None]:
            yield from _heads(child)


def _reads_item(node: Node) -> bool:
    """Through `@`, or an index such as `[0]`."""
    children = [] if node["type"] == "expref" else children_of(node)[: 1 if node["type"] in CHAINS else None]
    return node["type"] in ("current", "identity") or any(map(_reads_item, children))
