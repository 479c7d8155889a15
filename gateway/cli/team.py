"""`gateway tokens`, and the `gateway servers` commands that sign in and approve."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.invocation import invocation
from gateway.cli.output import confirm, note, print_json, print_table, printable, report
from gateway.cli.running import with_gateway
from gateway.errors import UnknownName, UsageError

if TYPE_CHECKING:
    from gateway.core import Gateway

TokenName = Annotated[str, typer.Argument(help="Whose token it is.")]
ServerName = Annotated[str, typer.Argument(help="The server.")]


def create(
    name: TokenName,
    profile: Annotated[
        str | None, typer.Option(help="From the config. Default: all tools, no installs, no panel.")
    ] = None,
) -> None:
    """Make a bearer token. It is shown only this once."""
    from gateway.stores.tokens import Token

    if not re.fullmatch(r"[\w.@+-]{1,64}", name):
        raise UsageError("A token's name has up to 64 letters, digits and any of . @ + - _")

    async def work(gateway: Gateway) -> str:
        config = gateway.config
        if profile is not None and profile not in config.profiles:
            raise UnknownName("profile", profile, config.profiles, f"Add it under 'profiles' in {config.source.path}.")
        token, secret = Token.make(name, profile)
        if not await gateway.stores.tokens.add(token):
            raise UsageError(f"{name} has a token already. To replace it, first run `gateway tokens revoke {name}`.")
        return secret

    secret = with_gateway(work)
    report({"name": name, "profile": profile, "token": secret}, secret)
    note("Only its hash is kept, so copy it now.")


def list_() -> None:
    """List the tokens that were given out."""
    tokens = [
        token.model_dump(include={"name", "profile", "created"})
        for token in with_gateway(lambda gateway: gateway.stores.tokens.all())
    ]
    if invocation().as_json:
        print_json(tokens)
    elif tokens:
        print_table(("NAME", "PROFILE", "CREATED"), [list(token.values()) for token in tokens])
    else:
        note("There are none. `gateway tokens create NAME` makes one, and `gateway token` prints the owner's.")


def revoke(name: TokenName) -> None:
    """End a token, in every running gateway."""

    async def work(gateway: Gateway) -> None:
        if name not in (names := [token.name for token in await gateway.stores.tokens.all()]):
            raise UnknownName("token", name, names, "`gateway tokens list` shows them.")
        await gateway.stores.tokens.remove(name)

    with_gateway(work)
    report({"revoked": name}, f"Revoked the token of {name}.")


def login(name: ServerName) -> None:
    """Sign in to a remote server, in your browser."""
    from gateway.management.moving import completing_move

    with completing_move(invocation().source, name) as move:
        count = len(with_gateway(lambda gateway: gateway.manager.log_in(name, gateway.caller)))
    lines = [f"Signed in to {name}, which has {count} tools." if count else f"Signed in to {name}."]
    lines += list(move.kept.values()) or ["It has moved behind the gateway. Restart its client."] * bool(move.moved)
    report({"name": name, "tools": count, "moved": bool(move.moved)}, "\n".join(lines))


def logout(name: ServerName) -> None:
    """Revoke and forget the sign-in to a remote server."""
    with_gateway(lambda gateway: gateway.manager.log_out(name, gateway.caller))
    report({"name": name}, f"Signed out of {name}.")


def approve(name: ServerName) -> None:
    """With pinTools: show how a server's tools have changed, and accept that."""

    def agrees(differences: dict[str, str]) -> bool:
        shown = printable("\n\n".join(differences.values()))
        note(shown) if invocation().as_json else print(shown, flush=True)
        return confirm("Approve these changes?", unattended=False)

    approved = with_gateway(lambda gateway: gateway.manager.approve(name, gateway.caller, agrees))
    report(
        {"name": name, "approved": approved}, f"Approved: {', '.join(approved)}" if approved else "Nothing is withheld."
    )


TOKEN_COMMANDS = (create, list_, revoke)
SERVER_COMMANDS = (login, logout, approve)
