"""What an entry needs installed: read from its `package`, or from its `npx` or `uvx` line. Never guessed."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gateway.errors import ConfigError
from gateway.files import digest, stamp

NPMRC = ".npmrc"
_NPM_NAME = re.compile(r"((?:@[\w.-]+/)?\w[\w.-]*)(?:@([^/:]*))?")
_PYPI_NAME = re.compile(r"([A-Za-z0-9][\w.-]*)(\[[\w.,\s-]*\])?\s*([<>=!~@].*)?")
_WRAPPERS = {"env", "sh", "bash", "zsh", "fish", "cmd", "powershell", "pwsh", "wsl", "sudo"}
# Options before a subcommand, as in `uv --directory x run`.
_OPTIONS = r"(?: -\S+(?: [^\s-]\S*)?){0,20}"
_DOWNLOADS = (
    r"(?:npx|uvx|bunx|pnpx|pnx|dnx"
    rf"|(?:pnpm|yarn){_OPTIONS} dlx|(?:bun|npm){_OPTIONS} (?:x|exec)|(?:uv(?:{_OPTIONS} tool)?|pipx|pixi){_OPTIONS} run"
    rf"|(?:docker|podman|nerdctl)(?:-compose|{_OPTIONS} (?:container|compose))?{_OPTIONS} (?:run|up)"
    r"|deno(?: \S+){0,20} (?:npm|jsr|https?):\S+|go run \S+@\S+)(?: |$)"
)
_LAUNCHER = re.compile(_DOWNLOADS)
_WRAPPED_LAUNCHER = re.compile(rf"(?<![\w.-]){_DOWNLOADS}")


class Kind(StrEnum):
    BUNDLED = "bundled"
    PYPI = "pypi"
    NPM = "npm"
    LAUNCHER = "launcher"
    """A line that downloads what it runs, and that the gateway cannot translate. It runs as written."""


@dataclass(frozen=True)
class Package:
    kind: Kind
    spec: str
    extras: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()
    python: str | None = None
    index: tuple[str, ...] = ()
    """The settings of its entry and its project that choose where it comes from, each as `name=value`."""
    npmrc: Path | None = None
    """Where its project's settings for npm are, if it has any."""

    @property
    def name(self) -> str | None:
        """The name in its registry, unless it comes from a path or an address."""
        if self.kind is Kind.NPM:
            return match[1] if (match := _NPM_NAME.fullmatch(self.spec)) else None
        match = _PYPI_NAME.fullmatch(self.spec)
        if self.kind is Kind.LAUNCHER or not match or (match[3] or "").startswith("@"):
            return None
        return re.sub(r"[-_.]+", "-", match[1]).lower()

    @cached_property
    def key(self) -> str:
        """Entries with the same key share one install."""
        return self._key(*self.index)

    @cached_property
    def plain_key(self) -> str:
        """Its key if it came from the user's usual registry."""
        return self._key()

    @property
    def has_project_registry(self) -> bool:
        return any(setting.startswith(NPMRC) for setting in self.index)

    def _key(self, *index: str) -> str:
        label = re.sub(r"[^a-z0-9]+", "-", (self.name or "").lower()).strip("-")[-40:] or self.kind
        return f"{label}-{digest(self.kind, self.spec, sorted(self.extras), self.companions, self.python, *index)[:10]}"

    def __str__(self) -> str:
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        return " with ".join([self.spec + extras, *self.companions])


class Launch(NamedTuple):
    package: Package | None
    program: str | None
    """None means the package's own entry point."""
    args: Sequence[str]


def parse_package(text: str, folder: Path) -> Package:
    kind, _, spec = (part.strip() for part in text.partition(":"))
    if kind not in (Kind.PYPI, Kind.NPM) or not spec or spec.startswith("-"):
        raise ConfigError("'package' must be pypi:SPEC or npm:SPEC, such as pypi:mcp-server-time")
    return Package(Kind(kind), str((folder / spec).resolve()) if spec.startswith(".") else spec)


def program_name(command: str) -> str:
    """Without its folder or a Windows ending. In plain string steps, since it runs for every word of every entry."""
    name = command.replace("\\", "/").rstrip("/").rpartition("/")[2].lower()
    return name[:-4] if name.endswith((".exe", ".cmd", ".bat")) else name


def read_launch_line(command: str, args: Sequence[str], folder: Path) -> Launch:
    if not args:
        command, *args = _words(command, folder)
    program = program_name(command)
    if program == "cmd" and len(args) > 1 and args[0].lower() == "/c":
        # Entries are wrapped so only because some clients cannot start npx.cmd; cmd would garble the arguments.
        if " " in args[1] and any(stamp(folder / f"{args[1]}{suffix}") for suffix in ("", ".exe", ".cmd", ".bat")):
            return Launch(None, str(folder / args[1]), args[2:])  # One path, such as C:\Program Files\x\run.bat.
        inner = args[1].split() if len(args) == 2 and not re.search(r'["&|<>%]', args[1]) else args[1:]
        if inner and not {"&&", "&", "|", "||"} & {*inner} and not (" " in inner[0] and len(inner) == 1):
            return read_launch_line(inner[0], inner[1:], folder)
    if program == "npx":
        translated = _read_npx(args, folder)
    elif program == "uvx":
        translated = _read_uvx(args)
    elif [program, *args[:2]] == ["uv", "tool", "run"]:
        translated = _read_uvx(args[2:])
    elif _downloads(program, args):
        translated = None
    else:
        return Launch(None, command, args)
    return translated or Launch(Package(Kind.LAUNCHER, " ".join([command, *args])), command, args)


def _words(command: str, folder: Path) -> list[str]:
    """Some clients take the whole line as the command. A path with spaces in it is no such line."""
    if re.match(r"[\w.-]+ ", command) and not stamp(folder / command):
        lexer = shlex.shlex(command, posix=True)
        lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""  # A backslash is part of a path.
        with contextlib.suppress(ValueError):
            return list(lexer)
    return [command]


def _downloads(program: str, args: Sequence[str]) -> bool:
    if program in _WRAPPERS:
        line = re.sub(r"""\.(exe|cmd|bat|ps1)\b|["']""", "", " ".join(args))
        return bool(_WRAPPED_LAUNCHER.search(" ".join(line.split())))
    return bool(_LAUNCHER.match(" ".join(re.sub(r"\s", "_", word) for word in (program, *args))))


def _options(args: Sequence[str], ignored: set[str], valued: set[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The launcher's own options, and the rest of the line. An unknown option leaves no rest."""
    options, rest = [], list(args)
    while rest and rest[0].startswith("-"):
        name, equals, value = rest.pop(0).partition("=")
        if name == "--":
            break
        if name in valued and (equals or rest):
            options.append((name, value if equals else rest.pop(0)))
        elif name not in ignored or equals:
            return options, []
    return options, rest


def _read_npx(args: Sequence[str], folder: Path) -> Launch | None:
    options, rest = _options(args, {"-y", "--yes", "-q", "--quiet", "--silent"}, {"-p", "--package"})
    specs = [value for _, value in options] or rest[:1]
    if not rest or not all(_NPM_NAME.fullmatch(spec) for spec in specs):
        return None
    places = (f"{one}/node_modules/{inner}{specs[0]}" for one in (folder, *folder.parents) for inner in ("", ".bin/"))
    if any(map(os.path.exists, places)):  # npx prefers the project's own copy.
        return None
    package = Package(Kind.NPM, specs[0].removesuffix("@latest"), companions=tuple(specs[1:]))
    return Launch(package, rest[0] if options else None, rest[1:])


def _read_uvx(args: Sequence[str]) -> Launch | None:
    ignored = {"-q", "--quiet", "--isolated", "--no-progress"}
    options, rest = _options(args, ignored, {"--from", "--with", "-w", "--python", "-p"})
    if not rest:
        return None
    values = dict(options)
    spec = re.sub(r"@(?=\d[\w.]*$)", "==", values.get("--from", rest[0]).removesuffix("@latest"))
    companions = tuple(value for name, value in options if name in ("--with", "-w"))
    package = Package(Kind.PYPI, spec, companions=companions, python=values.get("--python") or values.get("-p"))
    is_local = any(text.startswith((".", "/", "-")) for text in (spec, *companions))
    if is_local or rest[0] == "python" or not (package.name or spec.startswith("git+")):
        return None
    return Launch(package, rest[0] if "--from" in values else None, rest[1:])
