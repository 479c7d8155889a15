"""What `save_records` is asked to do, checked before anything is written."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, Self

from gateway_common.errors import ToolError
from gateway_storage.values import json_text

Record = dict[str, Any]
Mode = Literal["append", "replace", "upsert"]
Kind = Literal["table", "collection", "csv", "json", "jsonl"]

_KIND_OF_PREFIX: dict[str, Kind] = {"table": "table", "collection": "collection"}
_KIND_OF_SUFFIX: dict[str, Kind] = {".csv": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}


class Target(NamedTuple):
    kind: Kind
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        text = text.strip()
        prefix, _, name = text.partition(":")
        if (kind := _KIND_OF_PREFIX.get(prefix.lower())) and name.strip():
            return cls(kind, name.strip())
        if kind := _KIND_OF_SUFFIX.get(PurePath(text).suffix.lower()):
            return cls(kind, text)
        if text.isidentifier():
            return cls("table", text)
        advice = "Write table:NAME, collection:NAME, or a path that ends in .csv, .json or .jsonl."
        raise ToolError("invalid_target", f"{text[:200]!r} is not a place for records. {advice}")


class Updates(NamedTuple):
    matched: int = 0
    """Records that had the key of a stored one."""
    changed: int = 0
    """Those of them that differed from it."""


class Outcome(NamedTuple):
    location: str
    updates: Updates


@dataclass(frozen=True)
class Batch:
    records: list[Record]
    mode: Mode
    key: tuple[str, ...]
    allow_wipe: bool

    @classmethod
    def checked(cls, records: list[Record], mode: Mode | None, key: str | list[str] | None, allow_wipe: bool) -> Self:
        """Records that share a key become one, in which the later values win."""
        names = tuple(dict.fromkeys(filter(None, [key] if isinstance(key, str) else key or [])))
        mode = mode or ("upsert" if names else "append")
        if mode == "upsert" and not names:
            raise ToolError("invalid_arguments", "An upsert needs key: the field that identifies a record.")
        if mode == "append" and names:
            raise ToolError("invalid_arguments", 'An append ignores keys. Leave key out, or set mode to "upsert".')
        for index, record in enumerate(records):
            _check(record, index, names)
        if names:
            merged: dict[Hashable, Record] = {}
            for record in records:
                merged.setdefault(identity(record, names), {}).update(record)
            records = list(merged.values())
        return cls(records, mode, names, allow_wipe)

    @cached_property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(name for record in self.records for name in record))

    def renamed(self, names: dict[str, str]) -> Self:
        records = [{names[name]: value for name, value in record.items()} for record in self.records]
        return replace(self, records=records, key=tuple(names.get(name, name) for name in self.key))


def _check(record: Record, index: int, key: Iterable[str]) -> None:
    if not record:
        raise ToolError("invalid_records", f"records[{index}] has no fields, so nothing was saved. Leave it out.")
    for name in key:
        if record.get(name) in (None, "") or isinstance(record[name], dict | list):
            problem = f"records[{index}] has no text or number in its key {name!r}, so nothing was saved."
            raise ToolError("invalid_records", f"{problem} Give every record one, or choose another key.")


def identity(record: Record, key: Iterable[str]) -> Hashable:
    return tuple(_comparable(record.get(name)) for name in key)


def _comparable(value: Any) -> Hashable:
    """7, 7.0 and "7" are one key, as they are once a column or a CSV file holds them."""
    if value is None or isinstance(value, str):
        return value
    return json_text(int(value) if isinstance(value, float) and value.is_integer() else value)
