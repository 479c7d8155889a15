import os
import signal

import pytest

from tests.support.client import RpcFailure, code, text, value
from tests.support.world import accept, eventually, is_alive

pytestmark = pytest.mark.slow

QUESTION = {"method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": {"type": "object"}}}


def in_background(client, name, **arguments):
    started = value(client.call("gateway_call_tool", {"name": name, "arguments": arguments, "background": True}))
    assert started["status"] == "running"
    return {"ref": started["ref"]}


def calls(world):
    return [one["name"] for one in world.events("kid", "call")]


def test_a_job_outlives_its_window_with_its_server_and_another_client_answers_it_and_reads_it(world):
    world.configure({"kid": world.child("kid")}, daemonIdleTimeout=0)
    steps = [{"tool": "kid.inspect", "output": "before"}, {"tool": "kid.ask", "arguments": QUESTION}]
    steps += [{"tool": "kid.inspect", "output": "after"}]
    definition = {"name": "two-looks", "steps": steps, "output": "{{ [before.pid, after.pid] }}"}
    first = world.attach(answer=accept, name="first")
    ref = value(first.call("gateway_run_workflow", {"definition": definition, "background": True}))["ref"]
    daemon = world.daemon_pid()
    first.close()
    (job,) = eventually(lambda: [job for job in world.json("jobs", "list") if job["is_waiting"]])
    assert (job["client"], job["title"]) == ("first", "gateway.run_workflow two-looks")
    assert world.json("daemon", "status")["clients"] == []

    second = world.attach(modern=True, answer=accept)
    before, after = value(second.call("gateway_read_result", {"ref": ref}))["result"]
    assert before == after
    assert (world.daemon_pid(), world.json("jobs", "list")) == (daemon, [])
    eventually(lambda: not is_alive(before))
    second.close()
    eventually(lambda: not is_alive(daemon))


def test_a_job_does_not_wait_for_the_roots_of_a_client_that_has_left(world):
    world.configure({"kid": world.child("kid")})
    steps = [{"tool": "kid.ask", "arguments": one} for one in (QUESTION | {"after": 0.5}, {"method": "roots/list"})]
    first = world.attach("--reply-within", "0.01", modern=True, answer=accept)
    ref = value(first.call("gateway_run_workflow", {"definition": {"steps": steps}}))["ref"]
    first.close()
    eventually(lambda: world.json("daemon", "status")["clients"] == [])
    second = world.attach(answer=accept)
    assert "has left" in text(second.call("gateway_read_result", {"ref": ref}))


def test_a_person_sees_and_cancels_jobs_whether_or_not_their_client_waits(world):
    nap = {"steps": [{"tool": "kid.sleep", "arguments": {"seconds": 600, "steps": 6000}}]}
    world.configure({"kid": world.child("kid")}, {"workflows": {"nap": nap}}, toolTimeout=900)
    client = world.connect()
    ref = in_background(client, "kid.sleep", seconds=600, steps=6000)
    waiting = client.start("workflow_nap")
    jobs = eventually(lambda: (found := world.json("jobs", "list"))[1:] and found[0]["progress"] and found)
    assert [job["title"] for job in jobs] == ["kid.sleep", "workflow.nap"]
    assert "workflow.nap" in world.run("jobs", "list").stdout
    world.run("jobs", "cancel", ref["ref"])
    world.run("jobs", "cancel", jobs[1]["id"][:8])
    assert code(client.call("gateway_read_result", ref)) == code(client.wait(waiting)) == "cancelled"
    eventually(lambda: len(world.events("kid", "cancelled")) == 2)
    assert "jobs list" in world.run("jobs", "cancel", ref["ref"], status=2).stderr


def test_a_background_result_is_whole_and_a_wrong_name_fails_at_once(world):
    world.configure({"kid": world.child("kid")}, maxResultChars=1000, replyWithin=60)
    client = world.connect()
    ref = in_background(client, "kid.blob", size=5000)
    assert value(client.call("gateway_read_result", ref))["ref"] == ref["ref"]
    assert value(client.call("gateway_read_result", ref | {"limit": 9000}))["text"] == "x" * 5000
    with pytest.raises(RpcFailure, match=r"kid\.blob"):
        in_background(client, "kid.blub")
    assert code(client.call("gateway_read_result", in_background(client, "kid.echo"))) == "invalid_arguments"


def test_another_process_waits_for_a_job_and_is_told_when_its_gateway_has_ended(world):
    world.configure({"kid": world.child("kid")}, toolTimeout=900)
    stopped, killed, reader = world.connect(), world.connect(), world.connect("--reply-within", "0.3")
    refs = [in_background(client, "kid.sleep", seconds=600) for client in (stopped, killed)]
    eventually(lambda: calls(world) == ["sleep", "sleep"])
    assert [value(reader.call("gateway_read_result", ref))["status"] for ref in refs] == ["running"] * 2
    os.kill(killed.process.pid, signal.SIGKILL)
    stopped.close()
    assert "its gateway has stopped" in text(reader.call("gateway_read_result", refs[0]))
    lost = eventually(lambda: (result := reader.call("gateway_read_result", refs[1])).get("isError") and result, 90)
    assert "killed before it ended" in text(lost)
    assert world.json("jobs", "list") == []


def test_a_command_finishes_its_background_call_before_it_exits(world):
    world.configure({"kid": world.child("kid")})
    arguments = '{"name": "kid.echo", "arguments": {"text": "done"}, "background": true}'
    ref = world.json("tools", "call", "gateway_call_tool", "--args", arguments)["ref"]
    assert world.run("tools", "call", "gateway_read_result", f"ref={ref}").stdout == "done\n"
