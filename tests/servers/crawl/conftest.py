import functools

import pytest

from tests.servers.crawl.sites import CONFIG
from tests.servers.support.client import connect


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data") / "crawl"


@pytest.fixture(scope="module")
async def server(data):
    async with connect("gateway_crawl", CONFIG, data_dir=data) as running:
        yield running


@pytest.fixture
def name(request):
    return request.node.name[:200]


@pytest.fixture
def crawl(server, site, name):
    """Crawls the test's site under a name of the test's own."""
    return functools.partial(server.call, "crawl", url=f"{site.origin}/", name=name)
