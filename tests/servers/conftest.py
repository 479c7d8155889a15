import pytest

from tests.servers.support.site import Site


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def site():
    with Site() as running:
        yield running
