"""Adds the gateway to a client's config, and with a move takes the client's own servers out."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gateway.errors import ConfigError
from gateway.management import moving
from gateway.management.editing import Editor, document_of, read_if_any
from gateway.management.gateway_entry import gateway_entry, place_in, renewed
from gateway.management.importing import Import
from gateway.protocol.codec import Json, as_object, dumps_text
from gateway.settings.ask import DESTRUCTIVE
from gateway.settings.client_entries import Entry
from gateway.settings.clients import Client, Location, project_of
from gateway.settings.source import ConfigSource

# About 37,000 tokens of every conversation, before a word is said.
MAX_LISTED_CHARS = 150_000


@dataclass(frozen=True)
class Steps:
    """The parts of connecting that run servers or involve the person."""

    try_out: moving.TryOut
    offer_installs: Callable[[], object]
    list_tools: Callable[[], list[Json]]
    say: Callable[[str], None]
    confirm: Callable[[str], bool]


@dataclass(frozen=True)
class Connected:
    entry: Entry
    move: moving.Move
    has_changed: bool


@dataclass(frozen=True)
class Connection:
    client: Client
    source: ConfigSource
    path: Path
    """The file that gets the gateway's entry."""
    expose: str | None
    steps: Steps

    @property
    def is_committed(self) -> bool:
        return project_of(self.path, self.client) is not None

    def to_paste(self) -> Json:
        section: Location = (self.client.section,)
        with contextlib.suppress(ConfigError):  # People paste into a file that cannot be edited for them.
            section = self.client.section_in(read_if_any(self.path))
        return document_of({(*section, "gateway"): self._entry(section, self._mode())})

    def make(self, plan: Import | None) -> Connected:
        """With a `plan`, its servers move."""
        location, earlier = place_in(self.client, read_if_any(self.path))
        with Editor(self.source.home, f"connect-{self.client.name}", resumes=True) as editor:
            move = moving.move(plan, self.client, self.source, editor, self.steps.try_out) if plan else moving.Move()
            if not self.client.can_ask:
                self.steps.offer_installs()
            mode = self._mode()
            entry = renewed(earlier, self._entry(location[:-1], mode), keeps_mode=mode is None)
            if mode == "search":
                self._offer_approvals(editor)
            editor.change(self.path, {location: entry, **move.changes})
        return Connected(entry, move, bool(editor.edits))

    def _offer_approvals(self, editor: Editor) -> None:
        title = self.client.title
        self.steps.say(
            f"In search mode, {title} sees only gateway_call_tool, and no longer a tool's own name or whether it is "
            "destructive. Its rules for single tools stop matching, and allowing that one tool allows them all."
        )
        if as_object(read_if_any(self.source.path).get("mcpSettings")).get("ask") is not None:
            return
        how = "" if self.client.can_ask else f" {title} cannot show that, so you answer in the panel or a terminal."
        offer = "The gateway can ask you before each call of a tool that its server marks as destructive."
        if self.steps.confirm(f"{offer}{how} Turn that on?"):
            editor.change_config(self.source, {("mcpSettings", "ask"): DESTRUCTIVE})
            self.steps.say(f'Added "ask": "{DESTRUCTIVE}" to mcpSettings in {self.source.path}')
        else:
            self.steps.say(f'To be asked before those, add "ask": "{DESTRUCTIVE}" to mcpSettings in {self.source.path}')

    def _entry(self, section: Location, mode: str | None) -> Entry:
        return gateway_entry(
            self.client, self.source, section, search_mode=mode == "search", is_committed=self.is_committed
        )

    def _mode(self) -> str | None:
        """None where nothing calls for a particular one."""
        if self.expose or self.client.searches_tools:
            return self.expose
        tools, cap = self.steps.list_tools(), self.client.tool_cap
        if cap and len(tools) > cap:
            self.steps.say(f"{self.client.title} takes {cap} tools and there are {len(tools)}, so it gets search mode.")
        elif (size := len(dumps_text(tools))) > MAX_LISTED_CHARS:
            self.steps.say(
                f"The {len(tools)} tools would take {size:,} characters of every conversation, so it gets search mode."
            )
        else:
            return None
        return "search"


def file_to_edit(client: Client, given: Path, *, is_move: bool) -> Path:
    """A move leaves a project's shared file as it is, so the gateway then goes into the user's own."""
    return client.user_file() if is_move and project_of(given, client) else given
