"""Stores that are removed, full or asked for much."""

import asyncio
import json
import shutil
import sqlite3
import sys
import time
from contextlib import closing

import psutil
import pytest

from gateway.stores.memory import MemoryStore
from gateway.stores.results import LocalResults
from tests.support.client import code, text, value
from tests.support.world import eventually


def read(client, ref, **arguments):
    return client.call("gateway_read_result", {"ref": ref, **arguments})


@pytest.mark.skipif(sys.platform == "win32", reason="An open file cannot be deleted there.")
def test_two_gateways_share_the_cache_again_after_its_folder_is_deleted(world):
    world.configure({"kid": world.child("kid", cache=True, maxResultChars=100, scope="user")})
    writer, reader = world.connect(), world.connect()
    assert value(reader.call("kid_lookup"))["serial"] == value(reader.call("kid_lookup"))["serial"]
    ref = value(reader.call("kid_blob", {"size": 200}))["ref"]
    shutil.rmtree(world.home / "cache")

    writer.call("kid_append")
    new_ref = value(writer.call("kid_blob", {"size": 300}))["ref"]
    assert "gateway/cached" not in reader.call("kid_lookup").get("_meta", {})
    assert value(read(reader, new_ref))["size"] == 300
    assert code(read(reader, ref)) == "result_expired"


@pytest.mark.skipif(sys.platform != "linux", reason="It limits the files of a running process.")
def test_a_slow_write_keeps_its_result_on_a_full_disk(world):
    client = world.configure({"kid": world.child("kid")}).connect("--reply-within", "0.1")
    eventually(lambda: text(client.call("kid_echo", {"text": "up"})) == "up")
    psutil.Process(client.process.pid).rlimit(psutil.RLIMIT_FSIZE, (0, 0))

    ref = value(client.call("kid_append", {"seconds": 0.5}))["ref"]
    eventually(lambda: '"running"' not in text(read(client, ref)))
    assert value(read(client, ref))["tool"] == "append"
    assert json.loads(value(read(client, ref, offset=0))["text"])["tool"] == "append"


def test_pins_hold_while_they_cannot_be_written_and_are_written_later(world):
    world.home.mkdir()
    (blocker := world.home / "approved").touch()
    client = world.configure({"kid": world.child("kid")}, pinTools=True).connect()
    assert text(client.call("kid_echo", {"text": "works"})) == "works"
    before = client.tools().keys()
    client.call("kid_grow")
    eventually(lambda: "withheld" in str(client.wait(client.start("gateway_call_tool", {"name": "kid.grown"}))))
    assert client.tools().keys() == before
    assert eventually(lambda: world.stderr.count("kept in memory")) == 1

    blocker.unlink()
    world.configure({"kid": world.child("kid"), "other": world.child("other")}, pinTools=True)
    eventually(lambda: client.tools() and (blocker / "kid.json").exists())
    assert {f"kid_{name}" for name in json.loads((blocker / "kid.json").read_text())["tools"]} <= before


def test_later_pages_do_not_load_the_result_again_and_end_with_it(world):
    client = world.configure({"kid": world.child("kid", maxResultChars=100)}).connect()
    ref = value(client.call("kid_blob", {"size": 100, "unit": "abc"}))["ref"]
    assert value(read(client, ref, limit=2))["text"] == "ab"
    with closing(sqlite3.connect(world.home / "cache/results.v1.sqlite", isolation_level=None)) as database:
        database.execute("UPDATE results SET result = 'unreadable'")
        assert value(read(client, ref, offset=2, limit=2))["text"] == "ca"
        database.execute("DELETE FROM results")
    assert code(read(client, ref, offset=4)) == "result_expired"


def test_results_that_the_first_release_stored_count_towards_the_limit(tmp_path):
    with closing(sqlite3.connect(tmp_path / "results.v1.sqlite", isolation_level=None)) as database:
        database.execute("CREATE TABLE results (id TEXT PRIMARY KEY, owner, stored, size, result)")
        for number in range(3):
            database.execute("INSERT INTO results VALUES (?, 'me', ?, 3, x'616263')", (number, time.time()))

    async def add():
        results = LocalResults(tmp_path, max_bytes=10)
        await results.put("3", "me", b"1234")
        kept = [await results.get(str(number), "me") for number in range(4)]
        await results.close()
        return kept

    assert asyncio.run(add()) == [None, b"abc", b"abc", b"1234"]


def test_what_is_kept_in_memory_is_bounded_in_size_and_age():
    async def fill():
        store, brief = MemoryStore(6, 60), MemoryStore(6, 0)
        for key in "abac":
            store.put(key, key * 3)
        assert [store.get(key) for key in "abc"] == ["aaa", None, "ccc"]
        brief.put("a", "more than fits")
        assert brief.get("a")
        await asyncio.sleep(0.05)
        assert brief.get("a") is None

    asyncio.run(fill())
