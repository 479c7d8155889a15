"""The store and what goes into it, without any server."""

import asyncio
import json
import sqlite3
import time
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.activity.config_changes import changes
from gateway.activity.entries import EVERYTHING, Entry, Filter
from gateway.activity.excerpts import ARGUMENT_CHARS, OVERHANG, Excerpt, result_excerpt
from gateway.activity.hiding import without_secrets
from gateway.activity.log import MAX_WAITING, Activity
from gateway.activity.store import MAX_AGE_SECONDS, Store
from gateway.settings.config import load_config
from gateway.settings.secrets import Secrets
from gateway.settings.source import ConfigSource

KEY = "Zq7/very+secret=value"


def entry(number, age=0, details=None):
    when = time.time() - age
    return Entry(f"{number:06}", when, "call", "me", "", "owner", "kid", "kid.echo", "ok", 0, 0, None, details)


def kept(arguments, result=""):
    said = result_excerpt({"content": [{"type": "text", "text": result}]})
    return without_secrets(Excerpt(arguments, ARGUMENT_CHARS), said, Secrets((KEY,)))


@pytest.fixture
def activity(world):
    config = load_config(ConfigSource.find(world.configure({}).config, world.home))
    return Activity(lambda: config)


@pytest.mark.parametrize(
    "arguments",
    [
        {"text": f"use {KEY} now"},
        {"url": f"https://example.com/?k={quote(KEY, safe='')}"},
        {KEY: 1},
        {"password": "hunter2"},
        {"headers": {"Authorization": "Bearer hunter2", "X-Api-Key": "hunter2"}},
        {"cookies": [{"name": "sid", "value": "hunter2"}]},
        {"selector": "#password", "value": "hunter2"},
        {"url": "postgres://ada:hunter2@db/shop"},
        {"url": "https://example.com/?access_token=hunter2&page=2"},
        {"body": '{"client_secret": "hunter2 and more", "a": 1}'},
        {"body": json.dumps(json.dumps({"apiKey": "hunter2"}))},
        {"sql": "ALTER ROLE ada WITH PASSWORD 'hunter2'"},
        {"command": "curl -H 'Authorization: Basic hunter2' example.com"},
        {"command": "curl -H 'Cookie: a=1; sid=hunter2' example.com"},
        {"text": "ghp_hunter2hunter2hunter2"},
        {"text": "-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----"},
    ],
)
def test_a_secret_is_hidden_in_the_arguments_and_where_it_comes_back(arguments):
    fields = kept(arguments, json.dumps(arguments))
    assert fields["arguments_hidden"]
    assert not any(secret in json.dumps(fields) for secret in ("hunter2", "very"))


def test_everyday_arguments_stay_as_they_were():
    arguments = {"key": "user:1", "pageToken": "abcd", "max_tokens": 5, "sql": "SELECT token FROM t", "secret": False}
    assert kept(arguments, "fine") == {"arguments": arguments, "result": "fine"}


@given(st.integers(-60, 60), st.sampled_from([0, OVERHANG]))
def test_no_part_of_a_secret_survives_at_a_cut(offset, edge):
    text = "." * (ARGUMENT_CHARS + edge + offset) + KEY + "." * 20_000
    fields = kept({"text": text}, text[2000:])
    assert (fields["arguments_cut"], fields["result_cut"]) == (True, True)
    assert "Z" not in json.dumps(fields)


@given(
    st.recursive(
        st.none() | st.integers() | st.text("ab") | st.integers(0, 9000).map("x".__mul__),
        lambda inner: st.lists(inner) | st.dictionaries(st.text("ab"), inner),
        max_leaves=12,
    )
)
def test_arguments_are_whole_or_say_that_they_are_not(value):
    fields = kept({"value": value})
    assert (fields["arguments"] == {"value": value}) == ("arguments_cut" not in fields)
    assert len(json.dumps(fields)) < 3 * ARGUMENT_CHARS


def test_the_oldest_go_past_either_limit(tmp_path):
    async def run():
        store = Store(path := tmp_path / "a.sqlite", max_bytes=200_000)
        await store.add(lambda: [entry(0, MAX_AGE_SECONDS + 60, '{"a": "long ago"}'), entry(1)])
        assert [one.id for one in (await store.read(EVERYTHING, None, 0)).entries] == ["000001"]
        await store.add(lambda: [entry(number, details=json.dumps({"a": "x" * 900})) for number in range(2, 1000)])
        ids = [int(one.id) for one in (await store.read(EVERYTHING, None, 0)).entries]
        store.close()
        assert ids == list(range(ids[0], 1000))
        assert 100_000 < path.stat().st_size < 210_000
        assert b"long ago" not in path.read_bytes()

    asyncio.run(run())


def test_a_cursor_gives_what_was_written_since_whenever_it_began(activity):
    async def run():
        activity.add(entry(1))
        activity.add(entry(2)._replace(client="half \ud83d"))
        page = await activity.read(limit=1)
        assert ([one.client for one in page.entries], page.has_older) == (["half ?"], True)
        activity.add(entry(3, age=60)._replace(outcome="timeout"))
        assert [one.id for one in (await activity.read(after=page.cursor)).entries] == ["000003"]
        assert [one.id for one in (await activity.read(Filter(text="TIMEOUT"))).entries] == ["000003"]
        assert await activity.successes() == {"kid.echo": 2}
        activity.add(entry(4))
        assert await activity.successes() == {"kid.echo": 3}
        assert await activity.clear() == 4
        assert not await activity.successes()
        await activity.close()

    asyncio.run(run())


def test_what_could_not_be_written_is_written_later_or_counted(activity, world, caplog):
    async def run():
        (obstacle := world.home / "activity-v1.sqlite").mkdir(parents=True)
        for number in range(MAX_WAITING + 7):
            activity.add(entry(number))
        await activity.flush()
        await activity.flush()
        obstacle.rmdir()
        await activity.flush()
        *calls, gap = (await activity.read()).entries
        await activity.close()
        assert len(calls) == MAX_WAITING
        assert gap.as_json()["detail"].startswith("7 entries are missing")

    asyncio.run(run())
    assert caplog.text.count("missing from the activity") == 1


def test_version_1_opens_whole(activity, world):
    """The table as it was released. Never edit this."""
    world.home.mkdir()
    database = sqlite3.connect(world.home / "activity-v1.sqlite")
    database.executescript(
        """CREATE TABLE entries (
            serial INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, time REAL, kind TEXT, client TEXT, project TEXT,
            caller TEXT, server TEXT, tool TEXT, outcome TEXT, seconds REAL, result_chars INTEGER, run TEXT,
            details TEXT);
        INSERT INTO entries VALUES (1, 'a', 4102444800, 'call', 'zed', '/shop', 'owner', 'db', 'db.query', 'ok', 0.5, 2,
            NULL, '{"arguments": {"sql": "x"}, "result": "[]"}');"""
    )
    database.close()

    async def run():
        (only,) = (await activity.read()).entries
        await activity.close()
        return only.as_json()

    shown = {"time": "2100-01-01T00:00:00.000+00:00", "client": "zed", "tool": "db.query", "arguments": {"sql": "x"}}
    assert asyncio.run(run()).items() >= shown.items()


def test_a_config_change_is_told_by_names_alone():
    before = {"mcpServers": {"a": {"env": {"KEY": "old"}}, "b": {}}, "mcpSettings": {"expose": "all"}}
    after = {"mcpServers": {"a": {"env": {"KEY": "new"}}}, "projects": {"~/shop": {"mcpServers": {"b": {}}}}}
    assert changes(before, after) == [
        ("a", "server a was changed: env"),
        ("b", "server b was removed"),
        ("", "setting expose was removed"),
        ("b", "server b of ~/shop was added"),
    ]
