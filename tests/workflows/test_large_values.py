import asyncio
import json
import threading
import tracemalloc

import pytest

from gateway import Gateway, GatewayError
from gateway.queries import Query
from gateway.workflows import expressions

ROWS = json.dumps([{"id": number, "price": number % 7} for number in range(1000)])


def echo(written, **keys):
    return {"tool": "kid.echo", "arguments": {"text": written}, **keys}


@pytest.fixture
def run(world, monkeypatch):
    """Runs a workflow in this process, where a test can watch its threads and its memory."""
    world.configure({"kid": world.child("kid")})
    monkeypatch.setenv("GATEWAY_HOME", str(world.home))

    async def run(steps):
        async with Gateway.from_config(world.config) as gateway:
            return await gateway.run_workflow({"steps": steps})

    return lambda *steps: asyncio.run(run(list(steps)))


def test_no_expression_over_a_large_value_runs_on_the_event_loop(run, monkeypatch):
    threads, search = [], Query.search
    monkeypatch.setattr(Query, "search", lambda *given: threads.append(threading.current_thread()) or search(*given))
    cheap = "rows[?price < `1`]"
    last = {"when": cheap, "forEach": f"{cheap} | [:1]", "repeat": 1, "until": cheap, "assert": cheap}
    assert run(echo(ROWS, output="rows"), {**last, "value": "{{ sort_by(rows, &price)[-1].id }}"}) == [993]
    assert len(threads) == 5
    assert threading.current_thread() not in threads


@pytest.mark.parametrize("loop", [{"forEach": {"from": 1, "to": 60}}, {"repeat": 60, "collect": True}])
def test_a_loop_holds_only_what_it_keeps(run, loop):
    blob = {"tool": "kid.blob", "arguments": {"size": 1, "unit": json.dumps([7, "x" * 200_000])}, "output": "page"}
    run({"value": 0})  # Whatever is imported at first use does not count.
    tracemalloc.start()
    try:
        assert run({**loop, "steps": [blob], "value": "{{ page[0] }}"}) == [7] * 60
        assert tracemalloc.get_traced_memory()[1] < 60 * 200_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("loop", [{"forEach": {"from": 1, "to": 100}}, {"repeat": 100, "collect": True}])
def test_a_loop_that_keeps_too_much_is_refused_on_the_way(run, world, monkeypatch, loop):
    monkeypatch.setattr(expressions, "MAX_VALUE_WEIGHT", 45_000)
    with pytest.raises(GatewayError, match=r"(?s)too large.*Already done: .* 5 times"):
        run({**loop, "tool": "kid.blob", "arguments": {"size": 10_000}})
    assert len(world.events("kid", "call")) == 5


@pytest.mark.parametrize("loop", [{"forEach": [1, 2]}, {"repeat": 2, "collect": True}])
def test_json_text_that_a_loop_keeps_is_still_passed_on_as_written(run, loop):
    kept = {**loop, "steps": [echo('{"a":  1.50}', output="one")], "value": {"inside": "{{ one }}"}, "output": "all"}
    quoted = {"tool": "kid.blob", "arguments": {"unit": "{{ item.inside }}", "size": 2}}
    assert run(kept, {"forEach": "all", **quoted}) == ['{"a":  1.50}' * 2] * 2
