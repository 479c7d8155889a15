"""`gateway panel` and `gateway extension`"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.invocation import invocation
from gateway.cli.output import is_interactive, note, report
from gateway.cli.serve import DEFAULT_PORT, Host, Port, panel_link, run_http


def panel(
    host: Host = "127.0.0.1",
    port: Port = DEFAULT_PORT,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
) -> None:
    """Open the testing panel in your browser. It serves HTTP until you end it, on a free port if this one is taken."""
    import threading
    import webbrowser

    from gateway.endpoint.options import Holder, Overrides

    def show(address: str, token: str | None) -> None:
        link = panel_link(address)
        report({"url": link}, link)
        sys.stdout.flush()
        note("The link holds your token. Ctrl-C ends the panel.")
        if is_interactive() and not no_open:
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    config = invocation().load()
    run_http(config, Overrides(), Holder(), host, port if _is_free(host, port) else 0, needs_token=True, on_ready=show)


def extension() -> None:
    """Print the folder of the recorder, to load as an unpacked browser extension."""
    folder = str(Path(__file__).resolve().parents[1] / "extension")
    report({"folder": folder}, folder)


def _is_free(host: str, port: int) -> bool:
    """Whoever has the port is not asked whether it is a gateway, since that would show it the token."""
    from gateway.endpoint.http.server import listen_on
    from gateway.errors import GatewayError

    try:
        listen_on(host, port).close()
    except GatewayError:
        return False
    return True
