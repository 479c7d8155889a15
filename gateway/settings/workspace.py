"""Where a client works: its folder and variables, and which configured project that puts it in."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

WORKSPACE = "workspaceFolder"


def variable_key(name: str) -> str:
    """The name as `os.environ` has it. Windows ignores the case of names, so there they are in capitals."""
    return name.upper() if sys.platform == "win32" else name


@dataclass(frozen=True, eq=False)
class Workspace:
    """One config gives different servers in different workspaces, since entries name variables and projects."""

    folder: Path
    variables: Mapping[str, str] = field(repr=False)
    picks_project: bool = True
    """False for clients over HTTP: the folder is the gateway's own then, and says nothing about them."""

    @classmethod
    def of(cls, working_folder: str | Path, variables: Mapping[str, str]) -> Workspace:
        """Editors that start their servers elsewhere name the open folder in a variable."""
        named = Path(variables.get(variable_key(WORKSPACE), ""))
        return cls(named if named.is_absolute() else Path(working_folder), variables)

    @classmethod
    def here(cls) -> Workspace:
        try:
            return cls.of(Path.cwd(), dict(os.environ))
        except OSError:  # The working folder has been deleted.
            return cls.of(Path.home(), dict(os.environ))


def project_holding(folder: Path, projects: Iterable[Path]) -> Path | None:
    """The deepest of `projects` that is `folder` or lies above it, however either is spelt or linked."""
    by_identity = {identity: project for project in reversed(list(projects)) if (identity := _identity(project))}
    if by_identity:
        real = Path(os.path.realpath(folder))
        for candidate in (real, *real.parents):
            if (identity := _identity(candidate)) and identity in by_identity:
                return by_identity[identity]
    return None


def is_same_folder(one: Path, other: Path) -> bool:
    return one == other or ((identity := _identity(one)) is not None and identity == _identity(other))


def _identity(folder: Path) -> tuple[int, int | str] | None:
    with contextlib.suppress(OSError, ValueError):
        status = folder.stat()
        return status.st_dev, status.st_ino or os.path.normcase(folder.resolve())  # Some shares number no files.
    return None
