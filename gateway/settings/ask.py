"""What the `ask` key says about a tool."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

DESTRUCTIVE = "destructive"


def as_rules(written: Any) -> Any:
    """One rule may stand without a list, and `true` is short for all tools."""
    if isinstance(written, str):
        written = {"true": True, "false": False}.get(written.strip().lower(), [written])
    if written is None or isinstance(written, bool):
        return ["*"] if written else []
    return [_tidied(rule) for rule in written] if isinstance(written, list) else written


def _tidied(rule: Any) -> Any:
    """Read as a glob, `Destructive` or a rule with a stray space would match nothing, and so hold no call."""
    if not isinstance(rule, str):
        return rule
    exempts, glob = rule.strip().startswith("!"), rule.strip().removeprefix("!").strip()
    return "!" * exempts + (DESTRUCTIVE if glob.lower() == DESTRUCTIVE else glob)


def asks(rules: Sequence[str], names: Sequence[str], *, is_destructive: bool) -> bool:
    """The last rule that matches one of the tool's names decides. One that begins with `!` exempts."""
    for rule in reversed(rules):
        glob = rule.removeprefix("!")
        if is_destructive if glob == DESTRUCTIVE else any(fnmatchcase(name, glob) for name in names):
            return glob == rule
    return False


def globs_in(rules: Sequence[str]) -> list[str]:
    return [glob for rule in rules if (glob := rule.removeprefix("!")) != DESTRUCTIVE]
