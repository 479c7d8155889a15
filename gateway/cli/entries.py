"""`gateway init`, and the `gateway servers` commands that edit the config."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gateway.cli.config_edits import edits_config
from gateway.cli.invocation import invocation
from gateway.cli.output import confirm, note, print_json, print_table, report
from gateway.errors import ConfigError, UnknownName, UsageError

if TYPE_CHECKING:
    from gateway.management.entries import Entries
    from gateway.settings.client_entries import Entry

Names = Annotated[list[str], typer.Argument(help="Servers, as the config names them.")]


@edits_config
def init(empty: Annotated[bool, typer.Option("--empty", help="Leave out the bundled servers.")] = False) -> None:
    """Write a config of your own, starting from the built-in one."""
    from gateway.files import write_atomically
    from gateway.management.new_config import new_config

    source = invocation().source
    path = source.chosen or source.home.user_config
    if path.exists():
        report({"config": str(path), "created": False}, f"{path} exists already, and is unchanged.")
        return
    write_atomically(path, new_config(has_bundled=not empty))
    report({"config": str(path), "created": True}, f"Wrote {path}")
    note("Next: `gateway import` brings your servers, and `gateway connect CLIENT` adds the gateway to a client.")


def available(
    query: Annotated[str, typer.Argument(help="Words to look for.", show_default=False)] = "",
    online: Annotated[bool, typer.Option("--online", help="Also search names in the official MCP Registry.")] = False,
) -> None:
    """List the servers that `servers add` knows by name."""
    from gateway.settings.manifests import manifests

    rows = [
        {
            "name": one.name,
            "source": f"alias of {one.alias_of}" if one.alias_of else one.package or "bundled",
            "description": one.description,
        }
        for one in sorted(manifests().values(), key=lambda one: (bool(one.alias_of), not one.bundled))
        if all(word in f"{one.name} {one.description} {one.category}".lower() for word in query.lower().split())
    ]
    if online:
        from gateway.management.entries import launch_text
        from gateway.management.official_registry import search

        rows += [
            {"name": one.name, "source": launch_text(one.entry), "description": one.description}
            for one in search(query)
            if one.entry
        ]
    if invocation().as_json:
        print_json(rows)
    elif rows:
        print_table(
            ("NAME", "SOURCE", "DESCRIPTION"), [(row["name"], row["source"][:50], row["description"]) for row in rows]
        )
    else:
        note(f"No server fits {query!r}.{'' if online else ' --online searches the official MCP Registry too.'}")


@edits_config
def add(
    name: Annotated[str, typer.Argument(help="A name from `servers available`, or one of your choice.")],
    words: Annotated[list[str] | None, typer.Argument(metavar="-- COMMAND", help="What to run.")] = None,
    use: Annotated[str | None, typer.Option(help="A name from `servers available`.")] = None,
    package: Annotated[str | None, typer.Option(help="pypi:SPEC or npm:SPEC.")] = None,
    url: Annotated[str | None, typer.Option(help="The address of a remote server.")] = None,
    env: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Secrets go to the keychain.")] = None,
    header: Annotated[list[str] | None, typer.Option(metavar="'NAME: VALUE'", help="For a remote server.")] = None,
    project: Annotated[
        str | None, typer.Option(metavar="[DIR]", help="Only for this project folder. Default: the one you are in.")
    ] = None,
    cwd: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where it runs. '${workspaceFolder}' is each client's own folder.")
    ] = None,
    scope: Annotated[Literal["client", "project", "user"] | None, typer.Option(help="Who shares one process.")] = None,
) -> None:
    """Add a server to the config. With --use or --package, the words after -- are its arguments."""
    from gateway.management.entries import launch_text
    from gateway.settings.config import load_config

    source, entries = invocation().source, _entries()
    folder = None if project is None else _absolute(project) if project else entries.project or Path.cwd()
    given = {key: value for key, value in {"use": use, "package": package, "url": url}.items() if value}
    entry = _entry(name, words or [], given, is_placed=bool(cwd) or folder == Path.cwd())
    name = name.rpartition("/")[2]
    for key, pairs in (("env", _pairs(env, "=")), ("headers", _pairs(header, ":"))):
        entry |= {key: entry.get(key, {}) | pairs} if pairs else {}
    entry |= {"cwd": cwd if cwd.startswith(("$", "~")) else str(_absolute(cwd))} if cwd else {}
    entry = entries.add(name, entry | ({"scope": scope} if scope else {}), folder)
    outcome = {"name": name, "entry": entry, "config": str(source.path)} | ({"project": str(folder)} if folder else {})
    report(
        outcome, f"Added {name} to {source.path}{f', for the project {folder}' if folder else ''}: {launch_text(entry)}"
    )
    spec = load_config(source, project=folder).servers[name]
    if spec.problem or spec.package:
        note(
            spec.problem
            or spec.setup_advice(source.path)
            or f"Its first call asks to install it. To do that now: {source.command('servers', 'install', name)}"
        )


@edits_config
def remove(names: Names) -> None:
    """Take servers out of the config. Their installs and data stay."""
    _entries().remove(names)
    _report_edit("removed", names, "from")


@edits_config
def enable(names: Names) -> None:
    """Switch servers on."""
    _entries().enable(names)
    _report_edit("enabled", names, "in")


@edits_config
def disable(names: Names) -> None:
    """Switch servers off, keeping their entries."""
    _entries().disable(names)
    _report_edit("disabled", names, "in")


def with_project_value(arguments: list[str]) -> list[str]:
    """Gives a bare `servers add --project` an empty value, since Typer has no option whose value may be left out."""
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if "add" not in own or "--project" not in own:
        return arguments
    after = own.index("--project") + 1
    has_name_before = own[own.index("add") + 1] != "--project"
    word = own[after] if after < len(own) else "-"
    is_folder = not word.startswith("-") and (has_name_before or _absolute(word).is_dir())
    return arguments if is_folder else [*arguments[:after], "", *arguments[after:]]


def _absolute(folder: str) -> Path:
    return Path(os.path.normpath(Path(folder).expanduser().absolute()))


def _report_edit(done: str, names: list[str], preposition: str) -> None:
    path = invocation().source.path
    report({done: names, "config": str(path)}, f"{done.capitalize()} {', '.join(names)} {preposition} {path}")


def _entry(name: str, words: list[str], given: Entry, *, is_placed: bool) -> Entry:
    """Unless the server `is_placed` in a folder, it runs in the config's, where relative paths would not hold."""
    from gateway.settings.manifests import manifests

    known = manifests()
    if not given and name in known and (not words or Path(words[0]).is_dir()):
        given = {"use": name}
    if not is_placed:
        words = [str(Path(word).resolve()) if word.startswith(".") and Path(word).exists() else word for word in words]
    if given:
        return {**given, **({"args": words} if words else {})}
    if words and words[0].startswith(("http://", "https://")):
        return {"url": words[0]}
    if words:
        is_local = any(not Path(word).is_absolute() and Path(word[:255]).is_file() for word in words)
        return {
            "command": words[0],
            "args": words[1:],
            **({"cwd": str(Path.cwd())} if is_local and not is_placed else {}),
        }
    if "/" not in name:
        raise UnknownName("server", name, known, "Give what to run after --, or see `gateway servers available`.")
    return _from_official_registry(name)


def _from_official_registry(name: str) -> Entry:
    from gateway.management.entries import launch_text
    from gateway.management.official_registry import look_up

    listing = look_up(name)
    if (entry := listing.entry) is None:
        raise ConfigError(f"{name} cannot be started with one line. Follow its own instructions, then add its command.")
    variables = {**entry.get("env", {}), **entry.get("headers", {})}
    note(f"The registry checks who owns a name, not that a server is safe. It would run:\n  {launch_text(entry)}")
    for key, value in variables.items():
        note(f"  with {key}={value}")
    if listing.optional:
        note(f"It also takes these, which you can add to its entry: {', '.join(listing.optional)}")
    if not confirm("Add it?", unattended=False):
        raise UsageError("Nothing was added. Where nobody can be asked, --yes agrees.")
    return entry


def _pairs(words: list[str] | None, separator: str) -> dict[str, str]:
    if any(separator not in word for word in words or ()):
        raise UsageError(f"Write each as NAME{separator}VALUE.")
    return {name.strip(): value.strip() for name, _, value in (word.partition(separator) for word in words or ())}


def _entries() -> Entries:
    from gateway.management.entries import Entries
    from gateway.settings.workspace import Workspace

    return Entries(invocation().source, Workspace.here().folder)


@edits_config
def undo() -> None:
    """Reverse the last add, remove, enable or disable."""
    undo_last("servers")


def undo_last(purpose: str) -> None:
    from gateway.management.editing import Editor

    paths = [str(path) for path in Editor(invocation().source.home, purpose).undo()]
    report({"restored": paths}, f"Restored {', '.join(paths)}")


COMMANDS = (available, add, remove, enable, disable, undo)
