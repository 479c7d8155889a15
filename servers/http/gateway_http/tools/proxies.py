"""Tools for the proxy pool."""

from typing import Annotated

from typing_extensions import TypedDict

from gateway_common.tools import Call, Example, Toolset
from gateway_http.state import State

tools = Toolset("http")


class PoolEntry(TypedDict):
    proxy: str
    alive: int
    total: int


@tools.tool(
    read_only=False,
    destructive=False,
    open_world=False,
    time_ms=1,
    examples=[Example({}, {"proxy": "http://proxy-1.example:8080", "alive": 2, "total": 2})],
)
async def get_proxy(call: Call[State]) -> PoolEntry:
    """Get the next live proxy from the rotating pool, to pass as proxy to get, post or download. Its credentials are
    not shown; this server adds them."""
    pool = call.state.pool
    return PoolEntry(proxy=pool.take().name, alive=pool.alive, total=len(pool))


@tools.tool(
    read_only=False,
    destructive=False,
    idempotent=True,
    open_world=False,
    time_ms=1,
    examples=[
        Example(
            {"proxy": "http://proxy-1.example:8080"}, {"proxy": "http://proxy-1.example:8080", "alive": 1, "total": 2}
        )
    ],
)
async def report_dead_proxy(call: Call[State], proxy: Annotated[str, "The proxy, as get_proxy gave it."]) -> PoolEntry:
    """Mark a proxy as failed or banned, so that the rotation skips it for a while. Gives how many are still alive."""
    pool = call.state.pool
    dead = pool.find(proxy)
    pool.rest(dead)
    return PoolEntry(proxy=dead.name, alive=pool.alive, total=len(pool))
