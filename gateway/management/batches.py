"""Does the same for several servers, a few at a time."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from gateway.context import Caller, ConsentAnswer, ConsentRequest
from gateway.errors import CallError
from gateway.protocol.codec import Json

Item = TypeVar("Item")
Result = TypeVar("Result")

# An install mostly waits for the network. More at once would slow each first start towards its time-out.
AT_ONCE = 4


async def side_by_side(
    items: Iterable[Item],
    caller: Caller,
    work: Callable[[Item, Caller], Awaitable[Result]],
    report: Callable[[Item, Result | CallError], None],
) -> dict[Item, CallError]:
    """Gives the failures in the order of `items`. One does not stop the others.

    `report` is told as each ends, and the caller's progress counts them. Both keep quiet while a question is open.
    """
    wanted = list(dict.fromkeys(items))
    outcomes: dict[Item, Result | CallError] = {}
    slots, attention = asyncio.Semaphore(AT_ONCE), asyncio.Lock()

    async def ask(request: ConsentRequest) -> ConsentAnswer:
        assert caller.on_consent
        async with attention:
            return await caller.on_consent(request)

    def show(step: str) -> None:
        if len(wanted) > 1:
            caller.report(f"{step} ({len(outcomes)} of {len(wanted)} done)")
        else:
            caller.report(step)

    async def run(item: Item) -> None:
        last_step = None

        def on_progress(params: Json) -> None:
            nonlocal last_step
            # The heartbeats of several would take turns, and so look like news.
            if (step := params.get("message")) != last_step and not attention.locked():
                show(last_step := str(step))

        outcome: Result | CallError
        async with slots:
            try:
                outcome = await work(
                    item, replace(caller, on_consent=caller.on_consent and ask, on_progress=on_progress)
                )
            except CallError as error:
                outcome = error
        async with attention:
            outcomes[item] = outcome
            report(item, outcome)
            if len(wanted) > 1:
                caller.report(f"{len(outcomes)} of {len(wanted)} done")

    tasks = [asyncio.create_task(run(item)) for item in wanted]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return {item: outcome for item in wanted if isinstance(outcome := outcomes[item], CallError)}
