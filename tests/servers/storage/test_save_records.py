import csv
import io
import json
import random

import anyio
import pymongo
import pytest

from tests.servers.support.client import connect

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

KETTLE, MUG = {"sku": "007", "name": "Kettle"}, {"sku": "8", "name": "Mug"}


class Place:
    """One target, read back by other means than `save_records`."""

    def __init__(self, server, kind, name):
        self.server, self.kind, self.name = server, kind, name
        self.target = f"{kind}:{name}" if kind in ("table", "collection") else f"out/{name}.{kind}"

    async def save(self, records, **options):
        return await self.server.call("save_records", records=records, target=self.target, **options)

    async def refuse(self, records, **options):
        return await self.server.failure("save_records", records=records, target=self.target, **options)

    async def read(self):
        """Without empty fields, which not every target can tell from missing ones."""
        return [{name: value for name, value in row.items() if value not in (None, "")} for row in await self._rows()]

    async def by_sku(self):
        return sorted(await self.read(), key=lambda row: row["sku"])

    async def _rows(self):
        if self.kind == "table":
            return (await self.server.call("sql_query", sql=f'SELECT * FROM "{self.name}"'))["rows"]
        if self.kind == "collection":
            return (await self.server.call("mongo_find", collection=self.name, projection={"_id": 0}))["documents"]
        text = (await self.server.call("read_file", path=self.target))["content"]
        if self.kind == "csv":
            return list(csv.DictReader(io.StringIO(text, newline="")))
        return json.loads(text) if self.kind == "json" else [json.loads(line) for line in text.split("\n")[:-1]]


@pytest.fixture(params=["sqlite", "postgresql", "collection", "csv", "json", "jsonl"])
def place(request, local, remote, name):
    server = remote if request.param in ("postgresql", "collection") else local
    return Place(server, "table" if "sql" in request.param else request.param, name)


async def test_append_replace_and_upsert(place):
    saved = await place.save([KETTLE])
    assert (saved["kind"], saved["mode"], saved["count"]) == (place.kind, "append", 1)
    await place.save([MUG | {"colour": "red"}])
    assert await place.read() == [KETTLE, MUG | {"colour": "red"}]

    saved = await place.save([{"sku": "8", "name": "Cup"}, {"sku": "9"}, {"sku": "9", "name": "Jug"}], key="sku")
    assert (saved["mode"], saved["count"], saved["inserted"], saved["updated"]) == ("upsert", 2, 1, 1)
    assert await place.by_sku() == [KETTLE, {"sku": "8", "name": "Cup", "colour": "red"}, {"sku": "9", "name": "Jug"}]

    await place.save([MUG], mode="replace")
    assert await place.read() == [MUG]


async def test_an_upsert_counts_the_records_that_changed(place):
    stored = [{"sku": f"s{n}", "price": n + 0.5, "sale": n % 2 == 0, "tags": ["a"], "note": None} for n in range(9)]
    await place.save(stored)
    stored[2]["price"], stored[5]["tags"], stored[7] = 9.99, ["b"], {"sku": "s7"}
    saved = await place.save([*stored, {"sku": "new"}], key="sku")
    assert (saved["inserted"], saved["updated"], saved["changed"]) == (1, 9, 2)


@pytest.mark.parametrize("empty", [None, "", []])
async def test_an_upsert_wipes_a_column_only_when_told(place, empty):
    stored = [{"sku": f"s{n:02}", "name": "Mug", "sale": "yes" if n < 3 else None} for n in range(30)]
    await place.save(stored)
    before = await place.by_sku()
    for field, count, lost in [("name", 30, 30), ("name", 10, 10), ("sale", 30, 3)]:
        refusal = await place.refuse([record | {field: empty} for record in stored[:count]], key="sku")
        assert refusal.startswith(f"would_wipe: {field!r} is empty in every record, which would wipe {lost} ")
    assert await place.by_sku() == before
    assert (await place.save([record | {"name": empty} for record in stored[:2]], key="sku"))["changed"] == 2
    wiped = await place.save([record | {"name": empty} for record in stored], key="sku", allow_wipe=True)
    assert wiped["changed"] == 28


async def test_a_table_from_the_parsing_server_is_saved_as_its_rows(local, name):
    place = Place(local, "csv", name)
    async with connect("gateway_parsing") as parsing:
        html = "<table><tr><th>sku<th>name<tr><td>007<td>Kettle<tr><td>8<td>Mug</table>"
        tables = await parsing.call("extract_tables", html=html)
    for given in (tables[0], tables, {"headers": list(MUG), "rows": [KETTLE, MUG]}):
        await place.save(given, mode="replace")
        assert await place.read() == [KETTLE, MUG]
    assert "repeat a name" in await place.refuse({"headers": ["a", "a"], "rows": [[1, 2]]})
    assert "2 cells for 1 headers" in await place.refuse({"headers": ["a"], "rows": [[1, 2]]})


async def test_zero_rows_are_refused_unless_allowed(place):
    await place.save([KETTLE])
    assert (await place.refuse([], mode="replace")).startswith("no_records: ")
    assert (await place.save([], key="sku", allow_empty=True))["count"] == 0
    assert await place.read() == [KETTLE]
    assert (await place.save([], mode="replace", allow_empty=True))["count"] == 0
    assert await place.read() == []


async def test_saves_at_the_same_time_lose_nothing(place):
    async with anyio.create_task_group() as tasks:
        for number in range(8):
            tasks.start_soon(lambda number=number: place.save([{"sku": str(number)}, KETTLE], key="sku"))
    assert [row["sku"] for row in await place.by_sku()] == sorted(["007", *"01234567"])


async def test_random_upserts_agree_with_a_dictionary(place):
    chance, expected = random.Random(7), {}
    pieces = ["'", '"', ",", ";", "\n", "\r\n", "\u2028", "%s", "$1", "?", "\\", "é", "😀", "--", " ", "NULL"]
    fields = ["na me", 'qu"ote', "%s", "select", "a.b", "ü;--"]
    for _ in range(6):
        records = [
            {"sku": f"0{chance.randrange(5)}", "shop": chance.choice(["a'", "b"])}
            | {
                field: "x" + "".join(chance.choices(pieces, k=5))
                for field in chance.sample(fields, chance.randrange(3))
            }
            for _ in range(6)
        ]
        await place.save(records, key=["sku", "shop"])
        for record in records:
            expected.setdefault((record["sku"], record["shop"]), {}).update(record)
    assert sorted(await place.read(), key=lambda row: (row["sku"], row["shop"])) == [
        expected[key] for key in sorted(expected)
    ]


async def test_a_table_keeps_each_kind_of_value(storage, name):
    place = Place(storage, "table", name)
    records = [
        {"zip": "01234", "n": 2**62, "price": 10, "sale": True, "tags": ["a"], "huge": str(10**30)},
        {"zip": "1e5", "n": -1, "price": 12, "sale": False, "tags": "12"},
    ]
    await place.save([records[0] | {"huge": 10**30}, records[1]])
    await place.save([{"price": 9.99}])
    assert await place.read() == [*records, {"price": 9.99}]


@pytest.mark.parametrize("options", [{}, {"mode": "replace"}, {"key": "sku"}], ids=["append", "replace", "upsert"])
async def test_a_table_takes_all_the_records_or_none(storage, name, options):
    place = Place(storage, "table", name)
    await storage.call("sql_execute", sql=f"CREATE TABLE {name} (sku text, name text UNIQUE)")
    await place.save([KETTLE])
    clashing = [{"sku": "007", "name": "Pot", "new": 1}, MUG, {"sku": "9", "name": "Mug"}]
    assert (await place.refuse(clashing, **options)).startswith("sql_error: ")
    assert (await storage.call("sql_query", sql=f"SELECT * FROM {name}"))["rows"] == [KETTLE]


@pytest.mark.parametrize("options", [{}, {"mode": "replace"}, {"key": "sku"}], ids=["append", "replace", "upsert"])
async def test_a_collection_takes_all_the_records_or_none(remote, mongo, name, options):
    place = Place(remote, "collection", name)
    with pymongo.MongoClient(mongo.url) as client:
        client[mongo.database][name].create_index("name", unique=True)
        await place.save([KETTLE], mode="replace")
        clashing = [{"sku": "007", "name": "Pot", "new": 1}, MUG, {"sku": "9", "name": "Mug"}]
        assert "duplicate key" in await place.refuse(clashing, **options)
        assert await place.read() == [KETTLE]
        assert not [each for each in client[mongo.database].list_collection_names() if "save_records" in each]


async def test_a_column_of_numbers_refuses_what_it_would_change(storage, name):
    place = Place(storage, "table", name)
    await place.save([{"zip": 12345, "price": 1.5}])
    for record in ({"zip": "01234"}, {"zip": "+4420"}, {"price": "1e5"}, {"price": 2**60 + 1}):
        assert (await place.refuse([record])).startswith("invalid_records: The column ")
    await place.save([{"zip": "54321", "price": "19.90"}])
    assert await place.read() == [{"zip": 12345, "price": 1.5}, {"zip": 54321, "price": 19.9}]


async def test_a_column_that_began_with_nulls_takes_the_type_of_its_first_values(storage, name):
    place = Place(storage, "table", name)
    await place.save([{"note": "a", "stock": None}])
    await place.save([{"note": True, "stock": 5}, {"note": 0.1 + 0.2}])
    assert await place.read() == [{"note": "a"}, {"note": "true", "stock": 5}, {"note": "0.30000000000000004"}]


async def test_postgresql_widens_no_column_at_the_cost_of_a_digit(remote, name):
    place = Place(remote, "table", name)
    await place.save([{"n": 2**60 + 1}])
    assert "1.5" in await place.refuse([{"n": 1.5}])
    assert await place.read() == [{"n": 2**60 + 1}]


async def test_records_find_a_table_and_columns_that_were_made_in_mixed_case(storage, local, name):
    table, photo = name.title(), {"$base64": "AP+A"}
    binary = "blob" if storage is local else "bytea"
    await storage.call("sql_execute", sql=f"CREATE TABLE {table} (itemId text, Photo {binary})")
    await Place(storage, "table", table).save([{"itemId": 1}, {"itemId": "1", "Photo": photo}], key="itemId")
    found = await storage.call("sql_query", sql=f"SELECT * FROM {table}")
    assert [list(row.values()) for row in found["rows"]] == [["1", photo]]


async def test_postgresql_never_rounds_into_a_users_integer_column(remote, name):
    await remote.call("sql_execute", sql=f"CREATE SCHEMA {name}; CREATE TABLE {name}.t (id serial, n bigint, d date)")
    place = Place(remote, "table", f"{name}.t")
    assert "9.99" in await place.refuse([{"n": 9.99}])
    saved = await place.save([{"n": 10.0, "d": "2026-01-31"}])
    assert saved["location"].startswith("postgresql://127.0.0.1:")
    found = await remote.call("sql_query", sql=f"SELECT n, d FROM {name}.t WHERE id IS NOT NULL")
    assert found["rows"] == [{"n": 10, "d": "2026-01-31"}]


async def test_a_spreadsheet_finds_no_formula(local, name):
    place = Place(local, "csv", name)
    texts = ["=1+1", "+44 20", "-2+3", "@SUM(A1)", "\t=1", " =1", "+4420", "-A1", "-1+cmd|x!A0", "-2 ABS(1)"]
    harmless = ["-5.00", "-3.5%", "-", "--", "+1.2%", "-$5", "-1,5 €", "-12 °C", "-.5", "-1e-3", "-2 kg"]
    for _ in range(2):
        await place.save([{"=h": text} for text in [*texts, *harmless, -7]], key="=h")
    assert [row["'=h"] for row in await place.read()] == [*(f"'{text}" for text in texts), *harmless, "-7"]


@pytest.mark.parametrize(
    ("text", "encoding", "expected", "new_encoding"),
    [
        ("name,sku\nCafé,1", "utf-8", "name,sku\nCafé,1\nMug,8\n", "utf-8"),
        ("name;sku\r\nCafé;1\r\n\r\n", "utf-8-sig", "name;sku\r\nCafé;1\r\nMug;8\r\n", "utf-8-sig"),
        ("name\tsku\r\nCafé\t1\r\n", "utf-16", "name\tsku\r\nCafé\t1\r\nMug\t8\r\n", "utf-16"),
        ("name,sku\r\nŁódź,1\r\n", "cp1250", "name,sku\r\nŁódź,1\r\nMug,8\r\n", "cp1250"),
        ("name,sku\nA\0,1\n", "utf-8", "name,sku\nA\0,1\nMug,8\n", "utf-8"),
        ("Name|SKU\nA|1\n", "utf-8", "Name|SKU\nA|1\nMug|8\n", "utf-8"),
        ("Stock, May\n;\nname;sku\nA;1\n", "utf-8", "Stock, May\n;\nname;sku\nA;1\nMug;8\n", "utf-8"),
        ('sku, name\n"01", "A, b"\n\n2, B\n', "utf-8", 'sku, name\n"01", "A, b"\n\n2, B\n8,Mug\n', "utf-8"),
        ('kind,sku\nname,"1"\n', "utf-8", 'kind,sku,name\nname,"1",\n,8,Mug\n', "utf-8"),
        ("sep=|\nname|sku\n", "utf-8", "sep=|\nname|sku\nMug|8\n", "utf-8"),
        ("name, sku\rA,1,note\r", "utf-8", "name, sku\rA,1,note\rMug,8\r", "utf-8"),
    ],
)
async def test_a_csv_keeps_the_dialect_it_was_saved_in(local, root, name, text, encoding, expected, new_encoding):
    path = root / f"{name}.csv"
    path.write_bytes(text.encode(encoding))
    assert (await local.call("save_records", records=[MUG], target=path.name))["location"] == str(path)
    assert path.read_bytes() == expected.encode(new_encoding)


async def test_an_upsert_into_a_european_spreadsheet(local, root, name):
    path = root / f"{name}.csv"
    path.write_bytes("Prices\r\nSKU;Name;Price\r\n1;Café crème;2,50\r\n2;Tea;3\r\n".encode("cp1252"))
    order = {"records": [{"sku": 2, "name": "茶", "price": 7.5}], "target": path.name, "key": "sku"}
    assert "cp1252 has no '茶'" in await local.failure("save_records", **order, encoding="windows-1252")
    await local.call("save_records", **order, encoding="windows-1252", csv_bom=True)
    assert path.read_bytes() == 'Prices\r\nSKU;Name;Price\r\n1;Café crème;2,50\r\n2;茶;"7,5"\r\n'.encode("utf-8-sig")


@pytest.mark.parametrize("rows_before", [0, 30_000])
@pytest.mark.parametrize(("old", "new", "encoding"), [("Łódź", "Zoë", "cp1250"), ("東京", "大阪", "shift_jis")])
async def test_a_guessed_encoding_is_never_written_back(local, root, name, old, new, encoding, rows_before):
    path, text = root / f"{name}.csv", "name\n" + "Paris\n" * rows_before + f"{old}\n"
    path.write_bytes(text.encode(encoding))
    order = {"records": [{"name": new}], "target": path.name}
    assert "Name its encoding" in await local.failure("save_records", **order)
    assert "not an encoding" in await local.failure("save_records", **order, encoding="polish")
    assert path.read_bytes() == text.encode(encoding)
    await local.call("save_records", **order, encoding=encoding)
    assert path.read_bytes() == f"{text}{new}\n".encode(encoding)


async def test_the_mark_for_excel_is_an_argument_and_then_stays(local, root, name):
    place = Place(local, "csv", name)
    await place.save([{"unit": "m²"}])
    await place.save([{"unit": "km²"}], csv_bom=True)
    await place.save([{"unit": "ha"}])
    assert (root / place.target).read_bytes() == "unit\r\nm²\r\nkm²\r\nha\r\n".encode("utf-8-sig")


@pytest.mark.parametrize(("kind", "form"), [("json", "[{},\r\n{}]"), ("jsonl", "{}\r\n{}")])
async def test_other_json_records_stay_as_they_were_written(local, root, name, kind, form):
    path, precise = root / f"{name}.{kind}", '{"sku":"1","price":19.90,"rate":0.12345678901234567890123}'
    path.write_bytes(form.format(precise, '{"sku": 8, "teaser": "\\ud83d"}').encode())
    saved = await local.call("save_records", records=[MUG, KETTLE], target=path.name, key="sku")
    text = path.read_bytes().decode()
    assert (saved["updated"], precise in text, text.count("\n")) == (1, True, text.count("\r\n"))
    items = json.loads(text) if kind == "json" else list(map(json.loads, text.splitlines()))
    assert items[1:] == [MUG | {"teaser": "\ud83d"}, KETTLE]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [("csv", 'a\n"b'), ("csv", "7,Jug\n"), ("json", '{"a": 1}'), ("jsonl", '{"a": 1}\n{"a"'), ("jsonl", '[{"a": 1}]')],
)
async def test_a_damaged_file_is_left_as_it_is(local, root, name, suffix, text):
    path = root / f"{name}.{suffix}"
    path.write_text(text)
    assert (await local.failure("save_records", records=[MUG], target=path.name)).startswith("invalid_file: ")
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        ({"target": "prices.xlsx"}, "invalid_target: "),
        ({"target": "../prices.csv"}, "outside_root: "),
        ({"target": "collection:prices"}, "needs_setup: "),
        ({"mode": "upsert"}, "invalid_arguments: An upsert needs key"),
        ({"mode": "append", "key": "sku"}, "invalid_arguments: "),
        ({"records": [MUG, {"name": "Jug"}], "key": "sku"}, "invalid_records: records[1]"),
        ({"records": [{"Name": "a", "name": "b"}]}, "invalid_records: The fields 'Name' and 'name'"),
        ({"records": [{"": "a"}]}, "invalid_records: "),
    ],
)
async def test_bad_requests_are_explained(local, name, arguments, start):
    assert (await local.failure("save_records", **{"records": [MUG], "target": name, **arguments})).startswith(start)


async def test_two_servers_share_a_file_without_loss(local, data, name):
    async with connect("gateway_storage", data_dir=data) as other, anyio.create_task_group() as tasks:
        for number in range(20):
            tasks.start_soon(Place([local, other][number % 2], "csv", name).save, [{"sku": f"{number:02}"}])
    assert await Place(local, "csv", name).by_sku() == [{"sku": f"{number:02}"} for number in range(20)]
