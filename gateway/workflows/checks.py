"""What can be known to be wrong with a workflow before it runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from gateway.errors import ConfigError, nearest
from gateway.settings.workflows import Definition, Range, Step, Written
from gateway.tools.schemas import properties_of, schema_error
from gateway.workflows.expressions import LITERALS, braced, is_one_expression, paths_in

MAX_STEPS = 200
_BUILT_IN = ("inputs", "result", "index", "worker", "attempt", "error")


def all_steps(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        yield from all_steps([*step.steps, *filter(None, [step.on_error])])


def tools_of(definition: Definition) -> list[str]:
    return list(dict.fromkeys(step.tool for step in all_steps(definition.steps) if step.tool))


def bounds_of(numbers: Range) -> list[Any]:
    bounds = (numbers.from_, numbers.to, numbers.step)
    return [braced(each) if isinstance(each, str) and not each.isdecimal() else each for each in bounds]


def label(step: Step, place: str) -> str:
    name = step.name or step.tool or step.output
    return f"step {place} ({name})" if name else f"step {place}"


def check(definition: Written) -> None:
    """Raises ConfigError, with a text for the middle of a sentence."""
    if problem := schema_error(definition.input_schema):
        key = "'inputSchema'" if isinstance(definition, Definition) else "INPUTS"
        raise ConfigError(f"its {key} is no JSON Schema of an object: {problem}")
    if not isinstance(definition, Definition):
        return
    if sum(1 for _ in all_steps(definition.steps)) > MAX_STEPS:
        raise ConfigError(f"it has more than {MAX_STEPS} steps; split it")
    references = _References(set(properties_of(definition.input_schema)))
    known = references.in_steps(definition.steps, {"inputs"}, "")
    references.in_template(definition.output, known, "'output'")


class _References:
    def __init__(self, inputs: set[str]) -> None:
        self._inputs = inputs

    def in_steps(self, steps: Sequence[Step], known: set[str], parent: str) -> set[str]:
        """Gives the names that are known after them."""
        for number, step in enumerate(steps, 1):
            self._in_step(step, known, f"{parent}{number}")
            known = known | {step.output} if step.output else known
        return known

    def in_template(self, template: Any, known: set[str], where: str) -> None:
        try:
            paths = list(paths_in(template))
        except ValueError as error:
            raise ConfigError(f"in {where}, {error}") from None
        for first, *rest in paths:
            if first not in known and first.lower() in ("true", "false", "null"):
                raise ConfigError(f"{where} reads {first!r} as a name; {LITERALS}")
            if first not in known:
                meant = [f"inputs.{first}"] if first in self._inputs else nearest(first, known) or sorted(known)
                raise ConfigError(
                    f"{where} reads {first!r}, which no earlier step gives; it can read {', '.join(meant)}"
                )
            if first == "inputs" and rest and self._inputs and rest[0] not in self._inputs:
                meant = nearest(rest[0], self._inputs) or sorted(self._inputs)
                raise ConfigError(f"{where} reads the input {rest[0]!r}, but 'inputSchema' has only {', '.join(meant)}")

    def _in_step(self, step: Step, known: set[str], place: str) -> None:
        where = label(step, place)
        if step.output == "inputs" or step.as_ in _BUILT_IN:
            raise ConfigError(f"{where} hides one of {', '.join(_BUILT_IN)}; choose another name")
        items = bounds_of(step.for_each) if isinstance(step.for_each, Range) else step.for_each
        self.in_template([_expression(step.when), _expression(items)], known, where)
        if step.for_each is not None:
            known = known | {step.as_, "index", "worker"}
        if step.on_error:
            self._in_step(step.on_error, known | {"error"}, f"{place}.onError")
        after = known | {"result", step.output or "result"}
        inside = after | {"attempt"} if step.repeat else known
        self.in_template([step.arguments, _expression(step.until)], inside, where)
        self.in_template(step.value, self.in_steps(step.steps, inside, f"{place}."), where)
        self.in_template([_expression(step.assert_), step.message], after, where)
        for key, condition in {"when": step.when, "assert": step.assert_, "until": step.until}.items():
            if isinstance(condition, str) and not is_one_expression(braced(condition)):
                problem = f"in {where}, {key!r} has text outside its braces, so it would always hold"
                raise ConfigError(f"{problem}; write one expression without braces, such as inputs.mode == 'full'")


def _expression(value: Any) -> Any:
    return braced(value) if isinstance(value, str) else value
