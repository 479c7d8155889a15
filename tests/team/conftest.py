import pytest

from tests.servers.support.site import Site
from tests.team.provider import Provider


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def provider(site):
    return Provider(site)
