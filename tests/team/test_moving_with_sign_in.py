import json

import pytest

from tests.team.person import log_in


@pytest.mark.slow
def test_signing_in_completes_a_move(world, provider):
    user = world.project("user")
    world.env |= {"HOME": str(user), "CLAUDE_CONFIG_DIR": str(user)}
    path = user / ".claude.json"
    path.write_text(json.dumps({"mcpServers": {"far": {"type": "http", "url": provider.mcp_url}}}))
    assert "servers login far" in world.configure({}).json("connect", "claude-code", "--move")["kept"]["far"]
    log_in(world)
    assert list(json.loads(path.read_text())["mcpServers"]) == ["gateway"]
    assert "ada" in world.run("tools", "call", "far.whoami").stdout
