"""What a config holds when the gateway first writes it."""

from __future__ import annotations

import json

from gateway.settings.documents import read_document
from gateway.settings.home import CONFIG_NAME, shipped
from gateway.settings.manifests import manifests

# About 20,000 tokens. Claude Code refuses a result of over 25,000.
RESULT_LIMIT = 80_000


def new_config(*, has_bundled: bool = True, lists_bundled: bool = True) -> bytes:
    document = read_document(shipped(CONFIG_NAME)) if has_bundled else {"mcpServers": {}}
    for entry in document["mcpServers"].values():
        if limit := manifests()[entry["use"]].max_result_chars:  # The global limit would replace this lower one.
            entry["maxResultChars"] = limit
        if not lists_bundled:
            entry["listed"] = False
    document["mcpSettings"] = {"maxResultChars": RESULT_LIMIT, "activity": "arguments"}
    return f"{json.dumps(document, indent=2)}\n".encode()
