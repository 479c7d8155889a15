"""Which paths a sandbox opens: the system, a program's runtime, and given ones without the gateway's own files."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from gateway.settings.sandbox import Policy

_EVERYWHERE = ("/usr", "/bin", "/sbin", "/etc", "/opt", "/nix/store", "/dev/random", "/dev/urandom")
_ON_LINUX = (
    *("/lib", "/lib32", "/lib64", "/proc", "/sys", "/snap", "/gnu/store", "/home/linuxbrew/.linuxbrew"),
    *("/var/cache/fontconfig", "/var/lib/ca-certificates"),
    *("/etc/resolv.conf", "/run/systemd/resolve", "/run/resolvconf"),  # The first is often a link to elsewhere.
)
_ON_MACOS = (
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Library", "/Applications"),
    *("/var/db/timezone", "/var/db/dyld", "/var/select", "/var/run/resolv.conf"),
)
SYSTEM = tuple(map(Path, (*_EVERYWHERE, *(_ON_MACOS if sys.platform == "darwin" else _ON_LINUX))))
DEVICES = tuple(map(Path, ("/dev/null", "/dev/zero", *(["/dev/fd"] if sys.platform == "darwin" else []))))

# In the gateway's home. People may keep other things there, beside the config, and give those to a server.
_GATEWAY_FILES = re.compile(
    r"(mcp_config|\.env|workflows|installs|installed|data|sandboxes|logs|run|locks|daemons|approved|approvals|activity"
    r"|examples|undo|oauth|owner-token|tokens|secret-names)(-v\d+)?(\..*)?",
    re.IGNORECASE,
)
_PARTS_OF_A_RUNTIME = ("bin", "lib", "lib64", "libexec", "include", "share", "ssl")
_SCRIPT = re.compile(r".+\.(py|pyz|[cm]?[jt]s|sh|rb|php|pl|jar)")
_CERTIFICATES = re.compile(r"SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO")


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def is_within(path: Path, folder: Path) -> bool:
    inner, outer = (os.path.join(one, "") for one in (path, folder))  # noqa: PTH118 (for the closing slash)
    return inner.casefold().startswith(outer.casefold()) if sys.platform == "darwin" else inner.startswith(outer)


class Closed:
    """The gateway's own files. Landlock can only allow, so a folder that holds some is opened entry by entry."""

    def __init__(self, policy: Policy) -> None:
        self._homes = {real(policy.home.data), real(policy.home.config_folder)}
        named = [*policy.closed, policy.home.cache]
        # Of a link, both the place and the target: replacing either would do.
        self._paths = {*map(real, named), *(real(path.parent) / path.name for path in named)}

    def covers(self, path: Path) -> bool:
        names = (path.parts[len(home.parts) :] for home in self._homes if is_within(path, home))
        is_own = any(not below or _GATEWAY_FILES.fullmatch(below[0]) for below in names)
        return is_own or any(is_within(path, closed) for closed in self._paths)

    def lies_in(self, folder: Path) -> bool:
        return any(is_within(closed, folder) for closed in (*self._homes, *self._paths))

    def around(self, paths: Iterable[Path], also: Sequence[Path] = ()) -> Iterator[Path]:
        """All of the paths that is neither closed nor among `also`."""
        for path in dict.fromkeys(map(real, paths)):
            if self.covers(path) or path in also or not os.path.exists(path) or path.is_socket():  # noqa: PTH110
                continue
            if self.lies_in(path) or any(is_within(other, path) for other in also):
                with contextlib.suppress(OSError):
                    yield from self.around([entry for entry in path.iterdir() if not entry.is_symlink()], also)
            else:
                yield path


def runtime_of(program: Path, path_variable: str, user_home: Path) -> Iterator[Path]:
    """The program and its interpreter, each with the Python, Node.js or the like that it belongs to."""
    for one in (program, *_interpreter(program, path_variable)):
        target = real(one)
        if not (target.is_file() and os.access(target, os.X_OK)):
            continue
        yield target
        if (one.parent.parent / "pyvenv.cfg").is_file():
            yield one.parent.parent
        if one.parent.name == "shims" or one.parent.parent.name == ".volta":  # A version manager picks the runtime.
            yield from (root for root in [one.parent.parent] if not is_within(real(user_home), real(root)))
        prefix = target.parent.parent
        if target.parent.name == "bin" and prefix not in (real(user_home), real(user_home / ".local")):
            yield from (prefix / part for part in _PARTS_OF_A_RUNTIME if not (prefix / part).is_symlink())
        yield from [folder for folder in target.parents if folder.name == "node_modules"][-1:]


def _interpreter(program: Path, path_variable: str) -> list[Path]:
    try:
        with program.open("rb") as file:
            line = os.fsdecode(file.readline(512))
    except OSError:
        return []
    words = [word for word in line[2:].split() if not word.startswith("-")] if line.startswith("#!") else []
    name = words[1] if len(words) > 1 and words[0].endswith("/env") else next(iter(words), None)
    return [Path(found)] if name and (found := shutil.which(name, path=path_variable)) else []


def script_of(argv: Sequence[str], folder: Path) -> Iterator[Path]:
    """The script that the command runs, and the packages that Node.js would load for it."""
    named = (folder / word for word in argv if _SCRIPT.fullmatch(word))
    if script := next(filter(os.path.isfile, named), None):
        yield script
        if script.suffix.endswith(("js", "ts")):
            yield from (above / name for above in real(script).parents for name in ("package.json", "node_modules"))


def certificates(env: Mapping[str, str]) -> list[Path]:
    return [Path(value) for name, value in env.items() if _CERTIFICATES.fullmatch(name) and value.startswith("/")]
