"""The official conformance suite, against its own fixture behind the gateway."""

import subprocess
import sys
import tarfile
from importlib.metadata import version

import pytest

from tests.support import pins
from tests.support.npm import npm_install

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """The command, on the Node.js that it needs."""
    programs = npm_install(tmp_path_factory.mktemp("suite"), pins.NODE_22, pins.CONFORMANCE)
    return [programs / "node", programs / "conformance"]


@pytest.fixture(scope="module")
def fixture_server(tmp_path_factory):
    """It is only in the SDK's source archive."""
    folder = tmp_path_factory.mktemp("sdk")
    download = ["download", "--quiet", "--no-deps", "--no-binary=mcp", f"--dest={folder}", f"mcp=={version('mcp')}"]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        source = next(name for name in archive.getnames() if name.endswith("mcp_everything_server/server.py"))
        (folder / "fixture.py").write_bytes(archive.extractfile(source).read())
    return {"command": sys.executable, "args": ["-c", "from fixture import mcp; mcp.run()"], "cwd": str(folder)}


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_every_scored_scenario_passes(world, suite, fixture_server, revision):
    world.configure({"fixture": {**fixture_server, "prefix": "", "protocol": "match"}}).run(
        "servers", "refresh", "--all"
    )
    url = world.serve_http("--no-auth").url
    command = [*suite, "server", "--url", url, "--requirements", revision]
    done = subprocess.run(command, cwd=world.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout.rpartition("SUMMARY")[2] + done.stderr
