"""The settings by which `npx` or `uvx` would choose an entry's package in that entry's folder.

A name means another package in another registry, so entries that differ in these do not share an install.
"""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from gateway.files import read_text, stamp
from gateway.settings.packages import NPMRC, Kind, Package
from gateway.settings.variables import home_in

_CHOOSES_THE_PACKAGE = {
    Kind.NPM: re.compile(r"npm_config_((@.+:)?registry|userconfig|globalconfig)", re.IGNORECASE),
    Kind.PYPI: re.compile(
        r"(UV|PIP)_(EXTRA_)?INDEX_URL|UV_((DEFAULT_)?INDEX|FIND_LINKS|CONFIG_FILE|CONSTRAINT|OVERRIDE|PYTHON)",
        re.IGNORECASE,
    ),
}
_NPMRC_REGISTRY = re.compile(r"""^[ \t]*["']?((?:@[^:\s]+:)?registry)["']?[ \t]*=[ \t]*["']?([^\s"';#]+)""", re.M)
_NPMRC_VARIABLE = re.compile(r"\$\{([^${}?]+)\??\}")
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")


def with_index(package: Package, folder: Path, env: Mapping[str, str], inherited: Mapping[str, str]) -> Package:
    """`env` is the entry's own. What the user has set for all folders, in files or in `inherited`, parts nothing."""
    if (pattern := _CHOOSES_THE_PACKAGE.get(package.kind)) is None:
        return package
    index = {name.upper(): _absolute(name, value, folder) for name, value in env.items() if pattern.fullmatch(name)}
    variables = {**inherited, **env}
    npmrc = npm_project(folder) / NPMRC if package.kind is Kind.NPM else None
    if npmrc == home_in(variables) / NPMRC:
        npmrc = None
    for name, value in _NPMRC_REGISTRY.findall(_text_of(npmrc)):
        index[f"{NPMRC}: {name}"] = _NPMRC_VARIABLE.sub(lambda found: variables.get(found[1], found[0]), value)
    # Without credentials, since a renewed password still leads to the same packages.
    settings = tuple(f"{name}={_URL_CREDENTIALS.sub('', value)}" for name, value in sorted(index.items()))
    return replace(package, index=settings, npmrc=npmrc)


def npm_project(folder: Path) -> Path:
    """The folder whose `.npmrc` npm reads: the nearest package, or the one that has it among its workspaces."""
    folder = folder.resolve()
    above = (one for one in (folder, *folder.parents) if stamp(one / "package.json") or stamp(one / "node_modules"))
    nearest = next(above, folder)
    for root in above:
        if any(fnmatchcase(nearest.relative_to(root).as_posix(), glob) for glob in _workspaces(root)):
            return root
    return nearest


def npmrc_variables(folder: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Those that the project's or the user's `.npmrc` names, such as a registry's token."""
    chosen = (folder / value for name, value in variables.items() if name.lower() == "npm_config_userconfig")
    files = npm_project(folder) / NPMRC, next(chosen, home_in(variables) / NPMRC)
    names = {name for path in files for name in _NPMRC_VARIABLE.findall(_text_of(path))}
    return {name: variables[name] for name in names & variables.keys()}


def _workspaces(root: Path) -> Iterator[str]:
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        declared = json.loads(_text_of(root / "package.json"))["workspaces"]
        for glob in declared["packages"] if isinstance(declared, dict) else declared:
            yield glob.removeprefix("./").rstrip("/")


def _absolute(name: str, value: str, folder: Path) -> str:
    is_path = "://" not in value and name.upper() != "UV_PYTHON"
    return str(folder / value) if is_path else value


def _text_of(path: Path | None) -> str:
    try:
        return read_text(path) if path else ""
    except OSError:
        return ""
