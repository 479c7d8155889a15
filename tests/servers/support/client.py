"""Starts a bundled server as a real process and talks to it over stdio."""

import json
import sys
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import jsonschema
from mcp import Client, StdioServerParameters

ERAS = ["legacy", "2026-07-28"]
ROOT = Path(__file__).parents[3]


@asynccontextmanager
async def connect(module, config=None, *, era=ERAS[-1], env=None, data_dir=None):
    """Run `python -m module`. Its data folder is a temporary one unless given."""
    with tempfile.TemporaryDirectory() as scratch:
        variables = {"MCP_SERVER_CONFIG": json.dumps(config or {}), "MCP_SERVER_DATA_DIR": str(data_dir or scratch)}
        process = StdioServerParameters(
            command=sys.executable, args=["-m", module], env=variables | (env or {}), cwd=ROOT
        )
        async with Client(process, mode=era) as client:
            yield Connection(client, {tool.name: tool for tool in (await client.list_tools()).tools})


class Connection:
    """Every result that passes through is checked against the conventions and the tool's output schema."""

    def __init__(self, client, tools):
        self.client = client
        self.tools = tools

    async def result(self, tool, arguments, **options):
        result = await self.client.call_tool(tool, arguments, **options)
        content = result.structured_content
        jsonschema.validate(content, self.tools[tool].output_schema)
        if result.is_error:
            assert result.content[0].text.startswith(f"{content['error']}: ")
        else:
            assert json.loads(result.content[0].text) == content
        return result

    async def call(self, tool, /, **arguments):
        """The value of a call that must succeed."""
        result = await self.result(tool, arguments)
        assert not result.is_error, result.content[0].text
        content = result.structured_content
        return content["result"] if content.keys() == {"result"} else content

    async def failure(self, tool, /, **arguments):
        """The text, `code: message`, of a call that must fail."""
        result = await self.result(tool, arguments)
        assert result.is_error, result.structured_content
        return result.content[0].text
