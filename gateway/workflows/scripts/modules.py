"""What scripts get beyond Monty's own library: `urllib.parse`, `html`, and a few names that need no import."""

from __future__ import annotations

import html
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib import parse

from gateway.workflows.expressions import weight_of
from gateway.workflows.scripts.values import as_json

# These functions run in the gateway, outside the script's limit of memory. urlencode() can square its input.
_MAX_URL_WEIGHT = 200_000
_MAX_TEXT_WEIGHT = 10_000_000

HOST_MODULE = "gateway_host"
_AS_THEY_ARE = "parse_qs parse_qsl quote quote_plus unquote unquote_plus urldefrag urlencode urljoin".split()  # noqa: SIM905

PRELUDE = """
import asyncio, json, re
from urllib.parse import parse_qs, quote, unquote, urlencode, urljoin, urlparse, urlsplit

_next = next

def next(items, *default):
    # Monty makes a list of a generator expression.
    if isinstance(items, list):
        return items.pop(0) if items else _next(iter(items), *default)
    return _next(items, *default)
"""

# The results of urlparse() have methods, which only a class inside the sandbox can offer.
_URLLIB_PARSE = f"""
import {HOST_MODULE} as _host
from {HOST_MODULE} import {", ".join(_AS_THEY_ARE)}

class _Parts:
    def __init__(self, parts):
        self._parts = parts
        for name, value in (parts | _host.authority(parts["netloc"])).items():
            setattr(self, name, value)

    def __iter__(self):
        return iter(list(self._parts.values()))

    def __getitem__(self, place):
        return tuple(self._parts.values())[place]

    def _replace(self, **changes):
        return _Parts(self._parts | changes)

    def geturl(self):
        return urlunparse(self) if "params" in self._parts else urlunsplit(self)

def urlparse(*arguments, **options):
    return _Parts(_host.urlparse(*arguments, **options))

def urlsplit(*arguments, **options):
    return _Parts(_host.urlsplit(*arguments, **options))

def urlunparse(parts):
    return _host.urlunparse(list(parts))

def urlunsplit(parts):
    return _host.urlunsplit(list(parts))
"""

SOURCES = {
    "/urllib/__init__.py": "",
    "/urllib/parse.py": _URLLIB_PARSE,
    "/html.py": f"from {HOST_MODULE} import escape, unescape",
}
"""By the path at which Monty looks for a module."""


def host_functions() -> dict[str, Callable[..., Any]]:
    of_urls = {name: getattr(parse, name) for name in (*_AS_THEY_ARE, "urlunparse", "urlunsplit")} | {
        "urlparse": lambda *arguments, **options: parse.urlparse(*arguments, **options)._asdict(),
        "urlsplit": lambda *arguments, **options: parse.urlsplit(*arguments, **options)._asdict(),
        "authority": _authority,
    }
    return {name: partial(_bounded, function, _MAX_URL_WEIGHT) for name, function in of_urls.items()} | {
        function.__name__: partial(_bounded, function, _MAX_TEXT_WEIGHT) for function in (html.escape, html.unescape)
    }


def _bounded(function: Callable[..., Any], most: int, /, *arguments: Any, **options: Any) -> Any:
    if weight_of(as_json([arguments, options])) > most:
        raise ValueError(f"this function takes at most {most:,} characters")
    return function(*arguments, **options)


def _authority(netloc: str) -> dict[str, Any]:
    parts = parse.SplitResult("", netloc, "", "", "")
    try:
        port = parts.port
    except ValueError:  # Python raises this only for a script that asks for the port.
        port = None
    return {"hostname": parts.hostname, "port": port, "username": parts.username, "password": parts.password}
