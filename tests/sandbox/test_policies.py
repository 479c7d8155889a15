"""How a config and the manifests become a policy, and which systems refuse it."""

import json
import sys

import pytest

from gateway.errors import CallError
from gateway.processes.sandbox import support
from gateway.settings.config import load_config
from gateway.settings.source import ConfigSource
from gateway.settings.workspace import Workspace


@pytest.fixture
def load(tmp_path):
    def load(entry, folder="user/shop", **settings):
        (tmp_path / "config.json").write_text(json.dumps({"mcpServers": {"one": entry}, "mcpSettings": settings}))
        workspace = Workspace(tmp_path / folder, dict.fromkeys(("HOME", "USERPROFILE"), str(tmp_path / "user")))
        return load_config(ConfigSource.find(tmp_path / "config.json", tmp_path / "home"), workspace).servers["one"]

    (tmp_path / "user/shop/.git").mkdir(parents=True)
    return load


@pytest.mark.parametrize(
    ("own", "shared", "network"),
    [
        (None, False, None),
        (None, True, True),
        (False, True, None),
        (True, {"network": False}, False),
        ({}, {"network": False}, True),
        ({"network": ["Bücher.example", "*.example.com"]}, False, ("xn--bcher-kva.example", "*.example.com")),
        ({"network": []}, False, False),
    ],
)
def test_an_entry_overrides_the_global_sandbox(load, own, shared, network):
    policy = load({"command": "x", "sandbox": own}, sandbox=shared).sandbox
    assert (policy and policy.network) == network


def test_a_remote_server_has_none(load):
    assert load({"url": "http://localhost:1/mcp"}, sandbox=True).sandbox is None


@pytest.mark.parametrize(
    ("sandbox", "words"),
    [
        ({"netwrok": False}, "'sandbox': in 'netwrok'"),
        ({"network": ["https://example.com/"]}, "like example.com"),
        ({"read": "~/notes"}, "in 'read', input should be a valid list"),
        ("strict", "valid boolean"),
    ],
)
def test_a_mistake_keeps_the_server_from_running(load, sandbox, words):
    assert words in load({"command": "x", "sandbox": sandbox}).problem


@pytest.mark.parametrize(
    ("entry", "folder", "written"),
    [
        ({"use": "filesystem", "args": ["~/notes", "files"]}, "user/shop", ["user/notes", "files"]),
        ({"command": "npx", "args": ["@modelcontextprotocol/server-filesystem"]}, "user/shop", ["user/shop"]),
        ({"command": "npx", "args": ["@modelcontextprotocol/server-filesystem"]}, "user", []),
        ({"use": "git", "args": ["--repository=blog"]}, "user/shop", ["blog"]),
        ({"use": "git"}, "user/shop/src", ["user/shop"]),
        ({"use": "git"}, "user", []),
        ({"use": "memory", "env": {"MEMORY_FILE_PATH": "~/brain/m.jsonl"}}, "user", ["user/brain"]),
        ({"use": "memory", "env": {"MEMORY_FILE_PATH": "~/m.jsonl"}}, "user", []),
        ({"use": "storage", "config": {"root": "~/kept"}}, "user", ["user/kept"]),
        ({"use": "time"}, "user/shop", []),
    ],
)
def test_a_manifest_opens_what_its_entry_names_and_never_the_home_folder(load, tmp_path, entry, folder, written):
    assert list(load(entry, folder, sandbox=True).sandbox.write) == [tmp_path / name for name in written]


def test_only_clients_with_the_same_sandbox_share_a_process(load):
    sandboxes = [False, True, {"network": False}, {"read": ["."]}]
    assert len({load({"command": "x", "sandbox": one}).fingerprint for one in sandboxes}) == len(sandboxes)
    git = {"use": "git", "sandbox": True}
    assert load(git).fingerprint == load(git, "user/shop/src").fingerprint != load(git, "user").fingerprint


@pytest.mark.parametrize(
    ("platform", "landlock", "words"), [("win32", 0, "Linux or macOS"), ("linux", -1, "Landlock"), ("linux", 2, "6.2")]
)
def test_a_system_that_cannot_enforce_it_refuses(load, monkeypatch, platform, landlock, words):
    policy = load({"command": "x", "sandbox": True}).sandbox
    with monkeypatch.context() as patch:
        patch.setattr(support, "landlock_version", lambda: landlock)
        patch.setattr(support, "library", lambda: "present")
        patch.setattr(sys, "platform", platform)
        with pytest.raises(CallError, match=f"^needs_setup: .*{words}"):
            support.require_support("one", policy)
