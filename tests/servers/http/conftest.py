import socket

import pytest

from tests.servers.support.client import connect


@pytest.fixture(scope="session")
def config():
    return {"allow_localhost": True, "host_delay": 0, "retry_delay": 0}


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads").resolve()


@pytest.fixture(scope="module")
async def http(config, downloads):
    limits = {"max_body_bytes": 100_000, "max_download_bytes": 1_000_000}
    async with connect("gateway_http", config | limits | {"download_dir": str(downloads)}) as running:
        yield running


@pytest.fixture
def refusing():
    """The origin of a port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
