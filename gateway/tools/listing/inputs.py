"""A tool's input schema in a form that model APIs take. Calls are still checked against the server's own."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from gateway.protocol.codec import Json, as_object, without
from gateway.tools.listing.plain import LEGAL_NAME, MAX_NAME_CHARS, plain_schema_test
from gateway.tools.listing.subschemas import Unfit, rewritten
from gateway.tools.schemas import pointed_to, properties_of, required_of, schema_error

_CHOICES = ("oneOf", "anyOf")
_NOT_AT_THE_TOP = frozenset((*_CHOICES, "allOf", "$ref", "not", "enum", "const"))
_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
_MAX_BRANCHES = 500
_LEGAL_NAME = re.compile(LEGAL_NAME)
_ILLEGAL = re.compile(r"[^A-Za-z0-9_.-]+")


class ListedInput:
    def __init__(self, own: Json) -> None:
        self.schema = own
        self.advice = ""
        """For the tool's description: what the schema can no longer say."""
        self.own_names: dict[str, str] = {}
        """The server's name for each argument that is listed under another."""
        self.error: str | None = None
        """Why no model API would take it even so."""
        try:
            if not plain_schema_test()(own):
                self._repair(own)
        except ValueError as error:  # Unfit, or a value that the validator cannot read.
            self.error = str(error)

    def own_arguments(self, given: Json) -> Json:
        names = self.own_names
        return {names.get(name, name): value for name, value in given.items()} if names else given

    def _repair(self, schema: Json) -> None:
        kind = schema.get("type") or "object"
        if kind != "object" and not (isinstance(kind, list) and "object" in kind):
            raise Unfit("it does not describe an object")
        choices: list[list[str]] = []
        if not _NOT_AT_THE_TOP.isdisjoint(schema):
            schema = _Flattener(schema, choices).flattened(schema)
        schema, names = _with_legal_names({**schema, "type": "object"})
        self.own_names = {listed: own for own, listed in names.items()}
        if len(choices) > 1 and all(choices):
            sets = dict.fromkeys(", ".join(names.get(name, name) for name in choice) for choice in choices)
            self.advice = f"Needs one of these sets of arguments: ({') or ('.join(sets)})." if len(sets) > 1 else ""
        self.schema = rewritten(schema, partial(_accepted, schema))
        self.error = schema_error(self.schema)


class _Flattener:
    """Turns alternatives into one object that has the properties of all. `choices` gets what each of them requires."""

    def __init__(self, root: Json, choices: list[list[str]]) -> None:
        self._root = root
        self._choices = choices
        self._branches = 0

    def flattened(self, schema: Json, outer: tuple[int, ...] = ()) -> Json:
        self._branches += 1
        if self._branches > _MAX_BRANCHES or len(outer) > 20:
            raise Unfit("it has too many alternatives at its top")

        def flat(branches: Any) -> list[Json]:
            found = [branch for branch in branches if isinstance(branch, dict)] if isinstance(branches, list) else []
            return [self.flattened(branch, (*outer, id(schema))) for branch in found if id(branch) not in outer]

        properties, required = properties_of(schema), required_of(schema)
        for part in flat([pointed_to(schema.get("$ref"), self._root)]) + flat(schema.get("allOf")):
            for name, field in part["properties"].items():
                properties[name] = {**field, **properties.get(name, {})}
            required += required_of(part)
        for branches in filter(None, (flat(schema.get(keyword)) for keyword in _CHOICES)):
            for name in dict.fromkeys(name for branch in branches for name in branch["properties"]):
                fields = [branch["properties"][name] for branch in branches if name in branch["properties"]]
                properties[name] = properties.get(name) or _any_of(fields)
            needs = [required_of(branch) for branch in branches]
            required += [name for name in needs[0] if all(name in need for need in needs)]
            self._choices[:] = needs
        needed = {"required": list(dict.fromkeys(required))} if required else {}
        return {**without(schema, *_NOT_AT_THE_TOP, "required", "discriminator"), "properties": properties, **needed}


def _any_of(schemas: list[Json]) -> Json:
    distinct = [schema for place, schema in enumerate(schemas) if schema not in schemas[:place]]
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _with_legal_names(schema: Json) -> tuple[Json, dict[str, str]]:
    """Anthropic's API refuses argument names such as `$filter` and `ids[]`. Also gives the new name of each."""
    properties = as_object(schema.get("properties"))
    if all(map(_LEGAL_NAME.fullmatch, properties)):
        return schema, {}
    names: dict[str, str] = {}
    taken = set(properties)
    for own in (name for name in properties if not _LEGAL_NAME.fullmatch(name)):
        name = stem = _ILLEGAL.sub("_", own).strip("_")[: MAX_NAME_CHARS - 8] or "argument"
        if name in taken:
            name = next(free for number in range(len(names), 10**7) if (free := f"{stem}_{number + 2}") not in taken)
        taken.add(name)
        names[own] = name
    # A name in another script leaves nothing of itself, so the title keeps it.
    renamed = {
        names.get(name, name): {"title": name, **field} if name in names and isinstance(field, dict) else field
        for name, field in properties.items()
    }
    required = {"required": [names.get(name, name) for name in required_of(schema)]} if "required" in schema else {}
    return {**schema, "properties": renamed, **required}, names


def _accepted(root: Json, schema: Json) -> Json:
    """Each change allows more than before, never less."""
    if "$ref" in schema and str(schema["$ref"]).startswith("#/") and pointed_to(schema["$ref"], root) is None:
        schema = without(schema, "$ref")
    kind, items = schema.get("type"), schema.get("items")
    if type(items) is list:  # A tuple, as older drafts wrote it.
        schema = {**without(schema, "additionalItems"), **({"prefixItems": items} if items else {}), "items": {}}
    elif type(items) is not dict and (kind == "array" or (type(kind) is list and "array" in kind)):
        schema = {**schema, "items": {}}
    if not _BOUNDS.keys().isdisjoint(schema):
        for exclusive, bound in _BOUNDS.items():
            if type(flag := schema.get(exclusive)) is bool:  # As draft 4 had it.
                moved = {exclusive: schema[bound]} if flag and bound in schema else {}
                schema = {**without(schema, exclusive), **moved}
    return schema
