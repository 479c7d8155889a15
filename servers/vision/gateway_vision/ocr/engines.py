"""Chooses between the two engines."""

import anyio

from gateway_common.cpu import run_cpu
from gateway_common.errors import ToolError
from gateway_common.tesseract import Tesseract
from gateway_vision.ocr import rapid
from gateway_vision.ocr.strips import enlarged_pngs
from gateway_vision.settings import OcrEngine

MAX_SECONDS = 100
_RAPID_LANGUAGES = {"eng", "chi_sim"}
_ADD_THE_EXTRA = (
    'add "extras": ["ocr"] to this server\'s entry in the config. That needs Python 3.14 or older (3.13 on macOS), '
    "and does not work for Windows on Arm; Tesseract does"
)


async def read_text(image: bytes, lang: str, engine: OcrEngine, tesseract_path: str | None) -> str:
    if engine == "auto":  # Whoever installed the extra wants it used, for the languages that it is known to read.
        engine = "rapidocr" if rapid.is_installed() and set(lang.split("+")) <= _RAPID_LANGUAGES else "tesseract"
    if engine == "rapidocr":
        if not rapid.is_installed():
            raise ToolError("needs_setup", f"RapidOCR is not installed. To install it, {_ADD_THE_EXTRA}.")
        return await run_cpu(rapid.read_text, image, seconds=MAX_SECONDS)
    with anyio.move_on_after(MAX_SECONDS):
        tesseract = await Tesseract.find(tesseract_path, lang, f", or for RapidOCR {_ADD_THE_EXTRA}")
        return "\n".join(filter(None, [await tesseract.read(png) for png in await run_cpu(enlarged_pngs, image)]))
    raise ToolError("timeout", f"Reading the image took over {MAX_SECONDS} seconds. Try a part of it.")
