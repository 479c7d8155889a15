"""`gateway panel` and `gateway extension`"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.invocation import invocation
from gateway.cli.output import is_interactive, note, report
from gateway.cli.serve import DEFAULT_PORT, Host, Port, http_options, panel_link, run_http


def panel(
    host: Host = "127.0.0.1",
    port: Port = DEFAULT_PORT,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
) -> None:
    """Open the panel in your browser. The daemon serves it until you end this, on a free port if this one is taken."""
    import contextlib
    import signal
    import threading
    import webbrowser
    from dataclasses import asdict

    from gateway.context import Overrides
    from gateway.daemon import control
    from gateway.daemon.attaching import Unavailable
    from gateway.endpoint.principal import Principal
    from gateway.errors import GatewayError

    def show(address: str) -> None:
        link = panel_link(address)
        report({"url": link}, link)
        sys.stdout.flush()
        note("The link holds your token. Ctrl-C ends the panel.")
        if is_interactive() and not no_open:
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    config = invocation().load()
    options = http_options(config, host, port if _is_free(host, port) else 0, needs_token=True)
    try:
        channel, address = control.open_panel(invocation().daemon, asdict(options))
    except Unavailable as error:
        note(f"{error} The panel gets a gateway of its own.")
        run_http(config, Overrides(), Principal(), options, show)
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(channel):
        show(address)
        control.wait_until_closed(channel)
        raise GatewayError("The daemon has ended, and the panel with it. Run this again.")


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
