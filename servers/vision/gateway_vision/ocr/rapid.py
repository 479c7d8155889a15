"""OCR by RapidOCR, which the `ocr` extra installs. It runs in a worker process, which keeps its models loaded."""

import functools
import importlib
import importlib.util
from typing import Any

from PIL import Image

from gateway_vision.ocr.strips import strips

_SMALLEST_SIDE = 736


def is_installed() -> bool:
    return importlib.util.find_spec("rapidocr") is not None


def read_text(image: bytes) -> str:
    lines: list[str] = []
    for strip in strips(image):
        found = _engine()(_padded(strip))
        line_bottom = -1.0
        for text, corners in zip(found.txts, found.boxes, strict=True) if getattr(found, "txts", None) else ():
            heights = [float(y) for _, y in corners]
            if sum(heights) / len(heights) < line_bottom:
                lines[-1] += f" {text}"
            else:
                lines.append(text)
                line_bottom = max(heights)
    return "\n".join(lines)


def _padded(image: Image.Image) -> Image.Image:
    """RapidOCR enlarges a small picture until its words fall apart, and then reads some letters twice."""
    size = max(image.width, _SMALLEST_SIDE), max(image.height, _SMALLEST_SIDE)
    canvas = Image.new("RGB", size, image.getpixel((0, 0)))
    canvas.paste(image, ((canvas.width - image.width) // 2, (canvas.height - image.height) // 2))
    return canvas


@functools.cache
def _engine() -> Any:
    return importlib.import_module("rapidocr").RapidOCR(params={"Global.log_level": "error"})
