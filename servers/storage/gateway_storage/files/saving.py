"""Saves records in a CSV, JSON or JSON Lines file."""

from collections.abc import Callable

from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
from gateway_storage.files.json_records import merge_json, merge_lines
from gateway_storage.files.root import Root, read_bytes, write_atomically
from gateway_storage.files.sheet import merge_csv
from gateway_storage.files.text import as_text, unicode_encoding
from gateway_storage.locks import locked
from gateway_storage.records import Batch, Outcome, Target
from gateway_storage.settings import Settings
from gateway_storage.values import json_text

_MERGERS: dict[str, Callable[[str, Batch], tuple[str, int]]] = {
    "csv": merge_csv,
    "json": merge_json,
    "jsonl": merge_lines,
}


def save_to_file(root: Root, target: Target, batch: Batch, settings: Settings, deadline: Deadline) -> Outcome:
    with root.at(target.name) as path, locked(path, deadline):
        keeps = batch.mode != "replace" and path.exists()
        before = read_bytes(path, settings.max_file_bytes, "max_file_bytes") if keeps else b""
        try:
            text, encoding = _decoded(before, target, batch, settings)
            text, updated = _MERGERS[target.kind](text, batch)
        except (ValueError, RecursionError) as error:
            problem = f"{path} cannot be read as {target.kind.upper()}: {error}."
            advice = "It was left as it is. Mend it, choose another file, or set mode to replace."
            raise ToolError("invalid_file", f"{problem} {advice}") from None
        after = text.encode(encoding, "backslashreplace")  # JSON can hold half a surrogate pair, as an escape.
        if len(after) > settings.max_file_bytes:
            advice = "Start another file, or raise max_file_bytes in this server's config."
            raise ToolError("too_large", f"{path} would pass {settings.max_file_bytes:,} bytes. {advice}")
        deadline.check()
        write_atomically(path, after)
    return Outcome(str(path), len(batch.records) - updated, updated)


def _decoded(before: bytes, target: Target, batch: Batch, settings: Settings) -> tuple[str, str]:
    """The file's text, and the encoding in which to write it again."""
    is_csv = target.kind == "csv"
    if not before:
        return "", "utf-8-sig" if is_csv and settings.csv_bom else "utf-8"
    # A NUL further down is in a cell that an earlier save wrote.
    if (encoding := unicode_encoding(before)) and "\0" not in (whole := before.decode(encoding)).partition("\n")[0]:
        return whole, encoding if is_csv else "utf-8"
    if (text := as_text(before)) is None:
        raise ValueError("it is not text")
    # An older encoding can only be guessed. ASCII needs no guess, since Latin-1 gives each byte back as it was.
    if is_csv and json_text(batch.records).isascii():
        return before.decode("latin-1"), "latin-1"
    if "\ufffd" in text:
        raise ValueError("it mixes encodings, so save it as UTF-8")
    return text, "utf-8-sig" if is_csv else "utf-8"  # The mark tells a spreadsheet of the change.
