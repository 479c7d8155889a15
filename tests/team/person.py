"""Plays the person who signs in to the server `far`."""

import subprocess

import httpx2

from tests.support.tracebacks import has_own_traceback


def visit(link):
    httpx2.get(link, follow_redirects=True, trust_env=False, verify=False).raise_for_status()


def redirect_of(link):
    """Where a browser on another machine ends up."""
    return httpx2.get(link, trust_env=False, verify=False).headers["location"]


def log_in(world, answer=visit, status=0):
    """`answer(link)` gives what to type, if anything. Gives what the command said."""
    command, env = [*world.program, "servers", "login", "far"], {**world.env, "BROWSER": "true"}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        said = ""
        try:
            for line in process.stderr:
                said += line
                if "/authorize?" in line:
                    process.stdin.write(answer(line.split()[-1]) or "")
                    process.stdin.close()
            assert process.wait() == status, said
        finally:
            process.kill()
    assert not has_own_traceback(said), said
    return said
