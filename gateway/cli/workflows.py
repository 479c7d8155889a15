"""`gateway workflows`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.invocation import invocation
from gateway.cli.output import note, print_json, print_table, print_value
from gateway.cli.running import with_gateway
from gateway.cli.tools import JsonArguments, Words
from gateway.errors import ConfigError, UnknownName

if TYPE_CHECKING:
    from gateway.core import Gateway
    from gateway.protocol.codec import Json
    from gateway.tools.tool import Tool


def list_() -> None:
    """List the configured workflows."""
    from gateway.settings.workflows import examples
    from gateway.tools.schemas import signature

    async def work(gateway: Gateway) -> list[Tool]:
        await gateway.discover(patient=True)
        return [gateway.get_tool(f"workflow.{name}") for name in gateway.config.workflows]

    tools = with_gateway(work)
    if invocation().as_json:
        print_json(
            [
                {**tool.describe(), "tools": tool.calls, "problem": tool.refusal and tool.refusal.message}
                for tool in tools
            ]
        )
    elif tools:
        rows = [
            (tool.name, signature(tool.input_schema, 40), "(skipped)" if tool.refusal else tool.description)
            for tool in tools
        ]
        print_table(("WORKFLOW", "INPUTS", "DESCRIPTION"), rows)
    else:
        note(f"No workflows are configured. These examples can be run by name: {', '.join(examples())}.")


def run(
    name: Annotated[str, typer.Argument(help="A configured workflow, a shipped example, or a JSON or Python file.")],
    words: Words = None,
    args: JsonArguments = None,
) -> None:
    """Run a workflow or a script, and print its output."""
    from gateway.cli.arguments import read_words, typed
    from gateway.protocol.content import blocks_of, is_note, raise_if_failed, value_of
    from gateway.settings.workflows import examples, read_workflow

    given, texts = read_words(words or [], args)

    async def work(gateway: Gateway) -> tuple[Any, Json]:
        configured = gateway.config.workflows
        if (short := name.removeprefix("workflow.")) in configured or name in gateway.workflows.listed_names(
            gateway.registry
        ):
            tool = gateway.get_tool(f"workflow.{short}" if short in configured else name)
            if tool.refusal:
                raise ConfigError(tool.refusal.message)
            raise_if_failed(result := await gateway.call_raw(tool.full_name, given | typed(texts, tool.input_schema)))
            return value_of(result), result
        if not (path := examples().get(short, Path(name))).is_file():
            raise UnknownName("workflow", name, [*configured, *examples()], "`gateway workflows list` shows them.")
        written = read_workflow(path)
        inputs = given | typed(texts, written.input_schema)
        outcome = await gateway.workflows.run_directly(written, inputs, gateway.caller, path.stem)
        return outcome.value, outcome.as_result()

    value, result = with_gateway(work)
    for block in filter(is_note, blocks_of(result)):
        note(block["text"].rstrip())
    print_value(value)


COMMANDS = (list_, run)
