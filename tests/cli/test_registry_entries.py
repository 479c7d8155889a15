"""An entry from the MCP Registry runs what its server.json says."""

import json

import pytest

from gateway.management.entries import launch_text
from gateway.management.official_registry import look_up
from tests.servers.support.site import Site


def listing(monkeypatch, **server):
    with Site() as registry:
        registry.add(
            "/v0.1/servers/com.acme%2Fnotes/versions/latest",
            json.dumps({"server": {"name": "com.acme/notes", **server}}),
        )
        monkeypatch.setenv("GATEWAY_REGISTRY_URL", registry.origin)
        return look_up("com.acme/notes")


def named(name, **keys):
    return {"type": "named", "name": name, **keys}


@pytest.mark.parametrize(
    ("kind", "runtime", "own", "line"),
    [
        ("pypi", [named("--from", value="x")], [], "uvx --from x==1 x"),
        ("pypi", [named("--from"), {"type": "positional", "value": "x-mcp"}], [], "uvx --from x==1 x-mcp"),
        (
            "pypi",
            [named("--from", value="x[cli]"), named("--python", value="3.12")],
            [],
            "uvx --from 'x[cli]==1' --python 3.12 x",
        ),
        ("npm", [named("--package", value="x")], [], "npx -y --package x@1 x"),
        (
            "npm",
            [named("-y", isRequired=True)],
            [named("--stdio", isRequired=True), named("--debug")],
            "npx -y x@1 --stdio",
        ),
        ("npm", [], [named("--dir", isRequired=True, format="filepath")], "npx -y x@1 --dir ${NOTES_DIR}"),
    ],
)
def test_the_line_is_as_described(monkeypatch, kind, runtime, own, line):
    package = {
        "registryType": kind,
        "identifier": "x",
        "version": "1",
        "runtimeArguments": runtime,
        "packageArguments": own,
    }
    assert launch_text(listing(monkeypatch, packages=[package]).entry) == line


def test_only_required_inputs_become_variables_which_are_named_after_the_server(monkeypatch):
    variables = [
        {"name": "TOKEN", "isRequired": True},
        {"name": "KEY", "value": "{key}", "variables": {"key": {"isRequired": True}}},
        {"name": "EXTRA", "value": "{token}", "variables": {"token": {"isSecret": True}}},
    ]
    found = listing(
        monkeypatch, packages=[{"registryType": "npm", "identifier": "x", "environmentVariables": variables}]
    )
    assert (found.entry["env"], found.optional) == ({"TOKEN": "${NOTES_TOKEN}", "KEY": "${NOTES_KEY}"}, ("EXTRA",))
