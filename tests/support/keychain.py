"""A real Secret Service, GNOME Keyring, on a D-Bus of its own and with a home of its own."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from tests.support.programs import require
from tests.support.world import eventually

NO_KEYCHAIN = {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
# With no folder of services, so that the bus starts nothing: no second keyring, and no prompt on a screen.
BUS_CONFIG = """<busconfig><type>session</type><listen>unix:path=%s</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""


class SecretService:
    def __init__(self, folder):
        self.address = f"unix:path={folder}/bus"
        self.variables = {
            "DBUS_SESSION_BUS_ADDRESS": self.address,
            "PYTHON_KEYRING_BACKEND": "keyring.backends.SecretService.Keyring",
        }

    def connect(self):
        from jeepney.io.blocking import open_dbus_connection

        return contextlib.closing(open_dbus_connection(self.address))

    def is_up(self):
        import secretstorage

        with self.connect() as bus, contextlib.suppress(secretstorage.SecretStorageException):
            return secretstorage.check_service_availability(bus) and not secretstorage.Collection(bus).is_locked()

    @contextlib.contextmanager
    def collection(self):
        import secretstorage

        with self.connect() as bus:
            yield secretstorage.Collection(bus)

    def values(self):
        with self.collection() as held:
            return {item.get_attributes()["username"]: item.get_secret().decode() for item in held.get_all_items()}

    def put(self, name, value):
        attributes = {"service": "mcp-tool-gateway", "username": name, "application": "Python keyring library"}
        with self.collection() as held:
            held.create_item(name, attributes, value.encode(), replace=True)

    def lock(self):
        with self.collection() as held:
            held.lock()


@contextlib.contextmanager
def secret_service():
    bus_program = require("dbus-daemon", "install dbus-daemon")
    keyring_program = require("gnome-keyring-daemon", "install gnome-keyring")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # A socket's path must be short.
        service = SecretService(folder)
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder), **service.variables}

        def start(*command):
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=quiet)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        (folder / "bus.conf").write_text(BUS_CONFIG % (folder / "bus"))
        assert start(bus_program, f"--config-file={folder}/bus.conf", "--nofork", "--print-address").stdout.readline()
        with start(keyring_program, "--foreground", "--unlock", "--components=secrets").stdin as password:
            password.write(b"password")
        eventually(service.is_up)
        yield service
