"""Sends the person to the provider's page, and takes the redirect from their browser or from what they paste."""

from __future__ import annotations

import asyncio
import os
import secrets
import select
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from urllib.parse import urlsplit

import httpx2
from mcp.client import oauth

PATIENCE_SECONDS = 600
POLL_SECONDS = 0.05
_LOOPBACK = ("127.0.0.1", "::1", "localhost")

Invite = Callable[[str, str], Awaitable[str | None]]
"""Gets the provider's link, and one for this machine's browser. Gives the redirect's address if a person pastes it."""


def is_loopback(redirect_uri: str) -> bool:
    """Whether this machine can receive a redirect to that address by itself."""
    address = urlsplit(redirect_uri)
    return address.scheme == "http" and address.hostname in _LOOPBACK


async def authorize(user: oauth.UserAuth, challenge: oauth.Challenge | None, invite: Invite | None = None) -> None:
    """Without `invite`, the person is at the terminal."""
    redirect_uri, invite = (await user.get_settings()).redirect_uri, invite or _invite_in_terminal
    if redirect_uri is None or is_loopback(redirect_uri):
        open_url = partial(_invite_to_listener, invite)
        await oauth.authorize_in_browser(user, challenge, open_url=open_url, timeout=PATIENCE_SECONDS)
        return
    session = secrets.token_hex(16)
    request = await user.start_authorization(challenge, session_id=session)
    if (redirect := await invite(request.url, request.url)) is None:
        raise oauth.OAuthError(f"Nothing here receives {redirect_uri}, and no address was pasted")
    await user.finish_authorization(redirect, session_id=session)


def redirect_in(pasted: str, link: str) -> str | None:
    """The pasted address, if it answers `link`."""
    address = pasted.strip(" \t\"'<>")
    answer = httpx2.QueryParams(address.partition("?")[2].partition("#")[0])
    if answer.get("state") == httpx2.URL(link).params["state"] and ("code" in answer or "error" in answer):
        return address if "://" in address.partition("?")[0] else f"http://{address}"
    return None


async def _invite_to_listener(invite: Invite, start_url: str) -> None:
    """`start_url` is on the SDK's listener, and leads to the provider. This is cancelled when the redirect is in."""
    async with httpx2.AsyncClient(trust_env=False, verify=False) as http:  # Plain HTTP: no certificates to load.
        link = (await http.get(start_url)).headers["location"]
        if redirect := await invite(link, start_url):
            pasted = urlsplit(redirect)
            await http.get(urlsplit(start_url)._replace(path=pasted.path, query=pasted.query).geturl())


async def _invite_in_terminal(link: str, browser_url: str) -> str | None:
    print(
        f"To sign in, open: {link}\n"
        f"It leads back to {httpx2.URL(link).params['redirect_uri']}. If that page does not load, as in a browser on "
        "another machine, paste its whole address here and press Enter.",
        file=sys.stderr,
    )
    # Without a screen, Python would start a text browser, which takes over the terminal.
    if sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        threading.Thread(target=webbrowser.open, args=(browser_url,), daemon=True).start()
    return await _pasted_redirect(link)


async def _pasted_redirect(link: str) -> str | None:
    """The first pasted address that answers `link`, or None when the input ends."""
    async for line in _typed_lines():
        if redirect := redirect_in(line, link):
            return redirect
        if line.strip():
            advice = "Paste the whole address that the browser shows at the end, with its code and state."
            print(f"That is not the answer to the link above. {advice}", file=sys.stderr)
    return None


async def _typed_lines() -> AsyncIterator[str]:
    """Polls, since a thread that waits for a line cannot be stopped, and would swallow the next one typed."""
    line = ""
    while (character := _typed_character()) != "":
        if character is None:
            await asyncio.sleep(POLL_SECONDS)
        elif character in "\r\n":
            yield line
            line = ""
        elif character.isprintable():
            line += character
    yield line


def _typed_character() -> str | None:
    """None while nothing is waiting, and empty at the end of the input."""
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.getwche() if msvcrt.kbhit() else None
    try:
        return os.read(0, 1).decode(errors="replace") if select.select([0], [], [], 0)[0] else None
    except OSError:
        return ""
