"""Reads the commands out of a guide, runs them in a shell, and compares what they print with what the guide shows.

- In a `console` block, a line that starts with `$ ` is a command, and the lines below it are its stdout and stderr. A
  command goes on after a line that ends in a backslash. One that ends in `&` keeps running until the guide ends.
- A block with `title="PATH"` after its language is a file, which is saved there. If that file exists, the block is JSON
  whose keys are added to it.
- The output must be the same but for white space and the values in `VARYING`. `…` stands for text that is left out.
- Paths are shown as under /home/you. Where a later command repeats an id or a token, it gets the real one.
"""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.world import eventually, is_alive

PROGRAM = Path(sys.executable).with_name("gateway")
SHOWN_HOME, SHOWN_PROGRAM = "/home/you", "/home/you/.local/bin/gateway"
VARYING = {
    "token": r"(?<![\w-])(?:gw_)?[\w-]{43}(?![\w-])",
    "id": r"\b[0-9a-f]{8}\b",
    "date": r"(?:[A-Z][a-z]+day )?\d{4}-\d\d-\d\d",
    "time": r"\d\d:\d\d:\d\d",
    "duration": r"\b\d[\d.,]* (?:ms|s|min)\b",
}
_ANY_VARYING = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in VARYING.items()))
_BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@dataclass(frozen=True)
class File:
    path: str
    text: str


@dataclass(frozen=True)
class Command:
    line: str
    shown: str


def steps(page):
    for language, path, text in _BLOCK.findall(page):
        if path:
            yield File(path, text)
        elif language == "console":
            yield from (Command(*found) for found in _COMMAND.findall(text))


def compare(shown, printed):
    """None if they differ. Otherwise the real value for each id and token that is shown."""
    shown, pattern, names, end = " ".join(shown.split()), "", [], 0
    for value in _ANY_VARYING.finditer(shown):
        pattern += _literal(shown[end : value.start()]) + f"({VARYING[value.lastgroup]})"
        names.append(value[0] if value.lastgroup in ("id", "token") else None)
        end = value.end()
    if found := re.fullmatch(pattern + _literal(shown[end:]), " ".join(printed.split())):
        return {name: real for name, real in zip(names, found.groups(), strict=True) if name}
    return None


def _literal(text):
    return ".*?".join(map(re.escape, re.split(" ?… ?", text)))


class Reader(contextlib.ExitStack):
    """Follows a guide in a home folder. Leaving the `with` block ends the commands that still run."""

    def __init__(self, env, logs):
        super().__init__()
        self.env, self.home, self.logs = dict(env), Path(env["HOME"]), logs
        self.real_values = {}

    def follow(self, page):
        for number, step in enumerate(steps(page)):
            if isinstance(step, File):
                _save(self.home / step.path.removeprefix("~/"), step.text)
            elif step.line.startswith("export "):
                self.env |= dict(word.split("=", 1) for word in self._real(step.line).split()[1:])
            else:
                self._check(step, self.logs / f"step-{number}.txt")

    def _check(self, command, log):
        def printed():
            return log.read_text().replace(str(self.home), SHOWN_HOME).replace(str(PROGRAM), SHOWN_PROGRAM)

        process = self._start(self._real(command.line).removesuffix("&"), log)
        if command.line.endswith("&"):
            with contextlib.suppress(AssertionError):  # The assertion below shows what was printed instead.
                eventually(lambda: compare(command.shown, printed()) is not None or process.poll() is not None, 120)
        else:
            process.wait()
        values = compare(command.shown, printed())
        assert values is not None, f"$ {command.line}\n{printed()}\nThe guide shows:\n{command.shown}"
        self.real_values |= values

    def _real(self, line):
        for shown, real in self.real_values.items():
            line = line.replace(shown, real)
        return line

    def _start(self, line, log):
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            process = subprocess.Popen(line, shell=True, env=self.env, cwd=self.home, process_group=0, **streams)
        self.callback(_end, process)
        return process


def _save(path, text):
    if path.exists():
        document = json.loads(path.read_text())
        text = json.dumps(document | {key: document.get(key, {}) | added for key, added in json.loads(text).items()})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _end(process):
    if process.poll() is None:
        started = psutil.Process(process.pid).children()  # Of the shell, which would end without waiting for them.
        os.killpg(process.pid, signal.SIGTERM)
        process.wait()
        eventually(lambda: not any(is_alive(child.pid) for child in started))
