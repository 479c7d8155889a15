"""Tools for image files."""

from typing import Annotated, Any

import anyio.to_thread
from pydantic import Field

from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset
from gateway_vision.analysis import Analysis, Question, analyse, extract
from gateway_vision.envelope import Envelope, Report, reporting
from gateway_vision.files import read_image
from gateway_vision.ocr.engines import read_text
from gateway_vision.settings import OcrEngine
from gateway_vision.shapes import Shape
from gateway_vision.state import State
from gateway_vision.tools.arguments import Format, MaxTokens, Prompt, Temperature

tools = Toolset("vision")

ImagePath = Annotated[str, Field(min_length=1), "The path or file:// URL of a local image, such as a screenshot's."]

_DESCRIBE = "Describe this image: its subject, its layout and any text in it."


class ImageAnalysis(Analysis):
    image_paths: list[str]


@tools.tool(
    read_only=True,
    idempotent=False,  # Asking a model again costs money, and may get another answer.
    open_world=True,
    time_ms=5000,
    requires_auth=True,
    examples=[
        Example(
            {"image_path": "/tmp/label.png", "prompt": "What is shown?"},
            {"ok": True, "data": {"analysis": "A price label for a blue widget."}, "warnings": []},
        )
    ],
)
async def analyze_image(
    call: Call[State],
    image_path: Annotated[str | list[str], "The path or file:// URL of a local image, or several to compare."],
    prompt: Prompt = _DESCRIBE,
    response_format: Format = "text",
    max_tokens: MaxTokens = None,
    temperature: Temperature = None,
) -> Envelope[ImageAnalysis]:
    """Ask a vision model about local image files: a screenshot, mockup, diagram, chart or photograph. Sends the images
    and the prompt to the configured provider."""
    with reporting() as report:
        paths = [image_path] if isinstance(image_path, str) else image_path
        if not 1 <= len(paths) <= (limit := call.state.settings.max_images_per_request):
            advice = "Change the list, or max_images_per_request in this server's config."
            raise ToolError("invalid_arguments", f"A request takes 1 to {limit} images, not {len(paths)}. {advice}")
        call.state.provider.endpoint()
        images = [await _read(call, path) for path in paths]
        found = await analyse(call.state, images, Question(prompt, response_format, max_tokens, temperature), report)
        return report.around(ImageAnalysis(**found, image_paths=paths))


@tools.tool(
    read_only=True,
    idempotent=False,
    open_world=True,
    time_ms=5000,
    requires_auth=True,
    examples=[Example({"image_path": "/tmp/label.png"}, "A price label for a blue widget.")],
)
async def describe_image(
    call: Call[State], image_path: ImagePath, prompt: Prompt = _DESCRIBE, max_tokens: MaxTokens = None
) -> str:
    """Get a description or caption of a picture in plain words. Sends the image to the configured vision provider."""
    call.state.provider.endpoint()
    report = Report()
    found = await analyse(call.state, [await _read(call, image_path)], Question(prompt, "text", max_tokens), report)
    if not found["analysis"]:
        raise ToolError("provider_error", f"The model gave no description. {' '.join(report.warnings)}.")
    is_cut_off = report.meta["finish_reason"] == "length"
    return found["analysis"] + (" [Cut off here. Raise max_tokens for the rest.]" if is_cut_off else "")


@tools.tool(
    read_only=True,
    idempotent=False,
    open_world=True,
    time_ms=5000,
    requires_auth=True,
    examples=[
        Example(
            {"image_path": "/tmp/label.png", "schema": {"name": "string", "price": "number"}},
            {"name": "Blue widget", "price": 49.99},
        )
    ],
)
async def extract_structured(
    call: Call[State],
    image_path: ImagePath,
    schema: Annotated[dict[str, Any], 'A JSON Schema, or field names with types, as in {"price": "number"}.'],
    prompt: Annotated[str | None, "What to extract, where the schema does not say."] = None,
) -> Any:
    """Extract data from an image, such as a receipt, an invoice or a product photo, as JSON that is checked against
    your schema. Sends the image to the configured vision provider."""
    shape = Shape(schema)
    call.state.provider.endpoint()
    return await extract(call.state, await _read(call, image_path), shape, prompt)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=1000,
    cpu_intensive=True,
    examples=[Example({"image_path": "/tmp/label.png"}, "Blue widget $49.99")],
)
async def extract_text(
    call: Call[State],
    image_path: ImagePath,
    lang: Annotated[str, "A Tesseract language code, or several as in eng+deu."] = "eng",
    engine: Annotated[OcrEngine | None, "Default: RapidOCR if it is installed, else Tesseract."] = None,
) -> str:
    """Read the text in an image, a scan or a screenshot by OCR. Runs on this machine, and needs no provider."""
    settings = call.state.settings
    return await read_text(await _read(call, image_path), lang, engine or settings.ocr_engine, settings.tesseract_path)


async def _read(call: Call[State], path: str) -> bytes:
    return await anyio.to_thread.run_sync(read_image, path, call.state.settings, call.caller)
