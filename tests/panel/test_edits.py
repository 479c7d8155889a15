"""The plain functions behind the Servers screen: reading a README, finding a line, and editing in place."""

import json

import json5
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.errors import GatewayError
from gateway.management.drafts import from_pasted
from gateway.management.entry_edits import EntryEdits
from gateway.management.jsonc import set_member
from gateway.management.problems import line_about
from gateway.settings.config import load_config
from gateway.settings.source import ConfigSource

NPX = {"command": "npx", "args": ["-y", "some-server"]}


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "config.json").write_text('{\n  "mcpServers": {\n    "a": {"command": "a"}\n  }\n}\n')
    return ConfigSource.find(path, tmp_path / "home")


@pytest.mark.parametrize(
    "pasted",
    [
        json.dumps({"mcpServers": {"some-server": NPX}}),
        json.dumps({"servers": {"some-server": {"type": "stdio", **NPX}}}),
        json.dumps({"mcp": {"servers": {"some-server": NPX}}}),
        json.dumps({"context_servers": {"some-server": NPX}}),
        json.dumps({"mcp": {"some-server": {"type": "local", "command": ["npx", "-y", "some-server"]}}}),
        '[mcp_servers.some-server]\ncommand = "npx"\nargs = ["-y", "some-server"]',
        json.dumps({"some-server": NPX}),
        json.dumps(NPX),
        f'// Add this\n"some-server": {json.dumps(NPX)},',
        "Add this:\r\n```json\r\n" + json.dumps({"mcpServers": {"some-server": NPX}}, indent="\xa0") + "\r\n```",
    ],
)
def test_every_dialect_and_fragment_gives_the_same_server(source, pasted):
    (draft,) = from_pasted(pasted, load_config(source))
    assert (draft.name, {key: draft.entry[key] for key in NPX}, draft.blanks) == ("some-server", NPX, [])


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [("", "Paste the JSON"), ("[1]", "one JSON object"), ("{}", "no server"), ("[" * 40_000, "too deeply")],
    ids=range(4),
)
def test_a_text_without_a_server_is_refused_with_the_cause(source, pasted, cause):
    with pytest.raises(GatewayError, match=cause):
        from_pasted(pasted, load_config(source))


def test_placeholders_and_inputs_become_fields(source):
    local = {
        "command": "x",
        "args": ["--root", "/path/to/files", "--team=<TEAM>", "plain"],
        "env": {"API_TOKEN": "", "HOST": "https://your-company.example", "MODE": "fast", "PIN": "${input:pin}"},
    }
    remote = {"url": "https://example.org/mcp", "headers": {"Authorization": "Bearer YOUR_TOKEN"}}
    first, second = from_pasted(json.dumps({"servers": {"a": local, "b": remote}}), load_config(source))
    assert [blank.name for blank in first.blanks] == ["API_TOKEN", "HOST", "A_ROOT", "A_TEAM", "PIN"]
    assert first.entry["args"] == ["--root", "${A_ROOT}", "--team=${A_TEAM}", "plain"]
    assert second.entry["headers"] == {"Authorization": "Bearer ${B_AUTHORIZATION}"}
    assert [blank.is_secret for blank in (*first.blanks[:2], *second.blanks)] == [True, False, True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_keeps_comments_and_the_files_form_and_moves_a_secret(source, encoding, newline):
    before = source.path.read_text().replace("\n", newline).encode(encoding)
    source.path.write_bytes(before)
    edits = EntryEdits(source)
    edits.replace("a", '{\n  "command": "a", // Zoë\n  "env": {"API_KEY": "hunter2hunter2"}\n}', before=edits.text("a"))
    after = source.path.read_bytes().decode(encoding)
    assert f'{newline}      "command": "a", // Zoë{newline}' in after
    assert ("hunter2" in after, after.count("\n")) == (False, after.count(newline))
    edits.undo(edits.last_change().made_at)
    assert source.path.read_bytes() == before


@given(st.lists(st.sampled_from("abcd")), st.lists(st.sampled_from("abcd")), st.sampled_from(["", "\n", " // c\n"]))
def test_a_list_is_edited_in_place(old, new, gap):
    text = '{"list": [' + f",{gap}".join(map(json.dumps, old)) + gap + "]}"
    edited = set_member(text, ["list"], new)
    assert (json5.loads(edited), edited.count("// c")) == ({"list": new}, text.count("// c"))


TEXT = """{
  "profiles": {"db": {}},
  "mcpServers": {
    "a.b": {"comand": "x"},
    "db": {
      "comand": "x",
      "excludeTools": ["one",
        "two*"]}},
  "mcpSettings": {
    "search": {
      "backend": 1}}}"""


@pytest.mark.parametrize(
    ("message", "section", "line"),
    [
        ("In server 'db', unknown key 'comand' is ignored; did you mean 'excludeTools'?", ["mcpServers"], 6),
        ("In server 'a.b', unknown key 'comand' is ignored", ["mcpServers"], 4),
        ("Server 'db' is skipped: it needs one of 'command' and 'url'.", ["mcpServers"], 5),
        ("'two*' in the 'excludeTools' of server 'db' matches nothing.", [], 8),
        ("In the user's config, mcpSettings is wrong: 'search.backend': input should be 'onnx'.", [], 11),
        ("Something else.", [], None),
    ],
)
def test_a_message_leads_to_its_line(message, section, line):
    assert line_about(message, TEXT, section) == line
