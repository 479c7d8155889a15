"""A limit on the depth of JSON that comes from outside and goes into a result."""

from typing import TypeVar

Value = TypeVar("Value")

MAX_DEPTH = 64  # Clients cannot read a message that is nested much deeper.


def shallow(value: Value) -> Value:
    """`value` itself, or a ValueError."""
    level: list[object] = [value]
    for _ in range(MAX_DEPTH):
        containers = (
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        )
        if not (level := [child for container in containers for child in container]):
            return value
    raise ValueError(f"it is nested over {MAX_DEPTH} deep")
