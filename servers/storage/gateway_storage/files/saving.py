"""Saves records in a CSV, JSON or JSON Lines file."""

import json
from collections.abc import Callable
from typing import Any

from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
from gateway_storage.files.root import Root, read_bytes, write_atomically
from gateway_storage.files.sheet import merge_csv
from gateway_storage.files.text import as_text, unicode_encoding
from gateway_storage.locks import locked
from gateway_storage.records import Batch, Outcome, Target, identity, upsert
from gateway_storage.settings import Settings
from gateway_storage.values import json_text


def save_to_file(root: Root, target: Target, batch: Batch, settings: Settings, deadline: Deadline) -> Outcome:
    with root.at(target.name) as path, locked(path, deadline):
        keeps = batch.mode != "replace" and path.exists()
        before = read_bytes(path, settings.max_file_bytes, "max_file_bytes") if keeps else b""
        try:
            if (text := as_text(before)) is None:
                raise ValueError("it is not text")
            text, updated = _MERGERS[target.kind](text, batch)
        except (ValueError, RecursionError) as error:
            advice = "It was left as it is. Mend it, choose another file, or set mode to replace."
            raise ToolError("invalid_file", f"{path} is not {target.kind.upper()}: {error}. {advice}") from None
        after = text.encode(_encoding(target, before, settings))
        if len(after) > settings.max_file_bytes:
            advice = "Start another file, or raise max_file_bytes in this server's config."
            raise ToolError("too_large", f"{path} would pass {settings.max_file_bytes:,} bytes. {advice}")
        deadline.check()
        write_atomically(path, after)
    return Outcome(str(path), len(batch.records) - updated, updated)


def _encoding(target: Target, before: bytes, settings: Settings) -> str:
    if target.kind != "csv":
        return "utf-8"
    if before:  # An older encoding cannot hold every character. The mark tells a spreadsheet of the change.
        return unicode_encoding(before) or "utf-8-sig"
    return "utf-8-sig" if settings.csv_bom else "utf-8"


def _merge_json(text: str, batch: Batch) -> tuple[str, int]:
    items = json.loads(text) if text.strip() else []
    if not isinstance(items, list):
        raise ValueError("it does not hold a list of records")
    updated = _merge(items, batch)
    return json.dumps(items, ensure_ascii=False, indent=2) + "\n", updated


def _merge_lines(text: str, batch: Batch) -> tuple[str, int]:
    items = []
    for number, line in enumerate(text.split("\n"), 1):  # Not splitlines, which also cuts inside JSON strings.
        try:
            items += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise ValueError(f"{error.msg} in line {number}") from None
    updated = _merge(items, batch)
    return "".join(json_text(item) + "\n" for item in items), updated


def _merge(items: list[Any], batch: Batch) -> int:
    if batch.mode == "upsert":
        return upsert(items, batch.records, lambda item: identity(item, batch.key) if isinstance(item, dict) else None)
    items += batch.records
    return 0


_MERGERS: dict[str, Callable[[str, Batch], tuple[str, int]]] = {
    "csv": merge_csv,
    "json": _merge_json,
    "jsonl": _merge_lines,
}
