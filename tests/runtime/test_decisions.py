"""The state machine, the breaker, deadlines and scope keys, with the time as a plain number."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.calls.breaker import OPEN_AFTER, OPEN_SECONDS, Circuit
from gateway.context import Client
from gateway.deadline import Deadline
from gateway.runtime.scopes import Inheritance, scope_key
from gateway.runtime.states import AT_REST, Event, Lifecycle, State, Usage
from gateway.settings.config import load_config
from gateway.settings.models import Scope
from gateway.settings.source import ConfigSource
from gateway.settings.workspace import Workspace


def lived(*events, start=None, now=100.0):
    lifecycle = start or Lifecycle()
    for event in events:
        lifecycle = lifecycle.after(event, now)
    return lifecycle


CRASH = (Event.START, Event.READY, Event.FAIL, Event.EXIT)


def test_a_life_passes_through_each_state():
    events = (Event.START, Event.READY, Event.STOP, Event.EXIT)
    assert [lived(*events[:count]).state for count in range(5)] == [
        "stopped",
        "starting",
        "running",
        "stopping",
        "stopped",
    ]


def test_the_pause_doubles_up_to_a_minute_and_ends_in_a_visible_failure():
    crashed = [lived(*CRASH * count) for count in range(1, 13)]
    assert [one.pause(100) for one in crashed] == [0, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 60, 60, 60]
    assert [one.state for one in crashed[:6]] == ["backoff"] * 4 + ["failed"] * 2
    assert (crashed[-1].pause(145), crashed[-1].pause(161)) == (15, 0)


def test_an_answer_or_a_restart_forgives_all_failures_but_a_mere_start_does_not():
    failed = lived(*CRASH * 9)
    assert lived(Event.RESET, start=failed) == Lifecycle()
    assert lived(Event.START, Event.READY, Event.RESET, start=failed) == Lifecycle(State.RUNNING)
    assert lived(*CRASH, start=failed).failures == 10


@given(st.lists(st.sampled_from(Event), max_size=30))
def test_only_a_start_leaves_rest_and_nothing_starts_twice(events):
    lifecycle = Lifecycle()
    for event in events:
        was_at_rest = lifecycle.state in AT_REST
        try:
            lifecycle = lifecycle.after(event, 0)
        except ValueError:
            assert not (was_at_rest and event is Event.START)
            continue
        assert was_at_rest or event is not Event.START
        assert (lifecycle.state in AT_REST) == (event is Event.EXIT or (was_at_rest and event is Event.RESET))


def test_an_instance_that_was_only_listed_lingers_and_one_that_was_called_waits_for_its_timeout():
    usage = Usage()
    assert usage.idle_at(started_at=10, idle_timeout=600) == 610
    usage.note(11, linger=30)
    assert (usage.idle_at(10, 600), usage.idle_at(10, 5)) == (41, 16)
    usage.note(20)
    usage.note(25, linger=0)
    assert (usage.idle_at(10, 600), usage.idle_at(10, 0)) == (620, math.inf)


def test_the_circuit_opens_rests_and_lets_one_call_through():
    circuit = Circuit()
    for second in range(OPEN_AFTER):
        assert circuit.wait(second) == 0
        circuit.count("timeout", began=second, now=second + 0.5)
    assert (circuit.wait(4.5), circuit.wait(30), circuit.wait(4.5 + OPEN_SECONDS)) == (30, 5, 0)
    circuit.is_probing = True
    assert circuit.wait(100) == 1


def test_one_crash_counts_once_however_many_calls_it_fails():
    circuit = Circuit()
    for began in range(20):
        circuit.count("exited", began, now=20)
    assert (circuit.incidents, circuit.wait(20)) == (1, 0)


class Watch:
    def __init__(self):
        self.now, self.due = 0, 30
        self.deadline = Deadline(30, lambda: self.now, lambda when: setattr(self, "due", when))

    def renewed_at(self, now):
        self.now = now
        self.deadline.renew()
        return self.due


def test_progress_renews_a_deadline_up_to_ten_times_its_length():
    assert list(map(Watch().renewed_at, (20, 200, 290))) == [50, 230, 300]


def test_a_deadline_stands_still_until_the_last_question_is_answered():
    watch = Watch()
    with watch.deadline.paused():
        with watch.deadline.paused():
            assert watch.renewed_at(500) is None
        assert watch.renewed_at(1000) is None
    assert (watch.due, watch.renewed_at(1290)) == (1030, 1300)


@pytest.fixture
def shares(tmp_path):
    """Whether two clients, each given as its variables and its folder, would share an instance of the entry."""

    def key(folder, variables, **fields):
        workspace = Workspace.of(tmp_path / folder, {"PATH": "/bin", **variables})
        spec = load_config(ConfigSource.find(tmp_path / "config.json", tmp_path), workspace).servers["it"]
        return scope_key(spec, Inheritance(spec), Client(workspace, project=workspace.folder, **fields))

    def shares(entry, first=None, second=None, *, folders="aa", **fields):
        entry = entry if "use" in entry else {"command": "run", **entry}
        (tmp_path / "config.json").write_text(json.dumps({"mcpServers": {"it": entry}}))
        return key(folders[0], first or {}, **fields) == key(folders[1], second or {}, **fields)

    return shares


@pytest.mark.parametrize(
    ("entry", "in_one_project", "across_projects"),
    [
        ({}, False, False),
        ({"scope": "project"}, True, False),
        ({"scope": "user"}, True, True),
        ({"scope": "user", "cwd": "${workspaceFolder}"}, True, False),
        ({"use": "parsing"}, True, True),
        ({"use": "parsing", "scope": "client"}, False, False),
        ({"use": "memory"}, True, True),
        ({"use": "git"}, True, False),
        ({"use": "playwright-mcp"}, False, False),
    ],
)
def test_the_scope_says_who_shares(shares, entry, in_one_project, across_projects):
    assert (shares(entry), shares(entry, folders="ab")) == (in_one_project, across_projects)


def test_a_client_that_happens_to_work_in_a_servers_folder_shares_it_too(shares, tmp_path):
    assert shares({"scope": "user", "cwd": str(tmp_path / "a")}, folders="ab")


def test_over_http_all_share_unless_the_entry_says_otherwise(shares):
    assert shares({"use": "git"}, folders="ab", default_scope=Scope.USER)
    assert not shares({"scope": "client"}, default_scope=Scope.USER)


@pytest.mark.parametrize(
    ("entry", "variable", "is_shared"),
    [
        ({"env": {"KEY": "${KEY}"}}, "KEY", False),
        ({"args": ["${KEY}"]}, "KEY", False),
        ({}, "KEY", True),
        ({}, "HTTPS_PROXY", False),
        ({}, "PATH", False),
        ({"use": "memory"}, "PATH", True),
        ({}, "TERM", True),
        ({}, "CLAUDE_PROJECT_DIR", True),
        ({"scope": "project"}, "CLAUDE_PROJECT_DIR", False),
    ],
)
def test_clients_share_only_if_the_variables_that_reach_the_server_agree(shares, entry, variable, is_shared):
    assert shares({"scope": "user", **entry}, {variable: "/one"}, {variable: "/two"}) == is_shared
