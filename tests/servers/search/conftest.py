import pytest

from tests.servers.search.engines import PATHS, config_for
from tests.servers.support.client import connect
from tests.servers.support.site import Reply, Site


@pytest.fixture(scope="module")
def engine_site():
    with Site() as running:
        yield running


@pytest.fixture
def engines(engine_site):
    engine_site.requests.clear()
    for path in PATHS.values():
        engine_site.add(path, Reply("Down", 503))
    return engine_site


@pytest.fixture(scope="module")
async def search(engine_site):
    config = config_for(engine_site, cooldown_s=0, allow_localhost=True, blocked_domains=["blocked.localhost"])
    async with connect("gateway_search", config) as running:
        yield running
