"""`gateway tools`"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.invocation import invocation
from gateway.cli.output import note, print_json, print_table, print_value, printable
from gateway.cli.running import with_gateway

if TYPE_CHECKING:
    from gateway.core import Gateway
    from gateway.protocol.codec import Json
    from gateway.tools.hit import Hit
    from gateway.tools.tool import Tool

Name = Annotated[str, typer.Argument(help="As server.tool or server_tool.")]
Server = Annotated[str | None, typer.Option(help="Only this server's tools.")]
Category = Annotated[str | None, typer.Option(help="Only tools of this category.")]
Words = Annotated[
    list[str] | None, typer.Argument(metavar="KEY=VALUE", help="key=@file reads a file, and key=@- stdin.")
]
JsonArguments = Annotated[str | None, typer.Option("--args", metavar="JSON", help="All arguments as JSON, or @file.")]


def list_(server: Server = None, category: Category = None) -> None:
    """List the tools of all servers, installed or not."""
    from gateway.tools.finder import check_filters

    async def work(gateway: Gateway) -> tuple[list[Tool], list[str]]:
        await gateway.discover(patient=True)
        check_filters(gateway.registry, gateway.caller, category, server)
        return gateway.list_tools(), _about_unlisted(gateway)

    tools, notes = with_gateway(work)
    tools = [tool for tool in tools if server in (None, tool.server)]
    _print_tools([tool for tool in tools if not category or category.lower() == tool.category.lower()], notes)


def search(
    query: Annotated[list[str], typer.Argument(help="What the tool should do, or its name.")],
    category: Category = None,
    server: Server = None,
    limit: Annotated[int | None, typer.Option(min=1, help="How many tools to show. Default: 10, or 5 a query.")] = None,
    also: Annotated[list[str] | None, typer.Option(help="Another need or phrasing. May be repeated.")] = None,
) -> None:
    """Find tools by meaning, best first."""

    async def work(gateway: Gateway) -> tuple[list[Hit], list[str]]:
        await gateway.discover(patient=True)
        queries = [" ".join(query), *(also or ())]
        found = await gateway.finder.find(queries, gateway.caller, category=category, server=server, limit=limit)
        return found.hits, [*filter(None, [found.note]), *_about_unlisted(gateway, server)]

    hits, notes = with_gateway(work)
    if invocation().as_json:
        print_json([hit.tools[0].describe() | hit.facts for hit in hits])
    elif hits:
        print_table(("TOOL", "CATEGORY", "NEEDS", "DESCRIPTION"), [row for hit in hits for row in _rows_of(hit)])
    for line in notes:
        note(line)


def show(name: Name) -> None:
    """Show a tool's arguments, examples and install state."""

    async def work(gateway: Gateway) -> Json:
        if name not in gateway.registry.catalog.by_name:
            await gateway.discover(patient=True)
        return gateway.registry.describe(gateway.get_tool(name))

    described = with_gateway(work)
    print_json(described) if invocation().as_json else _print_tool(described)


def call(
    name: Name,
    words: Words = None,
    args: JsonArguments = None,
    raw: Annotated[bool, typer.Option("--raw", help="Print the whole MCP result, with any images.")] = False,
) -> None:
    """Call a tool and print its value."""
    from gateway.cli.arguments import read_words, typed
    from gateway.protocol.content import blocks_of, raise_if_failed, text_of, value_of

    given, texts = read_words(words or [], args)

    async def work(gateway: Gateway) -> Json:
        tool = await gateway.pipeline.lookup.tool(name, gateway.caller, given | texts)
        return await gateway.pipeline.call(tool, given | typed(texts, tool.input_schema), gateway.caller)

    result = with_gateway(work)
    if raw:
        print_json(result)
        raise typer.Exit(bool(result.get("isError")))
    raise_if_failed(result)
    is_only_text = "structuredContent" not in result and all(block.get("type") == "text" for block in blocks_of(result))
    print_value(text_of(result) if is_only_text and not invocation().as_json else value_of(result))
    for block in blocks_of(result) if "structuredContent" in result else ():
        if str(block.get("text")).startswith("Warning: "):  # A bare list or string has no other place for one.
            note(block["text"])
    if "structuredContent" in result and any(block.get("type") != "text" for block in blocks_of(result)):
        note("The result also holds images or other content. --raw prints all of it.")


def _about_unlisted(gateway: Gateway, only: str | None = None) -> list[str]:
    return [
        f"The tools of {server.spec.name!r} are not known yet. To learn them, run: "
        + gateway.config.source.command(
            "servers", "refresh" if gateway.registry.is_installed(server) else "install", server.spec.name
        )
        for server in gateway.registry.unlisted(gateway.caller)
        if not server.spec.problem and only in (None, server.spec.name)
    ]


def _summary(tool: Tool) -> str:
    return tool.description.strip().partition("\n")[0][:200]


def _rows_of(hit: Hit) -> list[tuple[str, ...]]:
    tool, more = hit.tools[0], hit.facts.get("more_copies")
    return [
        (tool.full_name, tool.category, ", ".join(hit.facts.get("needs", ())), _summary(tool)),
        *((f"= {name}", "", "", difference) for name, difference in hit.facts.get("copies", {}).items()),
        *([(f"= {more} more", "", "", "--server picks one.")] if more else []),
    ]


def _print_tools(tools: list[Tool], notes: list[str]) -> None:
    if invocation().as_json:
        print_json([tool.describe() for tool in tools])
    elif tools:
        rows = [(tool.full_name, tool.category, _summary(tool)) for tool in tools]
        print_table(("TOOL", "CATEGORY", "DESCRIPTION"), rows)
    for line in notes or ([] if tools else ["There are no such tools."]):
        note(line)


def _print_tool(tool: dict[str, Any]) -> None:
    import json
    import shlex

    from gateway.tools.schemas import properties_of, required_of, type_sketch

    print(printable(f"{tool['name']}\n\n{tool['description']}\n"))
    schema = tool["input_schema"]
    rows = [
        (
            name,
            type_sketch(value, schema, 1),
            "required" if name in required_of(schema) else json.dumps(value["default"]) if "default" in value else "",
            value.get("description"),
        )
        for name, value in properties_of(schema).items()
    ]
    if rows:
        print_table(("ARGUMENT", "TYPE", "DEFAULT", "DESCRIPTION"), rows)
        print()
    facts = ("returns", "listed_name", "category", "state", "cost", "requires_auth", "rate_limit")
    for fact in (fact for fact in facts if tool.get(fact)):
        print(printable(f"{fact.replace('_', ' ').capitalize()}: {tool[fact]}"))
    for example in tool["examples"]:
        line = shlex.join(["gateway", "tools", "call", tool["name"], "--args", json.dumps(example.get("input"))])
        print(printable(f"\n$ {line}\n{json.dumps(example.get('output'), ensure_ascii=False)}"))


COMMANDS = (list_, search, show, call)
