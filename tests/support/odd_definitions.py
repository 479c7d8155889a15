"""Random definitions of tools, prompts and resources: mostly sound, with anything at all in any place."""

import random

JUNK = [None, True, False, 0, -1, 1.5, 10**30, "", "text", "cut \ud83d", [], [None], ["a", "a"], [{}], {}, {"a": 1}]
NAMES = ["a", "b", "id", "$top", "ids[]", "天气", "", "type", "a/b", "x" * 70]
TYPES = ["string", "integer", "array", "object", "null", ["array", "null"], ["object", "null"]]
REFERENCES = ["#", "#/$defs/a", "#/$defs/gone", "#/properties/a", "#/oneOf/0", "#/default", "#a", "#/%", "other.json"]
PATTERN_PARTS = [
    *"ab.^$|()[]{}*+?-\\",
    "(?:",
    "(?=",
    "(?<!",
    "(?P<n>",
    "(?i)",
    "{2}",
    "[a-z]",
    r"\w",
    r"\_",
    r"\-",
    r"\1",
]
TIMES = [
    "2026-01-02T03:04:05Z",
    "2026-01-02T03:04:05.5+01:00",
    "2026-02-30T03:04:05Z",
    "2026-01-02",
    "2026-01-02T03:04Z",
]


class OddDefinitions:
    def __init__(self, seed):
        self._random = random.Random(seed)

    def tool(self, name):
        hints = dict.fromkeys(["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"], self._of(True))
        fields = self._some(
            0.7,
            inputSchema=lambda: {"type": "object", **self._schema(2)},
            outputSchema=lambda: {**self._schema(2), "type": "object"},
        )
        fields |= self._some(
            0.3,
            outputSchema=lambda: self._schema(1),
            annotations=lambda: self._some(0.5, title=self._of("It"), **hints),
            execution=lambda: self._some(1, taskSupport=self._of("required", "optional", "forbidden")),
        )
        return {**self._common(), **fields, "name": name}

    def prompt(self, name):
        def argument():
            return self._some(0.8, name=self._of(*NAMES), description=self._of("It"), required=self._of(True))

        return {**self._common(), **self._some(0.8, arguments=self._list(argument)), "name": name}

    def resource(self, **address):
        def annotations():
            audience = self._list(self._of("user", "robot"))
            return self._some(0.6, audience=audience, priority=self._of(0.5, 2), lastModified=self._of(*TIMES))

        fields = self._some(0.6, mimeType=self._of("text/plain"), size=self._of(5), annotations=annotations)
        return {**self._common(), **fields, **address}

    def _common(self):
        def icon():
            sizes = self._list(self._of("48x48"))
            return self._some(
                0.7, src=self._of("data:,"), mimeType=self._of("a/b"), sizes=sizes, theme=self._of("dark")
            )

        def meta():
            visibility = self._list(self._of("app", "model"))
            return self._some(0.7, ui=lambda: self._some(0.5, resourceUri=self._of("ui://a"), visibility=visibility))

        text = self._of("Some words")
        return self._some(0.4, name=text, title=text, description=text, icons=self._list(icon), _meta=meta)

    def _schema(self, depth):
        def inner():
            return self._or_junk(lambda: self._schema(depth - 1))

        def by_name():
            return {name: inner() for name in self._random.sample(NAMES, self._random.randrange(4))}

        def pattern():
            return "".join(self._random.choices(PATTERN_PARTS, k=self._random.randrange(1, 5)))

        schema = self._some(0.1 if depth == 2 else 0.6, type=self._of(*TYPES))
        schema |= self._some(0.08, pattern=pattern, required=self._list(self._of(*NAMES)))
        rare = {"$ref": self._of(*REFERENCES), "$id": self._of("a", "urn:b"), "$anchor": self._of("a")}
        rare |= {"$schema": self._of(*(f"http://json-schema.org/draft-0{n}/schema#" for n in (4, 7)))}
        rare |= dict.fromkeys(["id", "format", "formatMinimum", "description"], self._of("date"))
        rare |= dict.fromkeys(["nullable", "exclusiveMinimum", "$async", "enum", "default"], self._of(*JUNK))
        schema |= self._some(0.01, **rare)
        if depth:
            schema |= self._some(0.6, properties=by_name)
            schema |= self._some(0.1, items=inner, oneOf=self._list(inner), **{"$defs": by_name})
            schema |= self._some(0.03, allOf=self._list(inner), anyOf=self._list(inner), **{"not": inner, "if": inner})
            schema |= self._some(0.03, patternProperties=lambda: {pattern(): inner()}, dependencies=by_name)
        return schema

    def _some(self, share, /, **makers):
        return {key: self._or_junk(make) for key, make in makers.items() if self._random.random() < share}

    def _list(self, make):
        return lambda: [self._or_junk(make) for _ in range(self._random.randrange(1, 4))]

    def _of(self, *choices):
        return lambda: self._random.choice(choices)

    def _or_junk(self, make):
        return self._random.choice(JUNK) if self._random.random() < 0.1 else make()
