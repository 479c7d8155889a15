"""What the other gateway processes that share a home know of an instance."""

from pydantic import BaseModel

from gateway.runtime.states import State


class InstanceStatus(BaseModel):
    format: int = 1
    gateway_pid: int
    config: str = ""
    server: str
    """Its qualified name."""
    fingerprint: str
    state: State
    pids: list[int]
    install_folder: str
