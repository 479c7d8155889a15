"""The same client uses each third-party server directly and through the gateway, and must get the same answers.

The light servers run with all other tests. For every one: ALL_SERVERS=1 scripts/test tests/interop/test_differential.py
"""

import json
import os
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import pytest

from gateway.runtime.snapshot import Snapshot
from gateway.runtime.snapshot_cache import shipped_snapshot
from gateway.settings.server_entries import RESERVED_NAMES
from tests.interop.cases import CASES
from tests.support.client import RpcFailure, code, text, value
from tests.support.third_party import KEPT_INSTALLS, REFUSED, Bench, listing
from tests.support.tracebacks import has_own_traceback

pytestmark = pytest.mark.slow


class Run(NamedTuple):
    offers: Snapshot
    answers: list[str]
    requests: list[tuple]


def run(bench, client, tool_names=None):
    """`tool_names` are the server's own, in its order. Calls go by the name that stands in the same place."""
    offers = listing(client)
    if tool_names:
        offers.tools = [tool for tool in offers.tools if tool["name"].partition("_")[0] not in RESERVED_NAMES]
    listed = [tool["name"] for tool in offers.tools]
    names = dict(zip(tool_names or listed, listed, strict=True))
    answers = []
    for tool, arguments, words in bench.case.calls:
        try:
            answer = client.call(names[tool], bench.fill(arguments))
        except RpcFailure as failure:
            answer = {"error": str(failure), "code": failure.code, "data": failure.data}
        if words == REFUSED:
            answer = REFUSED if answer.get("isError") or "error" in answer else "accepted"
        answers.append(re.sub(bench.case.varying, "", json.dumps(answer, sort_keys=True)))
    return Run(offers, answers, [re.sub(bench.case.varying, "", str(request)) for request in bench.requests])


def differences(own, listed):
    """Each field but the name in which two lists differ, as `name.field`."""
    return {
        f"{one['name']}.{key}"
        for one, other in zip(own, listed, strict=True)
        for key in {*one, *other} - {"name"}
        if one.get(key) != other.get(key)
    }


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    return Path(os.environ.get(KEPT_INSTALLS) or tmp_path_factory.mktemp("installs"))


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.is_light or os.environ.get("ALL_SERVERS")], ids=lambda case: case.name
)
def test_a_server_answers_through_the_gateway_as_it_does_directly(case, installs, tmp_path):
    bench = Bench(case, tmp_path, installs).install()
    with bench.direct() as client:
        direct = run(bench, client)
    for (tool, _, words), answer in zip(case.calls, direct.answers, strict=True):
        assert words in answer, tool
    assert shipped_snapshot(case.name) == bench.snapshot_to_ship(direct.offers), f"Run scripts/generate {case.name}"

    if shipped_snapshot(case.name) != direct.offers:  # A client gets the instructions before any server starts.
        with bench.gateway() as world:
            world.run("servers", "install", case.name, cwd=bench.folder)
    with bench.gateway() as world:
        client = world.connect("--expose", "all", cwd=bench.folder)
        value(client.call("gateway_install_server", {"name": case.name}))  # Starts it, so the listing is its own.
        relayed = run(bench, client, [tool["name"] for tool in direct.offers.tools])
    assert not has_own_traceback(bench.world.stderr), bench.world.stderr

    changed = differences(direct.offers.tools, relayed.offers.tools)
    explained = {glob: {field for field in changed if fnmatchcase(field, glob)} for glob in case.repaired}
    assert changed == set().union(*explained.values())
    assert all(explained.values()), "A stated repair is no longer made."
    assert not differences(direct.offers.prompts, relayed.offers.prompts)
    assert relayed.offers.resources == direct.offers.resources
    assert relayed.offers.templates == direct.offers.templates
    assert direct.offers.instructions.strip() in relayed.offers.instructions
    assert relayed.answers == direct.answers
    assert relayed.requests == direct.requests


def test_a_server_that_exits_for_want_of_a_key_is_explained(installs, tmp_path):
    slack = next(case for case in CASES if case.name == "slack-archived")
    with Bench(replace(slack, exported={"SLACK_TEAM_ID": "T1"}), tmp_path, installs).install().gateway() as world:
        failure = world.connect().call("slack-archived.slack_get_users")
    assert code(failure) == "start_failed"
    assert "usually needs SLACK_BOT_TOKEN. Add that to the 'env'" in text(failure)
