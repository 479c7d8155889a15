"""A template, as its file holds it."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Extract = Literal["text", "html"]
Matches = Literal["auto", "first", "all"]

MAX_REGIONS = 200


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Region(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(min_length=1)
    selector_css: str | None = None
    selector_xpath: str | None = None
    attribute: str | None = None
    extract: Extract = "text"
    matches: Matches = "auto"
    transformations: list[str] = []
    required: bool = False


class Template(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    template_id: str = ""
    name: str
    description: str = ""
    tags: list[str] = []
    version: int = 1
    created_at: str = ""
    updated_at: str = ""
    regions: list[Region] = []
