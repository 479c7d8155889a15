"""Each page in docs/guides runs as it is written, for a new user on a machine with nothing but a loopback."""

import os
import re
import shutil
import subprocess

import pytest
from uv import find_uv_bin

from tests.guides.transcripts import PROGRAM, Command, File, Reader, compare, steps
from tests.support import pins
from tests.support.namespace import loopback_only, scratch_variables
from tests.support.npm import npm_install
from tests.support.programs import require
from tests.support.world import ROOT

GUIDES = ROOT / "docs/guides"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    """Variables with which the guides' third-party servers install offline, from caches that are filled here."""
    folder, npm = tmp_path_factory.mktemp("packages"), require("npm", "install Node.js")
    npm_install(folder / "npm", pins.MEMORY)
    output_of(find_uv_bin(), "pip", "install", "--target", folder / "python", pins.TIME)
    indexes = {name: value for name, value in os.environ.items() if re.match("UV_.*INDEX", name)}
    return indexes | {
        "UV_OFFLINE": "1",
        "UV_CACHE_DIR": output_of(find_uv_bin(), "cache", "dir"),
        "UV_COMPILE_BYTECODE": "0",
        "npm_config_offline": "true",
        "npm_config_cache": output_of(npm, "config", "get", "cache"),
        "npm_config_registry": output_of(npm, "config", "get", "registry"),
    }


@pytest.fixture
def home(world):
    """An empty home folder. The world looks there for a daemon to stop."""
    world.env["GATEWAY_HOME"] = str(world.folder / "you/.local/share/mcp-tool-gateway")
    return world.folder / "you"


def follow(name, home, **variables):
    env = {**scratch_variables(home), "PYTHONUNBUFFERED": "1", **variables}
    env["PATH"] = f"{PROGRAM.parent}{os.pathsep}{env['PATH']}"
    with loopback_only(), Reader(env, logs=home.parent) as reader:
        reader.follow((GUIDES / name).read_text())


@pytest.mark.slow
def test_putting_servers_behind_the_gateway(home, caches):
    follow("your-servers.md", home, **caches)


@pytest.mark.slow
def test_scraping_a_site(world, home):
    shutil.copytree(GUIDES, home / "docs/guides")
    world.configure({"crawl": {"use": "crawl"}}).run("servers", "install", "crawl")  # The reader's yes.
    follow("scraping.md", home)


@pytest.mark.slow
def test_serving_a_team(home, caches):
    for program in ("curl", "jq"):
        require(program, f"install {program}")
    follow("team.md", home, **caches)


def test_every_guide_is_followed_here_and_names_the_pinned_versions():
    pages = {page.name: page.read_text() for page in GUIDES.glob("*.md")}
    assert pages.keys() == {"your-servers.md", "scraping.md", "team.md"}
    assert set(re.findall(r"[@\w/-]+(?:==|@)\d[\d.]+", "".join(pages.values()))) == {pins.TIME, pins.MEMORY}


def test_a_page_is_read_as_files_and_commands():
    page = '```json title="a.json"\n{}\n```\n```json\n[]\n```\n```console\n$ one \\\n  two\nout\n$ three\n```\n'
    assert list(steps(page)) == [File("a.json", "{}\n"), Command("one \\\n  two", "out\n"), Command("three", "")]


@pytest.mark.parametrize(
    ("printed", "values"),
    [
        ("Starting\nallow  0123abcd\ntook 1.5 s\n", {"b269f8f2": "0123abcd"}),
        ("deny 0123abcd took 1.5 s", None),
        ("allow 0123abcd took long", None),
        ("allow 0123abcd took 1.5 s\nerror", None),
        ("", None),
    ],
)
def test_output_may_differ_only_in_what_varies_or_is_left_out(printed, values):
    assert compare("…\nallow b269f8f2 took 53 ms\n", printed) == values
