"""A stdio MCP server of either era that misbehaves on request. It needs only the standard library, and starts fast."""

import argparse
import contextlib
import itertools
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

RESERVED = "io.modelcontextprotocol/"
READS = {"readOnlyHint": True, "openWorldHint": False}
TEXT, NUMBER = {"type": "string"}, {"type": "number"}

parser = argparse.ArgumentParser()
parser.add_argument("--name", default="child")
parser.add_argument("--journal", type=Path, help="gets a JSON line for each event")
parser.add_argument("--era", choices=["legacy", "modern", "both"], default="legacy")
parser.add_argument("--probe", choices=["error", "silent", "exit"], default="error", help="meets server/discover")
parser.add_argument("--tools", type=Path, help="JSON definitions of the only tools; they answer like `lookup`")
parser.add_argument("--answers", type=Path, help="JSON with the fixed result of some methods")
parser.add_argument("--page", type=int, help="tools on each page")
parser.add_argument("--start-delay", type=float, default=0)
parser.add_argument("--start-work", type=float, default=0, help="seconds of CPU")
parser.add_argument("--instructions")
for flag in (
    "repeat-cursor",
    "announce-after-list",
    "noise",
    "stubborn",
    "exit-at-start",
    "wants-roots",
    "lists-folder",
):
    parser.add_argument(f"--{flag}", action="store_true")
options = parser.parse_args()

definitions, functions = [], {}
writing = threading.Lock()
serials, question_ids = itertools.count(1), itertools.count(1)
running, answers, listeners, subscribed = {}, {}, {}, set()
roots, jammed = [], threading.Event()


class Refuse(Exception):
    pass


class Call:
    def __init__(self, request_id, params):
        self.id, self.params = request_id, params
        self.meta = params.get("_meta", {})
        self.is_modern = f"{RESERVED}protocolVersion" in self.meta
        self.cancelled = threading.Event()


def send(**message):
    with writing:
        sys.stdout.buffer.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        sys.stdout.buffer.flush()


def record(event, **fields):
    if options.journal:
        with writing, options.journal.open("a") as file:
            file.write(json.dumps({"event": event, "pid": os.getpid(), **fields}) + "\n")


def announce(method, wanted, **params):
    if not listeners:
        send(method=method, params=params)
    for listen_id, notifications in listeners.items():
        if wanted(notifications):
            send(method=method, params={**params, "_meta": {f"{RESERVED}subscriptionId": listen_id}})


def announce_tools():
    announce("notifications/tools/list_changed", lambda wanted: wanted.get("toolsListChanged"))


def said(value):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


def tool(annotations=None, required=(), **properties):
    def add(function):
        schema = {"type": "object", "properties": properties, "required": list(required)}
        listed = {"name": function.__name__, "description": function.__doc__, "inputSchema": schema}
        definitions.append({**listed, "annotations": annotations or {}})
        functions[function.__name__] = function
        return function

    return add


@tool(required=["text"], text=TEXT)
def echo(call, text):
    """Return the text that was sent"""
    return said(text)


@tool(READS, key={}, seconds=NUMBER)
def lookup(call, seconds=0, **arguments):
    """Read the value of a key"""
    serial = next(serials)
    call.cancelled.wait(seconds)
    return said({"tool": call.params["name"], "server": options.name, "serial": serial, **arguments})


@tool(key=TEXT, seconds=NUMBER)
def append(call, **arguments):
    """Add a record"""
    return lookup(call, **arguments)


@tool(seconds=NUMBER, steps=NUMBER)
def sleep(call, seconds=0, steps=0):
    """Wait, with progress if it has steps, and answer even when cancelled"""
    for step in range(steps):
        progress = {"progress": step, "total": steps, "message": f"{seconds} s"}
        send(method="notifications/progress", params={"progressToken": call.meta["progressToken"], **progress})
        call.cancelled.wait(seconds / steps)
    call.cancelled.wait(0 if steps else seconds)
    return said(f"slept {seconds}")


@tool()
def crash(call):
    """Exit in the middle of the call"""
    print("fatal: out of coffee", file=sys.stderr, flush=True)
    os._exit(3)


@tool(READS, marker=TEXT, how=TEXT)
def fail_once(call, marker, how):
    """Crash or report an error the first time, and then work"""
    if Path(marker).exists():
        return lookup(call)
    Path(marker).touch()
    return crash(call) if how == "crash" else {**said("not yet"), "isError": True}


@tool(READS, size=NUMBER, unit=TEXT)
def blob(call, size, unit="x"):
    """Repeat a text many times"""
    return said(unit * size)


@tool(READS, result={}, error={})
def mirror(call, result=None, error=None):
    """Answer with exactly this result or error"""
    if error:
        raise Refuse(error)
    return result


@tool(READS)
def inspect(call):
    """Show how this process was started and called"""
    started = {"env": dict(os.environ), "cwd": str(Path.cwd()), "pid": os.getpid()}
    return said({**started, "params": call.params, "roots": roots})


@tool()
def grow(call):
    """Add a tool and announce it"""
    definitions.append({"name": "grown", "description": "Came later", "inputSchema": {"type": "object"}})
    announce_tools()
    return said("grew")


@tool(READS, method=TEXT, params={}, times=NUMBER, after=NUMBER)
def ask(call, method, params=None, times=1, after=0):
    """Ask the client, and return its answers"""
    question = {"method": method, "params": params or {}}
    time.sleep(after)
    if not call.is_modern:
        return said([ask_by_request(question) for _ in range(times)])
    heard = [*json.loads(call.params.get("requestState", "[]")), *call.params.get("inputResponses", {}).values()]
    if len(heard) < times:
        return {"resultType": "input_required", "inputRequests": {"q": question}, "requestState": json.dumps(heard)}
    return said(heard)


def ask_by_request(question):
    question_id = f"q{next(question_ids)}"
    answers[question_id] = queue.Queue()
    send(id=question_id, **question)
    reply = answers[question_id].get()
    return reply.get("result", {"refused": reply.get("error")})


def take_roots():
    """As server-filesystem does: it asks after the handshake, and answers calls meanwhile."""
    roots[:] = ask_by_request({"method": "roots/list"}).get("roots", [])


@tool(stream=TEXT, lines=NUMBER)
def flood(call, stream, lines=0):
    """Write this many lines, or with none start writing for ever, to stderr, stdout or as log messages"""
    message = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "chatter"}}
    line = json.dumps(message).encode() if stream == "log" else b"chatter about nothing much"
    output = sys.stderr.buffer if stream == "stderr" else sys.stdout.buffer

    def write():
        for _ in range(lines // 100) if lines else itertools.count():
            with contextlib.nullcontext() if stream == "stderr" else writing:
                output.write((line + b"\n") * 100)
                output.flush()
            time.sleep(0)

    write() if lines else threading.Thread(target=write, daemon=True).start()
    return said("flooded")


@tool(steps=NUMBER)
def grind(call, steps):
    """Work with progress, and read nothing meanwhile"""
    return sleep(call, seconds=steps / 4, steps=steps)


@tool(what=TEXT)
def jam(call, what="everything"):
    """Deadlock: stop reading, or with `tools` go on reading but answer no further call"""
    jammed.set()
    return None if what == "tools" else time.sleep(600)


@tool()
def log(call):
    """Log at two levels"""
    for level in ("debug", "error") if not call.is_modern or f"{RESERVED}logLevel" in call.meta else ():
        send(method="notifications/message", params={"level": level, "data": f"an {level} line"})
    return said("logged")


@tool(uri=TEXT)
def touch(call, uri):
    """Announce that a resource has changed"""
    if listeners or uri in subscribed:
        announce(
            "notifications/resources/updated", lambda wanted: uri in wanted.get("resourceSubscriptions", ()), uri=uri
        )
    return said("touched")


def call_tool(call):
    record("call", name=call.params["name"], running=len(running), key=call.params.get("arguments", {}).get("key"))
    if jammed.is_set():
        return None
    if options.noise:
        with writing:
            print("handling a call", flush=True)
        sys.stderr.write("chatter " * 32_768 + "\n")
    return functions.get(call.params["name"], lookup)(call, **call.params.get("arguments", {}))


def list_tools(call):
    record("list")
    start = int(call.params.get("cursor", 0))
    end = start + (options.page or len(definitions))
    cursor = end if end < len(definitions) else start if options.repeat_cursor else None
    if options.announce_after_list:
        threading.Timer(0.01, announce_tools).start()
    return {"tools": definitions[start:end], **({} if cursor is None else {"nextCursor": str(cursor)})}


def read_resource(call):
    uri = call.params["uri"]
    if uri.endswith("missing"):
        raise Refuse({"code": -32602 if call.is_modern else -32002, "message": "No such resource"})
    return {"contents": [{"uri": uri, "text": f"{uri} of {options.name}"}]}


def hello(call):
    record("hello", modern=call.is_modern, capabilities=call.params.get("capabilities"))
    changing = {"listChanged": True}
    offers = {"tools": changing, "prompts": {}, "resources": {"subscribe": True}, "completions": {}, "logging": {}}
    common = {"capabilities": offers, **({"instructions": options.instructions} if options.instructions else {})}
    if call.is_modern:
        return {**common, "supportedVersions": ["2026-07-28"]}
    return {**common, "protocolVersion": "2025-11-25", "serverInfo": {"name": options.name, "version": "1"}}


def listen(call):
    listeners[call.id] = call.params["notifications"]
    tag = {f"{RESERVED}subscriptionId": call.id}
    send(method="notifications/subscriptions/acknowledged", params={"notifications": listeners[call.id], "_meta": tag})


def subscribe(call):
    subscribed.add(call.params["uri"])
    return {}


def unsubscribe(call):
    record("unsubscribed")
    subscribed.discard(call.params["uri"])
    return {}


def get_prompt(call):
    words = f"{call.params['name']} {call.params['arguments']['who']} from {options.name}"
    return {"messages": [{"role": "user", "content": {"type": "text", "text": words}}]}


METHODS = {
    "initialize": hello,
    "server/discover": hello,
    "logging/setLevel": lambda call: {},
    "tools/list": list_tools,
    "tools/call": call_tool,
    "prompts/list": lambda call: {"prompts": [{"name": "greet", "arguments": [{"name": "who"}]}]},
    "prompts/get": get_prompt,
    "resources/list": lambda call: {
        "resources": [{"uri": f"note://{name}", "name": name} for name in ("shared", options.name)]
        + ([{"uri": Path.cwd().as_uri(), "name": "here"}] if options.lists_folder else [])
    },
    "resources/templates/list": lambda call: {
        "resourceTemplates": [{"uriTemplate": f"item://{options.name}/{{id}}", "name": "item"}]
    },
    "resources/read": read_resource,
    "resources/subscribe": subscribe,
    "resources/unsubscribe": unsubscribe,
    "subscriptions/listen": listen,
    "completion/complete": lambda call: {"completion": {"values": [json.dumps(call.params["ref"])]}},
}


def answer(method, call):
    try:
        if method not in METHODS or options.era == ("legacy" if call.is_modern else "modern"):
            raise Refuse({"code": -32601, "message": "Method not found"})
        result = METHODS[method](call)
    except Refuse as refusal:
        running.pop(call.id)
        send(id=call.id, error=refusal.args[0])
        return
    running.pop(call.id)
    if result is not None:
        send(id=call.id, result={"resultType": "complete", **result} if call.is_modern else result)


def receive(message):
    method, params = message.get("method"), message.get("params", {})
    if method is None:
        answers[message["id"]].put(message)
    elif "id" not in message:
        record(method.removeprefix("notifications/"))
        if options.wants_roots and method.endswith(("/initialized", "/roots/list_changed")):
            threading.Thread(target=take_roots, daemon=True).start()
        listeners.pop(params.get("requestId"), None)
        if cancelled := running.get(params.get("requestId")):
            cancelled.cancelled.set()
    elif method == "server/discover" and options.probe != "error":
        record("probed")
        if options.probe == "exit":
            sys.exit(1)
    else:
        call = running[message["id"]] = Call(message["id"], params)
        if {"seconds", "method"} & params.get("arguments", {}).keys():
            threading.Thread(target=answer, args=(method, call), daemon=True).start()
        else:
            answer(method, call)


if options.answers:
    for name, fixed in json.loads(options.answers.read_text(encoding="utf-8")).items():
        METHODS[name] = lambda call, name=name, fixed=fixed: record(name, params=call.params) or fixed
if options.tools:
    definitions[:] = json.loads(options.tools.read_text(encoding="utf-8"))
    functions.clear()
record("start")
if options.exit_at_start:
    sys.exit(f"fatal: the key {os.environ.get('API_KEY')} was refused")
time.sleep(options.start_delay)
while time.process_time() < options.start_work:
    pass
record("ready")
if options.noise:
    print("Welcome to version 1", flush=True)
if options.stubborn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    record("grandchild", child=subprocess.Popen(["sleep", "120"], stdin=subprocess.DEVNULL).pid)
for line in sys.stdin.buffer:
    receive(json.loads(line))
time.sleep(120 if options.stubborn else 0)
