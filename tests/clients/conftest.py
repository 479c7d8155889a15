import os

import pytest

from gateway.settings.source import ConfigSource


@pytest.fixture
def world(world):
    """A person with a home folder of their own, and no config of the gateway's yet."""
    world.env["HOME"] = str(world.folder / "user")
    for name in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "npm_config_cache", "NPM_CONFIG_CACHE"):
        world.env.pop(name, None)
    (world.folder / "user").mkdir()
    return world


@pytest.fixture
def save(world):
    def save(name, text, encoding="utf-8"):
        path = world.folder / (f"user/{name[2:]}" if name.startswith("~/") else name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.fixture
def source(world, monkeypatch):
    """That person's config, for tests of plans, which need no process of their own."""
    for name in os.environ.keys() - world.env.keys():
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, world.env["HOME"])
    monkeypatch.chdir(world.folder)
    return ConfigSource.find(world.configure({}).config, world.home)
