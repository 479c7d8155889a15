"""How much memory processes take."""

import contextlib
from collections.abc import Iterable

import psutil


def megabytes(pids: Iterable[int]) -> float:
    """The memory that ending these processes and their descendants would free."""
    total = 0
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            root = psutil.Process(pid)
            for process in (root, *root.children(recursive=True)):
                try:
                    total += process.memory_full_info().uss
                except psutil.AccessDenied:  # On macOS, only root may count the pages that are a process's own.
                    total += process.memory_info().rss
    return total / 1e6
