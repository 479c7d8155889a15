"""Installs the servers that ship with the gateway."""

import functools
import hashlib
from collections.abc import Sequence

from gateway.install.ledger import Install
from gateway.install.python import create_environment, inspect, pip_install
from gateway.install.staging import Staging, StepFailed
from gateway.settings.home import shipped
from gateway.settings.packages import Package


async def install_bundled(staging: Staging, package: Package, pins: Sequence[str]) -> Install:
    """By path and with its shipped pins, never by name: the index may hold a stranger's package of that name."""
    source = shipped("servers", package.spec)
    lists = [source / "requirements.txt", *(source / f"requirements-{extra}.txt" for extra in package.extras)]
    if not all(path.exists() for path in lists):
        extras = ", ".join(path.stem.removeprefix("requirements-") for path in source.glob("requirements-*.txt"))
        raise StepFailed(f"it has no such extra. It has: {extras or 'none'}.")
    await create_environment(staging, None)
    pinned = [part for path in lists for part in ("-r", path)]
    await pip_install(staging, f"Downloading what {package.spec} needs", "--no-deps", *pinned)
    own = [shipped("servers", "common"), source]
    await pip_install(staging, f"Installing {package.spec}", "--no-deps", "--no-sources", *own)
    if package.companions:
        await pip_install(staging, f"Downloading {', '.join(package.companions)}", "--", *package.companions)
    return inspect(staging.folder, package, f"mcp-tool-gateway-{package.spec}")


@functools.cache
def bundled_revision(name: str) -> str:
    """Changes with the server's source and pins, so that a newer gateway renews its bundled servers."""
    hashed = hashlib.sha256()
    for folder in (shipped("servers", "common"), shipped("servers", name)):
        for path in sorted([*folder.glob("*.t*"), *folder.glob("gateway_*/**/*")]):
            if path.is_file() and "__pycache__" not in path.parts:
                hashed.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return hashed.hexdigest()[:16]
