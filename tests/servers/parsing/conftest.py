import pytest

from tests.servers.support.client import connect


@pytest.fixture(scope="module")
async def parsing():
    async with connect("gateway_parsing", {"allow_localhost": True, "host_delay": 0}) as running:
        yield running
