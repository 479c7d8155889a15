"""The sandbox in which a sandboxed server's package is installed, since installing runs code of the package's."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from gateway.processes.environment import for_installers
from gateway.processes.process import Sandbox
from gateway.settings.home import shipped
from gateway.settings.packages import Kind
from gateway.settings.sandbox import in_home
from gateway.settings.specs import ServerSpec

_NPM_SETTINGS = (".npmrc", ".gitconfig", ".config/git")
_UV_SETTINGS = (".config/uv", ".netrc", ".local/share/uv/credentials", ".gitconfig", ".config/git")
_NAMED_PATH = re.compile(r"(?:^|[\s,=]|file://|file:)(\.{0,2}/[^\s,]+)")


def install_sandbox(spec: ServerSpec, *folders: Path) -> Sandbox | None:
    """It may write `folders` and a package that is built where it lies, read registries' settings, and reach them."""
    policy, package, variables = spec.sandbox, spec.package, spec.variables
    if policy is None or package is None:
        return None
    if package.kind is Kind.BUNDLED and not package.companions:  # Pinned wheels, of which nothing is built.
        return None
    read = [in_home(name, variables) for name in (_NPM_SETTINGS if package.kind is Kind.NPM else _UV_SETTINGS)]
    read += [shipped("servers")] if package.kind is Kind.BUNDLED else []
    settings = (value for name, value in for_installers(variables).items() if not _is_left_out(name))
    read += [path for value in settings for path in _paths_in(value, spec.folder)]
    if policy.network is True:  # Otherwise a build could send out what the server itself cannot.
        read += policy.required
    local = tuple(path for text in (package.spec, *package.companions) for path in _paths_in(text, spec.folder))
    own = replace(policy, read=tuple(read), write=local, network=True, required=(), runs_browser=False)
    return Sandbox(spec.name, own, own_writable=folders, programs=tuple(folder / "bin/python" for folder in folders))


def reading(sandbox: Sandbox | None, installed: Path) -> Sandbox | None:
    """For a look at a finished install, in which uv starts its Python."""
    return sandbox and replace(sandbox, own_readable=(installed,), programs=(installed / "bin/python",))


def confined_environment(env: Mapping[str, str]) -> dict[str, str]:
    """With a cache of its own: a package could leave something in the user's that a later install would run."""
    return {name: value for name, value in env.items() if not _is_left_out(name)}


def _is_left_out(variable: str) -> bool:
    return bool(re.fullmatch(r"(UV|PIP)_CACHE_DIR|NPM_CONFIG_(CACHE|LOGS_DIR)|SSH_AUTH_SOCK", variable.upper()))


def _paths_in(text: str, folder: Path) -> Iterator[Path]:
    named = dict.fromkeys([text, *map(unquote, _NAMED_PATH.findall(text))])
    return filter(os.path.exists, (folder / one for one in named if "/" in one))
