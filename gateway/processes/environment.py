"""Which of a client's variables a program gets, and where programs are looked for."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

_HARMLESS = re.compile(
    r"HOME|LOGNAME|USER|SHELL|TERM|TZ|TMPDIR|LANG|LANGUAGE|LC_\w+|XDG_\w+|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY"
    r"|DBUS_SESSION_BUS_ADDRESS|DOCKER_HOST|DOCKER_CONTEXT|JAVA_HOME|VOLTA_HOME|PYENV_(ROOT|VERSION)|ASDF_(DATA_)?DIR"
    r"|(HTTPS?|ALL|NO)_PROXY|NODE_USE_ENV_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|(LOCAL)?APPDATA|HOME(DRIVE|PATH)|USER(NAME|PROFILE)|SYSTEM(DRIVE|ROOT)|WINDIR|COMSPEC|PATHEXT|TEMP|TMP"
    r"|PROGRAM(DATA|FILES|FILES\(X86\))|PROCESSOR_ARCHITECTURE",
    re.IGNORECASE,
)
_FOR_INSTALLERS = re.compile(r"(UV|PIP|NPM_CONFIG)_(?!PUBLISH).+|NETRC|SSH_AUTH_SOCK|GIT_SSL_CAINFO", re.IGNORECASE)
# uv reads none of pip's settings, but a mirror set up for pip is surely meant for it too.
_UV_NAME_FOR = {"PIP_INDEX_URL": "UV_INDEX_URL", "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL"}
# Otherwise a server's first start would compile, within its time-out.
_UV_DEFAULTS = {"UV_COMPILE_BYTECODE": "1"}

# Desktop clients start the gateway with a bare PATH, without what a login shell adds.
_USUAL_SYSTEM_FOLDERS = ("/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin", "/opt/local/bin")
_USUAL_HOME_FOLDERS = (
    ".local/bin",
    ".cargo/bin",
    ".volta/bin",
    ".bun/bin",
    ".deno/bin",
    ".asdf/shims",
    ".local/share/mise/shims",
    ".local/share/fnm/aliases/default/bin",
    "Library/Application Support/fnm/aliases/default/bin",
    ".nvm/versions/node/*/bin",
    ".nodenv/shims",
    ".pyenv/shims",
    ".npm-global/bin",
    ".docker/bin",
    "AppData/Roaming/npm",
    "scoop/shims",
)


def inherited(variables: Mapping[str, str]) -> dict[str, str]:
    """Those of a client's variables that every child gets, without its entry naming them."""
    return {name: value for name, value in variables.items() if _HARMLESS.fullmatch(name) or name == "PATH"}


def child_environment(variables: Mapping[str, str]) -> dict[str, str]:
    return {**variables, "PATH": search_path(variables)}


def installer_environment(variables: Mapping[str, str]) -> dict[str, str]:
    """The harmless ones of `variables` and the settings of package managers, but never a server's keys."""
    kept = inherited(variables) | {name: value for name, value in variables.items() if _FOR_INSTALLERS.fullmatch(name)}
    mirrors = {uv_name: kept[pip_name] for pip_name, uv_name in _UV_NAME_FOR.items() if pip_name in kept}
    return child_environment({**_UV_DEFAULTS, **mirrors, **kept})


def search_path(variables: Mapping[str, str]) -> str:
    """The `PATH` among `variables`, and after it the places where programs usually are."""
    given = (variables.get("PATH") or os.defpath).split(os.pathsep)
    system = [Path(folder) for folder in (*_USUAL_SYSTEM_FOLDERS, "/usr/bin", "/bin", "/snap/bin")]
    windows = [Path(os.environ.get("PROGRAMFILES", "/"), "nodejs")]
    home = [path for pattern in _USUAL_HOME_FOLDERS for path in sorted(Path.home().glob(pattern), key=_newest_first)]
    usual = [str(folder) for folder in (*home, *system, *windows) if os.path.isdir(folder)]  # noqa: PTH112 (never raises)
    return os.pathsep.join(dict.fromkeys(folder for folder in (*given, *usual) if folder))


def _newest_first(folder: Path) -> list[int]:
    return [-int(number) for number in re.findall(r"\d+", folder.parent.name)]


class ProgramNotFound(Exception):
    """Its text says why, as the middle of a sentence."""


def find_program(command: str, path: str, folder: Path) -> str:
    if "/" in command or os.sep in command:
        return _checked(folder / command)
    names = (command, "python3") if command == "python" else (command,)
    for name in names:
        if found := shutil.which(name, path=path):
            return str(Path(found).absolute())
    needs = " It comes with Node.js, which must be installed." if command in ("node", "npm", "npx") else ""
    spaces = " Arguments belong in 'args'." if " " in command else ""
    raise ProgramNotFound(f"{command!r} was not found in {', '.join(path.split(os.pathsep))}.{needs}{spaces}")


def _checked(program: Path) -> str:
    if found := shutil.which(program):
        return str(found)
    if program.is_dir():
        raise ProgramNotFound(f"{program} is a folder, not a program.")
    if program.exists():
        raise ProgramNotFound(f"{program} is not executable; chmod +x makes it so.")
    raise ProgramNotFound(f"{program} does not exist.")
