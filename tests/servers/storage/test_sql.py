import pytest

pytestmark = pytest.mark.anyio


async def rows(server, sql, *params):
    return (await server.call("sql_query", sql=sql, params=list(params)))["rows"]


@pytest.fixture
async def table(storage, name):
    script = f"CREATE TABLE {name} (id integer PRIMARY KEY, label text); INSERT INTO {name} VALUES (1, 'a;'), (2, 'b');"
    assert (await storage.call("sql_execute", sql=script))["rows_affected"] == 2
    return name


async def test_parameters_are_bound_and_never_read_as_sql(storage, table):
    label = f"'); DROP TABLE {table}; -- %s 100%"
    done = await storage.call("sql_execute", sql=f"INSERT INTO {table} VALUES (%s, %s) RETURNING id", params=[3, label])
    assert done == {"rows_affected": 1, "rows": [{"id": 3}], "truncated": False}
    named = await storage.call(
        "sql_query", sql=f"SELECT label FROM {table} WHERE id = %(id)s AND id >= %(id)s", params={"id": 3}
    )
    assert named["rows"] == [{"label": label}]


async def test_percent_signs_in_quotes_and_comments_are_not_placeholders(storage, table):
    sql = f"SELECT '%s 5%' AS \"%s\", 7 % 4 AS a, 7 %% 4 AS b /* %s */ FROM {table} WHERE id = %s; -- %s"
    assert await rows(storage, sql, 1) == [{"%s": "%s 5%", "a": 3, "b": 3}]


async def test_a_list_after_in_is_its_items(storage, table):
    sql = f"SELECT id FROM {table} WHERE id IN (%s) AND label in %s AND id > %s"
    assert await rows(storage, sql, [2, 3], ["a;", "b"], 0) == [{"id": 2}]


async def test_a_wrong_number_of_parameters_is_explained(storage):
    failure = await storage.failure("sql_query", sql="SELECT %s, %s", params=[1])
    assert failure.startswith("invalid_arguments: params, with 1 values, does not fit the 2 placeholders")


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM {}",
        "/* SELECT */ DROP TABLE {}",
        "SELECT 1; DELETE FROM {}",
        "COMMIT; DELETE FROM {}",
        "WITH one AS (SELECT 1) DELETE FROM {}",
        "UPDATE {} SET label = 'x' RETURNING id",
    ],
)
async def test_a_query_cannot_write(storage, table, sql):
    before = await rows(storage, f"SELECT * FROM {table}")
    assert (await storage.failure("sql_query", sql=sql.format(table))).startswith("read_only: ")
    assert await rows(storage, f"SELECT * FROM {table}") == before


@pytest.mark.parametrize(
    "sql",
    [
        "WITH gone AS (DELETE FROM {0} RETURNING id) SELECT * FROM gone",
        "EXPLAIN ANALYZE DELETE FROM {0}",
        "SELECT nextval('{0}_id_seq')",
        "SELECT * INTO {0}_copy FROM {0}",
        "SELECT empty_{0}()",
        "SELECT pg_catalog.pg_cancel_backend(pg_backend_pid())",
    ],
)
async def test_a_postgresql_query_cannot_write_by_other_means(remote, name, sql):
    await remote.call(
        "sql_execute",
        sql=f"""CREATE TABLE {name} (id serial); INSERT INTO {name} DEFAULT VALUES;
            CREATE FUNCTION empty_{name}() RETURNS void AS $$ BEGIN DELETE FROM {name}; END $$ LANGUAGE plpgsql""",
    )
    assert (await remote.failure("sql_query", sql=sql.format(name))).startswith("read_only: ")
    assert await rows(remote, f"SELECT * FROM {name}") == [{"id": 1}]


async def test_postgresql_explains_and_shows(remote):
    assert "Result" in (await rows(remote, "EXPLAIN SELECT 1"))[0]["QUERY PLAN"]
    assert await rows(remote, "SHOW transaction_read_only") == [{"transaction_read_only": "on"}]


async def test_sqlite_opens_no_other_file_and_a_query_sets_nothing(local, tmp_path):
    for sql in (f"ATTACH '{tmp_path}/a.db' AS other", f"VACUUM INTO '{tmp_path}/b.db'"):
        assert (await local.failure("sql_execute", sql=sql)).startswith("outside_root: ")
    assert not list(tmp_path.iterdir())
    assert (await local.failure("sql_query", sql="PRAGMA user_version = 5")).startswith("read_only: ")
    assert await rows(local, "PRAGMA user_version") == [{"user_version": 0}]


async def test_statements_in_one_call_fail_together(storage, table):
    failure = await storage.failure("sql_execute", sql=f"DELETE FROM {table}; INSERT INTO missing VALUES (1)")
    assert failure.startswith("sql_error: ")
    assert "missing" in failure
    assert "left open" in await storage.failure("sql_execute", sql=f"BEGIN; DELETE FROM {table}")
    midway = f"BEGIN; DELETE FROM {table}; COMMIT; INSERT INTO missing VALUES (1)"
    assert "follow COMMIT" in await storage.failure("sql_execute", sql=midway)
    assert len(await rows(storage, f"SELECT * FROM {table}")) == 2
    assert (await storage.call("sql_execute", sql=f"BEGIN; DELETE FROM {table}; COMMIT"))["rows_affected"] == 2
    assert (await storage.call("sql_execute", sql="VACUUM"))["rows_affected"] == 0


async def test_a_sqlite_trigger_is_one_statement(local, name):
    script = f"""CREATE TABLE {name} (a, b);
        CREATE TRIGGER fill_{name} AFTER INSERT ON {name} BEGIN UPDATE {name} SET b = a; UPDATE {name} SET a = 0; END;
        INSERT INTO {name} (a) VALUES (5)"""
    await local.call("sql_execute", sql=script)
    assert await rows(local, f"SELECT * FROM {name}") == [{"a": 0, "b": 5}]


@pytest.mark.parametrize("form", ["{}", "BEGIN; {}; COMMIT; PRAGMA foreign_keys = ON"])
async def test_rebuilding_a_sqlite_table_keeps_the_rows_that_refer_to_it(local, name, form):
    script = f"""CREATE TABLE {name} (id integer PRIMARY KEY); INSERT INTO {name} VALUES (1);
        CREATE TABLE {name}_part (whole REFERENCES {name} ON DELETE CASCADE); INSERT INTO {name}_part VALUES (1)"""
    await local.call("sql_execute", sql=script)
    rebuild = f"""CREATE TABLE fresh (id integer PRIMARY KEY, note); INSERT INTO fresh SELECT id, '' FROM {name};
        DROP TABLE {name}; ALTER TABLE fresh RENAME TO {name}"""
    await local.call("sql_execute", sql=f"PRAGMA foreign_keys = OFF; {form.format(rebuild)}")
    assert (await local.failure("sql_execute", sql=f"INSERT OR FAIL INTO {name} (id) VALUES (2), (1)")).startswith(
        "sql"
    )
    assert await rows(local, f"SELECT id, whole FROM {name}, {name}_part") == [{"id": 1, "whole": 1}]


async def test_a_broken_sqlite_view_is_listed_without_columns(local, name):
    await local.call("sql_execute", sql=f"CREATE VIEW {name} AS SELECT * FROM dropped")
    listed = await local.call("sql_list_tables")
    await local.call("sql_execute", sql=f"DROP VIEW {name}")
    assert {"name": name, "type": "view", "columns": []} in listed


async def test_an_endless_result_is_cut_at_the_row_limit(storage):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    whole = await storage.call("sql_query", sql=endless, limit=5000)
    assert (whole["row_count"], whole["truncated"]) == (1000, True)
    assert (await storage.call("sql_query", sql=endless, limit=2))["rows"] == [{"i": 1}, {"i": 2}]


async def test_columns_are_named_even_with_no_rows_or_a_repeated_name(storage):
    empty = await storage.call("sql_query", sql="SELECT 1 AS a WHERE 1 = 0")
    assert empty == {"columns": ["a"], "rows": [], "row_count": 0, "truncated": False}
    assert await rows(storage, "SELECT 1 AS id, 2 AS id") == [{"id": 1, "id_": 2}]


async def test_tables_are_listed_with_their_columns(storage, table):
    listed = next(each for each in await storage.call("sql_list_tables") if each["name"] == table)
    assert [(each["name"], each["type"].lower(), each["primary_key"]) for each in listed["columns"]] == [
        ("id", "integer", True),
        ("label", "text", False),
    ]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("numeric", "12345678901234567890.123456789012345678900"),
        ("bigint", 2**63 - 1),
        ("date", "2026-02-28"),
        ("date", "infinity"),
        ("timestamp", "2026-02-28T23:59:59.123456"),
        ("timestamp", "-infinity"),
        ("interval", "P1Y2M3DT4H"),
        ("bytea", {"$base64": "AP+A"}),
        ("jsonb", {"a": [1, None, {"é": True}]}),
        ("jsonb", [["a", "b"], [1]]),
        ("text[]", ["a,b", None]),
        ("integer[]", [1, 2]),
        ("uuid", "6f991ec6-3f8d-4ed9-96e2-17ecbcf4a87a"),
        ("double precision", "NaN"),
        ("boolean", False),
    ],
)
async def test_postgresql_values_come_back_intact(remote, name, kind, value):
    await remote.call("sql_execute", sql=f"CREATE TABLE {name} (v {kind})")
    await remote.call("sql_execute", sql=f"INSERT INTO {name} VALUES (%s)", params=[value])
    assert await rows(remote, f"SELECT v FROM {name}") == [{"v": value}]


async def test_sqlite_values_come_back_intact(local, name):
    record = {"d": "2026-02-28", "t": "2026-02-28T10:00:00+01:00", "b": {"$base64": "AP+A"}, "j": {"a": [1]}, "f": True}
    await local.call("sql_execute", sql=f"CREATE TABLE {name} (d DATE, t TIMESTAMP, b BLOB, j JSON, f BOOLEAN)")
    await local.call("sql_execute", sql=f"INSERT INTO {name} VALUES (?, ?, ?, ?, ?)", params=list(record.values()))
    await local.call("sql_execute", sql=f"INSERT INTO {name} (d, t) VALUES ('', 1700000000.123456)")
    untidy = dict.fromkeys(record) | {"d": "", "t": 1700000000.123456}
    assert await rows(local, f"SELECT * FROM {name}") == [record, untidy]


async def test_json_that_no_reply_could_carry_comes_as_its_text(storage, name):
    cut = r'["\ud83d"]'
    await storage.call("sql_execute", sql=f"CREATE TABLE {name} (v json); INSERT INTO {name} VALUES ('{cut}')")
    assert await rows(storage, f"SELECT v FROM {name}") == [{"v": cut}]
