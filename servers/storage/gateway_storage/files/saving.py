"""Saves records in a CSV, JSON or JSON Lines file."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
from gateway_storage.files.appending import SAMPLE_BYTES, addition_to
from gateway_storage.files.json_records import merge_json, merge_lines
from gateway_storage.files.root import Root, read_bytes
from gateway_storage.files.sheet import merge_csv
from gateway_storage.files.text import as_text, unicode_encoding
from gateway_storage.files.writing import append_in_place, undo_torn_append, write_atomically
from gateway_storage.locks import locked
from gateway_storage.records import Batch, Outcome, Target, Updates
from gateway_storage.settings import Settings
from gateway_storage.values import json_text

_MERGERS: dict[str, Callable[[str, Batch], tuple[str, Updates]]] = {
    "csv": merge_csv,
    "json": merge_json,
    "jsonl": merge_lines,
}


@dataclass(frozen=True)
class Encoding:
    """What the caller said about a file's bytes."""

    legacy: str | None
    """The encoding of an existing file, if that is not Unicode."""
    bom: bool | None
    """Whether a CSV file is to start with the byte-order mark. None leaves that to the file, or else the settings."""


def save_to_file(
    root: Root, target: Target, batch: Batch, encoding: Encoding, settings: Settings, deadline: Deadline
) -> Outcome:
    def merge(before: bytes) -> tuple[bytes, Updates]:
        text, codec = _decoded(before, target, batch, encoding, settings)
        text, updates = _MERGERS[target.kind](text, batch)
        return _encoded(text, codec), updates

    with root.at(target.name) as path, locked(path, deadline):
        undo_torn_append(path)
        keeps = batch.mode != "replace" and path.exists()
        size = path.stat().st_size if keeps else 0
        is_long_append = batch.mode == "append" and target.kind != "json" and size > SAMPLE_BYTES
        if is_long_append and (added := addition_to(path, lambda head: merge(head)[0])) is not None:
            _require_room(path, size + len(added), settings, deadline)
            append_in_place(path, added)
            return Outcome(str(path), Updates())
        try:
            after, updates = merge(read_bytes(path, settings.max_file_bytes, "max_file_bytes") if keeps else b"")
        except (ValueError, RecursionError) as error:
            problem = f"{path} cannot be read as {target.kind.upper()}: {error}."
            advice = "It was left as it is. Mend it, choose another file, or set mode to replace."
            raise ToolError("invalid_file", f"{problem} {advice}") from None
        _require_room(path, len(after), settings, deadline)
        write_atomically(path, after)
    return Outcome(str(path), updates)


def _require_room(path: Path, size: int, settings: Settings, deadline: Deadline) -> None:
    if size > settings.max_file_bytes:
        advice = "Start another file, or raise max_file_bytes in this server's config."
        raise ToolError("too_large", f"{path} would pass {settings.max_file_bytes:,} bytes. {advice}")
    deadline.check()


def _decoded(before: bytes, target: Target, batch: Batch, wanted: Encoding, settings: Settings) -> tuple[str, str]:
    """The file's text, and the encoding in which to write it again."""
    is_csv = target.kind == "csv"
    bom = settings.csv_bom and not before if wanted.bom is None else wanted.bom
    utf8 = "utf-8-sig" if is_csv and bom else "utf-8"
    # A NUL further down is in a cell that an earlier save wrote.
    if (found := unicode_encoding(before)) and "\0" not in (whole := before.decode(found)).partition("\n")[0]:
        if not (wanted.legacy and before and before.isascii()):  # ASCII fits the named encoding just as well.
            return whole, found if is_csv and found != "utf-8" else utf8
    elif as_text(before) is None:
        raise ValueError("it is not text")
    if wanted.legacy:
        codec = _codec(wanted.legacy)
        return before.decode(codec), codec if is_csv and not bom else utf8
    # An older encoding can only be guessed. ASCII needs no guess, since Latin-1 gives each byte back as it was.
    if is_csv and not bom and json_text(batch.records).isascii():
        return before.decode("latin-1"), "latin-1"
    problem = f"{target.name} is not UTF-8, and a guess at its encoding could spoil it, so it was left as it is."
    advice = "Name its encoding, such as cp1252 or cp1250, in the argument encoding, or save it as UTF-8."
    raise ToolError("invalid_file", f"{problem} {advice}")


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ToolError("invalid_arguments", f"{name[:50]!r} is not an encoding. Give one such as cp1252.") from None
    return codecs.lookup(name).name


def _encoded(text: str, codec: str) -> bytes:
    try:
        # JSON can hold half a surrogate pair, as an escape.
        return text.encode(codec, "backslashreplace" if codec.startswith("utf") else "strict")
    except UnicodeEncodeError as error:
        problem = f"{codec} has no {text[error.start]!r}, so nothing was saved."
        raise ToolError("invalid_records", f"{problem} Set csv_bom too, which turns the file into UTF-8.") from None
