import anyio
import pytest
from redis import Redis

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

MISSING = {"found": False, "value": None}


@pytest.mark.parametrize("value", ["", "12", '{"a": 1}', "é\0😀", 12, None, {"a": [1.5, True]}])
async def test_a_value_comes_back_as_it_was_set(storage, name, value):
    assert await storage.call("kv_get", key=name) == MISSING
    await storage.call("kv_set", key=name, value=value)
    assert await storage.call("kv_get", key=name) == {"found": True, "value": value}
    assert [(await storage.call("kv_delete", key=name))["deleted"] for _ in range(2)] == [True, False]


async def test_a_value_expires_unless_it_is_set_again_without_a_ttl(storage, name):
    await storage.call("kv_set", key=f"{name}-kept", value="a", ttl=0.2)
    await storage.call("kv_set", key=f"{name}-kept", value="b")
    await storage.call("kv_set", key=f"{name}-long", value="c", ttl=3600)
    await storage.call("kv_set", key=name, value="d", ttl=0.2)
    with anyio.fail_after(30):
        while await storage.call("kv_get", key=name) != MISSING:
            await anyio.sleep(0.05)
    assert [(await storage.call("kv_get", key=f"{name}-{end}"))["value"] for end in ("kept", "long")] == ["b", "c"]


async def test_other_redis_clients_see_text_and_messages(remote, redis, name):
    with Redis.from_url(redis.url) as other, other.pubsub() as subscriber:
        await remote.call("kv_set", key=name, value="é", ttl=500)
        assert (other.get(name), 400 < other.ttl(name) <= 500) == ("é".encode(), True)
        other.set(name, b"\x00\xff\x80")
        assert (await remote.call("kv_get", key=name))["value"] == {"$base64": "AP+A"}
        other.rpush(f"{name}-list", "a")
        assert (await remote.failure("kv_get", key=f"{name}-list")).startswith("database_error: ")

        subscriber.subscribe(name)
        assert subscriber.get_message(timeout=30)["type"] == "subscribe"
        assert await remote.call("publish", channel=name, message={"rows": 2}) == {"receivers": 1}
        assert subscriber.get_message(timeout=30)["data"] == b'{"rows": 2}'


async def test_what_needs_a_server_says_how_to_set_it_up(local):
    assert '"redis":' in await local.failure("publish", channel="a", message="b")
    assert '"mongodb":' in await local.failure("mongo_find", collection="a")


async def test_a_document_keeps_its_types_and_is_found_by_its_id(remote, name):
    document = {
        "at": {"$date": "2026-01-31T10:00:00Z"},
        "price": {"$numberDecimal": "19.90"},
        "logo": {"$binary": {"base64": "AP+A", "subType": "00"}},
        "sizes": [1, 2.5, {"é": None}],
    }
    (identifier,) = (await remote.call("mongo_insert", collection=name, document=document))["inserted_ids"]
    query = {"_id": identifier, "at": {"$type": "date"}}
    assert (await remote.call("mongo_find", collection=name, query=query))["documents"] == [
        {"_id": identifier, **document}
    ]


async def test_documents_are_sorted_paged_and_aggregated(remote, name):
    await remote.call("mongo_insert", collection=name, document=[{"_id": number} for number in range(5)])
    found = await remote.call("mongo_find", collection=name, sort={"_id": -1}, skip=1, limit=2)
    assert found == {"documents": [{"_id": 3}, {"_id": 2}], "count": 2, "truncated": True}
    total = await remote.call(
        "mongo_aggregate", collection=name, pipeline=[{"$group": {"_id": 0, "n": {"$sum": "$_id"}}}]
    )
    assert total["documents"] == [{"_id": 0, "n": 10}]


async def test_a_refused_call_changes_no_document(remote, name):
    await remote.call("mongo_insert", collection=name, document={"_id": 1})
    for tool, arguments, start in [
        ("mongo_insert", {"document": [{"_id": 2}, {"_id": 1}]}, "database_error: "),
        ("mongo_insert", {"document": [{"_id": 2}, {"n": 10**30}]}, "database_error: "),
        ("mongo_aggregate", {"pipeline": [{"$set": {"a": 1}}, {"$out": name}]}, "read_only: "),
        ("mongo_find", {"query": {"a": {"$nope": 1}}}, "database_error: "),
        ("mongo_find", {"query": {"_id": {"$oid": "short"}}}, "invalid_arguments: "),
    ]:
        assert (await remote.failure(tool, collection=name, **arguments)).startswith(start)
    assert (await remote.call("mongo_find", collection=name))["documents"] == [{"_id": 1}]


async def test_the_conditions_beside_a_regex_count(remote, name):
    await remote.call("mongo_insert", collection=name, document=[{"_id": each} for each in ("ab", "ac", "x")])
    query = {"_id": {"$regex": "^A", "$options": "i", "$ne": "ab"}}
    assert (await remote.call("mongo_find", collection=name, query=query))["documents"] == [{"_id": "ac"}]
    assert "field's name" in await remote.failure("mongo_find", collection=name, query={"$oid": "a" * 24})
