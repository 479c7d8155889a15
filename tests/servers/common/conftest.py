import pytest

from tests.servers.support.network import Network


@pytest.fixture
def network(site):
    return Network(site)


@pytest.fixture
async def fetcher(network):
    async with network.fetcher() as running:
        yield running
