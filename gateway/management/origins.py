"""The files from which servers are imported."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from gateway.errors import ConfigError, UnknownName
from gateway.settings.clients import CLIENTS, Client, client_named


@dataclass(frozen=True)
class Origin:
    path: Path
    client: Client | None = None


def origins(wanted: str | None) -> list[Origin]:
    """A file, one client's files, or those of all clients."""
    client = client_named(wanted) if wanted else None
    if wanted and not client:
        if not (path := Path(wanted).expanduser().absolute()).is_file():
            raise UnknownName("client or file", wanted, CLIENTS, f"Give a file, or one of: {', '.join(CLIENTS)}.")
        return [Origin(path)]
    found: dict[Path, Origin] = {}
    for one in [client] if client else CLIENTS.values():
        found |= {path: Origin(path, one) for path in (*one.files_in(Path.cwd()), *one.existing_user_files())}
    if not found:
        where = f"of {client.title} at {client.user_file()}" if client else "of any known client"
        raise ConfigError(f"There is no config {where}. Give the path of its file.")
    return list(found.values())
