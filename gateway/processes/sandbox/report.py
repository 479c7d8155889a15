"""Tells people what a sandbox allows."""

from gateway.processes.sandbox.paths import Closed, real
from gateway.settings.sandbox import Policy


def explain(policy: Policy) -> str:
    """A line for the message of any failure that the sandbox may have caused."""
    advice = "If it needs more, add that to 'read', 'write' or 'network' under its 'sandbox'."
    return " ".join([f"It is sandboxed: {policy.describe()}.", *partly_closed(policy), advice])


def partly_closed(policy: Policy) -> list[str]:
    closed = Closed(policy)
    return [
        f"{path} holds the gateway's own files, which stay closed. So the other things in it are open, "
        "but it cannot be listed, and nothing can be added to it directly."
        for path in dict.fromkeys([*policy.read, *policy.write])
        if closed.lies_in(real(path))
    ]
