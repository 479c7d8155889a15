"""Tells a client when a server that it has used was restarted, so that a blank page does not pass for a success."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from gateway.calls.call import Call, Handler
from gateway.context import Client
from gateway.errors import CallError, Code
from gateway.protocol.codec import Json, as_object
from gateway.protocol.content import with_note
from gateway.protocol.eras import needs_input
from gateway.runtime.instance import StopCause
from gateway.settings.specs import ServerSpec

META_KEY = "gateway/restarted"
_BECAUSE = {
    StopCause.IDLE: "it was idle for longer than its 'idleTimeout'",
    StopCause.CRASH: "it had exited or stopped answering",
    StopCause.REQUEST: "someone asked for that",
    StopCause.UPDATE: "another version of it was installed",
    StopCause.DAEMON: "the gateway's daemon had ended",
}


class TellOfRestarts:
    def __init__(self) -> None:
        self._called_since_resuming: WeakKeyDictionary[Client, set[str]] = WeakKeyDictionary()

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        client = call.caller.client
        try:
            result = await call_next(call)
        except CallError as error:
            if error.code == Code.SERVER_EXITED and call.lease:  # That says it already.
                call.lease.instance.forget(client)
            raise
        if call.lease is None or call.link is None or needs_input(result):  # Without a link, it came from the cache.
            return result
        instance, spec = call.lease.instance, call.server.spec
        if instance.note_served(client, call.link):
            return _told(result, spec, instance.last_stop)
        if client.is_resumed and spec.keeps_state:
            called = self._called_since_resuming.setdefault(client, set())
            if spec.name not in called:
                called.add(spec.name)
                return _told(result, spec, StopCause.DAEMON)
        return result


def _told(result: Json, spec: ServerSpec, cause: StopCause) -> Json:
    """The model reads a note only where something may be lost, and nobody has chosen that."""
    result = {**result, "_meta": {**as_object(result.get("_meta")), META_KEY: cause}}
    if not spec.keeps_state and (spec.manifest or cause is StopCause.REQUEST):
        return result
    lost = "Anything that it held in memory, such as an open page, is gone."
    return with_note(result, f"Note: server {spec.name!r} was restarted before this call, as {_BECAUSE[cause]}. {lost}")
