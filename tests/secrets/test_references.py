"""How references are parsed and loaded. Nothing here reads a secret."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.errors import ConfigError
from gateway.management.importing import Import
from gateway.management.origins import Origin
from gateway.management.secret_store import SecretStore, store_secret
from gateway.settings.config import load_config
from gateway.settings.references import Reference
from gateway.settings.variables import Expansion, read_env_file, references_in

tricky = st.lists(st.sampled_from(["${cmd:id}", "${keyring:A}", "${B}", "$${", "$", "{", "}", "~", "/", "x"])).map(
    "".join
)


@given(tricky, tricky)
def test_a_value_is_never_expanded_again(variable, secret):
    expand = Expansion({"B": variable}, {Reference("keyring", "A"): secret})
    assert expand(["${keyring:A}", "${B} ${keyring:A}"]) == [secret, f"{variable} {secret}"]
    assert expand.references == [Reference("keyring", "A")]


@pytest.mark.parametrize(
    "command", ["op read op://a/b", "awk '{print $1}' f", "pass show ${NAME}", """jq -r '{a: {b: .c}}.a' "x y" """]
)
def test_a_command_is_taken_as_it_is_written(command):
    assert references_in(f"a ${{cmd:{command}}} }} $${{cmd:no}}") == [Reference("cmd", command)]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "x", "args": ["${keyring:}"]}, "only letters"),
        ({"command": "x", "args": ["${keyring:A:-b}"]}, "only letters"),
        ({"command": "x", "args": ["${cmd: }"]}, "has no command"),
        ({"command": "x", "args": ["${cmd:echo {}"]}, "never closed"),
        ({"command": "${cmd:which x}"}, "'command' cannot take a secret"),
    ],
)
def test_a_wrong_reference_is_that_server_s_problem(world, source, entry, cause):
    world.configure({"bad": entry, "good": {"url": "${keyring:ADDRESS}"}})
    servers = load_config(source).servers
    assert cause in servers["bad"].problem
    assert not servers["good"].problem


def test_the_settings_take_no_reference(world, source):
    world.configure({}, redisUrl="${keyring:REDIS}")
    with pytest.raises(ConfigError, match="mcpSettings cannot take"):
        load_config(source)


def test_a_new_entry_keeps_its_references(source):
    entry = {"command": "x", "env": {"API_KEY": "${keyring:MY_TOKEN}"}, "args": ["${cmd:get --token=work-account}"]}
    assert SecretStore(source).without_secrets("x", entry) == entry


def test_what_is_text_to_a_client_does_not_become_a_command(source, save):
    entry = {"url": "http://127.0.0.1:9/mcp", "headers": {"X-Note": "${cmd:touch x} ${keyring:A}"}}
    plan = Import(source)
    plan.read(Origin(save("shop/.mcp.json", json.dumps({"mcpServers": {"far": entry}})), None))
    (imported,) = plan.new.values()
    assert not references_in(imported)
    assert Expansion({})(imported)["headers"] == entry["headers"]


@pytest.mark.slow
def test_without_a_keychain_a_secret_goes_to_the_file(source):
    assert store_secret(source, "db", "password", 'a "b" ${C}') == "${DB_PASSWORD}"
    assert read_env_file(source.env_file) == {"DB_PASSWORD": 'a "b" ${C}'}
