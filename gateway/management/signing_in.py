"""A sign-in for a person who is not at the gateway's terminal."""

from __future__ import annotations

from mcp.client.oauth import OAuthError

from gateway.context import Caller
from gateway.protocol.codec import as_object
from gateway.runtime.remote.browser import redirect_in

_FORM = {
    "type": "object",
    "properties": {"address": {"type": "string", "title": "Address of the last page"}},
    "required": ["address"],
}


async def invite_by_questions(server: str, caller: Caller, link: str, browser_url: str) -> str | None:
    """If the redirect arrives by itself, this is cancelled, and so is its open question."""
    message = f"To sign in to {server}, open its provider's page."
    reply = await caller.ask("elicitation/create", {"mode": "url", "message": message, "url": link})
    message = (
        "Finish signing in on the provider's page, and this closes by itself. If the last page does not load, as when "
        "the gateway runs on another machine, paste its whole address here."
    )
    while reply.get("action") == "accept":
        reply = await caller.ask("elicitation/create", {"mode": "form", "message": message, "requestedSchema": _FORM})
        if redirect := redirect_in(str(as_object(reply.get("content")).get("address")), link):
            return redirect
        message = "That is not the answer to this sign-in. Paste the whole address, with its code and state."
    raise OAuthError("It was cancelled")
