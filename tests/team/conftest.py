import pytest

from tests.servers.support.site import Site
from tests.team.provider import Provider


@pytest.fixture
def provider():
    with Site() as site:
        yield Provider(site)
