import asyncio
import json
import time

import pytest

from gateway.stores.cache import LocalCache
from gateway.stores.results import LocalResults
from tests.support.client import RpcFailure, code, text, value
from tests.support.world import accept, eventually

pytestmark = pytest.mark.slow

ROWS = [{"id": number, "name": f"row {number}"} for number in range(500)]
IMAGE = {"type": "image", "data": "A" * 9000, "mimeType": "image/png"}


@pytest.fixture
def client(world):
    return world.configure({"kid": world.child("kid", maxResultChars=2000), "raw": world.child("raw")}).connect()


def stored(client, structured):
    return value(client.call("kid_mirror", {"result": {"content": [], "structuredContent": structured}}))["ref"]


def read(client, ref, **arguments):
    return client.call("gateway_read_result", {"ref": ref, **arguments})


def test_a_large_result_becomes_a_summary_in_both_forms_and_keeps_its_images(client):
    result = client.call("kid_mirror", {"result": {"content": [IMAGE], "structuredContent": {"rows": ROWS}}})
    summary = result["structuredContent"]
    assert json.loads(result["content"][0]["text"]) == summary
    assert result["content"][1:] == [IMAGE]
    assert summary["shape"] == "{rows: array(500) of {id: number, name: string}}"
    assert "row 0" in summary["preview"]
    assert summary["size"] > 2000 > len(result["content"][0]["text"])
    assert client.call("kid_mirror", {"result": {"content": [IMAGE]}}) == {"content": [IMAGE]}
    assert "ref" in value(client.call("gateway_call_tool", {"name": "kid.blob", "arguments": {"size": 2001}}))
    assert text(client.call("kid_blob", {"size": 2000})) == "x" * 2000


@pytest.mark.parametrize("unit", ['é😀\r\n\t\x00"\\ ', '{ "spaced" :  1.50 }'.center(3000)])
def test_paging_returns_the_text_byte_for_byte(client, unit):
    size = max(1, 3000 // len(unit) * 2 - 1)
    ref, pages, offset = value(client.call("kid_blob", {"size": size, "unit": unit}))["ref"], [], 0
    while offset is not None:
        page = value(read(client, ref, offset=offset, limit=777))
        pages.append(page["text"])
        offset = page["next_offset"]
    assert "".join(pages) == unit * size
    assert client.request("resources/read", {"uri": ref})["contents"][0]["text"] == unit * size


def test_a_reference_is_an_argument_of_any_tool(client, world):
    ref = stored(client, {"rows": ROWS})
    assert value(client.call("raw_lookup", {"key": {"nested": [f"{ref}#rows[:2].id"]}}))["key"] == {"nested": [[0, 1]]}
    assert json.loads(text(client.call("raw_echo", {"text": ref}))) == {"rows": ROWS}
    assert text(client.call("raw_echo", {"text": f"see {ref}"})) == f"see {ref}"
    assert code(client.call("raw_sleep", {"seconds": f"{ref}#rows"})) == "invalid_arguments"
    assert "Its keys are: rows" in text(client.call("raw_echo", {"text": f"{ref}#cows"}))
    assert world.json("tools", "call", "raw.echo", f"text={ref}#rows[7].name") == "row 7"


def test_a_stored_result_can_be_queried_and_grepped(client):
    ref = stored(client, {"rows": ROWS, "log": "\n".join(f"line {number}" for number in range(999))})
    assert json.loads(value(read(client, ref, query="rows[?id > `497`].id"))["text"]) == [498, 499]
    matches = value(read(client, f"{ref}#log", pattern=r"^line 77\d$"))["matches"]
    assert [(match["line"], match["text"]) for match in matches] == [(771 + n, f"line 77{n}") for n in range(10)]
    assert value(read(client, ref, pattern="row", limit=500))["next_offset"]
    for wrong in ({"pattern": "("}, {"query": "rows[?"}, {"pattern": "(a{9999}){9999}"}, {"offset": -1}):
        assert code(read(client, ref, **wrong)) == "invalid_arguments"


def test_a_pattern_that_would_run_for_ever_is_stopped(client):
    ref = value(client.call("kid_blob", {"size": 5000, "unit": "a"}))["ref"]
    assert code(read(client, ref, pattern=r"^(a|aa)+\1b?(?<!a)$")) == "timeout"


def test_a_lost_reference_says_so_on_every_route(client, world):
    ref = stored(client, {"rows": ROWS})
    world.run("cache", "clear")
    assert code(read(client, ref)) == code(client.call("raw_echo", {"text": ref})) == "result_expired"
    with pytest.raises(RpcFailure, match="result_expired"):
        client.request("resources/read", {"uri": ref})


def test_both_stores_drop_their_oldest_entries_to_stay_within_their_size(tmp_path):
    async def fill():
        results, cache = LocalResults(tmp_path, max_bytes=50_000), LocalCache(tmp_path, max_bytes=50_000)
        for number in map(str, range(20)):
            await results.put(number, "me", b"x" * 10_000)
            await cache.put("server", number, b"x" * 10_000, 0, 60)
        kept = [bool(await results.get(str(number), "me")) for number in range(20)]
        cached = [bool((await cache.get("server", str(number), 60)).result) for number in range(20)]
        assert not await results.get("19", "someone else")
        await results.close()
        await cache.close()
        return kept, cached

    assert asyncio.run(fill()) == ([False] * 15 + [True] * 5, [False] * 16 + [True] * 4)


def wait_for(client, ref):
    return eventually(lambda: (result := read(client, ref)) and '"running"' not in text(result) and result)


def test_a_slow_call_is_answered_with_a_reference_to_wait_on(world, modern):
    client = world.configure({"kid": world.child("kid")}).connect("--reply-within", "0.5", modern=modern)
    pending = value(client.call("kid_append", {"seconds": 1.5}))
    assert pending["status"] == "running"
    assert value(wait_for(client, pending["ref"]))["serial"] == 1
    assert value(read(client, pending["ref"]))["serial"] == 1
    assert len(world.events("kid", "call")) == 1


def test_a_late_failure_and_a_late_question_reach_whoever_waits(world, modern):
    world.configure({"kid": world.child("kid", toolTimeout=2)}, replyWithin=0.3)
    client = world.connect(modern=modern, answer=accept)
    asking = value(client.call("kid_ask", {"method": "elicitation/create", "after": 0.6}))
    time.sleep(0.6)
    assert value(wait_for(client, asking["ref"]))[0]["action"] == "accept"
    assert code(wait_for(client, value(client.call("kid_sleep", {"seconds": 60}))["ref"])) == "timeout"


def test_the_smaller_form_of_a_result_is_not_lost(client):
    def summary(words, structured):
        return value(
            client.call(
                "kid_mirror",
                {"result": {"content": [{"type": "text", "text": words}], "structuredContent": structured}},
            )
        )

    assert summary("12 rows were dropped", {"rows": ROWS})["text"] == "12 rows were dropped"
    long_text = summary("word " * 999, {"pages": 3})
    assert (long_text["structured"], long_text["preview"][:9]) == ({"pages": 3}, "word word")
