"""Shows a bundled tool under an alias's names, and translates its calls back."""

from __future__ import annotations

from dataclasses import dataclass

from gateway.protocol.codec import Json, as_object, without
from gateway.protocol.content import result_of, value_of
from gateway.settings.manifests import AliasTool
from gateway.tools.schemas import properties_of, required_of

TOOL_META = "gateway/tool"


@dataclass(frozen=True)
class Alias:
    name: str
    rules: AliasTool

    @property
    def target(self) -> str:
        return self.rules.tool or self.name

    def definition(self, original: Json) -> Json:
        rules = self.rules
        schema = as_object(original.get("inputSchema"))
        properties = {
            name: {**value, "default": rules.defaults[name]} if name in rules.defaults else value
            for name, value in properties_of(schema).items()
        }
        required = self._shown(dict.fromkeys(name for name in required_of(schema) if name not in rules.defaults))
        shown = {**schema, "properties": self._shown(properties), "required": list(required)}
        definition = {**original, "name": self.name, "inputSchema": shown}
        if rules.description:
            definition["description"] = rules.description
        facts = as_object(as_object(original.get("_meta")).get(TOOL_META))
        definition["_meta"] = {TOOL_META: {**facts, "examples": self._examples(facts.get("examples", []))}}
        return without(definition, "outputSchema") if rules.result else definition

    def arguments(self, given: Json) -> Json:
        renamed = {self.rules.rename.get(name, name): value for name, value in given.items()}
        return {**self.rules.defaults, **renamed, **self.rules.fixed}

    def result(self, result: Json) -> Json:
        if not self.rules.result or result.get("isError") or "structuredContent" not in result:
            return result
        return {**result, **result_of(self._reshaped(value_of(result)))}

    def _shown(self, by_name: Json) -> Json:
        outer = {inner: outer for outer, inner in self.rules.rename.items()}
        return {outer.get(name, name): value for name, value in by_name.items() if name not in self.rules.fixed}

    def _examples(self, examples: list[Json]) -> list[Json]:
        """Those that still hold with the alias's own defaults and fixed arguments."""
        return [
            {"input": shown, "output": self._reshaped(example["output"])}
            for example in examples
            if self.arguments(shown := self._shown(example["input"])) == example["input"]
        ]

    def _reshaped(self, value: object) -> object:
        if not self.rules.result:
            return value
        from gateway.queries import query

        return query(self.rules.result).search(value)
