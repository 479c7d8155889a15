"""The panel as one document, so that the token in its link is all that it needs."""

import base64
import functools
import hashlib
from pathlib import Path

from starlette.responses import HTMLResponse

_STATIC = Path(__file__).with_name("static")
_SCRIPTS = ("dom.js", "api.js", "form.js", "output.js", "servers.js", "tester.js", "main.js")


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
    html, style = _read("index.html"), _read("style.css")
    script = "".join(['"use strict";\n', *map(_read, _SCRIPTS)])
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; connect-src 'self'; "
        "img-src data:; media-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    )
    html = html.replace("<style></style>", f"<style>{style}</style>")
    return html.replace("<script></script>", f"<script>{script}</script>"), policy


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
