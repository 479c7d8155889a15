import itertools

import pytest

from tests.servers.support.client import connect
from tests.support.databases import Mongo, Postgres, Redis

_numbers = itertools.count()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def redis():
    with Redis("redis-s3cret") as running:
        yield running


@pytest.fixture(scope="session")
def mongo():
    with Mongo() as running:
        yield running


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("storage")


@pytest.fixture(scope="module")
async def local(data):
    """With no set-up."""
    async with connect("gateway_storage", data_dir=data) as running:
        yield running


@pytest.fixture(scope="module")
async def remote(postgres, redis, mongo):
    config = {"postgresql": postgres.url, "redis": redis.url, "mongodb": mongo.url}
    async with connect("gateway_storage", config) as running:
        yield running


@pytest.fixture
def root(data):
    (data / "files").mkdir(exist_ok=True)
    return data / "files"


@pytest.fixture(params=["local", "remote"])
def storage(request, local, remote):
    """On SQLite, then on PostgreSQL and Redis."""
    return {"local": local, "remote": remote}[request.param]


@pytest.fixture
def name():
    """For a table, key or file that no other test uses."""
    return f"item{next(_numbers)}"
