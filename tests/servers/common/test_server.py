import os
import subprocess
import sys

import anyio
import jsonschema
import pytest
from mcp.shared.exceptions import MCPError

from tests.servers.support.client import ERAS, ROOT, connect
from tests.servers.support.conventions import check_tools

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
SAMPLE = "tests.servers.common.sample_server"


@pytest.fixture(scope="module", params=ERAS)
async def server(request):
    variables = {"SAMPLE_SIZE": "3", "SAMPLE_NAMES": "a, b"}
    async with connect(SAMPLE, {"size": 2, "unknown": True}, era=request.param, env=variables) as running:
        yield running


async def test_the_sample_keeps_the_conventions(server, site):
    await check_tools(server, site)


async def test_the_check_notices_a_wrong_example(server, site, monkeypatch):
    monkeypatch.setitem(server.tools["plant"].meta["gateway/tool"]["examples"][0], "output", {"title": "other"})
    with pytest.raises(AssertionError, match="plant gave"):
        await check_tools(server, site)


@pytest.mark.parametrize("value", [[1], "é", None, 0, {"result": 1}])
async def test_anything_but_a_plain_object_travels_under_result(server, value):
    assert (await server.result("echo", {"value": value})).structured_content == {"result": value}


async def test_an_object_travels_as_itself(server):
    value = {"error": 404, "message": ["not a failure"]}
    assert (await server.result("echo", {"value": value})).structured_content == value


async def test_schemas_drop_titles_but_keep_a_field_called_title(server):
    plant = server.tools["plant"]
    assert "title" not in plant.input_schema
    assert "title" not in plant.input_schema["$defs"]["Tree"]
    assert plant.output_schema["properties"]["title"] == {"type": "string"}
    for wrong in ({}, {"title": 1}, {"title": "a", "children": [{}]}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, plant.output_schema)


async def test_annotations_follow_read_only(server):
    reads, writes = server.tools["echo"].annotations, server.tools["fail"].annotations
    assert (reads.read_only_hint, reads.destructive_hint, reads.idempotent_hint) == (True, False, True)
    assert (writes.read_only_hint, writes.destructive_hint, writes.idempotent_hint) == (False, True, False)


async def test_a_tool_knows_its_caller_and_sends_progress_and_images(server):
    reports, reported = [], anyio.Event()

    async def note(*report):
        reports.append(report)
        reported.set()

    result = await server.result("inspect", {}, meta={"gateway/caller": "ada"}, progress_callback=note)
    with anyio.fail_after(10):
        await reported.wait()
    assert result.structured_content["caller"] == "ada"
    assert reports == [(1, 2, "half")]
    assert (result.content[1].mime_type, result.content[1].data) == ("image/png", "cGl4ZWxz")


async def test_the_config_outranks_variables_which_fill_the_rest(server):
    assert await server.call("inspect") == {"caller": None, "size": 2, "names": ["a", "b"]}


async def test_a_failure_carries_its_code_and_details(server):
    result = await server.result("fail", {"how": "coded"})
    assert result.is_error
    assert result.structured_content == {"error": "out_of_tea", "message": "Make more.", "cups": 0}


async def test_half_an_emoji_does_not_silence_the_server(server):
    assert await server.failure("fail", how="cut") == "out_of_tea: Make \N{REPLACEMENT CHARACTER}"


async def test_a_bug_is_reported_without_its_text(server):
    assert await server.failure("fail", how="bug") == "internal_error: fail failed with KeyError. See the server's log."


async def test_bad_arguments_are_named(server):
    failure = await server.failure("plant", schema={"title": 1}, form="x")
    assert failure.startswith("invalid_arguments: ")
    for part in ("schema.title: ", "from: Field required", "form: ", "plant takes schema, from."):
        assert part in failure


async def test_an_unknown_tool_is_a_protocol_error(server):
    with pytest.raises(MCPError, match="echo, plant") as raised:
        await server.client.call_tool("ecko", {})
    assert raised.value.code == -32602


def run_to_the_end(**variables):
    options = {"input": "", "capture_output": True, "text": True, "cwd": ROOT}
    return subprocess.run([sys.executable, "-m", SAMPLE], env=os.environ | variables, **options)


def test_closing_stdin_ends_the_lifespan(tmp_path):
    assert run_to_the_end(MCP_SERVER_DATA_DIR=str(tmp_path / "new")).returncode == 0
    assert (tmp_path / "new" / "closed").exists()


@pytest.mark.parametrize(("config", "cause"), [('{"size": "hunter2"}', "size: "), ("{", "not JSON"), ("[]", "object")])
def test_a_bad_config_stops_the_server_with_one_line(config, cause):
    finished = run_to_the_end(MCP_SERVER_CONFIG=config)
    [line] = finished.stderr.splitlines()
    assert (finished.returncode, finished.stdout) == (2, "")
    assert line.startswith("sample: invalid_config: ")
    assert cause in line
    assert "hunter2" not in line
