"""Carries out the steps of a definition."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gateway.errors import CallError, Code
from gateway.protocol.codec import Json
from gateway.results.contents import as_text
from gateway.settings.workflows import Definition, Range, Step
from gateway.workflows.checks import bounds_of, label
from gateway.workflows.expressions import bounded, braced, holds, render, require_room, weight_of
from gateway.workflows.run import Run
from gateway.workflows.spellings import Spellings

MAX_ITEMS = 10_000


class _Failed(Exception):
    def __init__(self, where: str, error: CallError | ValueError) -> None:
        self.where = where
        self.error = error if isinstance(error, CallError) else CallError(Code.INVALID_ARGUMENTS, f"{error}.")


async def interpret(definition: Definition, inputs: Json, run: Run) -> Any:
    scope = {"inputs": inputs}
    try:
        with run.turns.inner():
            last = await _Interpreter(run, Spellings()).steps(definition.steps, scope, "")
        return last if definition.output is None else await run.compute(render, definition.output, scope)
    except _Failed as failed:
        raise run.failure(failed.where, failed.error) from None
    except ValueError as error:
        raise run.failure("its 'output'", _Failed("", error).error) from None


class _Interpreter:
    """From the outside in, a step is: `when`, `forEach`, `onError`, `assert`, `repeat`, and then its body."""

    def __init__(self, run: Run, spellings: Spellings) -> None:
        self._run = run
        self._spellings = spellings

    async def steps(self, steps: Sequence[Step], scope: Json, parent: str) -> Any:
        """Adds their outputs to `scope`, and gives the last result."""
        last = None
        for number, step in enumerate(steps, 1):
            if not parent:
                self._run.caller.report(f"Running {label(step, f'{number} of {len(steps)}')}")
            result = await self._step(step, scope, f"{parent}{number}")
            if step.tool or step.steps or step.has_value:
                last = result
            if step.output:
                scope[step.output] = result
        return last

    async def _step(self, step: Step, scope: Json, place: str) -> Any:
        try:
            if not await self._holds(step.when, scope):
                return scope.get(step.output or "")
            if step.for_each is None:
                return await self._guarded(step, scope, place)
            return await self._each(step, await self._run.compute(_items, step.for_each, scope), scope, place)
        except (CallError, ValueError) as error:
            raise _Failed(label(step, place), error) from None

    async def _each(self, step: Step, items: Sequence[Any], scope: Json, place: str) -> list[Any]:
        """After a failure no item is begun, and those under way finish, so that the record of what was done is true."""
        results: dict[int, Any] = {}
        failures: list[_Failed] = []
        waiting, weight = enumerate(items), 0

        async def work(worker: int) -> None:
            nonlocal weight
            for index, item in waiting:
                if failures:
                    return
                try:
                    own = {**scope, step.as_: item, "index": index, "worker": worker}
                    results[index], added = await self._item(step, own, place)
                    require_room(weight := weight + added)
                except (_Failed, CallError, ValueError) as error:
                    failed = error if isinstance(error, _Failed) else _Failed(label(step, place), error)
                    failures.append(_Failed(f"{failed.where}, item {index + 1} of {len(items)}", failed.error))
                self._run.caller.report(
                    f"Running {label(step, place).partition(' (')[0]} ({len(results)}/{len(items)})"
                )

        await asyncio.gather(*map(work, range(step.parallel)))
        if failures:
            raise failures[0]
        return [results[index] for index in range(len(items))]

    async def _item(self, step: Step, scope: Json, place: str) -> tuple[Any, int]:
        """Its result, and what that weighs in a list."""
        spellings = Spellings(self._spellings)
        with self._run.turns.inner():
            result = await _Interpreter(self._run, spellings)._guarded(step, scope, place)
        await self._run.compute(spellings.keep_only, result)
        spellings.pass_outwards()
        return result, await self._run.compute(weight_of, result, 1)

    async def _guarded(self, step: Step, scope: Json, place: str) -> Any:
        try:
            try:
                result = await (self._repeated(step, scope, place) if step.repeat else self._body(step, scope, place))
                if step.assert_ and not await self._holds(step.assert_, after := _with_result(step, scope, result)):
                    raise await self._run.compute(_unmet, step, after, f"{step.assert_} does not hold.")
                return result
            except (CallError, ValueError) as error:
                raise _Failed(label(step, place), error) from None
        except _Failed as failed:
            if step.on_error is None or self._run.is_exhausted:
                raise
            cause = {"code": str(failed.error.code), "message": failed.error.message, "step": failed.where}
        return await self._step(step.on_error, {**scope, "error": cause}, f"{place}.onError")

    async def _repeated(self, step: Step, scope: Json, place: str) -> Any:
        results: list[Any] = []
        scope, weight, spellings = {**scope, "result": None}, 0, Spellings(self._spellings)
        for attempt in range(1, (step.repeat or 0) + 1):
            await asyncio.sleep(step.delay if attempt > 1 else 0)
            result = await _Interpreter(self._run, spellings)._body(step, {**scope, "attempt": attempt}, place)
            await self._run.compute(spellings.keep_only, result)
            if step.collect:
                require_room(weight := weight + await self._run.compute(weight_of, result, 1))
                results.append(result)
                spellings.pass_outwards()
            scope = _with_result(step, {**scope, "attempt": attempt}, result)
            if step.until and await self._holds(step.until, scope):
                break
        else:
            if step.until:
                problem = f"{step.until} still did not hold after {step.repeat} tries."
                raise await self._run.compute(_unmet, step, scope, problem)
        spellings.pass_outwards()
        return results if step.collect else scope["result"]

    async def _body(self, step: Step, scope: Json, place: str) -> Any:
        self._run.count_step()
        if step.tool:
            arguments = await self._rendered(step.arguments, scope)
            if isinstance(step.arguments, dict):
                arguments = {
                    key: value for key, value in arguments.items() if value is not None or step.arguments[key] is None
                }
            return await self._run.call(label(step, place), step.tool, arguments, self._spellings)
        await asyncio.sleep(0)  # Loops without a call must not hold up other callers.
        scope = dict(scope)
        last = await self.steps(step.steps, scope, f"{place}.")
        return await self._rendered(step.value, scope) if step.has_value else last

    async def _holds(self, condition: str | bool, scope: Json) -> bool:
        return condition if isinstance(condition, bool) else await self._run.compute(holds, condition, scope)

    async def _rendered(self, template: Any, scope: Json) -> Any:
        return await self._run.compute(bounded, await self._run.compute(render, template, scope))


def _with_result(step: Step, scope: Json, result: Any) -> Json:
    is_bare_assertion = not (step.tool or step.steps or step.has_value)
    return scope if is_bare_assertion else {**scope, "result": result, step.output or "result": result}


def _unmet(step: Step, scope: Json, default: str) -> CallError:
    with suppress(ValueError):  # The message may quote the very value that is missing.
        default = str(render(step.message, scope)) if step.message else default
    return CallError(Code.ASSERTION_FAILED, default)


def _items(source: str | list[Any] | Range, scope: Json) -> Sequence[Any]:
    items: Any
    if isinstance(source, Range):
        first, last, step = (_whole(render(bound, scope)) for bound in bounds_of(source))
        if not step:
            raise ValueError("'step' cannot be 0")
        items = range(first, last + (1 if step > 0 else -1), step)[: MAX_ITEMS + 1]
    elif not isinstance(items := render(braced(source) if isinstance(source, str) else source, scope), list):
        raise ValueError(f"'forEach' needs a list, but {source} gives {'null' if items is None else 'something else'}")
    if len(items) > MAX_ITEMS:
        raise ValueError(f"'forEach' takes at most {MAX_ITEMS:,} items; split the work")
    return list(items)


def _whole(bound: Any) -> int:
    """A count that was read from a page is text."""
    if (isinstance(bound, str) and bound.strip().isdecimal()) or (isinstance(bound, int | float) and bound % 1 == 0):
        return int(bound)
    raise ValueError(f"'from', 'to' and 'step' must be whole numbers, not {as_text(bound)[:50]}")
