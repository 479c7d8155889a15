"""A server's settings and its folder for user data."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import platformdirs
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from gateway_common.errors import ToolError


@dataclass(frozen=True)
class Env:
    """Marks a setting that falls back on an environment variable: `Annotated[bool, Env("HEADLESS")]`."""

    name: str


def _split_on_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


CommaList = Annotated[list[str], BeforeValidator(_split_on_commas)]
"""A list of strings that may also be written as `a, b`, the only form that a variable can take."""


class ServerSettings(BaseModel):
    # A config written for another version, or for the server that an alias stands for, must still start.
    model_config = ConfigDict(extra="ignore", frozen=True)

    @classmethod
    def variables(cls) -> dict[str, str]:
        """Each environment variable that is read, with the setting that it fills."""
        return {
            mark.name: setting
            for setting, field in cls.model_fields.items()
            for mark in field.metadata
            if isinstance(mark, Env)
        }

    @classmethod
    def load(cls) -> Self:
        """Read MCP_SERVER_CONFIG, then the variables for whatever it leaves out."""
        values = _configured()
        for variable, setting in cls.variables().items():
            if os.environ.get(variable):
                values.setdefault(setting, os.environ[variable])
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            advice = "Correct this server's 'config' (MCP_SERVER_CONFIG) or its environment."
            raise ToolError("invalid_config", f"{describe_problems(error)}. {advice}") from None


def _configured() -> dict[str, Any]:
    try:
        values = json.loads(os.environ.get("MCP_SERVER_CONFIG", "").strip() or "{}")
    except ValueError as error:
        raise ToolError("invalid_config", f"MCP_SERVER_CONFIG is not JSON ({error}). Correct or unset it.") from None
    if not isinstance(values, dict):
        raise ToolError("invalid_config", "MCP_SERVER_CONFIG must be a JSON object. Correct or unset it.")
    return values


def describe_problems(error: ValidationError) -> str:
    """Name each bad field and its fault. The values are left out, since they may be secret or huge."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ") for problem in error.errors()[:10]
    )


def data_dir(server: str) -> Path:
    """The folder for this server's user data, which outlives its install. It is created if need be."""
    given = os.environ.get("MCP_SERVER_DATA_DIR")
    folder = Path(given).expanduser() if given else platformdirs.user_data_path(f"gateway-{server}", appauthor=False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
