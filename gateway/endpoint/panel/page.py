"""The panel as one document, so that the token in its link is all that it needs, and one hash covers all its code."""

import base64
import functools
import hashlib
import posixpath
import re
from graphlib import TopologicalSorter
from pathlib import Path

from starlette.responses import HTMLResponse

_STATIC = Path(__file__).with_name("static")
_INCLUDE = re.compile(r"<!-- include (\S+) -->")
# The only forms of `import` and `export` that the scripts may use.
_IMPORT = re.compile(r'^import (\{[\w\s,]*\}) from "(.+?)";', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:const|class|function|async function)\*? (\w+))", re.MULTILINE)


def page(status: int) -> HTMLResponse:
    """It holds no data. With any status it runs, and takes the token that its tab remembers."""
    html, policy = _assembled()
    headers = {
        "content-security-policy": policy,
        "referrer-policy": "no-referrer",
        "x-content-type-options": "nosniff",
        "cache-control": "no-store",
    }
    return HTMLResponse(html, status, headers)


@functools.cache
def _assembled() -> tuple[str, str]:
    html = _INCLUDE.sub(lambda match: _read(match[1]), _read("index.html"))
    style = _read("shell/style.css") + "".join(map(_read, sorted(_STATIC.glob("*/screen.css"))))
    script = _linked("main.js")
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; connect-src 'self'; "
        "img-src data:; media-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    )
    html = html.replace("<style></style>", f"<style>{style}</style>")
    return html.replace("<script></script>", f"<script>{script}</script>"), policy


def _linked(entry: str) -> str:
    """A module and all that it imports as one script, in which each keeps its own scope."""
    code: dict[str, str] = {}
    imports: dict[str, list[str]] = {}
    unread = [entry]
    while unread:
        if (name := unread.pop()) not in code:
            code[name], imports[name] = _as_function(name)
            unread += imports[name]
    in_order = TopologicalSorter(imports).static_order()
    return "".join(['"use strict";\nconst modules = {};\n', *(code[name] for name in in_order)])


def _as_function(name: str) -> tuple[str, list[str]]:
    """The module as a statement that runs it and keeps its exports, and the modules that must have run before."""
    source, imported = _read(name), []

    def take(match: re.Match[str]) -> str:
        imported.append(posixpath.normpath(posixpath.join(posixpath.dirname(name), match[2])))
        return f'const {match[1]} = modules["{imported[-1]}"];'

    exports = ", ".join(match[2] for match in _EXPORT.finditer(source))
    body = _EXPORT.sub(r"\1", _IMPORT.sub(take, source))
    return f'modules["{name}"] = (() => {{\n{body}return {{ {exports} }};\n}})();\n', imported


def _read(name: str | Path) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
