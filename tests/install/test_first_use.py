"""From an empty home to the first answer of a bundled server, however the gateway was installed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from uv import find_uv_bin

from tests.support.client import code, value
from tests.support.programs import require
from tests.support.terminal import on_terminal
from tests.support.world import ROOT, accept, decline

pytestmark = pytest.mark.slow

PAGE = {"html": "<p>A</p><p>B</p>", "selector": "p"}
FOUND = [{"tag": "p", "text": "A"}, {"tag": "p", "text": "B"}]


def check_first_use(world, modern):
    client = world.connect(modern=modern, answer=decline)
    assert "parsing_find_all" in client.tools()
    assert not psutil.Process(client.process.pid).children()

    assert code(client.call("parsing_find_all", PAGE)) == "consent_declined"
    question = client.questions[0]["params"]
    assert all(word in question["message"] for word in ("parsing.find_all", "bundled", "MB"))
    assert list(question["requestedSchema"]["properties"]) == ["remember"]
    assert not world.installs()

    client.answer = accept
    assert value(client.call("parsing_find_all", PAGE, progressToken=1)) == {"result": FOUND}
    assert client.heard("progress")
    assert client.call("parsing_find_all", PAGE)["_meta"]["gateway/cached"]


def test_a_person_at_a_terminal_is_asked_and_later_starts_need_no_network(world):
    call = ["tools", "call", "parsing.find_all", f"html={PAGE['html']}", "selector=p"]
    del world.env["UV_COMPILE_BYTECODE"]
    status, shown = on_terminal(world, *call, prompt="Install it?", answer="n")
    assert (status, world.installs()) == (1, [])
    assert all(word in shown for word in ("parsing.find_all", "Package", "MB", "skip", "remember", "consent_declined"))
    status, shown = on_terminal(world, *call, prompt="Install it?", answer="y")
    assert (status, '"text": "B"' in shown) == (0, True)
    assert list(world.home.glob("installs/*/lib/*/site-packages/mcp/__pycache__/*.pyc"))

    world.env |= {"UV_OFFLINE": "1", "UV_NO_CACHE": "1", "HTTPS_PROXY": "http://127.0.0.1:9"}
    world.configure({"beautifulsoup": {"command": "python", "args": ["-m", "mcp_beautifulsoup"]}})
    assert world.json("tools", "call", "beautifulsoup.find_all", "--args", json.dumps(PAGE)) == FOUND
    assert len(world.installs()) == 1


def test_a_megabyte_goes_from_one_child_to_another_without_crossing_the_client(world):
    world.configure({"kid": world.child("kid"), "parsing": {"use": "parsing"}}, autoDownload=True, maxResultChars=20000)
    client = world.connect()
    get_page = {"size": 50_000, "unit": "<p>a bit of text</p>"}
    page = client.call("kid_blob", get_page)
    find = {"html": value(page)["ref"], "selector": "p"}
    found = client.call("parsing_find_all", find)
    count = {"ref": value(found)["ref"], "query": "[length(@), [-1].text]"}
    answer = client.call("gateway_read_result", count)
    assert value(page)["size"] == 1_000_000
    assert json.loads(value(answer)["text"]) == [50_000, "a bit of text"]
    assert len(json.dumps([get_page, page, find, found, count, answer])) < 10_000


@pytest.mark.parametrize(("source", "modern"), [("wheel", False), ("git", True)])
def test_installed_outside_the_checkout_it_asks_and_answers_the_same_call(world, tmp_path, source, modern):
    git = require("git", "apt install git")
    copy, tools = tmp_path / "copy", tmp_path / "tools"
    unwanted = shutil.ignore_patterns(".venv", ".git", "__pycache__", ".*_cache", "node_modules", "tests")
    shutil.copytree(ROOT, copy, ignore=unwanted)
    (copy / "servers" / ".env").write_text("SECRET=1")

    def run(*command):
        env = {**world.env, "UV_TOOL_DIR": str(tools), "UV_TOOL_BIN_DIR": str(tools / "bin")}
        subprocess.run(command, cwd=copy, env=env, check=True)

    if source == "wheel":
        run(find_uv_bin(), "build", "--quiet", "--wheel")
        target = next((copy / "dist").glob("*.whl"))
    else:
        run(git, "init", "--quiet")
        run(git, "add", "--all")
        run(git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "-m", "All")
        target = f"git+{copy.as_uri()}"
    pins = ROOT / "requirements.txt"
    run(find_uv_bin(), "tool", "install", "--quiet", "--python", sys.executable, "--constraints", pins, target)
    shutil.rmtree(copy)

    world.program = [str(tools / "bin" / "gateway")]
    check_first_use(world, modern)
    assert not list(tools.glob("*/lib/*/site-packages/gateway/**/.env"))
    assert not list(tools.glob("*/lib/*/site-packages/gateway_*"))
    assert Path(world.run("extension").stdout.strip(), "manifest.json").is_file()
    assert not any(workflow["problem"] for workflow in world.json("workflows", "list"))
