"""Turns a client's rules on which tools may be called into `includeTools`, `excludeTools` and `ask`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple, TypeVar

from gateway.settings.ask import DESTRUCTIVE, as_rules
from gateway.settings.client_entries import Entry, as_dict, as_list

T = TypeVar("T")

_GEMINI_DECISIONS = {"deny": "deny", "ask_user": "ask", "allow": "allow"}
_GEMINI_CONDITIONS = (
    "argsPattern",
    "modes",
    "toolAnnotations",
    "subagent",
    "interactive",
    "commandPrefix",
    "commandRegex",
)


class Permission(NamedTuple):
    """One rule, as far as it concerns one server."""

    decision: str
    """`deny`, `ask` or `allow`."""
    glob: str | None
    """Over the server's own tool names. None if the rule has a condition that the gateway cannot check."""
    text: str


@dataclass
class Translation:
    included: list[str] | None = None
    excluded: list[str] = field(default_factory=list)
    ask: list[str] = field(default_factory=list)
    carried: set[Permission] = field(default_factory=set)

    @classmethod
    def of(cls, permissions: Iterable[Permission]) -> Translation:
        """`permissions` come weakest first, since a later one overrules an earlier one."""
        translation = cls()
        for one in permissions:
            if one.glob is not None and translation._take(one.decision, one.glob):
                translation.carried.add(one)
        return translation

    def apply_to(self, entry: Entry, server: str) -> None:
        def written(rules: list[str]) -> list[str]:
            return [_for_own_names(rule, server) for rule in rules]

        own = entry.get("includeTools")
        if self.included and isinstance(own, list):
            entry["includeTools"] = [name for name in own if any(fnmatchcase(name, glob) for glob in self.included)]
        elif self.included:
            entry["includeTools"] = written(self.included)
        for key, globs in (("excludeTools", ["*"] if self.included == [] else self.excluded), ("ask", self.ask)):
            if globs:
                entry[key] = last_of_each([*as_list(as_rules(entry.get(key))), *written(globs)])

    def _take(self, decision: str, glob: str) -> bool:
        """False if the gateway's keys cannot say it."""
        if decision == "deny":
            self.included, self.excluded = ([], []) if glob == "*" else (self.included, [*self.excluded, glob])
            return True
        if glob == DESTRUCTIVE:
            self.ask.append(glob)
            return True
        self.excluded = [denied for denied in self.excluded if not fnmatchcase(denied, glob)]
        if any(fnmatchcase(glob, denied) for denied in self.excluded):
            return False
        if self.included is not None:
            self.included.append(glob)
        if decision == "ask" or self.ask:
            self.ask.append(glob if decision == "ask" else f"!{glob}")
        return decision == "ask" or bool(self.ask) or self.included is not None


def last_of_each(rules: list[T]) -> list[T]:
    """Without repeats. The last rule that matches decides, so that is the one to keep."""
    return list(dict.fromkeys(reversed(rules)))[::-1]


def _for_own_names(rule: str, server: str) -> str:
    """A glob is tried on `server.tool` too, so on a server called `search`, `search*` would match every tool."""
    glob = rule.removeprefix("!")
    matches_all = glob != "*" and any(fnmatchcase(f"{server}{separator}", glob) for separator in "._")
    return f"{rule.removesuffix(glob)}*.{glob}" if matches_all else rule


def of_claude_code(server: str, settings: list[Entry]) -> Iterator[Permission]:
    """There, `deny` wins over `ask` and that over `allow`, in whichever file they stand."""
    prefixes = [f"mcp__{name}__" for name in (server, re.sub(r"[^A-Za-z0-9_-]", "_", server))]
    for decision in ("allow", "ask", "deny"):
        for rule in (str(rule) for one in settings for rule in as_list(as_dict(one.get("permissions")).get(decision))):
            pattern, _, condition = rule.partition("(")
            glob = "*" if f"{pattern}__" in prefixes else _tool_glob(pattern, prefixes)
            if glob is not None:
                yield Permission(decision, glob if condition in ("", "*)") else None, f"{decision} {rule}")


def of_gemini(server: str, policies: list[Entry]) -> Iterator[Permission]:
    """`policies` are the `[[rule]]` tables of one tier."""
    for rule in sorted(policies, key=lambda rule: priority if isinstance(priority := rule.get("priority"), int) else 0):
        if (decision := _GEMINI_DECISIONS.get(str(rule.get("decision")))) is None:
            continue
        conditions = {key: rule[key] for key in _GEMINI_CONDITIONS if key in rule}
        names = rule.get("toolName", "*" if "mcpName" in rule or "toolAnnotations" in rule else [])
        for name in map(str, names if isinstance(names, list) else [names]):
            if "mcpName" in rule:
                glob = name if fnmatchcase(server, str(rule["mcpName"])) else None
            else:  # Older releases wrote `server__tool`.
                glob = _tool_glob(name, [f"mcp_{server}_", f"{server}__"])
            if glob is None:
                continue
            text = " ".join([rule["decision"], name, *(f"with {key}" for key in conditions)])
            if (decision, glob, conditions) == ("ask", "*", {"toolAnnotations": {"destructiveHint": True}}):
                yield Permission(decision, DESTRUCTIVE, text)
            else:
                yield Permission(decision, None if conditions else glob, text)


def _tool_glob(pattern: str, prefixes: list[str]) -> str | None:
    """What a pattern over a client's names says of the tools whose names begin with one of `prefixes`."""
    for prefix in prefixes:
        if pattern.endswith("*") and fnmatchcase(prefix, pattern):
            return "*"
        separator = "__" if prefix.endswith("__") else "_"
        for end in range(len(pattern) + 1):
            if pattern[:end].endswith(separator) and fnmatchcase(prefix, pattern[:end]):
                return pattern[end:] or "*"
        start, star, rest = pattern.partition("*")
        if star and prefix.startswith(start) and separator not in rest:  # It spans both names, as in `mcp__*delete*`.
            return f"*{rest}"
    return None
