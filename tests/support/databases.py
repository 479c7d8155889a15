"""Real database servers on loopback.

    with Redis() as redis:
        use(redis.url)
        redis.stop()
        redis.start()  # On the same port.

The programs come from where .ci/databases puts them, or else from PATH.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from tests.support.programs import require
from tests.support.world import eventually, free_port, is_listening

PREFIX = Path(os.environ.get("TEST_DATABASES", "/opt/gateway-databases"))


def _find(program):
    return Path(shutil.which(program, path=PREFIX / "bin") or require(program, "run .ci/databases")).resolve()


class _Server:
    program: str
    stop_signal = signal.SIGTERM
    run_as = None

    def __init__(self):
        self.path = _find(self.program)
        self.port = free_port()
        self.process = None

    def __enter__(self):
        with ExitStack() as exits:
            self.folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix=f"{self.program}-")))
            exits.callback(self.stop)
            self._create()
            self.start()
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_):
        self._exits.close()

    def start(self):
        """Returns once the server answers."""
        log = self.folder / "log.txt"
        with log.open("a") as output:
            command = [self.path, *map(str, self._arguments())]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=output, user=self.run_as)
        eventually(lambda: self.process.poll() is not None or self._is_ready(), seconds=120)
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(60)
            self.process.kill()
            self.process.wait()

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def _create(self):
        pass

    def _is_ready(self):
        return is_listening(self.port)


class Redis(_Server):
    """It comes back empty from a restart, unless `persistent`."""

    program = "redis-server"

    def __init__(self, password=None, *, persistent=False):
        super().__init__()
        self.password, self._persistent = password, persistent
        login = f":{quote(password, safe='')}@" if password else ""
        self.url = f"redis://{login}127.0.0.1:{self.port}/0"

    def _arguments(self):
        keeping = ["--save", "", "--appendonly", "yes" if self._persistent else "no"]
        return ["--bind", "127.0.0.1", "--port", self.port, "--requirepass", self.password or "", *keeping]

    def _is_ready(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=5) as probe:
            probe.sendall(b"PING\r\n")
            return probe.recv(64).startswith((b"+PONG", b"-NOAUTH"))


class Postgres(_Server):
    program = "postgres"
    stop_signal = signal.SIGINT  # On SIGTERM it waits for its clients to leave.
    run_as = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # It refuses to run as root.
    user = database = "postgres"
    password = "pg-s3cret"

    def __init__(self):
        super().__init__()
        self.url = f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}/{self.database}"

    def _create(self):
        (self.folder / "password").write_text(self.password)
        for path in (self.folder, self.folder / "password") if self.run_as else ():
            shutil.chown(path, self.run_as)
        options = ["-D", "data", "-U", self.user, "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8"]
        command = [self.path.with_name("initdb"), *options, "--no-locale", "--no-sync"]
        subprocess.run(command, cwd=self.folder, user=self.run_as, check=True, stdout=subprocess.DEVNULL)

    def _arguments(self):
        return ["-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "", "-F"]

    def _is_ready(self):
        command = [self.path.with_name("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port), "-U", self.user]
        return subprocess.run(command).returncode == 0


class Mongo(_Server):
    program = "mongod"
    database = "shop"

    def __init__(self):
        super().__init__()
        self.url = f"mongodb://127.0.0.1:{self.port}/{self.database}"

    def _arguments(self):
        small = ["--wiredTigerCacheSizeGB", "0.25", "--setParameter", "diagnosticDataCollectionEnabled=false"]
        return ["--dbpath", ".", "--bind_ip", "127.0.0.1", "--port", self.port, "--nounixsocket", *small]
