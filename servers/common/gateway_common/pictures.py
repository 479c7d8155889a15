"""Fits a picture to what model APIs take. A server that imports this must depend on Pillow."""

import io
from dataclasses import dataclass

from PIL import Image, ImageOps

MAX_PIXELS = 60_000_000
"""The most that is captured or decoded."""

# The strictest of the common APIs: 8,000 pixels a side, and 5 MB once in base64.
MAX_SIDE = 8000
MAX_BYTES = 3_700_000
_PORTABLE = {"PNG": "image/png", "JPEG": "image/jpeg", "WEBP": "image/webp"}
_ORIENTATION = 0x0112


@dataclass(frozen=True)
class Picture:
    data: bytes
    mime_type: str
    width: int
    height: int
    shrunk: bool = False


def png_size(png: bytes) -> tuple[int, int]:
    return int.from_bytes(png[16:20]), int.from_bytes(png[20:24])


def upright(image: Image.Image) -> Image.Image:
    """The first frame as a viewer shows it: turned as the camera was held, in 8-bit RGB, on a plain background."""
    turned = ImageOps.exif_transpose(image)
    if turned.mode.startswith("I"):  # Pillow would clip 16 bits to white.
        turned = turned.convert("I").point(lambda value: value * (1 / 256))
    if not turned.has_transparency_data:
        return turned.convert("RGB")
    layer = turned.convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer).convert("RGB")
    if on_white.getextrema() != ((255, 255),) * 3:
        return on_white
    return Image.alpha_composite(Image.new("RGBA", layer.size, "black"), layer).convert("RGB")  # White lettering.


def portable(data: bytes) -> Picture:
    """The same bytes where every API takes them as they are, else a PNG or JPEG that is small enough."""
    with Image.open(io.BytesIO(data)) as original:
        original.load()
        is_plain = original.mode in ("RGB", "L") and original.getexif().get(_ORIENTATION, 1) == 1
        fits = max(original.size) <= MAX_SIDE and len(data) <= MAX_BYTES
        if is_plain and fits and original.format in _PORTABLE and not getattr(original, "is_animated", False):
            return Picture(data, _PORTABLE[original.format], *original.size)
        formats = ("JPEG",) if original.format in ("JPEG", "MPO") else ("PNG", "JPEG")
        image = upright(original)
    full_size, side = image.size, MAX_SIDE
    while True:
        image.thumbnail((side, side))
        for kind in formats:
            encoded = io.BytesIO()
            image.save(encoded, kind, quality=90)
            if encoded.tell() <= MAX_BYTES:
                return Picture(encoded.getvalue(), _PORTABLE[kind], *image.size, shrunk=image.size != full_size)
        side = max(image.size) * 2 // 3
