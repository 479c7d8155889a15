"""Which of a client's variables a program gets, and where programs are looked for."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from gateway.processes import windows
from gateway.settings.workspace import variable_key

_HARMLESS = re.compile(
    r"HOME|LOGNAME|USER|SHELL|TERM|TZ|TMPDIR|LANG|LANGUAGE|LC_\w+|XDG_\w+|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY"
    r"|DBUS_SESSION_BUS_ADDRESS|DOCKER_HOST|DOCKER_CONTEXT|JAVA_HOME|VOLTA_HOME|PYENV_(ROOT|VERSION)|ASDF_(DATA_)?DIR"
    r"|(HTTPS?|ALL|NO)_PROXY|NODE_USE_ENV_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|SSH_AUTH_SOCK|GNUPGHOME|KUBECONFIG|DOCKER_(CONFIG|CERT_PATH|TLS_VERIFY)|DO_NOT_TRACK|DISABLE_TELEMETRY"
    r"|AWS_((DEFAULT_)?(PROFILE|REGION)|CONFIG_FILE|CA_BUNDLE)|CLOUDSDK_CONFIG|GOOGLE_CLOUD_PROJECT|AZURE_CONFIG_DIR"
    r"|(LOCAL)?APPDATA|HOME(DRIVE|PATH)|USER(NAME|PROFILE)|SYSTEM(DRIVE|ROOT)|WINDIR|COMSPEC|PATHEXT|TEMP|TMP"
    r"|(COMMON)?PROGRAM(DATA|FILES|FILES\(X86\)|W6432)|PROCESSOR_ARCHITECTURE|NUMBER_OF_PROCESSORS|OS|PSMODULEPATH"
    r"|COMPUTERNAME|USERDOMAIN|ALLUSERSPROFILE|NODE_USE_SYSTEM_CA",
    re.IGNORECASE,
)
_FOR_INSTALLERS = re.compile(r"(UV|PIP|NPM_CONFIG)_(?!PUBLISH).+|NETRC|SSH_AUTH_SOCK|GIT_SSL_CAINFO", re.IGNORECASE)
# uv reads none of pip's settings, but a mirror set up for pip is surely meant for it too.
_UV_NAME_FOR = {"PIP_INDEX_URL": "UV_INDEX_URL", "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL"}
# Otherwise a server's first start would compile, within its time-out.
_UV_DEFAULTS = {"UV_COMPILE_BYTECODE": "1"}
# Where Linux keeps the certificates that it trusts: Debian, Alpine and Arch; Fedora; SUSE.
_CERTIFICATE_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
)

# Desktop clients start the gateway with a bare PATH, without what a login shell adds.
if sys.platform == "win32":
    _DEFAULT_PATH = os.path.expandvars(r"%SystemRoot%\System32")  # os.defpath starts with the current folder there.
    _USUAL_SYSTEM_FOLDERS = [os.path.expandvars(r"%ProgramFiles%\nodejs")]
else:
    _DEFAULT_PATH = os.defpath
    _PACKAGE_MANAGERS = ("/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin", "/opt/local/bin")
    _USUAL_SYSTEM_FOLDERS = [*_PACKAGE_MANAGERS, "/usr/bin", "/bin", "/snap/bin"]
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
    return {name: text for name, text in variables.items() if _HARMLESS.fullmatch(name) or variable_key(name) == "PATH"}


def child_environment(variables: Mapping[str, str]) -> dict[str, str]:
    """Of names that the system takes for one, as Windows does `PATH` and `Path`, the last holds."""
    spellings = {variable_key(name): name for name in variables}
    path = search_path({"PATH": variables.get(spellings.pop("PATH", "PATH"), "")})
    return {**{name: variables[name] for name in spellings.values()}, "PATH": path}


def for_installers(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if _FOR_INSTALLERS.fullmatch(name)}


def installer_environment(variables: Mapping[str, str]) -> dict[str, str]:
    """The harmless ones of `variables` and the settings of package managers, but never a server's keys."""
    kept = inherited(variables) | for_installers(variables)
    mirrors = {uv_name: kept[pip_name] for pip_name, uv_name in _UV_NAME_FOR.items() if pip_name in kept}
    return child_environment({**_UV_DEFAULTS, **_trusting_the_system(), **mirrors, **kept})


def _trusting_the_system() -> dict[str, str]:
    """uv and Node.js bring their own lists of certificates, which lack the one that a company adds to the system."""
    switches = {"UV_SYSTEM_CERTS": "1", "NODE_USE_SYSTEM_CA": "1"}
    if sys.platform != "linux":
        return switches
    # A bare container has no bundle. Node.js before 22.19 ignores its switch, but takes a file.
    bundle = next(filter(os.path.isfile, _CERTIFICATE_BUNDLES), None)
    return {**switches, "NODE_EXTRA_CA_CERTS": bundle} if bundle else {}


def search_path(variables: Mapping[str, str]) -> str:
    """The `PATH` among `variables`, and after it the places where programs usually are."""
    given = (variables.get("PATH") or _DEFAULT_PATH).split(os.pathsep)
    home = [path for pattern in _USUAL_HOME_FOLDERS for path in sorted(Path.home().glob(pattern), key=_newest_first)]
    usual = filter(os.path.isdir, [*map(str, home), *_USUAL_SYSTEM_FOLDERS])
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
        if found := _on_path(name, path, folder):
            return str(Path(found).absolute())
    needs = " It comes with Node.js, which must be installed." if command in ("node", "npm", "npx") else ""
    spaces = " Arguments belong in 'args'." if " " in command else ""
    raise ProgramNotFound(f"{command!r} was not found in {', '.join(path.split(os.pathsep))}.{needs}{spaces}")


def _on_path(name: str, path: str, folder: Path) -> str | None:
    if sys.platform != "win32":
        return shutil.which(name, path=path)
    places = [Path(place.strip('"')) for place in path.split(os.pathsep)]
    # `run.bat` may mean the file in the working folder. But a project's `npm.cmd` must never stand in for `npm`.
    beside = [folder] if windows.has_program_suffix(name) else []
    return windows.first_program(place / name for place in (*places, *beside) if place.is_absolute())


def _checked(program: Path) -> str:
    if found := windows.first_program([program]) if sys.platform == "win32" else shutil.which(program):
        return str(found)
    if program.is_dir():
        raise ProgramNotFound(f"{program} is a folder, not a program.")
    if program.exists():
        advice = "name the program that runs it as 'command'" if sys.platform == "win32" else "chmod +x makes it so"
        raise ProgramNotFound(f"{program} is not executable; {advice}.")
    raise ProgramNotFound(f"{program} does not exist.")
