"""Where the data goes, and the limits on it."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

from gateway_common.config import ServerSettings
from gateway_common.errors import ToolError

_SECTION_OF_SCHEME = {"redis": "redis", "rediss": "redis", "mongodb": "mongodb", "mongodb+srv": "mongodb"}
_PASSWORD_IN_URL = re.compile(r"://[^:/]*:(.*)@|password\s*=\s*([^&\s]+)", re.S)


class Address(BaseModel):
    """A database server, as a URL or in parts."""

    model_config = ConfigDict(extra="ignore", frozen=True, coerce_numbers_to_str=True)

    url: SecretStr | None = None
    host: str | None = None
    port: int | None = Field(default=None, ge=1, le=65535)
    database: str | None = None
    user: str | None = None
    password: SecretStr | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_url(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value

    @property
    def plain_url(self) -> str:
        return self.url.get_secret_value().strip() if self.url else ""

    @property
    def plain_password(self) -> str | None:
        return self.password.get_secret_value() if self.password else None

    def unavailable(self, product: str, cause: object) -> ToolError:
        reason = self._without_password(str(cause)).strip().partition("\n")[0][:300].rstrip(".")
        advice = "Check that it is running and that this server's config is right. The next call connects again."
        return ToolError("database_unavailable", f"{product} cannot be used: {reason}. {advice}")

    def _without_password(self, text: str) -> str:
        written = [part for match in _PASSWORD_IN_URL.findall(self.plain_url) for part in match]
        # Where a password's @ or / is not escaped, a driver takes a piece of it for the host, and quotes that.
        pieces = [piece for password in written for piece in re.split(r"[@/:?#,]", password)]
        secrets = {self.plain_password or "", *written, *pieces}
        for secret in sorted({*secrets, *map(unquote, secrets), *map(quote, secrets)} - {""}, key=len, reverse=True):
            text = text.replace(secret, "***")
        return text


def malformed_url(product: str, example: str) -> ToolError:
    """Drivers quote the URL in their own message, password included."""
    advice = f"Write it as {example}, with special characters in the password percent-encoded."
    return ToolError("invalid_config", f"The address of {product} in this server's config is malformed. {advice}")


class Settings(ServerSettings):
    root: Path | None = None
    sqlite: Path | None = None
    postgresql: Address | None = None
    redis: Address | None = None
    mongodb: Address | None = None

    max_rows: int = Field(default=1000, gt=0)
    max_read_bytes: int = Field(default=20_000_000, gt=0)
    max_file_bytes: int = Field(default=200_000_000, gt=0)
    timeout: float = Field(default=20, gt=0)
    connect_timeout: float = Field(default=5, gt=0)
    csv_bom: bool = False

    @model_validator(mode="before")
    @classmethod
    def _place_a_bare_address(cls, values: dict[str, Any]) -> dict[str, Any]:
        """An address at the top level is PostgreSQL's, unless its scheme or its file name says otherwise."""
        bare = {name: values[name] for name in Address.model_fields if values.get(name) is not None}
        scheme, _, rest = str(bare.get("url", "")).partition("://")
        if scheme == "sqlite":
            return {**values, "sqlite": rest.removeprefix("/")}
        if bare.keys() == {"database"} and str(bare["database"]).endswith((".db", ".sqlite", ".sqlite3")):
            return {**values, "sqlite": bare["database"]}
        return {**values, _SECTION_OF_SCHEME.get(scheme, "postgresql"): bare} if bare else values
