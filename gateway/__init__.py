"""One MCP server in front of all the others, and its Python API."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gateway.context import ApprovalAnswer, ApprovalRequest, ConsentAnswer, ConsentRequest
    from gateway.core import Gateway
    from gateway.errors import CallError, ConfigError, GatewayError, RpcError, ToolError, UnknownName, WorkflowError
    from gateway.tools.tool import Tool
    from gateway.workflows.python import Workflow, WorkflowStep

__version__ = "0.1.0"
__all__ = [
    "ApprovalAnswer",
    "ApprovalRequest",
    "CallError",
    "ConfigError",
    "ConsentAnswer",
    "ConsentRequest",
    "Gateway",
    "GatewayError",
    "RpcError",
    "Tool",
    "ToolError",
    "UnknownName",
    "Workflow",
    "WorkflowError",
    "WorkflowStep",
]

# Imported on first use, so that `gateway --help` pays for none of them.
_MODULES = ("errors", "context", "tools.tool", "workflows.python", "core")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in (importlib.import_module(f"gateway.{module}") for module in _MODULES):
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'gateway' has no attribute {name!r}")
