"""The states of a server, as code, logs, the CLI and the docs name them, and when a restart is due."""

from enum import StrEnum


class State(StrEnum):
    DISABLED = "disabled"
    NEEDS_SETUP = "needs_setup"
    NOT_INSTALLED = "not_installed"
    INSTALLING = "installing"
    STOPPED = "stopped"
    STARTING = "starting"
    RUNNING = "running"
    BACKOFF = "backoff"
    FAILED = "failed"


FAILED_AFTER = 5
FIRST_BACKOFF_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 60.0


def backoff_seconds(failures: int) -> float:
    """The pause after this many crashes or failed starts in a row. One alone costs nothing."""
    return 0.0 if failures <= 1 else min(FIRST_BACKOFF_SECONDS * 2.0 ** min(failures - 2, 20), MAX_BACKOFF_SECONDS)


def state_at_rest(failures: int) -> State:
    if not failures:
        return State.STOPPED
    return State.BACKOFF if failures < FAILED_AFTER else State.FAILED
