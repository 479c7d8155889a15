"""Halves the messages that a call costs in a script which does one thing at a time.

Monty pauses once at a `call` and again at its `await`. Where nothing else could run meanwhile, the `await` is blanked
out, and the first pause is answered with the tool's value.
"""

from __future__ import annotations

import ast
import re
from itertools import accumulate

_CONCURRENT = re.compile(r"gather|create_task|ensure_future")
_AWAITED_CALL = re.compile(rb"await +(?=call\()")


def without_awaits(code: str, tree: ast.Module) -> tuple[bytes, set[int]]:
    """The code in UTF-8, and the offsets of the calls that must now block. Every place in it stays where it was."""
    encoded, blocking = bytearray(code.encode(errors="replace")), set()
    if not _CONCURRENT.search(code) and not any(map(_takes_the_name, ast.walk(tree))):
        starts = [0, *accumulate(len(line) + 1 for line in encoded.split(b"\n"))]
        for node in ast.walk(tree):
            match node:
                case ast.Await(ast.Call(ast.Name("call"))):
                    start = starts[node.lineno - 1] + node.col_offset
                    if found := _AWAITED_CALL.match(encoded, start):
                        # `call` moves up and its bracket stays, since blanks before it might change the indentation.
                        encoded[start : found.end() + len(b"call")] = b"call".ljust(found.end() - start + len(b"call"))
                        blocking.add(start)
    return bytes(encoded), blocking


def _takes_the_name(node: ast.AST) -> bool:
    """Whether the script has a `call` of its own."""
    if isinstance(node, ast.Name):
        return node.id == "call" and not isinstance(node.ctx, ast.Load)
    return any(getattr(node, field, None) == "call" for field in ("name", "arg", "asname", "rest"))
