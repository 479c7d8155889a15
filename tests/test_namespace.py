import socket
import subprocess

from tests.support.namespace import loopback_only
from tests.support.world import is_listening


def test_a_program_in_the_namespace_has_only_a_loopback_of_its_own():
    with socket.create_server(("127.0.0.1", 0)) as outside:
        with loopback_only():
            assert not is_listening(outside.getsockname()[1])
            with socket.create_server(("127.0.0.1", 0)) as inside:
                assert is_listening(inside.getsockname()[1])
            assert not subprocess.check_output(["ip", "route"])
        assert is_listening(outside.getsockname()[1])
