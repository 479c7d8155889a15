import pytest

from tests.support.tracebacks import has_own_traceback

CHILDS = 'Traceback (most recent call last):\n  File "/srv/server.py", line 1, in <module>\nKeyError: 1\n'
OURS = CHILDS.replace("/srv/server.py", "/lib/gateway/core.py")
QUOTED = f"gateway: Cannot start 'x': it exited with status 1.\nIts last output:\n{CHILDS}"


@pytest.mark.parametrize(
    ("stderr", "is_own"),
    [
        (f"{QUOTED}Mend that, or correct its entry.\n", False),
        (f"{CHILDS}{QUOTED}", True),
        (f"{QUOTED}Mend that, or correct its entry.\n{CHILDS}", True),
        (f"{QUOTED}gateway: Serving tools/call failed\n{CHILDS}", True),
        (f"{QUOTED}{OURS}", True),
    ],
)
def test_only_a_quoted_traceback_is_excused(stderr, is_own):
    assert has_own_traceback(stderr) == is_own
