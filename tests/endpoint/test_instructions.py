import pytest

from tests.support.client import text, value

RULES = "Always greet first. " * 90
MANUAL = "Read this. " * 500


def test_in_search_mode_instructions_come_once_with_the_first_hit_or_call(world, modern):
    said = {"found": RULES, "called": RULES, "wordy": MANUAL}
    servers = {name: world.child(name, "--instructions", words) for name, words in said.items()}
    client = world.configure(servers, expose="search").connect(modern=modern)
    assert "greet" not in client.hello["instructions"]

    def hit(server):
        return value(client.call("gateway_search_tools", {"query": "echo", "server": server})).get(
            "server_instructions"
        )

    assert [hit("found"), hit("found"), hit("wordy")] == [{"found": RULES.strip()}, None, None]
    assert text(client.call("found_echo", {"text": "hi"})) == "hi"
    assert RULES.strip() in text(client.call("called_echo", {"text": "hi"}))
    assert MANUAL.strip() in text(client.call("gateway_call_tool", {"name": "wordy.lookup"}))
    assert [text(client.call(f"{name}_echo", {"text": "hi"})) for name in said] == ["hi"] * 3


@pytest.mark.parametrize(
    ("own", "shared", "promise"),
    [(None, 0, None), (900, 0, "A large result of kid comes"), (None, 900, "A large result comes")],
)
def test_a_reference_is_promised_only_where_one_will_come(world, own, shared, promise):
    servers = {"kid": world.child("kid", maxResultChars=own), "other": world.child("other")}
    client = world.configure(servers, maxResultChars=shared, autoDiscoverTools=False).connect()
    said = client.hello["instructions"]
    assert promise in said if promise else "reference" not in said
