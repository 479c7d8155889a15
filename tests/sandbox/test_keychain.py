"""A sandboxed child gets its own secrets, and no way to the keychain that they came from."""

import pytest

from tests.sandbox.test_confinement import PROBE, refused, works
from tests.support.keychain import secret_service

pytestmark = pytest.mark.slow


def test_a_child_gets_its_secret_but_cannot_reach_the_keychain(machine):
    with secret_service() as keychain:
        keychain.put("MINE", "hunter2")
        boxed = {**PROBE, "sandbox": True, "env": {"KEY": "${keyring:MINE}"}}
        machine.configure({"free": PROBE, "boxed": boxed}, autoDiscoverTools=False)
        client = machine.connect(env=keychain.variables)
        assert "hunter2" in works(client, "boxed", "os.environ['KEY']")
        refused(client, "boxed", "os.environ['DBUS_SESSION_BUS_ADDRESS']", "KeyError")
        refused(client, "boxed", f"socket.socket(socket.AF_UNIX).connect({keychain.address.partition('=')[2]!r})")
