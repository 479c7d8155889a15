"""Tools that show what the page has done by itself."""

from typing import Annotated, Literal

import anyio.to_thread
from pydantic import Field
from typing_extensions import TypedDict

from gateway_browser.logs import MAX_ENTRIES, ApiCall, Message
from gateway_browser.sessions import Sessions
from gateway_browser.tools.arguments import SessionName
from gateway_common.tools import Call, Example, Toolset

tools = Toolset("browser")

After = Annotated[int, Field(ge=0), "Only entries with a higher id, to see what is new since an earlier call."]

_LEVELS = {"warning": ("warning", "error", "assert"), "error": ("error", "assert")}
_BODY_SECONDS = 10


class Requests(TypedDict):
    requests: list[ApiCall]


class Console(TypedDict):
    messages: list[Message]


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=50,
    examples=[Example({"url_contains": "/api/"}, {"requests": [{"method": "GET", "status": 200, "json": {"id": 1}}]})],
)
async def get_requests(
    call: Call[Sessions],
    url_contains: Annotated[str, "Only requests whose URL has this text."] = "",
    include_bodies: Annotated[bool, "Give what each request sent, and its answer as json or text."] = True,
    after: After = 0,
    session: SessionName = None,
) -> Requests:
    """Get the network log of the API calls (fetch, XHR, GraphQL) that the open browser page has made since navigate,
    with their JSON responses. That JSON is often the cleanest source of the data that a page shows."""
    async with call.state.use(call, session) as current:
        log = current.requests
        await log.catch_up(_BODY_SECONDS)
        _warn_of_dropped(call, log.dropped)
        wanted = [
            one for one in log.entries if one.id > after and url_contains in current.secrets.hide(one.request.url)
        ]
        described = await anyio.to_thread.run_sync(
            lambda: [log.describe(one, with_bodies=include_bodies) for one in wanted]
        )
        return Requests(requests=described)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=20,
    examples=[Example({"level": "warning"}, {"messages": [{"level": "warning", "text": "Stock is low"}]})],
)
async def get_console(
    call: Call[Sessions],
    level: Annotated[Literal["all", "warning", "error"], "The least serious messages to give."] = "all",
    after: After = 0,
    session: SessionName = None,
) -> Console:
    """Get the console messages and uncaught JavaScript errors of the open browser page since navigate."""
    async with call.state.use(call, session) as current:
        _warn_of_dropped(call, current.console.dropped)
        new = (message for message in current.console.entries if message["id"] > after)
        return Console(messages=[message for message in new if level == "all" or message["level"] in _LEVELS[level]])


def _warn_of_dropped(call: Call[Sessions], dropped: int) -> None:
    if dropped:
        call.warn(f"Only the last {MAX_ENTRIES} entries are kept, so {dropped:,} earlier ones are gone.")
