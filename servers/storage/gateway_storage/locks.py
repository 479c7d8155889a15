"""Locks that hold across processes, since each alias and each gateway runs a server of its own."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from filelock import FileLock, Timeout

from gateway_common.config import data_dir
from gateway_storage.deadline import Deadline


def locked(subject: object, deadline: Deadline) -> AbstractContextManager[None]:
    return locked_by_name(lock_name(subject), deadline)


def lock_name(subject: object) -> str:
    """Subjects share 256 lock files, so that the folder does not grow with each file ever written."""
    return hashlib.sha256(str(subject).casefold().encode()).hexdigest()[:2]


@contextmanager
def locked_by_name(name: str, deadline: Deadline) -> Iterator[None]:
    try:
        with FileLock(data_dir("storage") / "locks" / name).acquire(deadline.remaining(), poll_interval=0.01):
            yield
    except Timeout:
        raise deadline.error() from None
