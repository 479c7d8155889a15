"""The names under which clients see tools and prompts."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gateway.files import digest

# Model APIs allow 64 characters, and clients put up to 14 of their own in front.
MAX_LENGTH = 50
_HASH_LENGTH = 6
_ILLEGAL = re.compile(r"[^A-Za-z0-9_-]+")


class Claim(NamedTuple):
    server: str
    prefix: str
    name: str

    @property
    def wanted(self) -> str:
        return f"{self.prefix}_{self.name}" if self.prefix else self.name


def is_legal(name: str) -> bool:
    return 0 < len(name) <= MAX_LENGTH and not _ILLEGAL.search(name)


def assign(claims: Sequence[Claim], reserved: Collection[str] = ()) -> list[str]:
    """A distinct, legal name for each claim, whatever their order.

    Where two have an equal right to a name, neither gets it: a person may have allowed that name for the other.
    """
    wanted = [claim.wanted for claim in claims]
    if _are_all_free(wanted, reserved):
        return wanted
    rivals: dict[str, list[Claim]] = defaultdict(list)
    for claim in claims:
        rivals[_ILLEGAL.sub("_", claim.wanted)].append(claim)
    names: dict[Claim, str] = {}
    for plain, group in rivals.items():
        entitled = [claim for claim in group if claim.wanted == plain] or group
        is_usable = 0 < len(plain) <= MAX_LENGTH and plain not in reserved and entitled[0].wanted.isascii()
        if is_usable and len(entitled) == 1:
            names[entitled[0]] = plain
    taken = {*reserved, *names.values()}
    for claim in sorted(set(claims) - names.keys()):
        attempt = 0
        while (name := _hashed(claim, attempt)) in taken:
            attempt += 1
        names[claim] = name
        taken.add(name)
    return [names[claim] for claim in claims]


def _are_all_free(names: Sequence[str], reserved: Collection[str]) -> bool:
    """The usual case, which is told in a few passes over thousands of names."""
    distinct = set(names)
    are_legal = not _ILLEGAL.search("".join(names)) and max(map(len, names), default=0) <= MAX_LENGTH
    return are_legal and len(distinct) == len(names) and distinct.isdisjoint(("", *reserved))


def _hashed(claim: Claim, attempt: int) -> str:
    """The prefix gives way first, since the tool's own name tells a model more."""
    room = MAX_LENGTH - _HASH_LENGTH - 1
    prefix, name = (_ILLEGAL.sub("_", part).strip("_") for part in (claim.prefix, claim.name))
    stem = "_".join(part for part in (prefix[: max(12, room - len(name) - 1)], name) if part)[:room] or "tool"
    return f"{stem}_{digest(claim.server, claim.name, attempt)[:_HASH_LENGTH]}"
