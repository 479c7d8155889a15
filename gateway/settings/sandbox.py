"""What a sandboxed server may reach: its entry's `sandbox`, and what its manifest says that it needs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.settings.home import Home
from gateway.settings.models import SandboxSettings
from gateway.settings.variables import home_in

if TYPE_CHECKING:
    from gateway.settings.source import ConfigSource
    from gateway.settings.specs import ServerSpec

# What no manifest has to repeat, written as in `SandboxNeeds`.
_BUNDLED_READS = ("config.allowed_dirs",)
_BROWSER_READS = (
    *("$PLAYWRIGHT_BROWSERS_PATH", "~/.cache/ms-playwright", "~/Library/Caches/ms-playwright"),
    *("config.executable_path/..", "$BROWSER_EXECUTABLE_PATH/..", "~/.local/share/fonts", "~/.fonts"),
)
_BROWSER_WRITES = ("config.screenshot_output_dir", "$SCREENSHOT_OUTPUT_DIR")
XDG_FOLDERS = {"XDG_CONFIG_HOME": ".config", "XDG_CACHE_HOME": ".cache", "XDG_DATA_HOME": ".local/share"}
_KEYCHAINS = (".local/share/keyrings", ".local/share/kwalletd", ".local/share/python_keyring", "Library/Keychains")


@dataclass(frozen=True)
class Policy:
    read: tuple[Path, ...]
    write: tuple[Path, ...]
    network: bool | tuple[str, ...]
    required: tuple[Path, ...]
    """Those of the paths that the config names. The others are left out where they do not exist."""
    runs_browser: bool
    user_home: Path
    home: Home
    closed: tuple[Path, ...]
    """What stays closed besides the gateway's home, whichever paths are given."""

    def describe(self) -> str:
        """What is allowed, as the end of a sentence."""
        reads = ["the system", "its own program", *filter(os.path.exists, map(str, self.read))]
        writes = ["its own folders", *filter(os.path.exists, map(str, self.write))]
        if isinstance(self.network, tuple):
            network = f"reach only {_listed(self.network)}, through the proxy in HTTPS_PROXY"
        else:
            network = "use the network" if self.network else "not use the network"
        return f"it may read {_listed(reads)}; it may write {_listed(writes)}; it may {network}"


def policy_for(spec: ServerSpec, source: ConfigSource) -> Policy | None:
    """None for a server that is not sandboxed, and for a remote one, which has no process."""
    own, shared = spec.entry.sandbox, spec.settings.sandbox
    given = shared if own is None or (own is True and shared) else own
    if given is False or spec.entry.url:
        return None
    given = SandboxSettings() if given is True else given
    variables = spec.workspace.variables
    read, write = ([_absolute(text, spec) for text in texts] for texts in (given.read, given.write))
    needs_read, needs_write = _needs(spec)
    config = [] if source.is_default else [source.path]
    closed = *config, source.env_file, source.folder / "workflows", *(in_home(name, variables) for name in _KEYCHAINS)
    return Policy(
        read=tuple(dict.fromkeys([*read, *needs_read])),
        write=tuple(dict.fromkeys([*write, *needs_write])),
        network=given.network if isinstance(given.network, bool) else tuple(given.network) or False,
        required=(*read, *write),
        runs_browser=_runs_browser(spec),
        user_home=home_in(variables),
        home=source.home,
        closed=closed,
    )


def in_home(name: str, variables: Mapping[str, str]) -> Path:
    """A path below the home folder, or wherever the user's variables have moved it."""
    for variable, usual in XDG_FOLDERS.items():
        if name.startswith(f"{usual}/") and variables.get(variable, "").startswith("/"):
            return Path(variables[variable], name.removeprefix(f"{usual}/"))
    return home_in(variables) / name


def _runs_browser(spec: ServerSpec) -> bool:
    return spec.is_bundled and spec.manifest is not None and "PLAYWRIGHT_BROWSERS_PATH" in spec.manifest.base.env


def _needs(spec: ServerSpec) -> tuple[list[Path], list[Path]]:
    """The paths that a known server reads, and those that it writes."""
    if spec.manifest is None:
        return [], []
    needs, has_browser = spec.manifest.base.sandbox, _runs_browser(spec)
    reads = *needs.read, *(_BUNDLED_READS if spec.is_bundled else ()), *(_BROWSER_READS if has_browser else ())
    writes = *needs.write, *(_BROWSER_WRITES if has_browser else ())
    read, write = ([path for place in places for path in _paths_at(place, spec)] for places in (reads, writes))
    if needs.otherwise and not write:
        folder = spec.folder if spec.entry.cwd or spec.project else spec.workspace.folder
        repositories = (one for one in (folder, *folder.parents) if os.path.lexists(one / ".git"))
        found = folder if needs.otherwise == "project" else next(repositories, None)
        write = [found] if found and not _holds_the_home(found, spec) else []
    return read, write


def _paths_at(place: str, spec: ServerSpec) -> Iterator[Path]:
    for text in _values_at(place.removesuffix("/.."), spec):
        if "${" in text:  # A secret, which is not read until the server starts.
            continue
        path = _absolute(text, spec)
        if not place.endswith("/.."):
            yield path
        elif not _holds_the_home(path.parent, spec):
            yield path.parent
        elif path.exists():
            yield path


def _values_at(place: str, spec: ServerSpec) -> list[str]:
    args = spec.launch.args
    if place == "args":
        return [word for word in args if not word.startswith("-")]
    if place.startswith("-"):
        joined = [word.partition("=")[2] for word in args if word.startswith(f"{place}=")]
        return [*joined, *(value for word, value in pairwise(args) if word == place)]
    if place.startswith("~"):
        return [str(in_home(place[2:], spec.workspace.variables))]
    value = spec.env.get(place[1:]) if place.startswith("$") else spec.config.get(place.removeprefix("config."))
    is_list = place.lower().endswith("dirs") and isinstance(value, str)
    values = str(value).split(",") if is_list else value if isinstance(value, list) else [value]
    return [text.strip() for text in values if isinstance(text, str) and text.strip()]


def _absolute(text: str, spec: ServerSpec) -> Path:
    is_in_home = text == "~" or text.startswith("~/")
    return home_in(spec.workspace.variables) / text[2:] if is_in_home else spec.folder / text


def _holds_the_home(folder: Path, spec: ServerSpec) -> bool:
    """Clients often start in the home folder or at the root, and those are never opened unasked."""
    return Path(os.path.realpath(home_in(spec.workspace.variables))).is_relative_to(os.path.realpath(folder))


def _listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
