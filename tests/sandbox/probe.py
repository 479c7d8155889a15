"""A server whose one tool evaluates a Python expression, so that a test can try things from inside a sandbox."""

import json
import os
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

NAMES = {"os": os, "socket": socket, "subprocess": subprocess, "sys": sys, "Path": Path, "web": urllib.request}
RESULTS = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "probe"}},
    "tools/list": {"tools": [{"name": "run", "inputSchema": {"type": "object"}}]},
}


def run(code):
    try:
        return {"content": [{"type": "text", "text": str(eval(code, NAMES))}]}
    except Exception as error:
        return {"content": [{"type": "text", "text": f"{type(error).__name__}: {error}"}], "isError": True}


for message in map(json.loads, sys.stdin):
    method = message.get("method")
    result = run(message["params"]["arguments"]["code"]) if method == "tools/call" else RESULTS.get(method)
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
