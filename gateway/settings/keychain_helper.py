"""The program that talks to the system's keychain: one JSON request on stdin, and one JSON answer on stdout."""

import json
import os
import secrets
import sys
import threading
from typing import Any

import keyring
import keyring.core
import keyring.errors


def answer(action: str, service: str, items: dict[str, str]) -> dict[str, Any]:
    keyring.core.init_backend(keyring.core.recommended)  # Never one that keeps plain text, unless the user chose it.
    if keyring.get_keyring().priority <= 0:
        return {"absent": True}
    if action == "probe":  # Only a write tells: over SSH, macOS answers searches and refuses all else.
        action, service, items = "try", f"{service}-probe", {secrets.token_hex(8): "probe"}
    for name, value in items.items() if action in ("write", "try") else ():
        keyring.set_password(service, name, value)
        if keyring.get_password(service, name) != value:
            return {"error": f"it did not keep {name}"}
    found = {name: held for name in items if (held := keyring.get_password(service, name)) is not None}
    for name in found if action in ("remove", "try") else ():
        keyring.delete_password(service, name)
    return {"values": found}


def main() -> None:
    request = json.load(sys.stdin)
    # If the gateway is killed while a prompt to unlock is open, nobody else would end this.
    deadline = threading.Timer(request.pop("seconds") + 1, os._exit, [1])
    deadline.daemon = True
    deadline.start()
    try:
        result = answer(**request)
    except keyring.errors.KeyringLocked:
        result = {"error": "it is locked"}
    except Exception as error:  # Each backend has exceptions of its own.
        result = {"error": str(error).rstrip(".") or type(error).__name__}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
