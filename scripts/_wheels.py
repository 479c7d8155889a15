"""Checks that nothing which users install needs a compiler: `_wheels.py [CHECKOUT]`, in the checkout's `.venv`."""

import subprocess
import sys
import tomllib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from packaging.markers import Marker
from packaging.tags import compatible_tags, cpython_tags, mac_platforms
from packaging.utils import parse_wheel_filename
from uv import find_uv_bin


class Platform(NamedTuple):
    name: str
    sys_platform: str
    machine: str
    tags: list[str]


def manylinux(machine: str) -> list[str]:
    """Up to glibc 2.28, which Debian 10 and RHEL 8 have."""
    return [f"manylinux{name}_{machine}" for name in ("1", "2010", "2014", *(f"_2_{n}" for n in range(5, 29)))]


PLATFORMS = (
    Platform("macOS 13 on Arm", "darwin", "arm64", list(mac_platforms((13, 0), "arm64"))),
    Platform("macOS 13 on Intel", "darwin", "x86_64", list(mac_platforms((13, 0), "x86_64"))),
    Platform("Windows on x64", "win32", "AMD64", ["win_amd64"]),
    Platform("Windows on Arm", "win32", "ARM64", ["win_arm64"]),
    Platform("Linux on x64", "linux", "x86_64", manylinux("x86_64")),
    Platform("Linux on Arm", "linux", "aarch64", manylinux("aarch64")),
)
MINORS = range(11, 16)
PINS = ("requirements.txt", "gateway/tools/search/requirements.txt", "servers/*/requirements*.txt")


def resolve(*arguments: str | Path) -> list[dict]:
    """The packages for all platforms at once, each with its marker and wheels. Asking for each would take minutes."""
    options = ["--quiet", "--universal", "--no-sources", "--format=pylock.toml", f"--python-version=3.{MINORS[0]}"]
    command = [find_uv_bin(), "pip", "compile", "--python", sys.executable, *options, *arguments]
    return tomllib.loads(subprocess.check_output(command, encoding="utf-8"))["packages"]


def pythons_without_wheel(package: dict, platform: Platform) -> Iterator[str]:
    files = (wheel.get("name") or wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", ()))
    offered = {tag for file in files for tag in parse_wheel_filename(file)[3]}
    if any(tag.interpreter == "py3" and tag.platform == "any" for tag in offered):
        return
    for minor in MINORS:
        environment = {
            "python_version": f"3.{minor}",
            "python_full_version": f"3.{minor}.0",
            "sys_platform": platform.sys_platform,
            "os_name": "nt" if platform.sys_platform == "win32" else "posix",
            "platform_machine": platform.machine,
        }
        is_needed = "marker" not in package or Marker(package["marker"]).evaluate(environment)
        usable = chain(
            cpython_tags((3, minor), [f"cp3{minor}"], platform.tags), compatible_tags((3, minor), None, platform.tags)
        )
        if is_needed and offered.isdisjoint(usable):
            yield f"3.{minor}"


def missing_wheels(root: Path) -> Iterator[str]:
    ways = {
        # All pins come from one lock, so they can be looked up together.
        "pinned": resolve("--no-deps", *(path for pattern in PINS for path in root.glob(pattern))),
        # `uv tool install` ignores the pins, and takes a newer source archive over an older wheel.
        "newest": resolve(root / "pyproject.toml"),
    }
    for way, packages in ways.items():
        for package in packages:
            for platform in PLATFORMS:
                if pythons := ", ".join(pythons_without_wheel(package, platform)):
                    yield f"{package['name']} {package['version']} ({way}): {platform.name}, Python {pythons}"


if __name__ == "__main__":
    if missing := list(missing_wheels(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent)):
        advice = "Limit the version, or leave the package out there with a marker, and run scripts/pin."
        sys.exit("\n".join(["These have no wheel:", *missing, advice]))
    print(f"Wheels exist for {len(PLATFORMS)} platforms, with Python 3.{MINORS[0]} to 3.{MINORS[-1]}.")
