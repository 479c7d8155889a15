"""Reads the JSON files that people write, and explains what is wrong in them."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gateway.errors import ConfigError
from gateway.files import read_text

MAX_CONFIG_BYTES = 16 * 1024 * 1024


def read_document(path: Path) -> dict[str, Any]:
    """An object from TOML, or from JSON that may have comments and trailing commas, in any usual encoding."""
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise ConfigError(f"{path} is larger than {MAX_CONFIG_BYTES >> 20} MB. Is it the right file?")
        document = parse_document(read_text(path), path)
    except FileNotFoundError:
        raise ConfigError(f"There is no file at {path}. Check the path, or create the file.") from None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error
    except RecursionError:
        raise ConfigError(f"{path} nests too deeply to be read. Is it the right file?") from None
    if not isinstance(document, dict):
        raise ConfigError(f'{path} must hold one JSON object, such as {{"mcpServers": {{}}}}.')
    return document


def parse_document(text: str, path: Path) -> Any:
    if path.suffix == ".toml":
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise ConfigError(f"{path} is not valid TOML: {error}. Mend that place.") from None
    if not text.strip():
        raise ConfigError(f'{path} is empty. The smallest config is {{"mcpServers": {{}}}}.')
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg.startswith(("Invalid \\escape", "Invalid \\u")):  # JSON5 would drop the backslash of C:\Users.
            where = f"line {error.lineno}, column {error.colno}"
            raise ConfigError(f"{path}, {where}: a backslash must be doubled, or written as /.") from None
    import json5

    try:
        return json5.loads(text)
    except ValueError as error:
        match = re.fullmatch(r"<string>:(\d+) (.*) at column (\d+)", str(error), re.DOTALL)
        problem = f"line {match[1]}, column {match[3]}: {match[2][:1].lower()}{match[2][1:]}" if match else str(error)
        raise ConfigError(f"{path}, {problem}. Look for a missing comma, quote or bracket before it.") from None


def explain(error: ValidationError) -> str:
    """Names each wrong key without its value, which may be a secret."""
    problems: dict[str, str] = {}
    for problem in error.errors():
        path = [str(part) for part in problem["loc"] if not re.fullmatch(r"bool|list\[.*", str(part))]
        problems.setdefault(".".join(path), problem["msg"].removeprefix("Value error, "))
    return "; ".join(f"'{key}': {text[:1].lower()}{text[1:]}" if key else text for key, text in problems.items())
