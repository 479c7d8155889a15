import pytest

from tests.servers.support.client import connect
from tests.servers.support.conventions import check_tools
from tests.support.world import free_port

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

CALLS = {
    "postgres": ("sql_query", {"sql": "SELECT 1"}),
    "redis": ("kv_get", {"key": "a"}),
    "mongo": ("mongo_insert", {"collection": "outage", "document": {"a": 1}}),
}


async def test_listings_and_examples(site, redis, mongo):
    config = {"redis": redis.url, "mongodb": {"url": mongo.url, "database": "examples"}}
    async with connect("gateway_storage", config, era="legacy") as server:
        await check_tools(server, site)


async def test_a_database_that_is_down_is_reported_and_then_reconnected(postgres, redis, mongo):
    config = {"postgresql": postgres.url, "redis": redis.url, "mongodb": mongo.url, "connect_timeout": 2}
    async with connect("gateway_storage", config) as server:
        for database, (tool, arguments) in zip((postgres, redis, mongo), CALLS.values(), strict=True):
            await server.call(tool, **arguments)
            with database.stopped():
                failure = await server.failure(tool, **arguments)
            assert failure.startswith("database_unavailable: ")
            assert "s3cret" not in failure
            await server.call(tool, **arguments)
        with redis.stopped():  # A restart between two calls goes unnoticed.
            pass
        await server.call("kv_get", key="a")


@pytest.mark.parametrize(("password", "host"), [("wrong-s3cret", "127.0.0.1:{}"), ("%zz-s3cret", "[127.0.0.1:{}")])
async def test_a_wrong_address_never_shows_its_password(postgres, redis, mongo, password, host):
    config = {
        "postgresql": f"postgresql://postgres:{password}@{host.format(postgres.port)}/postgres",
        "redis": f"redis://:{password}@{host.format(redis.port)}",
        "mongodb": f"mongodb://me:{password}@{host.format(mongo.port)}/shop",
    }
    async with connect("gateway_storage", config) as server:
        for tool, arguments in CALLS.values():
            failure = await server.failure(tool, **arguments)
            assert failure.startswith("invalid_config: " if "[" in host else "database_unavailable: ")
            assert "s3cret" not in failure


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
async def test_slow_sql_is_stopped_and_changes_nothing(postgres, tmp_path, name, engine):
    url = postgres.url if engine == "postgresql" else f"sqlite:///{tmp_path}/my data.db"
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    async with connect("gateway_storage", {"url": url, "timeout": 1}) as server:
        for tool, sql in [("sql_query", endless), ("sql_execute", f"CREATE TABLE {name} (a integer); {endless}")]:
            assert (await server.failure(tool, sql=sql)).startswith("timeout: Stopped after 1 seconds")
        assert name not in [table["name"] for table in await server.call("sql_list_tables")]
    assert (tmp_path / "my data.db").exists() == (engine == "sqlite")


async def test_the_settings_for_files_and_limits(tmp_path):
    limits = {"max_read_bytes": 100, "max_file_bytes": 20}
    config = {"database": f"{tmp_path}/shop.db", "root": str(tmp_path), "csv_bom": True, **limits}
    async with connect("gateway_storage", config) as server:
        assert (await server.call("save_records", records=[{"a": 1}], target="a"))["location"] == config["database"]
        assert (await server.failure("sql_query", sql="SELECT zeroblob(100)")).startswith("too_large: ")
        await server.call("save_records", records=[{"a": "é"}], target="a.csv")
        assert (await server.failure("save_records", records=[{"a": "x" * 20}], target="a.csv")).startswith("too_large")
    assert (tmp_path / "a.csv").read_bytes() == "a\r\né\r\n".encode("utf-8-sig")


def test_the_aliases_through_the_gateway(world, postgres, redis, mongo):
    def entry(alias, server, **config):
        address = {"host": "127.0.0.1", "port": server.port}
        return {"command": "python", "args": ["-m", f"mcp_{alias}"], "config": address | config}

    world.env["PG_PASSWORD"] = postgres.password
    servers = {
        "postgresql": entry("postgresql", postgres, database="postgres", user="postgres", password="${PG_PASSWORD}"),
        "redis": entry("redis", redis, password=redis.password, db=1),
        "mongodb": entry("mongodb", mongo, database="aliases"),
        "down": {"use": "postgresql", "config": {"host": "127.0.0.1", "port": free_port()}},
        "storage": {"use": "storage", "config": {"root": "scraped"}},
    }
    client = world.configure(servers, autoDownload=True).connect()

    def call(tool, **arguments):
        return client.call(tool, arguments)["structuredContent"]

    call("postgresql.execute", sql="CREATE TABLE scraped_data (data jsonb)")
    call("postgresql.execute", sql="INSERT INTO scraped_data (data) VALUES (%s)", params=['{"a": 1}'])
    assert call("postgresql.query", sql="SELECT data FROM scraped_data")["rows"] == [{"data": {"a": 1}}]
    assert "scraped_data" in [table["name"] for table in call("postgresql.list_tables")["result"]]
    assert call("down.list_tables")["error"] == "database_unavailable"

    assert call("redis.get", key="page") == {"result": None}
    call("redis.set", key="page", value="<p>", ttl=60)
    assert call("redis.get", key="page") == {"result": "<p>"}
    assert call("redis.publish", channel="news", message="hi") == {"receivers": 0}

    call("mongodb.insert", collection="items", document={"_id": 1})
    assert call("mongodb.find", collection="items", query={})["documents"] == [{"_id": 1}]
    assert call("mongodb.aggregate", collection="items", pipeline=[{"$count": "n"}])["documents"] == [{"n": 1}]

    call("storage.save_records", records=[{"a": 1}], target="a.csv")
    assert (world.folder / "scraped/a.csv").read_bytes() == b"a\r\n1\r\n"
    assert len(world.installs()) == 1


async def test_without_libpq_only_postgresql_needs_setting_up():
    config = {"postgresql": f"postgresql://127.0.0.1:{free_port()}/shop"}
    # psycopg's C build is not installed, so asking for it fails as a missing library does.
    async with connect("gateway_storage", config, env={"PSYCOPG_IMPL": "c"}) as server:
        failure = await server.failure("sql_query", sql="SELECT 1")
        assert failure.startswith("needs_setup: PostgreSQL's library libpq")
        await server.call("kv_get", key="a")
