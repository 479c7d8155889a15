import json

import jsonschema_rs
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gateway import ConfigError, Gateway
from gateway.processes import windows
from gateway.processes.environment import ProgramNotFound, find_program
from gateway.settings.config import load_config
from gateway.settings.models import Rate, ServerEntry
from gateway.settings.source import ConfigSource
from tests.support.world import ROOT

KEYS = [field.alias for field in ServerEntry.model_fields.values()]
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from(["npx", "uvx", "${", "~x", "\0"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)
MESSY = """{
  // My servers
  "mcpServers": {"café": {"command": "run", "args": ["http://a//b", "/* kept */",],},},
}"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "config.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps({"mcpServers": content}).encode())
        return load_config(ConfigSource.find(path, tmp_path))

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_config_loads_as_people_save_it(load, encoding, newline):
    spec = load(MESSY.replace("\n", newline).encode(encoding)).servers["café"]
    assert spec.launch.args == ["http://a//b", "/* kept */"]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b'{\n "mcpServers": {\n  "a": {} "b": {}}}', "line 3, column 11"),
        (rb'{"mcpServers": {"a": {"command": "C:\Users"}}}', "backslash"),
        (b"", "empty"),
        (b"[]", "one JSON object"),
        (b"[" * 100_000, "nests too deeply"),
        (b'{"mcpSettings": {"toolTimeout": "soon"}}', "toolTimeout"),
        (b'{"configVersion": 2}', "Upgrade"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_says_what_and_where(load, content, advice):
    with pytest.raises(ConfigError, match=advice):
        load(content)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(JUNK | st.dictionaries(st.sampled_from(KEYS), JUNK, max_size=4), st.sampled_from([{}, {"command": "npx"}]))
def test_no_entry_can_spoil_another(load, junk, base):
    config = load({"odd": base | junk if isinstance(junk, dict) else junk, "good": {"command": "run"}})
    assert config.servers["good"].problem is None
    assert config.servers["odd"].fingerprint
    assert "'odd'" in (config.servers["odd"].problem or "'odd'")


def test_variables_come_from_the_environment_and_then_the_env_file(load, tmp_path, monkeypatch):
    monkeypatch.setenv("BOTH", "environment")
    monkeypatch.setenv("HOME", "/home/ada")
    (tmp_path / ".env").write_bytes('\ufeffexport BOTH=file\r\nONLY="a b" # note\r\n'.encode())
    args = ["${BOTH}", "${env:ONLY}", "${UNSET_ONE:-fallback}", "~/notes", "a~b"]
    servers = load({"a": {"command": "run", "args": args}, "b": {"command": "${UNSET_ONE}"}}).servers
    assert servers["a"].launch.args == ["environment", "a b", "fallback", "/home/ada/notes", "a~b"]
    assert "UNSET_ONE" in servers["b"].problem


def test_reserved_names_and_misspelt_keys_are_pointed_out(load):
    warnings = "\n".join(load({"gateway": {"command": "x"}, "a": {"command": "x", "toolTimout": 1}}).warnings)
    assert "reserved" in warnings
    assert "did you mean 'toolTimeout'" in warnings
    assert "did you mean 'mcpSettings'" in load(b'{"$schema": "", "mcpServers": {}, "mcpSetings": {}}').warnings[0]


@pytest.mark.parametrize(
    ("line", "kind", "package", "args"),
    [
        (["npx", "-y", "@a/b@1.2", "-y"], "npm", "@a/b@1.2", ["-y"]),
        (["cmd", "/c", "npx", "-y", "a", "a&b", '{"a":"b"}', ""], "npm", "a", ["a&b", '{"a":"b"}', ""]),
        (["C:\\node\\npx.cmd", "a@latest"], "npm", "a", []),
        (["uvx", "--from", "a[x]", "run-a", "--flag"], "pypi", "a[x]", ["--flag"]),
        (["uvx", "a@1.0"], "pypi", "a==1.0", []),
        (["npx", "--registry=elsewhere", "a"], "launcher", "npx --registry=elsewhere a", ["--registry=elsewhere", "a"]),
        (["npx -y @a/b 'two words' C:\\data#1"], "npm", "@a/b", ["two words", "C:\\data#1"]),
        (["/My Apps/npx server"], None, None, []),
        (["env", "A=1", "npx", "a"], "launcher", "env A=1 npx a", ["A=1", "npx", "a"]),
        (["bash", "-c", "cd x && /bin/uvx a"], "launcher", "bash -c cd x && /bin/uvx a", ["-c", "cd x && /bin/uvx a"]),
        (["docker", "exec", "-i", "box", "run"], None, None, ["exec", "-i", "box", "run"]),
        (["uv", "pip", "list"], None, None, ["pip", "list"]),
        (["deno", "run", "-A", "server.ts"], None, None, ["run", "-A", "server.ts"]),
        (["sh", "-c", "./my-npx a"], None, None, ["-c", "./my-npx a"]),
        (["python", "-m", "mcp_server_time"], None, None, ["-m", "mcp_server_time"]),
    ],
)
def test_launch_lines_are_translated_and_packages_never_guessed(load, line, kind, package, args):
    spec = load({"it": {"command": line[0], "args": line[1:]}}).servers["it"]
    assert (spec.package and spec.package.kind, spec.package and spec.package.spec) == (kind, package)
    assert list(spec.launch.args) == args


def test_variables_may_be_numbers_switches_or_null(load):
    spec = load({"it": {"command": "x", "env": {"PORT": 80, "DEBUG": True, "UNSET": None}}}).servers["it"]
    assert spec.env == {"PORT": "80", "DEBUG": "true"}


def test_a_missing_node_says_where_it_looked(tmp_path):
    with pytest.raises(ProgramNotFound, match=rf"not found in {tmp_path}.*Node\.js"):
        find_program("node", str(tmp_path), tmp_path)


def test_on_windows_arguments_are_kept_from_cmd(tmp_path):
    script = tmp_path / "node_modules/npm/bin/npx-cli.js"
    script.parent.mkdir(parents=True)
    script.touch()
    (tmp_path / "node.exe").touch()
    direct = windows.without_npm_shim([str(tmp_path / "npx.cmd"), "a&b"])
    assert direct == [str(tmp_path / "node.exe"), str(script), "a&b"]
    assert windows.batch_command_line(["x.cmd", "a&b", ""]) == '"x.cmd" a^^^&b ^^^"^^^"'


def test_the_shipped_configs_fit_the_schema_and_load(tmp_path):
    schema = json.loads((ROOT / "config/mcp_config.schema.json").read_text())
    default = json.loads((ROOT / "mcp_config.json").read_text())
    assert jsonschema_rs.is_valid(schema, default)
    assert not jsonschema_rs.is_valid(schema, {"mcpServers": {"a": {"protocol": "newest"}}})
    assert not Gateway.from_config(ROOT / "mcp_config.json", home=tmp_path).config.warnings


@pytest.mark.parametrize(("unit", "seconds"), [("s", 1), ("secs", 1), ("m", 60), ("Minutes", 60), ("days", 86400)])
def test_a_rate_takes_a_unit_in_its_usual_spellings(unit, seconds):
    assert Rate.parse(f"2 / {unit}") == (2, seconds)


@pytest.mark.parametrize("rate", ["2/ms", "2/us", "2/ss", "2/month", "0/s", "2"])
def test_any_other_rate_is_an_error(rate):
    with pytest.raises(ValueError, match="second, minute, hour or day"):
        ServerEntry.model_validate({"command": "run", "rateLimit": rate})
