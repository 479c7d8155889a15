"""The server's settings."""

from pathlib import Path

from pydantic import Field

from gateway_common.browser import BrowserSettings
from gateway_common.documents.reader import DocumentSettings


class Settings(BrowserSettings, DocumentSettings):
    respect_robots: bool = True
    max_backoff: float = Field(default=60, ge=0)  # Nobody waits for one page of a crawl, so it can be more patient.
    # The manifest's time-out is an hour, which progress renews ten times. A call ends by itself before that.
    max_seconds: float = Field(default=8 * 3600, gt=0)
    export_dir: Path | None = None
    templates_dir: Path | None = None
