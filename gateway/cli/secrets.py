"""`gateway secrets`"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.invocation import invocation
from gateway.cli.output import counted, note, print_json, print_table, report
from gateway.cli.running import with_gateway
from gateway.errors import UnknownName, UsageError

if TYPE_CHECKING:
    from gateway.core import Gateway

Name = Annotated[str, typer.Argument(metavar="NAME", help="As in ${keyring:NAME}.", show_default=False)]


def set_(name: Name) -> None:
    """Store a secret in the system's keychain. Its value is read from a hidden prompt, or from stdin."""
    from gateway.management import stored_secrets
    from gateway.management.editing import editing_lock
    from gateway.settings.keychain import Keychain
    from gateway.settings.references import KEYRING, NAME_RULE, SECRET_NAME, Reference

    if not SECRET_NAME.fullmatch(name):  # Not repeated, since it may be NAME=VALUE.
        raise UsageError(f"That will not do: {NAME_RULE}. Give the name alone; the value is asked for.")
    if problem := Keychain().problem():
        raise problem
    value, home = _read_value(name), invocation().source.home
    with editing_lock(home):
        stored_secrets.store(home, {name: value})
    reference = str(Reference(KEYRING, name))
    report({"name": name, "reference": reference}, f"Stored {name}. In the config, write {reference}")
    note("A server that is running gets it at its next start: gateway servers restart SERVER")


def list_() -> None:
    """List the secrets by name, with where each is kept and which servers use it."""
    from gateway.management.secret_listing import list_secrets

    secrets = list_secrets(invocation().source)
    if invocation().as_json:
        print_json([vars(secret) for secret in secrets])
    else:
        print_table(["NAME", "PLACE", "USED BY"], [[one.name, one.place, ", ".join(one.servers)] for one in secrets])


def remove(name: Name) -> None:
    """Delete a secret from the keychain."""
    from gateway.management import stored_secrets
    from gateway.management.editing import editing_lock

    home = invocation().source.home
    with editing_lock(home):
        known = stored_secrets.stored_names(home)
        if not stored_secrets.remove(home, [name]) and name not in known:
            raise UnknownName("secret", name, known, "`gateway secrets list` shows them.")
    report({"removed": name}, f"Removed {name} from the keychain.")


def move(dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would move.")] = False) -> None:
    """Move the secrets in .env, and sign-ins, into the keychain, and have the config name them there."""
    from gateway.management.secret_moving import SecretMove

    async def encrypt_sign_ins(gateway: Gateway) -> list[str]:
        return await gateway.manager.encrypt_sign_ins(gateway.caller)

    plan = SecretMove(invocation().source)
    if not dry_run:
        plan.make()
    sign_ins = [] if dry_run else with_gateway(encrypt_sign_ins)
    verb = "Would move" if dry_run else "Moved"
    lines = [f"{verb} {counted(len(plan.moved), 'secret')} from {plan.source.env_file} to the keychain."]
    lines += [f"  {variable} -> ${{keyring:{name}}}" for variable, name in plan.moved.items()]
    lines += [f"{variable} stays: {reason}." for variable, reason in plan.kept.items()]
    lines += [f"Encrypted the sign-ins to: {', '.join(sign_ins)}"] if sign_ins else []
    report({"moved": plan.moved, "kept": plan.kept, "sign_ins": sign_ins}, "\n".join(lines))


def _read_value(name: str) -> str:
    """Never from an argument, which the shell's history and the list of processes would show."""
    from gateway.processes.secret_reader import MAX_SECRET_BYTES
    from gateway.text import decode

    if sys.stdin.isatty():
        return str(typer.prompt(f"Value of {name}", hide_input=True, err=True))
    if len(data := sys.stdin.buffer.read(MAX_SECRET_BYTES + 1)) > MAX_SECRET_BYTES:
        raise UsageError(f"A secret has at most {MAX_SECRET_BYTES // 1024} KB. Give the server a file's path instead.")
    text, _, doubt = decode(data)
    if not (value := text.rstrip("\r\n")) or "\0" in value or doubt:
        raise UsageError(f"Stdin is {'no UTF-8 text' if value else 'empty'}, so {name} is unchanged. Pipe it in.")
    return value


COMMANDS = (set_, list_, remove, move)
