"""Whether a tool is allowed, asks first or is hidden, and the change to its server's entry that switches it."""

from __future__ import annotations

import glob
from collections.abc import Sequence
from enum import StrEnum
from fnmatch import fnmatchcase

from gateway.errors import UsageError
from gateway.settings.ask import DESTRUCTIVE, as_rules
from gateway.settings.client_entries import Entry, as_list
from gateway.settings.specs import ServerSpec
from gateway.tools.tool import Tool


class Permission(StrEnum):
    ALLOWED = "allowed"
    ASK = "ask"
    HIDDEN = "hidden"


def permission_of(tool: Tool, spec: ServerSpec) -> Permission:
    return Permission.HIDDEN if not spec.offers(tool.name) else Permission.ASK if tool.asks else Permission.ALLOWED


def switched(tool: Tool, spec: ServerSpec, written: Entry, wanted: Permission) -> Entry:
    """New values for keys of the `written` entry, where None removes one. They concern no other tool."""
    needs_prefix = tool.name.lower() == DESTRUCTIVE or tool.name.startswith("!")
    name = glob.escape(tool.full_name if needs_prefix else tool.name)
    own = {glob.escape(spelling) for spelling in tool.spellings} - {DESTRUCTIVE}
    excluded = as_list(written.get("excludeTools"))
    if wanted is Permission.HIDDEN:
        return {} if own.intersection(excluded) else {"excludeTools": [*excluded, name]}

    for rule in spec.entry.exclude_tools:
        if _matches(tool, [rule]) and not (rule in own and rule in excluded):
            raise UsageError(
                f"{tool.name} is hidden by the rule {rule!r}. Edit the entry of {spec.name} to change that."
            )
    changes: Entry = {"excludeTools": [rule for rule in excluded if rule not in own] or None}
    if spec.entry.include_tools is not None and not _matches(tool, spec.entry.include_tools):
        changes["includeTools"] = [*(as_list(written.get("includeTools")) or spec.entry.include_tools), name]
    asked = as_list(as_rules(written.get("ask")))
    rules = [rule for rule in asked if rule.removeprefix("!") not in own]
    if tool.asks_by([*spec.settings.ask, *rules]) != (wanted is Permission.ASK):
        rules.append(name if wanted is Permission.ASK else f"!{name}")
    if rules != asked:
        changes["ask"] = rules or None
    return {key: value for key, value in changes.items() if value != written.get(key)}


def _matches(tool: Tool, rules: Sequence[str]) -> bool:
    return any(fnmatchcase(spelling, rule) for rule in rules for spelling in tool.spellings)
