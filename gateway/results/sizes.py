"""Keeps work on large values off the event loop, which all callers share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# Below these, the work takes less time than handing it to a thread.
_SMALL_PARTS = 200
_SMALL_CHARS = 50_000
# Not the loop's own threads, so that looking up a host or reading a file never queues behind this work.
_threads = ThreadPoolExecutor(16, thread_name_prefix="values")


async def off_loop(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    return await asyncio.get_running_loop().run_in_executor(_threads, work, *arguments)


async def off_loop_if_large(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """For work whose cost follows the size of those arguments that are JSON values or bytes."""
    return work(*arguments) if is_small(arguments) else await off_loop(work, *arguments)


def is_small(value: Any) -> bool:
    """Looks at no more of `value` than a small one would have."""
    parts, chars = [value], 0
    for part in parts:  # The list grows while it is walked.
        if isinstance(part, str | bytes):
            chars += len(part)
        elif isinstance(part, dict | list | tuple):
            if len(parts) + len(part) > _SMALL_PARTS:
                return False
            parts += part.values() if isinstance(part, dict) else part
    return chars <= _SMALL_CHARS
