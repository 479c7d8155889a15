"""CPU-heavy work, kept off the event loop and within limits."""

import os
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import anyio
import anyio.to_process

from gateway_common.errors import ToolError

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

WORKERS = max(2, min(4, os.cpu_count() or 1))  # Two at least, so that one slow page does not hold up the rest.
TIME_LIMIT = 20.0  # Under the gateway's 30 seconds, so that the caller gets this module's more helpful error.

_turns = anyio.Semaphore(WORKERS)
_processes = anyio.CapacityLimiter(WORKERS)


async def run_cpu(
    function: Callable[[*Arguments], Result], *arguments: *Arguments, seconds: float = TIME_LIMIT
) -> Result:
    """Call `function` in a worker process, which is killed after `seconds` or when the call is cancelled.

    A thread would not do: nothing can stop one that is inside a C parser. The function, its arguments and its result
    are pickled, and each worker imports the function's module, so keep that module's imports light.
    """
    async with _turns:  # Taken first, so that time in the queue does not count.
        with anyio.move_on_after(seconds):
            try:
                return await anyio.to_process.run_sync(function, *arguments, cancellable=True, limiter=_processes)
            except anyio.BrokenWorkerProcess as error:
                raise ToolError("too_complex", "The worker process died on this input. Try a smaller one.") from error
            except (RecursionError, MemoryError) as error:
                raise ToolError("too_complex", "The input is too large or nested too deeply. Try a part.") from error
    raise ToolError("timeout", f"The work was stopped after {seconds:g} seconds. Try a smaller or simpler input.")
