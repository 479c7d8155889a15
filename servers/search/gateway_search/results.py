"""The shapes of the tools' results."""

from typing import NotRequired

from typing_extensions import TypedDict

from gateway_search.outcomes import Attempt


class Result(TypedDict):
    title: str
    url: str
    snippet: str
    engine: str
    content: NotRequired[str]
    content_chars: NotRequired[int]
    content_next_offset: NotRequired[int]
    content_error: NotRequired[str]
    content_warnings: NotRequired[list[str]]


class ImageResult(TypedDict):
    title: str
    url: str
    page_url: str
    thumbnail_url: str | None
    engine: str


class Summary(TypedDict):
    query: str
    engine: str
    count: int
    attempts: list[Attempt]
    warnings: list[str]
    duration_s: float


class Results(Summary):
    results: list[Result]


class ImageResults(Summary):
    results: list[ImageResult]


class PageContent(TypedDict):
    url: str
    final_url: str
    title: str
    text: str
    text_chars: int
    total_chars: int
    next_offset: int | None
    warnings: list[str]
    duration_s: float
