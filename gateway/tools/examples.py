"""Examples that people saved, in one readable file for each tool."""

from __future__ import annotations

import json
import logging
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from gateway.errors import CallError, Code, ConfigError
from gateway.files import file_name, read_text, write_atomically
from gateway.protocol.codec import Json, dumps_text

logger = logging.getLogger(__name__)

# Models read these with every description of the tool.
MAX_EXAMPLES = 20
MAX_INPUT_CHARS = 10_000
MAX_OUTPUT_CHARS = 2000


class _File(BaseModel):
    format: Literal[1] = 1
    tool: str
    examples: list[Json] = []


class Examples:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def by_tool(self) -> dict[str, list[Json]]:
        found = {}
        for path in self._folder.glob("*.json"):
            try:
                stored = _read(path)
                found[stored.tool] = stored.examples
            except ConfigError as error:
                logger.warning("%s", error)
        return found

    def add(self, tool: str, arguments: Json, output: Any) -> None:
        if len(dumps_text(arguments)) > MAX_INPUT_CHARS:
            raise CallError(
                Code.TOO_LARGE, f"An example's input may have {MAX_INPUT_CHARS:,} characters. Try a smaller one."
            )
        if len(text := output if isinstance(output, str) else dumps_text(output)) > MAX_OUTPUT_CHARS:
            output = f"{text[:MAX_OUTPUT_CHARS]}…"
        self._replace(tool, arguments, [{"input": arguments, "output": output}])

    def remove(self, tool: str, arguments: Json) -> None:
        self._replace(tool, arguments, [])

    def _replace(self, tool: str, arguments: Json, new: list[Json]) -> None:
        from filelock import FileLock

        path = self._folder / f"{file_name(tool)}.json"
        with FileLock(self._folder.parent / "locks" / "examples.lock"):
            stored = _read(path) if path.exists() else _File(tool=tool)
            stored.examples = [example for example in stored.examples if example.get("input") != arguments] + new
            if new and len(stored.examples) > MAX_EXAMPLES:
                raise CallError(Code.TOO_LARGE, f"A tool may have {MAX_EXAMPLES} saved examples. Remove one first.")
            write_atomically(path, json.dumps(stored.model_dump(), indent=2).encode())


def _read(path: Path) -> _File:
    try:
        return _File.model_validate(json.loads(read_text(path)))
    except (OSError, ValueError):
        raise ConfigError(f"The examples in {path} are damaged, or from a newer gateway. Mend or remove it.") from None
