import json
import sys

import psutil
import pytest

from tests.support.client import code, text, value
from tests.support.package import LocalPackage
from tests.support.world import World, accept, decline, eventually, is_alive

pytestmark = pytest.mark.slow

GREET = '''"""Welcome a visitor"""
INPUTS = {"who": {"type": "string"}, "times": {"type": "integer", "default": 2}}
print("about to greet")
await call("kid.echo", text=f"{inputs["who"]} x{inputs["times"]}")
'''
WARNED = {
    "structuredContent": {"result": [1]},
    "content": [{"type": "text", "text": "[1]"}, {"type": "text", "text": "Warning: only page 1"}],
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("scripts"))
    (world.project("workflows") / "greet.py").write_text(GREET)
    (world.project("workflows") / "again.py").write_text('await call("workflow.again")')
    servers = {"kid": world.child("kid")}
    with world.stack:
        yield world.configure(servers, maxResultChars=30_000, scriptLimits={"calls": 200, "memoryMb": 64})


@pytest.fixture(scope="module")
def client(home):
    return home.connect()


def run(client, script, inputs=None, **meta):
    return client.call("gateway_run_script", {"code": script, "inputs": inputs}, **meta)


def output(client, script, inputs=None):
    return value(run(client, script, inputs))["value"]


def interpreters(client):
    return [one for one in psutil.Process(client.process.pid).children() if one.name().startswith("monty")]


def test_a_script_gives_its_last_expression_its_prints_and_the_number_of_calls(client):
    script = """
found = await asyncio.gather(*[call("kid.lookup", key=n) for n in range(inputs["count"])])
print("got", len(found))
[one["key"] for one in found]
"""
    result = run(client, script, {"count": 40}, progressToken="keys")
    assert value(result) == {"value": list(range(40)), "printed": "got 40\n", "calls": 40}
    assert "line 2 (kid.lookup)" in client.heard("progress")[0]["message"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("async def main():\n  return await call('kid_echo', {'text': 'a'})\nasyncio.run(main())", "a"),
        ("if 1:\n  await  call('kid.append')\n  x = 'é', f'{await call(\"kid.echo\", text=1)}', 'await call('\nx",
         ["é", "1", "await call("]),
        ("async def call(n): return n + 1\nawait call(1)", 2),
        ("use = call\nreturn await use('kid.echo', text=5)", "5"),
        ("(await call('kid.lookup', name='n', tool_name=(1, 2)))['name']", "n"),
        ("next(n for n in [1, 2] if n > 1), next((n for n in []), None), next(iter({3: 4}))", [2, None, 3]),
        ("import time\ntime.sleep(0.01)\nawait asyncio.sleep(0.01, 7)", 7),
        ("import datetime, decimal\n{1: {2}, 'd': [datetime.date(2026, 1, 2), decimal.Decimal('1.50')]}",
         {"1": [2], "d": ["2026-01-02", "1.50"]}),
        ("from dataclasses import dataclass\n@dataclass\nclass Row:\n  a: int\n[Row(1)]", [{"a": 1}]),
        ("urljoin('http://a/b/c', '../d?' + urlencode({'q': 'é &'}))", "http://a/d?q=%C3%A9+%26"),
        ("u = urlparse('http://A:81/p?x=1#f')\nu.hostname, u.port, parse_qs(u.query), u._replace(fragment='').geturl()",
         ["a", 81, {"x": ["1"]}, "http://A:81/p?x=1"]),
        ("import urllib.parse as p\na, b, *_ = p.urlsplit('http://a/b#c')\nb, p.urldefrag('x#c').url", ["a", "x"]),
        ("import html\nhtml.unescape('&eacute;&amp;')", "é&"),
        (r"""await call('kid.mirror', result=json.loads('{"content": [{"type": "text", "text": "[1]"}]}'))""", [1]),
    ],
)  # fmt: skip
def test_what_models_commonly_write_works(client, script, expected):
    assert output(client, script) == expected


def test_every_module_that_is_promised_can_be_imported(client):
    described = client.tools()["gateway_run_script"]["description"].partition("Imports: ")[2].partition(". ")[0].split()
    advised = text(run(client, "import requests")).partition("only: ")[2].partition(". ")[0].split()
    assert len(described) > 10
    assert set(described) <= set(advised)
    assert output(client, "".join(f"import {name}\n" for name in advised) + "1") == 1


@pytest.mark.parametrize(
    ("script", "expected", "advice"),
    [
        ("x = (", "invalid_arguments", "SyntaxError"),
        ("call('kid.append')", "invalid_arguments", "await call"),
        ("await asyncio.gather(return_exceptions=True)", "invalid_arguments", "inside an `async def`"),
        ("sorted('a', key=str.lower)", "script_failed", "lambda"),
        ("del inputs['a']", "script_failed", ".pop()"),
        ("open('/etc/passwd').read()", "script_failed", "no files"),
        ("import os; os.environ['HOME']", "script_failed", "no files or variables"),
        ("call('kid.lookup')['key']", "script_failed", "await call"),
        ("await call('kid.lookup', key=inputs.values())", "script_failed", "in list()"),
        ("await call(text='a')", "script_failed", 'call("server.tool"'),
        ("await call('kid.ecko')", "unknown_tool", "kid.echo"),
        ("await call('gateway_run_script', code='1')", "forbidden", "gateway's own"),
        ("assert inputs, 'no inputs'", "assertion_failed", "no inputs"),
        ("x = 'x' * 10**9", "too_large", "64 MB"),
        ("a = [1]; [a := [a, a] for _ in range(60)]; await call('kid.lookup', key=a)", "too_large", "arguments"),
        ("urlencode({'a': 'x' * 10**6})", "script_failed", "at most"),
        ("await asyncio.sleep(9999)", "timeout", "may sleep"),
        ("await call('workflow.again')", "busy", "Script 'again' failed"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_what_to_do(client, script, expected, advice):
    failed = run(client, f"'é'\n{script}")
    assert (code(failed), advice in text(failed), "at line 2" in text(failed)) == (expected, True, True), text(failed)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("a = [1]\nfor _ in range(60): a = [a, a]\na", "too_large"),
        ("[call('kid.lookup')]", "script_failed"),
        ("10 ** 5000", "script_failed"),
        ("#" * 200_001, "too_large"),
    ],
    ids=range(4),
)
def test_a_value_that_cannot_be_written_out_is_refused(client, script, expected):
    assert code(run(client, script)) == expected


def test_a_failed_call_can_be_caught_by_its_code_or_ends_the_script_with_what_was_done(client):
    caught = "try:\n  await call('kid.echo')\nexcept Exception as error:\n  found = CODE\nfound"
    assert output(client, caught.replace("CODE", "str(error).partition(':')[0]")) == "invalid_arguments"
    assert "str(error)" in text(run(client, caught.replace("CODE", "error.code")))

    script = """for n in range(3):
    await call("kid.append")
print("so far so good")
await asyncio.gather(
    call("kid.append", seconds=0.2),
    call("kid.echo"),
)"""
    failed = run(client, script)
    assert code(failed) == "invalid_arguments"
    assert 'failed at line 6 (`call("kid.echo"),`)' in text(failed)
    assert "Already done: line 2 (kid.append) 3 times, line 5 (kid.append)." in text(failed)
    assert "so far so good" in text(failed)


def test_the_limits_of_calls_and_prints_hold_whatever_the_script_catches(client):
    failed = run(client, "while True:\n  try: await call('kid.lookup')\n  except BaseException: pass")
    assert (code(failed), "line 2 (kid.lookup) 200 times" in text(failed)) == ("too_large", True)
    loud = value(run(client, "for _ in range(30): print('x' * 999)"))
    assert (len(loud["printed"]), "10,000 are not" in loud["warnings"][0]) == (20_000, True)


def test_references_work_as_arguments_and_as_inputs_and_a_large_value_becomes_one(client):
    ref = value(run(client, "'ab' * 20_000"))["ref"] + "#value"
    script = f"len(inputs['text']), len(await call('kid.echo', text='{ref}'))"
    assert output(client, script, {"text": ref}) == [40_000, 40_000]


def test_describe_shows_the_shape_of_what_call_gives_once_a_result_has(client):
    def shape(name):
        return value(client.call("gateway_describe_tool", {"name": name}))["returns"]

    assert shape("kid.blob") is None
    for rows in ('[{"a": "private"}]', '[{"a": null, "b": [1]}]'):
        run(client, f"await call('kid.blob', size=1, unit='{rows}')")
    assert shape("kid.blob") == "{a: string|null, b?: number[]}[]"


def test_a_script_in_the_background_is_read_by_its_reference(client):
    started = client.call("gateway_run_script", {"code": "await call('kid.echo', text='hi')", "background": True})
    assert value(client.call("gateway_read_result", {"ref": value(started)["ref"]}))["value"] == "hi"


@pytest.mark.parametrize("call", ["call", "[call][0]"], ids=["blocking", "as a future"])
def test_half_an_emoji_does_not_stop_a_script(client, call):
    half = {"content": [{"type": "text", "text": '["a\\ud83d"]'}]}
    script = f"await {call}('kid.mirror', result=inputs['result']), inputs['half']"
    assert output(client, script, {"result": half, "half": "\ud83d"}) == [["a\ufffd"], "\ufffd"]


def test_warnings_reach_the_caller_of_a_script_and_of_a_workflow(client):
    own = {"structuredContent": {"rows": [], "warnings": ["a login page"]}, "content": []}
    script = "for one in inputs['all']: await call('kid.mirror', result=one)\nlater = call('kid.append')"
    assert value(run(client, script, {"all": [WARNED, WARNED, own]}))["warnings"] == [
        "line 1 (kid.mirror): only page 1 (2 times)",
        "line 1 (kid.mirror): a login page",
        "The script ended without awaiting a call in line 2, which may have failed.",
    ]
    step = {"tool": "kid.mirror", "arguments": {"result": WARNED}}
    result = client.call("gateway_run_workflow", {"definition": {"steps": [step]}})
    assert (value(result), "Warning: step 1 (kid.mirror): only page 1" in text(result)) == ({"result": [1]}, True)


def test_an_endless_loop_holds_up_nobody_and_cancelling_ends_it_and_its_calls(client, home):
    before = len(home.events("kid", "call")), len(home.events("kid", "cancelled"))
    request = client.start("gateway_run_script", {"code": "slow = call('kid.lookup', seconds=200)\nwhile True: pass"})
    eventually(lambda: len(home.events("kid", "call")) > before[0])
    looping = interpreters(client)
    assert output(client, "await call('kid.echo', text='hi')") == "hi"
    assert looping
    assert not client.has_reply(request)
    client.cancel(request)
    eventually(lambda: not any(is_alive(one.pid) for one in looping), seconds=20)
    eventually(lambda: len(home.events("kid", "cancelled")) > before[1])


def test_a_file_is_a_tool_that_follows_changes(client, home):
    listed = client.tools()["workflow_greet"]
    assert (listed["description"], listed["inputSchema"]["required"]) == ("Welcome a visitor", ["who"])
    assert listed["annotations"]["readOnlyHint"] is False
    result = client.call("workflow_greet", {"who": "Ada"})
    assert (value(result), "about to greet" in text(result)) == ({"result": "Ada x2"}, True)
    assert code(client.call("workflow_greet", {"who": "Ada", "time": 1})) == "invalid_arguments"

    (home.folder / "workflows/greet.py").write_text('"""Say goodbye"""\n"bye"')
    eventually(lambda: client.tools().get("workflow_greet", {}).get("description") == "Say goodbye")
    assert output(client, "await call('workflow.greet')") == "bye"
    (home.folder / "workflows/greet.py").write_text("x = 1\nif x\n")
    eventually(lambda: "greet.py, line 2" in text(client.call("workflow_greet")))


def test_the_command_runs_a_file_as_an_editor_saved_it(home):
    (home.folder / "mine.py").write_bytes(GREET.replace("\n", "\r\n").encode("utf-16"))
    done = home.run("workflows", "run", "mine.py", "who=Zoë", "times=3")
    assert (done.stdout, "about to greet" in done.stderr) == ("Zoë x3\n", True)


def test_only_computing_counts_as_time_and_approval_and_consent_are_asked_at_the_call(world):
    def slowly(method, params):
        client.call("kid.sleep", {"seconds": 1.2})
        return accept(method, params)

    servers = {"kid": world.child("kid"), "fresh": LocalPackage(world.folder / "package").entry}
    client = world.configure(servers, scriptLimits={"seconds": 1}, ask=["kid.append"]).connect(answer=slowly)
    assert output(client, "await call('kid.append')\nawait call('fresh.echo', text='hi')") == "hi"
    assert [one["method"] for one in client.questions].count("elicitation/create") == 2
    client.answer = decline
    assert code(run(client, "await call('kid.append')")) == "approval_declined"
    for loop in ("pass", "quote('a')"):
        failed = run(client, f"try:\n  while True: {loop}\nexcept Exception: pass")
        assert (code(failed), "line 2" in text(failed)) == ("timeout", True), text(failed)


def test_without_monty_the_gateway_serves_and_says_what_is_missing(world):
    start = "import sys, gateway.cli; sys.modules['pydantic_monty'] = None; gateway.cli.main()"
    world.program = [sys.executable, "-c", start]
    client = world.configure({}).connect("--expose", "search")
    assert len(json.dumps(client.request("tools/list"))) < 6000
    failed = run(client, "1")
    assert (code(failed), "Windows on Arm" in text(failed)) == ("needs_setup", True)
