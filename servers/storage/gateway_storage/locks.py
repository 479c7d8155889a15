"""Locks that hold across processes, since each alias and each gateway runs a server of its own."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from gateway_common.config import data_dir
from gateway_storage.deadline import Deadline


@contextmanager
def locked(subject: object, deadline: Deadline) -> Iterator[None]:
    # Names share 256 lock files, so that the folder does not grow with each file ever written.
    bucket = hashlib.sha256(str(subject).casefold().encode()).hexdigest()[:2]
    try:
        with FileLock(data_dir("storage") / "locks" / bucket).acquire(deadline.remaining(), poll_interval=0.01):
            yield
    except Timeout:
        raise deadline.error() from None
