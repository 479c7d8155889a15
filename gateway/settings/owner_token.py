"""The owner's bearer token: from `GATEWAY_TOKEN`, or made once and kept."""

import json
import os
import secrets

from gateway.errors import ConfigError
from gateway.files import read_text, write_atomically
from gateway.settings.home import Home

FORMAT = 1


def owner_token(home: Home) -> str:
    if token := os.environ.get("GATEWAY_TOKEN", "").strip():
        return token
    from filelock import FileLock

    path = home.data / "owner-token.json"
    with FileLock(home.data / "locks" / "owner-token.lock"):
        if not path.exists():
            write_atomically(path, json.dumps({"format": FORMAT, "token": secrets.token_urlsafe(32)}).encode())
    try:
        stored = json.loads(read_text(path))
        if stored["format"] == FORMAT and isinstance(stored["token"], str) and stored["token"]:
            return stored["token"]
    except (ValueError, TypeError, KeyError):
        pass
    raise ConfigError(f"{path} is damaged, or from a newer gateway. Remove it to get a new token.")
