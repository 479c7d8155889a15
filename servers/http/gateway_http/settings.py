"""The server's settings."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from gateway_common.config import CommaList
from gateway_common.web.settings import WebSettings
from gateway_http.pool import proxy_url


class Settings(WebSettings):
    retries: int = Field(default=2, ge=0, le=10)
    retry_delay: float = Field(default=0.5, ge=0)
    proxies: Annotated[CommaList, AfterValidator(lambda entries: list(map(proxy_url, entries)))] = Field(
        default_factory=list, repr=False
    )
    proxy_cooldown: float = Field(default=300, ge=0)
    download_dir: Path | None = None
    max_download_bytes: int = Field(default=1_000_000_000, gt=0)
    download_timeout: float = Field(default=280, gt=0)  # Within the 300 that the gateway allows by default.
