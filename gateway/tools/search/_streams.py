"""Keeps a process's messages apart from its libraries."""

import os
from typing import TextIO


def private_streams() -> tuple[TextIO, TextIO]:
    """Takes over the standard input and output, and leaves the null device in their place.

    So what a library prints stays out of the replies. And on Windows, loading a library such as numpy would wait for
    ever behind a thread that reads descriptor 0.
    """
    streams = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)
    os.close(null)
    return streams
