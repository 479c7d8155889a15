"""No server or caller can stall the others."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import time

import pytest

from gateway.allowance import Allowance
from gateway.calls.slots import MAX_QUEUE, Slots
from gateway.errors import CallError
from gateway.runtime.health import MIN_PATIENCE_SECONDS
from gateway.runtime.start_queue import AT_ONCE, Start, StartQueue
from tests.support.client import StdioClient, code, text, value
from tests.support.world import eventually, is_alive


def test_an_allowance_lets_a_burst_through_and_then_a_steady_rate():
    allowance = Allowance(burst=10, per_second=4)
    assert sum(allowance.take(100) for _ in range(25)) == 10
    assert not allowance.take(100.5)
    assert (allowance.take(101), allowance.refused(), allowance.refused()) == (True, 16, 0)
    assert sum(allowance.take(101) for _ in range(25)) == 3


def test_a_free_slot_goes_to_the_client_that_holds_the_fewest_and_a_full_queue_refuses_only_its_own():
    async def scenario():
        slots, order = Slots(), []

        async def call(client):
            await slots.take_in_turn(client, "It")
            order.append(client)

        assert [slots.take_now("greedy", 2) for _ in range(3)] == [True, True, False]
        calls = [asyncio.create_task(call(client)) for client in ["greedy"] * MAX_QUEUE + ["modest", "other"]]
        await asyncio.sleep(0)
        with pytest.raises(CallError, match="busy"):
            await call("greedy")
        for client in ("greedy", "greedy", "modest"):
            slots.give_back(client)
            await asyncio.sleep(0)
        for task in calls:
            task.cancel()
        await asyncio.wait(calls)
        return order, slots.taken, slots.waiting

    assert asyncio.run(scenario()) == (["modest", "greedy", "other"], 2, 0)


def test_a_start_that_a_call_waits_for_goes_before_those_for_a_listing():
    async def scenario():
        queue, order = StartQueue(at_once=1), []

        async def start(name):
            async with queue.turn(Start(is_urgent=lambda: name == "called")):
                order.append(name)
                await asyncio.sleep(0)

        await asyncio.gather(*map(start, ("first", "second", "called")))
        await queue.close()
        return order

    assert asyncio.run(scenario()) == ["first", "called", "second"]


@pytest.mark.slow
def test_busy_servers_start_a_few_at_a_time_and_silent_ones_hold_up_none(world):
    mute = {f"mute{number}": world.child("mute", "--start-delay", "600") for number in range(AT_ONCE)}
    busy = {f"busy{number}": world.child("busy", "--start-work", "0.2") for number in range(AT_ONCE * 3)}
    client = world.configure(mute | busy, startTimeout=300).connect()
    eventually(lambda: {f"{name}_echo" for name in busy} <= client.tools().keys(), seconds=120)
    starting, most = 0, 0
    for event in map(json.loads, (world.folder / "busy.journal").read_text().splitlines()):
        starting += (event["event"] == "start") - (event["event"] == "ready")
        most = max(most, starting)
    assert most <= AT_ONCE + 1 < len(busy)


@pytest.mark.slow
@pytest.mark.parametrize("stream", ["stderr", "stdout", "log"])
def test_a_flood_loses_no_reply_and_what_is_left_out_is_counted(world, stream):
    client = world.configure({"loud": world.child("loud", toolTimeout=200), "kid": world.child("kid")}).connect()
    flood = client.start("loud_flood", {"stream": stream, "lines": 30_000})
    assert text(client.call("kid_echo", {"text": "heard"})) == "heard"
    assert text(client.wait(flood)) == "flooded"
    if stream == "log":
        heard = [message["data"] for message in client.heard("message")]
        left_out = [int(data.split()[0].replace(",", "")) for data in heard if "left out" in data]
        assert left_out
        assert sum(left_out) + heard.count("chatter") == 30_000
    else:
        assert "out of coffee" in text(client.call("loud_crash"))
        assert "lines are left out" in world.run("servers", "logs", "loud", "-n", "30000").stdout


@pytest.mark.slow
def test_a_child_that_stops_answering_is_restarted_before_the_next_call(world, modern):
    client = world.configure({"kid": world.child("kid", "--era", "both", toolTimeout=2)}).connect(modern=modern)
    stuck = value(client.call("kid_inspect"))["pid"]
    assert code(client.call("kid_jam")) == "timeout"
    result = client.call("kid_inspect")
    assert (value(result)["pid"] != stuck, "stopped answering" in text(result)) == (True, True)
    assert not is_alive(stuck)


@pytest.mark.slow
def test_a_child_is_checked_before_the_next_call_when_its_client_gave_up_first(world):
    client = world.configure({"kid": world.child("kid", toolTimeout=600)}).connect()
    jam = client.start("kid_jam")
    eventually(lambda: world.events("kid", "call"))
    time.sleep(MIN_PATIENCE_SECONDS)
    client.cancel(jam)
    client.request("ping")
    assert value(client.call("kid_lookup"))["serial"] == 1


@pytest.mark.slow
def test_a_call_that_times_out_behind_a_long_one_does_not_get_that_killed(world):
    client = world.configure({"kid": world.child("kid", toolTimeout=2)}).connect()
    long = client.start("kid_grind", {"steps": 24})
    eventually(lambda: world.events("kid", "call"))
    assert code(client.call("kid_lookup")) == "timeout"
    assert text(client.wait(long)) == "slept 6.0"


@pytest.mark.slow
def test_a_child_that_answers_pings_but_none_of_its_tools_is_restarted_too(world):
    client = world.configure({"kid": world.child("kid", toolTimeout=1)}).connect()
    calls = [("jam", {"what": "tools"}), ("lookup", {}), ("lookup", {})]
    assert [code(client.call(f"kid_{name}", given)) for name, given in calls] == ["timeout"] * 3
    assert value(client.call("kid_lookup"))["serial"] == 1


@pytest.mark.slow
def test_an_answer_that_came_while_the_gateway_was_paused_is_given(world):
    client = world.configure({"kid": world.child("kid", toolTimeout=3)}).connect()
    write = client.start("kid_append", {"seconds": 1})
    eventually(lambda: world.events("kid", "call"))
    os.kill(client.process.pid, signal.SIGSTOP)
    time.sleep(4)
    os.kill(client.process.pid, signal.SIGCONT)
    assert value(client.wait(write))["tool"] == "append"


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--shared"]])
def test_a_stderr_that_nobody_reads_holds_up_nothing(world, options):
    wrong = {f"wrong{number}-{'x' * 500}": {} for number in range(300)}
    world.configure({**wrong, "kid": world.child("kid")})
    client = StdioClient([*world.program, "serve", *options], env=world.env, stderr=subprocess.PIPE)
    with client.process.stderr, contextlib.closing(client):
        assert text(client.open().call("kid_echo", {"text": "on"})) == "on"
    assert client.process.returncode == 0
