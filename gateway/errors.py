"""Every exception that the gateway raises on purpose."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002
UNSUPPORTED_VERSION = -32022
URL_ELICITATION_REQUIRED = -32042
# Carries a CallError on methods whose results cannot say `isError`. Outside the range that JSON-RPC reserves.
GATEWAY_FAILURE = -31000


class Code(StrEnum):
    INVALID_ARGUMENTS = "invalid_arguments"
    NEEDS_SETUP = "needs_setup"
    CONSENT_REQUIRED = "consent_required"
    CONSENT_DECLINED = "consent_declined"
    APPROVAL_REQUIRED = "approval_required"
    APPROVAL_DECLINED = "approval_declined"
    CANCELLED = "cancelled"
    INSTALL_FAILED = "install_failed"
    START_FAILED = "start_failed"
    SERVER_EXITED = "server_exited"
    TIMEOUT = "timeout"
    BUSY = "busy"
    RATE_LIMITED = "rate_limited"
    CIRCUIT_OPEN = "circuit_open"
    TOO_LARGE = "too_large"
    RESULT_EXPIRED = "result_expired"
    FORBIDDEN = "forbidden"
    ASSERTION_FAILED = "assertion_failed"
    SCRIPT_FAILED = "script_failed"
    UNKNOWN_TOOL = "unknown_tool"


class GatewayError(Exception):
    """The base of them all. The text says what happened and what to do next."""


class ConfigError(GatewayError):
    """A config, or another file that the user keeps, cannot be used."""


class UsageError(GatewayError):
    """A command was called wrongly."""


class StoreUnavailable(GatewayError):
    """The cache, or another store, cannot be read or written just now."""


class CallError(GatewayError):
    """A call failed, for the reason that `code` names."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message

    def as_result(self) -> dict[str, Any]:
        return {
            "content": [{"type": "text", "text": str(self)}],
            "isError": True,
            "_meta": {"gateway/error": {"code": str(self.code)}},
        }


class NotDelivered(CallError):
    """The call never reached the child, so sending it again is safe."""


class SwitchedOff(CallError):
    """It needs a server that the user has disabled, which is no cause for a warning."""


class ToolError(CallError):
    """The tool ran and reported a failure of its own."""

    def __init__(self, code: str, text: str, result: dict[str, Any]) -> None:
        super().__init__(code, text.removeprefix(f"{code}: "))
        self.args = (text,)
        self.result = result

    def as_result(self) -> dict[str, Any]:
        return self.result


class WorkflowError(CallError):
    """A step failed. The code is that of the step's own failure, and the text says what had been done."""


class RpcError(GatewayError):
    """A JSON-RPC error, received or to be sent."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data

    def as_error(self) -> dict[str, Any]:
        error = {"code": self.code, "message": self.message}
        return error if self.data is None else {**error, "data": self.data}


class UnknownName(RpcError):
    """No tool, prompt or server has this name."""

    def __init__(self, kind: str, name: str, known: Iterable[str], next_step: str) -> None:
        name = name[:200]
        self.nearest = nearest(name, known)
        advice = f"Did you mean {', '.join(self.nearest)}?" if self.nearest else next_step
        super().__init__(INVALID_PARAMS, f"Unknown {kind} {name!r}. {advice}", {"nearest": self.nearest})


def is_wrong_call(error: Exception) -> bool:
    """Whether the fault lies in how a command was called or configured, and not in what it then did."""
    return (
        isinstance(error, ConfigError | UsageError)
        or (isinstance(error, RpcError) and error.code == INVALID_PARAMS)
        or (type(error) is CallError and error.code == Code.INVALID_ARGUMENTS)
    )


def code_of(error: Exception) -> str:
    """What a command's JSON output calls the failure."""
    return error.code if isinstance(error, CallError) else "wrong_call" if is_wrong_call(error) else "failed"


def nearest(name: str, known: Iterable[str]) -> list[str]:
    """Up to three known names that `name` may have meant: without their prefix, or misspelt."""
    names = list(known)
    prefixed = [candidate for candidate in names if candidate.endswith((f"_{name}", f".{name}"))]
    return list(dict.fromkeys([*prefixed, *difflib.get_close_matches(name, names)]))[:3]
