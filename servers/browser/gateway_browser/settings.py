"""The server's settings."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, SecretStr

from gateway_common.browser import BrowserSettings
from gateway_common.screenshots import ScreenshotSettings
from gateway_common.web.settings import Domains


class Secret(BaseModel, frozen=True, extra="forbid"):
    value: SecretStr = Field(min_length=1)
    domain: Annotated[Domains, Field(min_length=1)]
    allow_http: bool = False


class Settings(BrowserSettings, ScreenshotSettings):
    secrets: dict[str, Secret] = Field(default_factory=dict)
    max_sessions: int = Field(default=8, ge=1)
    allowed_dirs: list[Path] = Field(default_factory=list)
    download_dir: Path | None = None
    max_download_bytes: int = Field(default=1_000_000_000, gt=0)
