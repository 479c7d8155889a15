"""The settings of every server that fetches."""

import os
from typing import Annotated

import httpx
from pydantic import AfterValidator, Field, SecretStr, field_validator
from w3lib.encoding import resolve_encoding

from gateway_common.config import CommaList, Env, ServerSettings


def _bare_domains(entries: list[str]) -> list[str]:
    """Accept `*.Example.com` and `https://example.com/` for `example.com`, or a block list would silently miss."""
    domains = []
    for entry in entries:
        name = entry.strip().rpartition("://")[2].lstrip("*.")
        try:
            domain = httpx.URL(f"http://{name}").raw_host.decode().rstrip(".")
        except (httpx.InvalidURL, ValueError):
            domain = ""
        if not domain or "%" in domain or "*" in domain:
            raise ValueError(f"{entry!r} is not a domain such as example.com")
        domains.append(domain)
    return domains


Domains = Annotated[CommaList, AfterValidator(_bare_domains)]


def sandbox_proxy() -> str | None:
    """In a sandbox with a list of domains, the gateway's proxy is the only way out."""
    return os.environ.get("MCP_SANDBOX_PROXY")


class WebSettings(ServerSettings):
    allow_localhost: Annotated[bool, Env("ALLOW_LOCALHOST")] = False
    allow_private: Annotated[bool, Env("ALLOW_PRIVATE")] = False
    allowed_domains: Annotated[Domains, Env("ALLOWED_DOMAINS")] = Field(default_factory=list)
    blocked_domains: Annotated[Domains, Env("BLOCKED_DOMAINS")] = Field(default_factory=list)

    user_agent: str = "Mozilla/5.0 (compatible; mcp-tool-gateway)"
    proxy: SecretStr | None = Field(default_factory=lambda: SecretStr(url) if (url := sandbox_proxy()) else None)
    fetch_timeout: float = Field(default=20, gt=0)
    max_body_bytes: int = Field(default=20_000_000, gt=0)
    max_redirects: int = Field(default=10, ge=0)
    encodings: CommaList = Field(default_factory=list)

    host_delay: float = Field(default=0.1, ge=0)
    max_per_host: int = Field(default=4, ge=1)
    max_backoff: float = Field(default=10, ge=0)
    respect_robots: bool = False

    @field_validator("encodings")
    @classmethod
    def _encodings_exist(cls, labels: list[str]) -> list[str]:
        if unknown := [label for label in labels if resolve_encoding(label) is None]:
            raise ValueError(f"{unknown[0]!r} is not an encoding of the web, such as utf-8 or latin-1")
        return labels
