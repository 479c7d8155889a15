"""What people and models write that Monty cannot run, and what to write in its place."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from gateway.errors import CallError, Code

MODULES = (
    "asyncio base64 bisect collections copy csv dataclasses datetime decimal fnmatch functools hashlib html itertools "
    "json math os.path random re statistics time tomllib typing unicodedata urllib.parse"
)
_AWAIT = "Write `await call(...)`."
_CATCH = "Catch errors inside an `async def`, and gather calls of that."
_CODE = "A failed call raises RuntimeError('code: message'), so its code is str(error).partition(':')[0]."
_ADVICE = {
    r"'coroutine' object": _AWAIT,
    r"No module named": f"There are only: {MODULES}. For anything else, call a tool.",
    r"^PermissionError|not supported in this environment": "A script has no files or variables. Call a tool.",
    r"gather\(\) does not": _CATCH,
    r"'RuntimeError' object has no attribute|name '(Call|Tool)Error'": _CODE,
    r"module 'asyncio' has no|async context": "Use asyncio.gather, which limits how many calls run at once by itself.",
    r"yield": "Build a list.",
    r"'del' statement": "Use .pop().",
    r"callable replacement": "Loop over re.finditer().",
    r"subclassing '\w*(Exception|Error)'": "Raise a built-in exception, such as ValueError.",
    r"method decorators": "Use a plain method or function.",
    r"OrderedDict": "A dict keeps its order.",
    r"type object 'str' has no": "Use a lambda, such as `lambda text: text.lower()`.",
    r"utcnow": "Use datetime.now(timezone.utc).",
    r"module 'sys' has no attribute 'exit'": "Use `return`, also outside a function.",
    r"name '(true|false|null)'": "Python has True, False and None.",
}


class ScriptError(Exception):
    """A script ended with an error. `line` is None for its value. Unless `is_exact`, it was last seen there."""

    def __init__(self, line: int | None, code: str, message: str, *, is_exact: bool = True) -> None:
        self.line = line
        self.is_exact = is_exact
        self.error = CallError(code, message)


def with_advice(problem: str) -> str:
    advice = next((advice for pattern, advice in _ADVICE.items() if re.search(pattern, problem[:300])), None)
    return f"{problem.rstrip('.')}. {advice}" if advice else problem


def refuse_late_failures(tree: ast.Module) -> None:
    """Raises ScriptError for a mistake that would show only after calls were made, or never."""
    for line, problem in sorted(_late_failures(tree)):
        raise ScriptError(line, Code.INVALID_ARGUMENTS, problem)


def _late_failures(tree: ast.Module) -> Iterator[tuple[int, str]]:
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Call(ast.Name("call"))):
                yield node.lineno, f"Nothing waits for this call. {_AWAIT}"
            case ast.Call(ast.Attribute(ast.Name("asyncio"), "gather"), _, [ast.keyword("return_exceptions")]):
                yield node.lineno, f"gather() has no return_exceptions. {_CATCH}"
            case ast.ExceptHandler(name=str(caught)):
                for part in ast.walk(node):
                    match part:
                        case ast.Attribute(ast.Name(name), "code" | "message") if name == caught:
                            yield part.lineno, f"An error has no .{part.attr}. {_CODE}"
