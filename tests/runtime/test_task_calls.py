from tests.support.client import text
from tests.support.world import eventually

TOOLS = [{"name": "research", "execution": {"taskSupport": "required"}}]
TASK = {"taskId": "t1", "status": "working", "statusMessage": "Reading", "pollInterval": 100}
RELATED = {"io.modelcontextprotocol/related-task": {"taskId": "t1"}}


def child(world, result, **keys):
    answers = {"tools/call": {"task": TASK}, "tasks/get": TASK, "tasks/result": result, "tasks/cancel": TASK}
    return {"kid": world.child("kid", tools=TOOLS, answers=answers, **keys)}


def test_a_tool_that_requires_a_task_is_listed_and_called_like_any_other(world, modern):
    done = {"content": [{"type": "text", "text": "done"}], "_meta": RELATED}
    client = world.configure(child(world, done)).connect(modern=modern)
    assert "execution" not in client.tools()["kid_research"]
    result = client.call("kid_research")
    assert (text(result), RELATED.keys() & result["_meta"].keys()) == ("done", set())
    assert world.events("kid", "tools/call")[0]["params"]["task"] == {}


def test_a_task_reports_its_status_and_is_cancelled_with_its_call(world):
    client = world.configure(child(world, None)).connect()
    call = client.start("kid_research", progressToken=1)
    assert client.await_notification("progress")["message"] == "Reading"
    client.cancel(call)
    assert eventually(lambda: world.events("kid", "tasks/cancel"))[0]["params"] == {"taskId": "t1"}
