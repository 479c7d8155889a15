"""Signs a call's `requestState`, so that it works only unchanged, in time, and for the same caller and request."""

from __future__ import annotations

import base64
import contextlib
import hmac
import time

from gateway.context import Caller
from gateway.errors import INVALID_PARAMS, RpcError
from gateway.files import digest
from gateway.protocol.codec import Json, as_object, dumps, loads
from gateway.protocol.rpc import Request
from gateway.stores.signing_key import SigningKey

VALID_SECONDS = 600


def refusal() -> RpcError:
    problem = "This 'requestState' has expired, was used already, or belongs to another request or replica."
    advice = "Make the call again without it. A workflow or script would repeat the steps that it had done."
    return RpcError(INVALID_PARAMS, f"{problem} {advice}")


class StateSigner:
    def __init__(self, key: SigningKey) -> None:
        self._key = key

    async def sign(self, contents: Json, request: Request, caller: Caller, seconds: int = VALID_SECONDS) -> str:
        body = base64.urlsafe_b64encode(dumps({**contents, "until": time.time() + seconds})).decode()
        return f"{body}.{_signature((await self._key.candidates())[0], body, request, caller)}"

    async def verify(self, state: object, request: Request, caller: Caller) -> Json:
        body, _, signature = str(state).rpartition(".")
        with contextlib.suppress(ValueError, TypeError):
            keys = await self._key.candidates()
            if any(hmac.compare_digest(signature, _signature(key, body, request, caller)) for key in keys):
                contents = as_object(loads(base64.urlsafe_b64decode(body)))
                if contents["until"] > time.time():
                    return contents
        raise refusal()


def _signature(key: bytes, body: str, request: Request, caller: Caller) -> str:
    params = request.params
    bound = digest(
        body, caller.identity, request.method, params.get("name"), params.get("uri"), params.get("arguments") or {}
    )
    return hmac.new(key, bound.encode(), "sha256").hexdigest()
