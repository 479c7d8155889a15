import os

import pytest
from hypothesis import settings

from tests.support.keychain import NO_KEYCHAIN
from tests.support.tracebacks import has_own_traceback
from tests.support.world import World

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Tests start thousands of processes, and each would compile anew.
# No test may touch the developer's own keychain. Those that need one start their own.
os.environ.update(NO_KEYCHAIN)
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, or one worker would still be at them when the others are done."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path not in slow, item.path.name != "test_examples.py"))


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    with world.stack:
        yield world
    assert not has_own_traceback(said := world.stderr + world.daemon_log), said


@pytest.fixture(params=[False, True], ids=["legacy client", "modern client"])
def modern(request):
    return request.param
