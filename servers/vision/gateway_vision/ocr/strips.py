"""Makes a picture ready for OCR. Worker processes load this module, so its imports are light."""

import io
from collections.abc import Iterator

from PIL import Image, ImageSequence

from gateway_common.pictures import upright
from gateway_vision.decoding import check_size, reporting_damage

_STRIP_HEIGHT = 1900  # RapidOCR shrinks anything over 2,000 pixels, and Tesseract refuses 32,768.
_SEARCHED_ROWS = 300
_SCREEN_WIDTH = 2000


def strips(data: bytes) -> Iterator[Image.Image]:
    """The picture, or each page of a scan, in pieces that the engines take."""
    with reporting_damage(), Image.open(io.BytesIO(data)) as original:
        for page in ImageSequence.Iterator(original) if original.format == "TIFF" else [original]:
            check_size(page, "A page")
            yield from _cut(upright(page))


def _cut(image: Image.Image) -> Iterator[Image.Image]:
    """Along the plainest rows, so that no line of text is split."""
    limit = max(_STRIP_HEIGHT, image.width * 3 // 2) if image.width > _SCREEN_WIDTH else _STRIP_HEIGHT
    top = 0
    while image.height - top > limit:
        cut = min(range(top + limit, top + limit - _SEARCHED_ROWS, -1), key=lambda y: _detail(image, y))
        yield image.crop((0, top, image.width, cut))
        top = cut
    yield image.crop((0, top, image.width, image.height))


def enlarged_pngs(data: bytes) -> list[bytes]:
    """Tesseract is made for print at 300 dots an inch, and misreads the small letters of a screen."""
    encoded = []
    for strip in strips(data):
        scale = 2 if strip.width <= _SCREEN_WIDTH else 1
        buffer = io.BytesIO()
        grey = strip.convert("L").resize((strip.width * scale, strip.height * scale), Image.Resampling.LANCZOS)
        grey.save(buffer, "PNG", compress_level=1)
        encoded.append(buffer.getvalue())
    return encoded


def _detail(image: Image.Image, y: int) -> float:
    return image.crop((0, y, image.width, y + 1)).convert("L").entropy()
