"""Adds to an error that a sandbox may have caused what that sandbox allows."""

import re

from gateway.errors import RpcError
from gateway.processes.sandbox.report import explain
from gateway.protocol.codec import Json
from gateway.protocol.content import blocks_of, text_of
from gateway.settings.sandbox import Policy

SEARCHED_CHARS = 20_000
_DENIED = re.compile(r"EACCES|EPERM|EROFS|permission|not permitted|denied|read-?only|unable to open", re.IGNORECASE)
_CUT_OFF = re.compile(
    r"connect|resol(ve|ution)|getaddrinfo|EAI_AGAIN|ENOTFOUND|unreach|ECONN|network|fetch failed|proxy|tunnel"
    r"|allowlist|\b403\b|name .* not (found|known)",
    re.IGNORECASE,
)


def explained_result(result: Json, server: str, policy: Policy) -> Json:
    """The line is part of the error's own text, so that the command line and programs show it too."""
    if line := _line_for(text_of(result), server, policy):
        return {**result, "content": [*blocks_of(result), {"type": "text", "text": line}]}
    return result


def explained_error(error: RpcError, server: str, policy: Policy) -> RpcError:
    line = _line_for(error.message, server, policy)
    return RpcError(error.code, f"{error.message}\n{line}", error.data) if line else error


def _line_for(text: str, server: str, policy: Policy) -> str | None:
    start = text[:SEARCHED_CHARS]
    is_denial = _DENIED.search(start) or (policy.network is not True and _CUT_OFF.search(start))
    return f"That may be the sandbox of server {server!r}. {explain(policy)}" if is_denial else None
