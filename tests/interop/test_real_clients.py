"""Real clients list and call tools through `serve --shared`, with a scratch home and no network but a loopback.

Those that take long to install or to start run only with ALL_CLIENTS=1.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.interop.model import Model
from tests.servers.support.site import Site
from tests.support import pins
from tests.support.client import text
from tests.support.namespace import loopback_only, scratch_variables
from tests.support.npm import npm_install
from tests.support.world import ROOT

pytestmark = pytest.mark.slow
heavy = pytest.mark.skipif(not os.environ.get("ALL_CLIENTS"), reason="Set ALL_CLIENTS=1 to run every client.")

HERE = Path(__file__).parent
TOOL, ARGUMENTS = "kid_lookup", {"key": "there and back"}  # Read-only, so Codex calls it without asking.


@pytest.fixture
def world(world):
    """The bundled servers are listed too, so that each client has many real schemas to accept."""
    bundled = json.loads((ROOT / "mcp_config.json").read_text())["mcpServers"]
    world.env = {**scratch_variables(world.folder / "user"), "GATEWAY_HOME": str(world.home)}
    return world.configure({"kid": world.child("kid"), **bundled})


@pytest.fixture
def launch(world):
    return [*world.program, "--config", str(world.config), "--home", str(world.home), "serve", "--shared"]


def run(world, *command, **variables):
    env = {**scratch_variables(world.folder / "user"), "OPENAI_API_KEY": "dummy", **variables}
    done = subprocess.run(
        command, env=env, cwd=world.project("work"), stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_served(world, listed, answer):
    """Whatever prefix the client gives the names, it has the child's tools and the bundled ones, from a daemon."""
    for name in (TOOL, "parsing_find_all", "gateway_search_tools"):
        assert any(one.endswith(name) for one in listed), listed
    assert ARGUMENTS["key"] in answer
    assert world.daemon_pid()


def test_the_typescript_sdk(world, launch):
    npm_install(world.folder, pins.TYPESCRIPT_SDK)
    script = shutil.copy(HERE / "client.mjs", world.folder)
    with loopback_only():
        seen = json.loads(run(world, "node", script, json.dumps(launch), json.dumps({TOOL: ARGUMENTS})))
        assert_served(world, seen["tools"], text(seen["results"][0]))


def test_the_openai_agents_sdk(world, launch):
    packages = world.folder / "packages"
    install = ["pip", "install", "--quiet", "--python", sys.executable, "--target", packages, pins.OPENAI_AGENTS]
    subprocess.run([find_uv_bin(), *install], check=True)
    with loopback_only(), Site() as site:
        model = Model(site, TOOL, ARGUMENTS)
        command = [sys.executable, "-S", HERE / "agent.py", *launch]
        answer = run(world, *command, PYTHONPATH=str(packages), OPENAI_BASE_URL=model.url)
        assert_served(world, model.offered, answer)


@heavy
def test_the_inspector_in_both_eras(world, launch):
    programs = npm_install(world.folder / "npm", pins.NODE_22, pins.INSPECTOR)
    config = world.folder / "inspector.json"
    config.write_text(json.dumps({"mcpServers": {"gateway": {"command": launch[0], "args": launch[1:]}}}))

    def inspect(era, *arguments):
        options = ["--cli", "--config", config, "--server", "gateway", "--connect-timeout", "0", "--protocol-era", era]
        path = f"{programs}{os.pathsep}{os.environ['PATH']}"
        return json.loads(run(world, programs / "mcp-inspector", *options, "--method", *arguments, PATH=path))

    with loopback_only():
        for era in ("legacy", "modern"):
            tools = inspect(era, "tools/list", "--strict")["tools"]
            result = inspect(era, "tools/call", "--tool-name", TOOL, "--tool-args-json", json.dumps(ARGUMENTS))
            assert_served(world, [tool["name"] for tool in tools], text(result))


def test_codex_through_what_connect_wrote(world):
    codex = npm_install(world.folder / "npm", pins.CODEX) / "codex"
    with loopback_only(), Site() as site:
        model = Model(site, TOOL, ARGUMENTS)
        (config := world.project("user/.codex") / "config.toml").write_text(
            'model = "stand-in"\nmodel_provider = "local"\n\n'
            f'[model_providers.local]\nname = "local"\nbase_url = "{model.url}"\nenv_key = "OPENAI_API_KEY"\n'
        )
        world.run("connect", "codex")
        assert "--shared" in config.read_text()
        answer = run(world, codex, "exec", "--skip-git-repo-check", "Use the tool.")
        assert_served(world, model.offered, answer)


@heavy
def test_opencode_through_what_connect_wrote(world):
    opencode = npm_install(world.folder / "npm", pins.OPENCODE) / "opencode"
    with loopback_only(), Site() as site:
        model = Model(site, TOOL, ARGUMENTS)
        local = {"npm": "@ai-sdk/openai", "options": {"baseURL": model.url, "apiKey": "dummy"}}
        settings = {"model": "local/stand-in", "provider": {"local": {**local, "models": {"stand-in": {}}}}}
        (world.project("user/.config/opencode") / "opencode.json").write_text(json.dumps(settings))
        world.run("connect", "opencode")
        answer = run(world, opencode, "run", "Use the tool.", OPENCODE_DISABLE_MODELS_FETCH="1")
        assert_served(world, model.offered, answer)
