import pytest

from tests.clients.conftest import save, source, world  # noqa: F401
from tests.support.keychain import secret_service
from tests.team.conftest import provider, site  # noqa: F401


@pytest.fixture
def keychain(world):  # noqa: F811
    with secret_service() as service:
        world.env |= service.variables
        yield service
