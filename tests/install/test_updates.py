"""Updates, rollbacks, several installs at once, and gateways that share their installs."""

import json
import shutil
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
import tomli_w

from gateway.install.ledger import Install, Records, record_key
from gateway.settings.packages import Kind, Package
from tests.support.client import text, value
from tests.support.indexes import add_wheel, from_wheels
from tests.support.package import LocalPackage
from tests.support.world import CHILD, accept, eventually


@pytest.fixture
def wheels(world):
    add_wheel(wheels := world.folder / "wheels", "1.0")
    world.configure({"kid": from_wheels(wheels)}).run("servers", "install", "kid")
    return wheels


def answering_version(client):
    return value(client.call("kid_inspect"))["env"]["KID_VERSION"]


@pytest.mark.slow
def test_an_update_that_does_not_start_changes_nothing(world, wheels):
    before = world.installs()
    add_wheel(wheels, "2.0", program="import what_is_missing")
    said = world.run("servers", "update", "kid", status=1).stderr
    assert all(words in said for words in ("1.0 stays in use", "what_is_missing"))
    status = world.servers()["kid"]
    assert (status["version"], status["last_error"], world.installs()) == ("1.0", None, before)
    assert "No earlier version" in world.run("servers", "rollback", "kid", status=1).stderr
    assert answering_version(world.connect()) == "1.0"


@pytest.mark.slow
def test_running_gateways_follow_an_update_and_a_rollback(world, wheels):
    clients = [world.connect(), world.attach()]
    pid = value(clients[0].call("kid_inspect"))["pid"]
    assert "up to date (1.0)" in world.run("servers", "update", "kid").stdout
    assert (world.home / "logs/kid.log").read_text().count("Downloading") == 1
    assert value(clients[0].call("kid_inspect"))["pid"] == pid

    assert answering_version(clients[1]) == "1.0"
    busy = clients[0].start("kid_sleep", {"seconds": 600, "steps": 600}, progressToken=1)
    eventually(lambda: clients[0].heard("progress"))
    add_wheel(wheels, "2.0")
    assert "updated (2.0)" in world.run("servers", "update", "kid").stdout
    assert eventually(lambda: clients[1].call("kid_inspect").get("_meta", {}).get("gateway/restarted")) == "update"
    assert [answering_version(client) for client in clients] == ["1.0", "2.0"]
    clients[0].cancel(busy)
    eventually(lambda: answering_version(clients[0]) == "2.0")

    shutil.rmtree(wheels)
    assert world.json("servers", "rollback", "kid") == {"name": "kid", "version": "1.0"}
    eventually(lambda: [answering_version(client) for client in clients] == ["1.0", "1.0"])
    (world.home / "installed.toml").write_text("[[[")
    assert world.servers()["kid"]["version"] == "1.0"


@pytest.mark.slow
def test_a_package_from_a_folder_is_replaced_only_when_its_files_differ(world):
    package = LocalPackage(world.folder / "package")
    world.configure({"kid": package.entry}).run("servers", "install", "kid")
    first = world.installs()
    assert "up to date" in world.run("servers", "update", "kid").stdout
    assert world.installs() == first
    for edit in ("# One", "# Two"):
        package.rewrite(f"{CHILD.read_text()}\n{edit}")
        assert "updated (1.0)" in world.run("servers", "update", "kid").stdout
    assert len(set(world.installs()) - set(first)) == len(world.installs()) == 2


@pytest.mark.slow
def test_the_first_releases_install_of_an_entry_with_an_index_stays_in_use(world, wheels):
    ledger, key = world.home / "installed.toml", Package(Kind.PYPI, "kid-server").key
    (install,) = tomllib.loads(ledger.read_text())["installs"].values()
    (world.home / "installs" / install["folder"]).rename(world.home / "installs" / f"{key}.abcdef")
    del install["index"]
    install |= {"key": key, "folder": f"{key}.abcdef"}
    ledger.write_text(tomli_w.dumps({"version": 1, "installs": {key: install}, "choices": {}}))
    add_wheel(wheels, "2.0")
    assert world.json("tools", "call", "kid.inspect")["env"]["KID_VERSION"] == "1.0"
    assert "updated (2.0)" in world.run("servers", "update", "kid").stdout
    assert world.json("servers", "rollback", "kid")["version"] == "1.0"
    world.run("servers", "uninstall", "kid")
    assert not world.installs()


@pytest.mark.slow
def test_installs_run_side_by_side_with_a_count_and_a_summary(world):
    packages = [LocalPackage(world.folder / name) for name in "ab"]
    for package in packages:
        package.hold.touch()
    world.configure({"a": packages[0].entry, "b": packages[1].entry, "bad": {"command": "./missing"}})
    with ThreadPoolExecutor() as threads:
        command = threads.submit(world.run, "--json", "servers", "install", "--all", status=1)
        try:
            eventually(lambda: all(package.builds for package in packages), seconds=90)
        finally:
            for package in packages:
                package.hold.unlink()
    done = command.result()
    assert [(one["name"], one["version"]) for one in json.loads(done.stdout)] == [
        ("a", "1.0"),
        ("b", "1.0"),
        ("bad", None),
    ]
    assert all(f"{count} of 3 done" in done.stderr for count in (1, 2, 3))
    assert done.stderr.splitlines()[-1] == "1 of 3 failed: bad (start_failed)."


@pytest.mark.slow
def test_what_a_power_cut_left_is_swept_but_not_an_install_under_way(world):
    package = LocalPackage(world.folder / "package")
    package.hold.touch()
    installing = world.configure({"kid": package.entry}).connect(answer=accept)
    call = installing.start("kid_echo", {"text": "whole"})
    eventually(lambda: package.builds)
    under_way = world.installs()
    for name in ("other-0123456789.abcdef.partial", "other-0123456789.fedcba"):
        (world.home / "installs" / name / "lib").mkdir(parents=True)
    world.connect()
    eventually(lambda: world.installs() == under_way)
    package.hold.unlink()
    assert text(installing.wait(call)) == "whole"


@pytest.mark.slow
def test_gateways_of_two_releases_install_a_bundled_server_once_each(world):
    world.configure({"utility": {"use": "utility"}})
    other_revision = "import gateway.install.bundled as b; b.bundled_revision = lambda name: 'another'"
    another = [
        sys.executable,
        "-c",
        f"{other_revision}; import runpy; runpy.run_module('gateway', run_name='__main__')",
    ]
    own = world.program
    for world.program in (own, another):
        world.run("servers", "install", "utility")
    for world.program in (own, another):
        assert world.servers()["utility"]["installed"]
    assert len(world.installs()) == 2
    world.run("servers", "uninstall", "utility")
    assert not world.installs()


def test_a_few_revisions_are_kept_and_the_first_releases_record_is_left_to_it():
    package = Package(Kind.BUNDLED, "utility")
    first = Install(key=package.key, package="utility", revision="first")
    records = Records(installs={first.key: first})

    def install(revision):
        records.add(Install(key=record_key(package, revision), package="utility", revision=revision, index=[]), None)
        return [one.revision for one in records.all_of(package)]

    assert (records.find(package, "first"), records.find(package, "second")) == (first, None)
    assert install("second") == ["first", "second"]
    assert records.installs[package.key] == first
    install("third")
    assert install("fourth") == ["second", "third", "fourth"]
