"""Which calls may share an instance of a server, as plain functions."""

from __future__ import annotations

import re
from typing import NamedTuple

from gateway.context import Client
from gateway.files import digest
from gateway.processes.environment import for_installers, inherited
from gateway.settings.models import Scope
from gateway.settings.packages import Kind
from gateway.settings.references import COMMAND
from gateway.settings.specs import ServerSpec

_NAMES_THE_PROJECT = ("CLAUDE_PROJECT_DIR",)
# These differ from one terminal or editor window to the next. Comparing them would mean that nothing is ever shared.
_DESCRIBES_THE_WINDOW = re.compile(
    r"TERM|SHELL|LC_TERMINAL\w*|XDG_(SESSION_(ID|PATH|CLASS)|SEAT\w*|VTNR|ACTIVATION_TOKEN)"
)
# More of that kind, which no child inherits but a secret's command gets.
_DESCRIBES_THE_SHELL = re.compile(
    rf"{_DESCRIBES_THE_WINDOW.pattern}"
    r"|(OLD)?PWD|SHLVL|_|WINDOWID|COLUMNS|LINES|STY|(GPG|SSH)_TTY|SSH_(CLIENT|CONNECTION)|workspaceFolder"
    r"|(TERM|ITERM|TMUX|KITTY|WEZTERM|ALACRITTY|GNOME_TERMINAL|KONSOLE|WT|VSCODE|CURSOR|CLAUDE)(_\w+)?"
)


class ScopeKey(NamedTuple):
    """Calls with equal keys share an instance and its cached results, unless it asks for roots and theirs differ."""

    server: str
    launch: str
    """A hash of the resolved command, arguments, variables and folder."""
    scope: Scope
    holder: str
    """The client's id or the project's folder. Empty for the scope `user`."""
    credentials: str = ""
    """For a server that acts with each caller's own credentials. None does yet."""


class Inheritance:
    """The variables that a server inherits from its client under each scope, and their hash with all else."""

    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec
        self._digests: dict[bool, str] = {}

    def variables(self, *, for_everyone: bool) -> dict[str, str]:
        """An instance that serves everyone must not be told one client's project."""
        given = self._spec.workspace.variables
        project = {name: given[name] for name in _NAMES_THE_PROJECT if name in given and not for_everyone}
        return inherited(given) | project

    def digest(self, *, for_everyone: bool) -> str:
        if for_everyone not in self._digests:
            compared = {
                name: value
                for name, value in self.variables(for_everyone=for_everyone).items()
                if not _DESCRIBES_THE_WINDOW.fullmatch(name)
            }
            if self._spec.package and self._spec.package.kind is Kind.LAUNCHER:  # It gets an installer's variables too.
                compared |= for_installers(self._spec.workspace.variables)
            if (deferred := self._spec.deferred) and any(one.kind == COMMAND for one in deferred.references):
                # A secret's command gets all of the client's variables, and any of them may choose the account.
                given = deferred.variables.items()
                compared |= {name: value for name, value in given if not _DESCRIBES_THE_SHELL.fullmatch(name)}
            # A known server runs from its own install, and a remote one runs elsewhere, whatever the PATH is.
            if self._spec.manifest or self._spec.entry.url:
                compared.pop("PATH", None)
            self._digests[for_everyone] = digest(self._spec.fingerprint, compared)
        return self._digests[for_everyone]


def scope_for(spec: ServerSpec, client: Client) -> Scope:
    return spec.entry.scope or client.default_scope or spec.scope


def is_for_everyone(scope: Scope, client: Client) -> bool:
    return scope is Scope.USER and not client.is_alone


def is_private(scope: Scope, client: Client) -> bool:
    """Whether the instance serves this one connection, so that whatever it says between calls is for that."""
    return client.is_alone or (scope is Scope.CLIENT and client.is_connection)


def scope_key(spec: ServerSpec, inheritance: Inheritance, client: Client) -> ScopeKey:
    scope = scope_for(spec, client)
    if scope is Scope.USER or client.is_alone:
        holder = ""
    else:
        holder = client.id if scope is Scope.CLIENT else str(client.project or client.workspace.folder)
    return ScopeKey(spec.qualified_name, inheritance.digest(for_everyone=is_for_everyone(scope, client)), scope, holder)
