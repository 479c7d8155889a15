import pytest

from tests.servers.support.client import connect


@pytest.fixture(scope="module")
async def utility():
    async with connect("gateway_utility", {"offline": True, "regex_timeout": 1}) as running:
        yield running
