import json
import subprocess
import sys

import pytest

from tests.support.world import ROOT

pytestmark = pytest.mark.slow

TYPED = {name: {"type": name} for name in ("string", "integer", "boolean", "array", "object")}


@pytest.fixture
def world(world):
    typed = {"name": "typed", "inputSchema": {"type": "object", "properties": TYPED}}
    return world.configure({"kid": world.child("kid"), "types": world.child("types", tools=[typed])})


def test_words_become_the_types_that_the_tool_takes(world):
    words = ["string=01", "integer=5", "boolean=True", "array=one", 'object={"a": 1}', "other=[1]"]
    given = world.json("tools", "call", "types.typed", *words, "--args", '{"integer": 0, "kept": null}')
    expected = {"string": "01", "integer": 5, "boolean": True, "array": ["one"], "object": {"a": 1}, "other": [1]}
    assert {**expected, "kept": None}.items() <= given.items()


def test_a_warning_beside_a_bare_list_goes_to_stderr(world):
    world.configure({"parsing": {"command": sys.executable, "args": ["-m", "gateway_parsing"]}})
    done = world.run("tools", "call", "parsing.find_all", "html=<p>a<p>b", "selector=p", "limit=1")
    assert json.loads(done.stdout) == [{"tag": "p", "text": "a"}]
    assert "Warning: There are more matches" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp932"])
def test_a_file_argument_is_read_as_it_was_saved(world, encoding):
    content = f"{' ' * 3000}<meta charset=shift_jis>日本①" if encoding == "cp932" else "café €5"
    (world.folder / "page.html").write_text(content, encoding)
    done = world.run("tools", "call", "kid.echo", "text=@page.html")
    assert done.stdout == f"{content}\n"
    assert ("save it as UTF-8" in done.stderr) == (encoding == "cp1252")


def test_one_cut_character_spoils_no_other(world):
    (world.folder / "page.html").write_bytes("Привет, ми".encode()[:-1] + b"...")
    assert world.json("tools", "call", "kid.echo", "text=@page.html") == "Привет, м\N{REPLACEMENT CHARACTER}..."


def test_stdin_and_a_literal_at_sign(world):
    assert world.run("tools", "call", "kid_echo", "text=@-", stdin="piped").stdout == "piped\n"
    assert world.json("tools", "call", "kid_echo", "text=@@me") == "@me"


@pytest.mark.parametrize(
    ("arguments", "status", "advice"),
    [
        (["tools", "call", "kid.ecko"], 2, "Did you mean kid.echo"),
        (["tools", "call", "kid.echo"], 2, "invalid_arguments"),
        (["tools", "call", "kid.echo", "oops"], 2, "key=value"),
        (["tools", "call", "kid.echo", "text=@absent.txt"], 2, "absent.txt"),
        (["tools", "call", "kid.echo", "--args", "[1]"], 2, "one JSON object"),
        (["tools", "call", "kid.crash"], 1, "server_exited"),
        (["tools", "call", "kid.mirror", 'result={"isError": true, "structuredContent": {"error": "no"}}'], 1, "no"),
        (["tools", "search", " "], 2, "empty"),
        (["servers", "install"], 2, "--all"),
        (["servers", "logs", "kidd"], 2, "Did you mean kid"),
        (["servers", "list", "--config", "absent.json"], 2, "absent.json"),
    ],
)
def test_a_failure_has_its_status_and_one_clear_message(world, arguments, status, advice):
    done = world.run(*arguments, "--json", status=status)
    assert advice in done.stderr
    assert advice in json.loads(done.stdout)["message"]


def test_a_line_that_cannot_be_parsed_is_reported_as_json_too(world):
    failure = world.json("tools", "lst", status=2)
    assert failure["error"] == "wrong_call"
    assert "'list'" in failure["message"]


def test_reports_come_as_json_or_as_plain_text(world):
    assert [tool["name"] for tool in world.json("tools", "list", "--server", "types")] == ["types.typed"]
    assert world.json("tools", "search", "repeat a text", "--limit", "1")[0]["name"] == "kid.blob"
    assert world.json("tools", "show", "kid_echo")["input_schema"]["required"] == ["text"]
    assert {"name": "kid", "state": "stopped", "installed": True}.items() <= world.servers()["kid"].items()
    for command in (["tools", "list"], ["tools", "show", "kid.echo"], ["servers", "list"]):
        shown = world.run(*command).stdout
        assert "kid" in shown
        assert "\x1b" not in shown


def test_raw_keeps_images_beside_structured_content(world):
    result = {"content": [{"type": "image", "data": "AA", "mimeType": "image/png"}], "structuredContent": {"a": 1}}
    assert world.json("tools", "call", "kid.mirror", f"result={json.dumps(result)}", "--raw") == result


def test_a_config_in_the_current_folder_is_only_mentioned(world):
    del world.env["GATEWAY_CONFIG"]
    world.config.rename(world.folder / "mcp_config.json")
    done = world.run("servers", "list")
    assert "kid" not in done.stdout
    assert "--config mcp_config.json" in done.stderr
    assert "kid" in world.run("--config=mcp_config.json", "servers", "list").stdout


@pytest.mark.parametrize("arguments", [["--help"], ["servers", "list"], ["serve"]])
def test_quick_commands_import_no_heavy_library(world, arguments):
    world.program = [sys.executable, "-X", "importtime", "-m", "gateway"]
    imported = {line.rpartition("|")[2].strip() for line in world.run(*arguments).stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"mcp", "numpy", "onnxruntime", "httpx2", "uvicorn"}


def test_generated_files_are_current():
    done = subprocess.run([sys.executable, ROOT / "scripts/_generate.py", "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
