"""What a crawl was asked for. It is stored with the crawl, so that a later call needs only the name."""

from pydantic import BaseModel

from gateway_common.templates.template import Template


class Plan(BaseModel, frozen=True):
    url: str
    include: list[str] = []
    exclude: list[str] = []
    external_documents: bool = False
    render: bool | None = None
    """None renders only the pages that are empty without their scripts."""
    session: str | None = None
    template: Template | None = None
    root_selector: str | None = None
    links_only: bool = False
    """For a map, which keeps no text."""
