"""One tool of the catalog."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from gateway.context import Caller
from gateway.errors import CallError
from gateway.files import digest
from gateway.protocol import apps
from gateway.protocol.codec import Json, as_object, without
from gateway.runtime.server import Server
from gateway.settings.ask import asks
from gateway.settings.manifests import ToolPolicy
from gateway.tools.aliases import TOOL_META, Alias
from gateway.tools.arguments import Checker
from gateway.tools.listing.fields import tool_fields
from gateway.tools.listing.inputs import ListedInput
from gateway.tools.listing.outputs import listed_output
from gateway.tools.listing.subschemas import Unfit

OWN_SERVER = "gateway"
Run = Callable[[Json, Caller], Awaitable[Json]]


@dataclass(eq=False)
class Tool:
    """Either `upstream` or `run` answers its calls."""

    server: str
    definition: Json = field(repr=False)
    """As MCP defines a tool, under its own name."""
    listed_name: str
    """What `tools/list` shows, such as `parsing_find_all`."""
    upstream: Server | None = field(default=None, repr=False)
    run: Run | None = field(default=None, repr=False)
    alias: Alias | None = field(default=None, repr=False)
    saved_examples: Sequence[Json] = field(default=(), repr=False)
    calls: Sequence[str] = field(default=(), repr=False)
    parts: Sequence[Tool] = field(default=(), repr=False)
    """The names that a workflow calls, and those of its tools that are known so far."""
    mentions: Sequence[Tool] = field(default=(), repr=False)
    """The servers' tools that a script names, if all of them are known."""
    refusal: CallError | None = field(default=None, repr=False)
    """With one, the tool is neither listed nor found, and a call learns why."""

    @cached_property
    def name(self) -> str:
        return str(self.definition["name"])

    @cached_property
    def full_name(self) -> str:
        return f"{self.server}.{self.name}"

    @property
    def description(self) -> str:
        return str(self.definition.get("description") or self.definition.get("title") or "")

    @property
    def category(self) -> str:
        spec = self.upstream.spec if self.upstream else None
        shipped = spec and spec.manifest and (spec.manifest.category or spec.manifest.base.category)
        return str((spec and spec.entry.category) or self._facts.get("category") or shipped or "general")

    @property
    def input_schema(self) -> Json:
        return as_object(self.definition.get("inputSchema"))

    @property
    def output_schema(self) -> Json | None:
        return self.definition.get("outputSchema")

    @property
    def examples(self) -> list[Json]:
        """Each has an `input` and an `output`."""
        shipped = self._facts.get("examples")
        return [*(map(as_object, shipped) if isinstance(shipped, list) else ()), *self.saved_examples]

    @property
    def cost(self) -> Json | None:
        """The server's own estimate, as `time_ms` and `cpu_intensive`."""
        return self._facts.get("cost")

    @property
    def requires_auth(self) -> bool:
        return bool(self._facts.get("requires_auth", self.upstream and self.upstream.spec.secrets.values))

    @property
    def rate_limit(self) -> str | None:
        return self.upstream.spec.entry.rate_limit if self.upstream else None

    @cached_property
    def annotations(self) -> Json:
        return as_object(self.definition.get("annotations"))

    @property
    def is_read_only(self) -> bool:
        return self.annotations.get("readOnlyHint") is True

    @property
    def is_destructive(self) -> bool:
        """Only if it is marked so."""
        return self.annotations.get("destructiveHint") is True and not self.is_read_only

    @cached_property
    def asks(self) -> bool:
        """Whether each call of this server's tool needs a person's yes."""
        spec = self.upstream.spec if self.upstream else None
        return spec is not None and self.asks_by([*spec.settings.ask, *spec.entry.ask])

    def asks_by(self, rules: Sequence[str]) -> bool:
        """The gateway's own tools ask only when named, since whatever they reach is asked about in turn."""
        if self.server == OWN_SERVER:
            rules = [rule for rule in rules if rule.removeprefix("!").startswith(OWN_SERVER)]
        return bool(rules) and asks(rules, self.spellings, is_destructive=self.is_destructive)

    @property
    def spellings(self) -> tuple[str, ...]:
        return (
            self.name,
            self.full_name,
            self.listed_name,
            *(self.upstream.spec.spellings(self.name) if self.upstream else ()),
        )

    @property
    def is_repeatable(self) -> bool:
        return self.is_read_only or self.annotations.get("idempotentHint") is True

    @property
    def is_listed_by_default(self) -> bool:
        """False for the tools of a server with `"listed": false`, and for workflows and scripts that call no others."""
        if self.upstream:
            return self.upstream.spec.entry.listed
        if self.mentions:
            return any(tool.is_listed_by_default for tool in self.mentions)
        is_known = 0 < len(self.parts) == len(self.calls)
        return not is_known or any(part.is_listed_by_default for part in self.parts)

    @cached_property
    def policy(self) -> ToolPolicy:
        manifest = self.upstream.spec.manifest if self.upstream else None
        known = manifest.base.tools if manifest else {}
        return known.get(self.alias.target if self.alias else self.name) or ToolPolicy()

    @cached_property
    def digest(self) -> str:
        return digest(self.definition)

    @cached_property
    def needs_task(self) -> bool:
        return as_object(self.definition.get("execution")).get("taskSupport") == "required"

    @property
    def views(self) -> Sequence[str]:
        return apps.views_of(self.definition) if "_meta" in self.definition else ()

    @property
    def is_for_models(self) -> bool:
        """False for one that only its server's pages may call."""
        return "_meta" not in self.definition or apps.is_visible_to("model", self.definition)

    @property
    def is_part_of_app(self) -> bool:
        return bool(self.views) or not self.is_for_models

    @cached_property
    def check(self) -> Checker:
        return Checker(self.input_schema, is_last_check=self.upstream is None)

    @cached_property
    def listed_input(self) -> ListedInput:
        return ListedInput(self.input_schema)

    @property
    def schema_error(self) -> str | None:
        """Why it is left out of `tools/list`."""
        return self.listed_input.error

    def listing_warning(self) -> str | None:
        """What of it `tools/list` leaves out, and why."""
        if error := self.schema_error:
            advice = "Search still finds it, and it can be called."
            return f"{self.full_name} is left out of tools/list for its input schema: {error}. {advice}"
        if isinstance(self._listed_output, Unfit):
            return f"{self.full_name} is listed without its output schema: {self._listed_output}."
        return None

    def is_for(self, caller: Caller) -> bool:
        """The gateway's own tools need no `allow`, since whatever they reach is checked in turn."""
        if caller.profile is None:
            return True
        if self.server == OWN_SERVER:
            named = (glob for glob in caller.profile.deny if glob.startswith(OWN_SERVER))
            return not any(fnmatchcase(name, glob) for glob in named for name in (self.full_name, self.listed_name))
        if caller.profile.denies(self.listed_name):
            return False
        is_allowed = caller.may_use(self.full_name, read_only=self.is_read_only)
        return is_allowed and all(part.is_for(caller) for part in self.parts)

    def listed(self, *, with_output_schema: bool) -> Json:
        if with_output_schema and isinstance(self._listed_output, dict):
            return {**self._listed, "outputSchema": self._listed_output}
        return self._listed

    def describe(self) -> Json:
        return {
            "name": self.full_name,
            "listed_name": self.listed_name,
            "server": self.server,
            "description": self.description,
            "category": self.category,
            "input_schema": self.input_schema,
            "output_schema": self.output_schema,
            "annotations": self.annotations,
            "examples": self.examples,
            "cost": self.cost,
            "requires_auth": self.requires_auth,
            "rate_limit": self.rate_limit,
        }

    @cached_property
    def _listed(self) -> Json:
        listed = tool_fields(self.definition)
        listed.pop("outputSchema", None)
        if TOOL_META in (meta := listed.get("_meta", ())):
            listed = {**listed, "_meta": without(meta, TOOL_META)} if len(meta) > 1 else without(listed, "_meta")
        if advice := self.listed_input.advice:
            listed["description"] = f"{listed.get('description', '')}\n{advice}".strip()
        listed["name"], listed["inputSchema"] = self.listed_name, self.listed_input.schema
        return listed

    @cached_property
    def _listed_output(self) -> Json | Unfit | None:
        try:
            return None if self.output_schema is None else listed_output(self.output_schema)
        except Unfit as error:
            return error

    @property
    def _facts(self) -> Json:
        return as_object(as_object(self.definition.get("_meta")).get(TOOL_META))
