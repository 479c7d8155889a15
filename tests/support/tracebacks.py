"""Tells the gateway's own tracebacks, which fail a test, from a child's that the gateway quotes."""

import re

from gateway.processes.log import TAIL_LINES

# A quotation has at most this many lines, and ends early at the gateway's advice or at its next message.
_OURS = "gateway: |error: |Mend that|It seems to need|Nothing was installed"
_QUOTED = re.compile(rf"Its last output:\n(?:(?!{_OURS}).*\n?){{0,{TAIL_LINES}}}")
_OWN_FRAME = re.compile(r'File ".*[/\\]gateway[/\\].*\.py", line')


def has_own_traceback(stderr):
    return "Traceback" in _QUOTED.sub("", stderr) or bool(_OWN_FRAME.search(stderr))
