"""An entry gets the package that `npx` or `uvx` would have run for it in its folder."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from gateway.settings.config import load_config
from gateway.settings.indexes import npm_project
from gateway.settings.source import ConfigSource
from gateway.settings.workspace import Workspace
from tests.support.client import code, text, value
from tests.support.indexes import NpmRegistry, add_wheel, from_wheels
from tests.support.package import LocalPackage
from tests.support.programs import require
from tests.support.world import accept, decline

NPX = {"command": "npx", "args": ["-y", "@corp/kid"]}
OWN_PYTHON = "{}.{}".format(*sys.version_info)


def spec_of(world, entry, **variables):
    source = ConfigSource.find(world.configure({"it": entry}).config, world.home)
    return load_config(source, Workspace(world.folder, variables)).servers["it"]


def variables_of(world, server="kid", **options):
    return world.json("--yes", "tools", "call", f"{server}.inspect", **options)["env"]


@pytest.fixture
def wheels(world):
    world.env["XDG_CONFIG_HOME"] = str(world.folder / "settings")
    (world.folder / "settings/uv").mkdir(parents=True)
    return world.folder / "wheels"


@pytest.fixture
def newer_python(world):
    """The version of a Python that is newer than the gateway's, and now on the PATH."""
    pyenv = [str(folder) for folder in Path.home().glob(".pyenv/versions/3.1*/bin")]
    path = os.pathsep.join([*pyenv, world.env["PATH"]])
    find = [find_uv_bin(), "python", "find", "--show-version", "--no-project", f">=3.{sys.version_info.minor + 1}"]
    found = subprocess.run(find, env={**world.env, "PATH": path}, capture_output=True, text=True)
    if found.returncode:
        pytest.skip("No newer Python than this one is installed.")
    world.env["PATH"] = path
    return ".".join(found.stdout.split(".")[:2])


@pytest.fixture
def npm(world):
    """Gives a registry that stands for the public one."""
    require("npm", "install Node.js")
    public = NpmRegistry(world.stack, "public")
    (settings := world.folder / "user.npmrc").write_text(f"registry={public.url}\ncache={world.folder / 'npm'}\n")
    world.env = {name: value for name, value in world.env.items() if not name.lower().startswith("npm_config_")}
    world.env["NPM_CONFIG_USERCONFIG"] = str(settings)
    return public


@pytest.mark.slow
def test_offline_wheels_are_found_from_the_entrys_folder_and_a_projects_settings_are_ignored(world, wheels):
    project = world.project("my shop")
    add_wheel(project / "wheels", "1.0")
    for folder in (project, world.folder):  # The second holds the gateway's home.
        (folder / "uv.toml").write_text('constraint-dependencies = ["kid-server>9"]')
        (folder / ".python-version").write_text("3.99")
    world.env["GATEWAY_HOME"] = str(home := world.folder / "my home")
    world.configure({"kid": {**from_wheels("wheels"), "cwd": str(project)}})
    assert variables_of(world)["KID_VERSION"] == "1.0"

    add_wheel(project / "wheels", "2.0")
    next(home.glob("installs/*/gateway-install.json")).unlink()
    assert variables_of(world)["KID_VERSION"] == "1.0", "A broken install is mended at its locked version."


@pytest.mark.slow
def test_the_users_own_settings_for_uv_are_obeyed(world, wheels, newer_python):
    add_wheel(wheels, "1.0")
    (world.folder / "settings/uv/uv.toml").write_text(f"no-index = true\nfind-links = [{json.dumps(str(wheels))}]")
    (world.folder / "settings/uv/.python-version").write_text(newer_python)
    plain = {"command": "uvx", "args": ["kid-server"]}
    world.configure({"kid": plain, "own": {**plain, "env": {"UV_PYTHON": sys.executable}}})
    assert [variables_of(world, name)["KID_PYTHON"] for name in ("kid", "own")] == [newer_python, OWN_PYTHON]


@pytest.mark.slow
def test_a_package_that_needs_a_newer_python_gets_it(world, wheels, newer_python):
    add_wheel(wheels, "1.0", python=f">={newer_python}")
    assert variables_of(world.configure({"kid": from_wheels(wheels)}))["KID_PYTHON"] == newer_python


@pytest.mark.slow
def test_a_python_that_cannot_be_had_is_named_as_the_cause(world, wheels):
    add_wheel(wheels, "1.0", python=">=3.99")
    world.configure({"any": from_wheels(wheels), "chosen": from_wheels(wheels, "--python", sys.executable)})
    anyone, chosen = (one["message"] for one in world.json("servers", "install", "--all", status=1))
    assert "needs Python 3.99 or later" in anyone
    assert "the Python that was asked for" in chosen
    assert "your network" not in anyone + chosen
    assert not world.installs()


@pytest.mark.slow
def test_each_project_gets_the_package_of_its_own_registry(world, npm):
    private = NpmRegistry(world.stack, "private", token="the-secret")
    shop, blog = world.project("shop"), world.project("blog")
    (shop / "package.json").write_text("{}")
    world.env["CORP_TOKEN"] = "the-secret"
    projects = {str(shop): {"mcpServers": {"kid": {**NPX, "cwd": str(world.project("shop/src"))}}}}
    world.configure({}, {"projects": {**projects, str(blog): {"mcpServers": {"kid": NPX}}}})
    client = world.connect(cwd=shop, answer=accept)
    settings = f"@corp:registry={private.url}\r\n{private.url[5:]}:_authToken=${{CORP_TOKEN}}\r\nsave=false\r\n"
    (shop / ".npmrc").write_text(settings)
    client.call("kid_who")  # It is refused if it is the one to find that the settings have changed.
    assert text(client.call("kid_who")) == "private 1.0.0"
    assert private.url in client.questions[-1]["params"]["message"]
    assert not list(world.home.glob("installs/*/.npmrc"))

    assert "consent_required" in world.run("tools", "call", "kid.who", cwd=blog, status=1).stderr
    assert world.json("--yes", "tools", "call", "kid.who", cwd=blog) == "public 1.0.0"


@pytest.mark.slow
def test_an_npm_package_is_updated_only_when_there_is_a_newer_one(world, npm):
    world.configure({"kid": NPX}).run("servers", "install", "kid")
    assert "up to date (1.0.0)" in world.run("servers", "update", "kid").stdout
    assert world.run("servers", "logs", "kid").stdout.count("Downloading") == 1
    npm.release("2.0.0")
    assert "updated (2.0.0)" in world.run("servers", "update", "kid").stdout


def test_only_settings_that_choose_another_package_part_two_installs(world):
    def key(entry=NPX, **env):
        return spec_of(world, {**entry, "env": env}, HOME="/nowhere").package.key

    uvx, plain = {"command": "uvx", "args": ["kid"]}, key()
    assert plain == key(API_KEY="a", UV_INDEX_URL="http://a") != key(npm_config_registry="http://a")
    assert key(uvx, UV_INDEX="http://me:old@a") == key(uvx, UV_INDEX="http://me:new@a") != key(uvx, UV_INDEX="http://b")
    assert key({**uvx, "cwd": "a"}, UV_FIND_LINKS="wheels") != key({**uvx, "cwd": "b"}, UV_FIND_LINKS="wheels")
    (world.folder / "package.json").write_text("{}")
    (world.folder / ".npmrc").write_text("save-exact=true\n; registry=http://old\n")
    assert key() == plain
    (world.folder / ".npmrc").write_text('registry = "${WHERE}"\n')
    assert len({plain, key(WHERE="http://a"), key(WHERE="http://b")}) == 3
    assert spec_of(world, NPX, HOME=str(world.folder)).package.key == plain, "That file is the user's own."


def test_a_reload_takes_in_a_new_npmrc(world):
    (world.folder / "package.json").write_text("{}")
    source = ConfigSource.find(world.configure({"it": NPX}).config, world.home)
    before = load_config(source)
    (npmrc := world.folder / ".npmrc").write_text("@corp:registry=http://a")
    assert npmrc in before.files
    assert load_config(source, previous=before).servers["it"].package.index == (".npmrc: @corp:registry=http://a",)


def test_a_workspace_has_the_settings_of_its_root(world):
    member, stranger = world.project("packages/member"), world.project("stranger")
    (world.folder / "package.json").write_text('{"workspaces": ["packages/*"]}')
    for folder in (member, stranger):
        (folder / "package.json").write_text("{}")
    assert [npm_project(member), npm_project(stranger)] == [world.folder, stranger]


def test_a_projects_own_copy_is_left_to_npx_from_any_of_its_folders(world):
    world.project("node_modules/@corp/kid")
    assert spec_of(world, {**NPX, "cwd": str(world.project("src"))}).package.kind == "launcher"


@pytest.mark.parametrize(
    "line",
    [
        "docker run -i --rm image",
        "/usr/bin/podman --remote container run image",
        "docker --context work compose -f mcp.yml run server",
        "uv run server.py",
        "uv --directory '/my server' run server.py",
        "uv -q tool run server",
        "sh -c 'cd x && uv run server.py'",
        "deno run -A npm:server",
        "go run example.com/server@latest",
    ],
)
def test_a_line_that_may_download_needs_consent_and_stays_as_written(world, line):
    command, *args = shlex.split(line)
    package, program, arguments = spec_of(world, {"command": command, "args": args}).launch
    assert (package.kind, program, arguments) == ("launcher", command, args)


@pytest.mark.slow
def test_uv_run_is_not_started_before_a_yes(world):
    child = world.child("kid")
    line = ["run", "--no-project", "--offline", child["command"], *child["args"]]
    client = world.configure({"kid": {"command": find_uv_bin(), "args": line}}).connect(answer=decline)
    assert "kid_echo" not in client.tools()
    assert code(client.call("kid_echo", {"text": "a"})) == "consent_declined"
    assert not world.events("kid", "start")
    client.answer = accept
    assert value(client.call("kid_inspect"))["pid"] == world.events("kid", "start")[-1]["pid"]


@pytest.mark.slow
def test_a_client_that_declines_unseen_is_given_a_command_that_works(world):
    shop, entry = world.project("shop"), LocalPackage(world.folder / "package").entry
    world.configure({}, {"projects": {str(shop): {"mcpServers": {"kid": entry}}}})
    client = world.connect(cwd=shop, answer=decline)
    folder, _, command = text(client.call("kid_echo", {"text": "a"})).partition("go to ")[2].partition(" and run: ")
    subprocess.run(shlex.split(command), env=world.env, cwd=folder, check=True)
    assert text(client.call("kid_echo", {"text": "a"})) == "a"


def test_a_variable_of_the_entrys_own_env_is_left_for_the_program_to_fill_in(world):
    def header(env, **variables):
        spec = spec_of(world, {"command": "remote", "args": ["Authorization:${AUTH_HEADER}"], "env": env}, **variables)
        return spec.problem or spec.launch.args[0]

    assert header({"AUTH_HEADER": "Bearer own"}) == "Authorization:${AUTH_HEADER}"
    assert header({"AUTH_HEADER": "Bearer ${KEY}"}, KEY="own") == "Authorization:${AUTH_HEADER}"
    assert header({"AUTH_HEADER": "Bearer own"}, AUTH_HEADER="another") == "Authorization:Bearer own"
    assert header({"AUTH_HEADER": "${AUTH_HEADER}"}, AUTH_HEADER="passed") == "Authorization:passed"
    assert "needs AUTH_HEADER" in header({"AUTH_HEADER": "${AUTH_HEADER}"})
    assert "needs AUTH_HEADER" in header({})
