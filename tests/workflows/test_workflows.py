import json

import pytest

from tests.support.client import code, text, value
from tests.support.package import LocalPackage
from tests.support.world import World, accept, decline, eventually


def lookup(key, **keys):
    return {"tool": "kid.lookup", "arguments": {"key": key}, **keys}


GREET = {
    "description": "Welcome a visitor",
    "inputSchema": {
        "type": "object",
        "properties": {"who": {"type": "string"}, "times": {"default": 2}},
        "required": ["who"],
    },
    "steps": [
        lookup("a private note", output="note"),
        {"tool": "kid.echo", "arguments": {"text": "{{ inputs.who }} x{{ inputs.times }}"}},
    ],
}
CRASH = {
    "tool": "kid.mirror",
    "arguments": {"result": {"isError": True, "content": [{"type": "text", "text": "no luck"}]}},
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("workflows"))
    closed = {"type": "object", "properties": {"url": {}}, "additionalProperties": False}
    servers = {
        "kid": world.child("kid"),
        "strict": world.child("strict", tools=[{"name": "get", "inputSchema": closed}]),
    }
    workflows = {"greet": GREET, "wrong": {"steps": [{"tool": "kid.echo"}]}}
    world.configure(servers, {"workflows": workflows}, maxConcurrentCalls=1)
    with world.stack:
        yield world.connect()


def run(client, *steps, inputs=None, **definition):
    return client.call("gateway_run_workflow", {"definition": {"steps": steps, **definition}, "inputs": inputs})


def output(*arguments, **keywords):
    structured = value(run(*arguments, **keywords))
    return structured.get("result", structured)


def test_a_workflow_is_a_tool_that_shows_progress_and_only_its_output(client):
    assert client.tools()["workflow_greet"]["inputSchema"] == GREET["inputSchema"]
    assert (
        value(client.call("gateway_search_tools", {"query": "welcome visitor"}))["tools"][0]["name"] == "workflow.greet"
    )
    result = client.call("workflow.greet", {"who": "{{ note }}"}, progressToken="greeting")
    assert value(result) == {"result": "{{ note }} x2"}
    assert [one["progress"] for one in client.heard("progress") if one["progressToken"] == "greeting"] == [1, 2]
    assert "private" not in json.dumps([result, client.notifications])
    assert code(client.call("workflow_greet")) == "invalid_arguments"


def test_references_keep_their_types_and_null_arguments_are_left_out(client):
    shaped = {
        "tool": "kid.lookup",
        "arguments": {"key": "{{ first.{a: {b: key[1]}} }}", "seconds": "{{ inputs.absent }}"},
    }
    assert output(client, lookup([1, [2]], output="first"), shaped)["key"] == {"a": {"b": [2]}}
    assert (
        output(client, {"value": "?q={{ urlencode(inputs.q) }}{{ '{{' }}"}, inputs={"q": "a&b c"}) == "?q=a%26b%20c{{"
    )
    assert output(client, {"value": "{{ to_string(inputs.q) }}"}, inputs={"q": ["é"]}) == '["é"]'


def test_nested_loops_and_workflows_do_not_deadlock_on_one_slot(client):
    greet = {"tool": "workflow.greet", "arguments": {"who": "{{ name }}", "times": "{{ item }}"}}
    inner = {"forEach": {"from": 3, "to": "{{ inputs.last }}", "step": -1}, "parallel": 2, **greet}
    outer = {"forEach": ["a", "b"], "as": "name", "parallel": 2, "steps": [inner]}
    assert output(client, outer, inputs={"last": "2"}) == [["a x3", "a x2"], ["b x3", "b x2"]]


def test_when_repeat_and_fallbacks(client):
    skipped = {**CRASH, "when": "inputs.flag", "output": "skipped"}
    grown = {
        "value": "{{ result || '' }}x",
        "repeat": 9,
        "until": "length(result) == `3`",
        "collect": True,
        "output": "grown",
    }
    saved = {**CRASH, "forEach": [1, 2], "onError": {"value": "{{ item }}: {{ error.message }}"}, "output": "saved"}
    expected = [None, ["x", "xx", "xxx"], ["1: no luck", "2: no luck"]]
    assert output(client, skipped, grown, saved, output="{{ [skipped, grown, saved] }}") == expected
    assert "after 2 tries" in text(run(client, {"value": 0, "repeat": 2, "until": "result > `0`"}))


def test_a_failure_names_the_step_and_what_was_done(client):
    checked = lookup(
        "{{ item }}", forEach=[1, 2, 3, 4], message="{{ item }} is too much", **{"assert": "result.key < `3`"}
    )
    failed = run(client, {"tool": "kid.append"}, checked, {"tool": "kid.crash"})
    assert code(failed) == "assertion_failed"
    assert "step 2 (kid.lookup), item 3 of 4: 3 is too much" in text(failed)
    assert "Already done: step 1 (kid.append), step 2 (kid.lookup) 3 times." in text(failed)


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        ({"tool": "kid.ecko"}, "Did you mean kid.echo"),
        ({"tool": "gateway.run_workflow"}, "may not call"),
        (lookup("{{ frist.key }}"), "it can read first"),
        (lookup("{{ item }}"), "no earlier step"),
        (lookup("{{ first[ }}"), "no JMESPath"),
        (lookup("{{ first" + " | [@, @]" * 40 + " }}"), "too many times"),
        (lookup("{{ lenght(first) }}"), "no function lenght(); use one of length"),
        (lookup(2, when="{{ first.key }} == `2`"), "would always hold"),
        (lookup(2, when="first.key > 0"), "write a literal as `5`"),
        (lookup(2, when="first.key == true"), "write a literal as `5`"),
        ({"tool": "kid.echo", "argumnets": {}}, "argumnets"),
        (lookup("{{ split(first) }}"), "to_string, type, urlencode, values"),
        (lookup("{{ join(first) }}"), "join() takes 2 arguments, not 1"),
        ({"tool": "kid.echo", "arguments": {"txt": "{{ first }}"}}, "'text' is missing; there is no argument 'txt'"),
        ({"steps": [{"tool": "kid.lookup", "arguments": {"seconds": "soon"}}]}, "in step 2.1 (kid.lookup), 'seconds'"),
        ({**CRASH, "onError": {"tool": "workflow.greet"}}, "in step 2.onError (workflow.greet), the argument 'who'"),
        ({"tool": "strict.get", "arguments": {"uri": "{{ first }}"}}, "no argument 'uri' (did you mean 'url'?)"),
        ({"tool": "workflow.wrong"}, "it calls workflow.wrong, where, in step 1 (kid.echo)"),
        ({"value": 1, "until": "result"}, "needs 'repeat'"),
        ({"value": 1, "repeat": 10**6}, "repeat"),
    ],
)
def test_a_wrong_definition_is_refused_before_its_first_step(client, step, advice):
    before = value(client.call("kid_lookup"))["serial"]
    refused = run(client, lookup(1, output="first"), step)
    assert advice in text(refused)
    assert value(client.call("kid_lookup"))["serial"] == before + 1


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        ({"value": 1, "forEach": {"to": 10**30}}, "at most 10,000"),
        ({"value": 1, "forEach": {"to": "to_number('inf')"}}, "whole numbers"),
        ({"value": None, "assert": "result", "message": "It is {{ result }}"}, "result does not hold"),
        ({"value": 1, "forEach": "inputs.absent"}, "needs a list"),
        ({"value": "page {{ inputs.absent }}"}, "is null"),
        ({"value": "{{ length(`1`) }}"}, "invalid type"),
        ({"value": "{{ [result, result] }}", "repeat": 99}, "too large"),
    ],
)
def test_a_wrong_value_fails_its_step(client, step, advice):
    assert advice in text(run(client, step))


def test_a_doubtful_argument_that_cannot_fail_the_run_is_warned_of(client):
    result = run(client, {"tool": "kid.lookup", "arguments": {"kye": 1}}, {"tool": "kid.echo", "onError": {"value": 2}})
    assert value(result) == {"result": 2}
    assert "step 1 (kid.lookup): there is no argument 'kye' (did you mean 'key'?)" in text(result)
    assert "always leads to onError: in step 2 (kid.echo)" in text(result)


def test_a_filter_reads_the_inputs_and_a_misspelt_one_is_refused(client):
    given = {"inputs": {"min": 1}, "inputSchema": {"type": "object", "properties": {"min": {}}}}
    rows = {"value": [{"p": 1}, {"p": 2}], "output": "rows"}
    assert output(client, rows, {"value": "{{ rows[?p > inputs.min] }}"}, **given) == [{"p": 2}]
    assert "has only min" in text(run(client, rows, {"value": "{{ rows[?p > inputs.mni] }}"}, **given))


def test_parallel_items_are_bounded_and_a_cancelled_run_stops_them(world):
    client = world.configure({"kid": world.child("kid")}).connect()
    step = {"tool": "kid.sleep", "arguments": {"seconds": 60}, "forEach": {"to": 10}, "parallel": 3}
    running = client.start("gateway_run_workflow", {"definition": json.dumps({"steps": [step]})})
    eventually(lambda: len(world.events("kid", "call")) == 3)
    client.cancel(running)
    eventually(lambda: len(world.events("kid", "cancelled")) == 3)
    assert len(world.events("kid", "call")) == 3


def test_files_beside_the_config_load_and_broken_ones_affect_only_themselves(world):
    folder = world.folder / "workflows"
    folder.mkdir()
    (folder / "greet.json").write_text(f"// Says hello\r\n{json.dumps(GREET)}", "utf-16")
    (folder / "torn.json").write_text('{"steps": [')
    declared = {
        name: {"steps": [{"tool": tool}]}
        for name, tool in {"a": "workflow.b", "b": "workflow.a", "lost": "kid.nope"}.items()
    }
    world.configure({"kid": world.child("kid")}, {"workflows": declared})

    problems = {one["name"]: one["problem"] for one in world.json("workflows", "list")}
    assert problems.pop("workflow.greet") is None
    assert all(
        cause in problem
        for cause, problem in zip(["line 1", "a → b → a", "workflow.a", "kid.nope"], problems.values(), strict=True)
    )
    assert world.json("workflows", "run", "greet", "who=007", "times=3") == "007 x3"
    assert world.json("workflows", "run", "workflows/greet.json", "who=me") == "me x2"
    assert "calls itself" in world.run("workflows", "run", "a", status=2).stderr

    client = world.connect()
    assert [name for name in client.tools() if name.startswith("workflow")] == ["workflow_greet"]
    assert code(client.call("workflow_lost")) == "needs_setup"
    (folder / "torn.json").write_text(json.dumps({"steps": [lookup(1)]}))
    assert eventually(lambda: client.tools().get("workflow_torn"))["annotations"]["readOnlyHint"]


def test_consent_for_all_steps_comes_before_the_first(world, modern):
    inner = {"steps": [{"tool": "late.echo", "arguments": {"text": "done"}}]}
    outer = {"steps": [{"tool": "kid.append"}, {"tool": "workflow.inner"}]}
    servers = {"kid": world.child("kid"), "late": LocalPackage(world.folder / "package").entry}
    client = world.configure(servers, {"workflows": {"inner": inner, "outer": outer}}).connect(
        modern=modern, answer=decline
    )
    assert code(client.call("workflow_outer")) == "consent_declined"
    assert not world.events("kid", "call")
    client.answer = accept
    assert value(client.call("workflow_outer")) == {"result": "done"}


def test_json_text_reaches_a_text_argument_as_it_was_written(client):
    read = {"tool": "kid.echo", "arguments": {"text": '{"a":  1.50}'}, "output": "read"}
    assert (
        output(client, read, {"tool": "kid.blob", "arguments": {"unit": "{{ read }}", "size": 2}}) == '{"a":  1.50}' * 2
    )
    assert output(client, {"forEach": ["x", "y"], "repeat": 2, "value": "{{ [index, attempt] }}"}) == [[0, 2], [1, 2]]
