"""How a script's file declares its description and its inputs. Reading one runs nothing."""

from __future__ import annotations

import ast
import json
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gateway.errors import ConfigError
from gateway.files import read_text

SUFFIX = ".py"
MAX_CODE_CHARS = 200_000
_F_STRING = re.compile(r"""\b(f|rf|fr)["']""", re.IGNORECASE)
_CALL = re.compile(r"""\bcall\(\s*["']([^"'\n]+)["']""")
_EXAMPLE = '{"url": {"type": "string"}, "pages": {"type": "integer", "default": 3}}'


@dataclass(frozen=True)
class Script:
    code: str
    description: str = ""
    input_schema: dict[str, Any] = field(default_factory=lambda: {"type": "object"})

    @property
    def named_tools(self) -> list[str]:
        """Those that its calls spell out. It may not reach them all, and may compute the names of others."""
        return list(dict.fromkeys(_CALL.findall(self.code)))


def read_script(path: Path) -> Script:
    """The docstring is the description, and `INPUTS` has a JSON Schema for each input."""
    try:
        if path.stat().st_size > MAX_CODE_CHARS:
            raise ConfigError(f"{path} is larger than {MAX_CODE_CHARS:,} bytes. Pass data as an input.")
        code = re.sub(r"\r\n?", "\n", read_text(path))
        tree = _declarations(code)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from None
    except SyntaxError as error:
        raise ConfigError(f"{path}, line {error.lineno or 1}: {error.msg}.") from None
    if not code.strip():
        raise ConfigError(f"{path} is empty.")
    if _constant(tree, "FORMAT", path) not in (None, 1):
        raise ConfigError(f"{path} has a FORMAT other than 1. Update the gateway.")
    return Script(code, ast.get_docstring(tree) or "", _schema_of(_constant(tree, "INPUTS", path), path))


def syntax_tree(code: str) -> ast.Module:
    """Raises SyntaxError, also for code that nests too deeply."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Such as for "\d", which works as its author meant.
            return ast.parse(code)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(f"it cannot be read as Python ({error})") from None


def _declarations(code: str) -> ast.Module:
    try:
        return syntax_tree(code)
    except SyntaxError as error:
        # Scripts may nest equal quotes in an f-string, which Python 3.11 cannot read. Declarations come before that.
        before = code.split("\n")[: error.lineno or 1]
        if not _F_STRING.search(before[-1]):
            raise
        starts = [number for number, line in enumerate(before) if re.match(r"(?!(else|elif|except|finally)\b)\w", line)]
        return syntax_tree("\n".join(before[: starts[-1] if starts else 0]))


def _constant(tree: ast.Module, name: str, path: Path) -> Any:
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(found)], value) | ast.AnnAssign(ast.Name(found), _, ast.expr() as value):
                if found == name:
                    return _literal(value, f"{path}, line {node.lineno}: {name}")
    return None


def _literal(node: ast.expr, what: str) -> Any:
    try:
        return json.loads(json.dumps(ast.literal_eval(node)))
    except (ValueError, TypeError):
        raise ConfigError(f"{what} may hold only plain values: texts, numbers, True, False and None.") from None


def _schema_of(inputs: Any, path: Path) -> dict[str, Any]:
    if inputs is None:
        return {"type": "object"}
    if isinstance(inputs, dict) and inputs.get("type") == "object":
        return inputs
    if not isinstance(inputs, dict) or not all(isinstance(one, dict) for one in inputs.values()):
        raise ConfigError(f"In {path}, INPUTS must have a JSON Schema for each input, as in {_EXAMPLE}.")
    required = [name for name, one in inputs.items() if "default" not in one]
    return {"type": "object", "properties": inputs, "required": required, "additionalProperties": False}
