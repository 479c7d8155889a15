"""Runs a command's work with a gateway of its own."""

from __future__ import annotations

import gc
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from gateway.cli.invocation import invocation

if TYPE_CHECKING:
    from gateway.core import Gateway

T = TypeVar("T")


def done_importing() -> None:
    """Imports make many objects and no garbage. Not searching them for any saves a quarter of the start."""
    gc.freeze()
    gc.enable()


def with_gateway(work: Callable[[Gateway], Awaitable[T]]) -> T:
    """Run `work` with a gateway that asks and reports on the terminal."""
    import asyncio

    from gateway.cli.terminal import Terminal
    from gateway.core import Gateway

    config = invocation().load()

    async def run() -> T:
        gateway = Gateway(config)
        gateway.caller.client.name = "cli"
        with Terminal(gateway.caller, assume_yes=invocation().yes):
            try:
                outcome = await work(gateway)
                for job in gateway.jobs:  # There is no background here: they would end with this process.
                    await job.wait(gateway.caller)
                return outcome
            finally:
                await gateway.close()

    done_importing()
    return asyncio.run(run())
