"""Arguments that several tools take."""

from typing import Annotated

from pydantic import Field

from gateway_vision.analysis import ResponseFormat

Prompt = Annotated[str, Field(min_length=1, max_length=20_000), "The question to answer, or what to look for."]
Format = Annotated[
    ResponseFormat, "json_object also gives data.parsed: summary, observations, interpretations and uncertainty."
]
MaxTokens = Annotated[int | None, Field(ge=1), "The longest answer. Default: the configured limit."]
Temperature = Annotated[float | None, Field(ge=0, le=2), "The model's temperature. Default: the configured one."]
