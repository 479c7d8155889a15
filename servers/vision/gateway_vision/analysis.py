"""Puts pictures and a question to the provider."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from typing_extensions import TypedDict

from gateway_common.cpu import run_cpu
from gateway_common.errors import ToolError
from gateway_common.pictures import Picture
from gateway_vision import findings
from gateway_vision.decoding import for_a_model
from gateway_vision.envelope import Report
from gateway_vision.provider.dialect import Wishes
from gateway_vision.provider.json_text import json_in
from gateway_vision.provider.prompts import conversation
from gateway_vision.shapes import Shape
from gateway_vision.state import State

ResponseFormat = Literal["text", "json_object"]


class Analysis(TypedDict):
    analysis: str
    parsed: findings.Findings | None


@dataclass(frozen=True)
class Question:
    prompt: str
    response_format: ResponseFormat = "text"
    max_tokens: int | None = None
    temperature: float | None = None


async def prepared(images: Sequence[bytes], report: Report) -> list[Picture]:
    pictures = [await run_cpu(for_a_model, image) for image in images]
    for number, picture in enumerate(pictures, 1):
        if picture.shrunk:
            size = f"{picture.width} by {picture.height}"
            report.warnings.append(f"Image {number} was shrunk to {size} for the model, so small text may be lost.")
    return pictures


async def analyse(
    state: State, images: Sequence[bytes], question: Question, report: Report, page_context: object = None
) -> Analysis:
    settings = state.settings
    wants_json = question.response_format == "json_object"
    wishes = Wishes(
        question.max_tokens or settings.max_tokens,
        settings.temperature if question.temperature is None else question.temperature,
        findings.FORMATS if wants_json else (),
    )
    request = f"{question.prompt}\n\n{findings.REQUEST}" if wants_json else question.prompt
    messages = conversation(request, await prepared(images, report), page_context=page_context)
    answer = await state.provider.complete(messages, wishes, report.warnings)
    report.meta.update(
        provider=settings.provider_name, model=settings.model, finish_reason=answer.finish_reason, usage=answer.usage
    )
    if not answer.text:
        report.warnings.append("Empty response")
    parsed = findings.read_findings(answer.text, report.warnings) if wants_json and answer.text else None
    return Analysis(analysis=answer.text, parsed=parsed)


async def extract(state: State, image: bytes, shape: Shape, prompt: str | None) -> Any:
    """Data that fits the shape. A first answer that does not is shown its faults, once."""
    report = Report()
    wishes = Wishes(state.settings.max_tokens, state.settings.temperature, shape.formats())
    request = (
        f"{prompt or 'Extract the data from this image.'} Do not invent values. Answer with JSON alone, which fits"
        f" this JSON Schema: {json.dumps(shape.schema, ensure_ascii=False)}"
    )
    messages = conversation(request, await prepared([image], report))
    for _ in range(2):
        text = (await state.provider.complete(messages, wishes, report.warnings)).text
        try:
            value = json_in(text)
            if not (problems := shape.problems(value)):
                return value
        except ValueError as error:
            problems = str(error)
        messages += [
            {"role": "assistant", "content": text or "(nothing)"},
            {"role": "user", "content": f"That does not fit the schema: {problems}. Answer again with JSON alone."},
        ]
    advice = " ".join(dict.fromkeys(report.warnings)) or "Try a simpler schema or a stronger model."
    problem = f"The model's answer did not fit the schema, even after a repair: {problems}."
    raise ToolError("extraction_failed", f"{problem} {advice} Its answer was: {text[:500]}")
