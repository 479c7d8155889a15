"""Remote children. Importing this takes a second, so only configs that have one do it."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from gateway.runtime.remote.sse import SseTransport
from gateway.runtime.remote.streamable import StreamableHttpTransport
from gateway.runtime.transport import Transport
from gateway.settings.source import ConfigSource
from gateway.settings.specs import ServerSpec


def transports_for(
    spec: ServerSpec, source: ConfigSource, input_schema: Callable[[str], Any]
) -> list[Callable[[], Transport]]:
    """The transports to try, likeliest first."""
    streamable, sse = partial(StreamableHttpTransport, spec, source, input_schema), partial(SseTransport, spec, source)
    if spec.entry.type:
        return [sse if spec.entry.type == "sse" else streamable]
    return [sse, streamable] if urlsplit(spec.entry.url or "").path.endswith("/sse") else [streamable, sse]
