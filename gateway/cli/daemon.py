"""`gateway daemon`"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gateway.cli.invocation import invocation
from gateway.cli.output import print_json, print_table, printable, report

if TYPE_CHECKING:
    from gateway.protocol.codec import Json

_SHARERS = {"project": "one for each project", "user": "one for all clients"}


def status() -> None:
    """Show the daemon's clients, the servers that it runs, and what wider scopes would save."""
    from gateway.daemon import control
    from gateway.processes.memory import megabytes

    found = control.status(invocation().daemon)
    if invocation().as_json:
        print_json(found)
        return
    if not found["running"]:
        print("No daemon is running. The first client that runs `gateway serve --shared` starts one.")
        return
    print(f"The daemon runs as process {found['pid']}, in {megabytes([found['pid']]):.0f} MB with its servers.")
    clients = [(one["name"] or "(no name yet)", one["project"]) for one in found["clients"]]
    instances = [
        (one["server"], one["scope"], one["pid"], f"{megabytes([one['pid']]):.0f} MB" if one["pid"] else "")
        for one in found["instances"]
    ]
    for headings, rows in ((("CLIENT", "PROJECT"), clients), (("SERVER", "SCOPE", "PID", "MEMORY"), instances)):
        if rows:
            print()
            print_table(headings, rows)
    if savings := found.get("savings"):
        print("\n" + "\n".join(printable(_advice(saving)) for saving in savings))
        print(printable(f'Set "scope" in the server\'s entry in {invocation().source.path}.'))
        print("Clients that share a process also share whatever it keeps in memory.")


def stop() -> None:
    """End the daemon and its servers. A client that is still attached starts a new one with its next request."""
    from gateway.daemon import control

    pids = control.stop(invocation().daemon)
    report({"stopped": bool(pids), "pids": pids}, "The daemon has ended." if pids else "No daemon is running.")


def _advice(saving: Json) -> str:
    from gateway.processes.memory import megabytes

    spare = saving["spare_pids"]
    server = f"{saving['server']} (of {saving['project']})" if saving["project"] else saving["server"]
    saved = f"would save {len(spare)} of them and {megabytes(spare):.0f} MB"
    caution = " It keeps state, such as an open page." if saving["keeps_state"] else ""
    scope = f'"scope": "{saving["scope"]}" ({_SHARERS[saving["scope"]]})'
    return f"{server} runs {saving['processes']} times. {scope} {saved}.{caution}"


COMMANDS = (status, stop)
