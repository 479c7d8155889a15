"""Opens images. Worker processes load this module, so its imports are light."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, UnidentifiedImageError

from gateway_common.errors import ToolError
from gateway_common.pictures import MAX_PIXELS, Picture, portable

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")


def check_image(data: bytes, name: str) -> None:
    """Goes by the file's signature and header, whatever its name says."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            check_size(image, name)
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except (UnidentifiedImageError, OSError, ValueError):
        kinds = "PNG, JPEG, WebP, GIF, BMP or TIFF"
        raise ToolError("invalid_image", f"{name} is not a {kinds} image. Convert it to one.") from None


def check_size(image: Image.Image, name: str) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)


def _too_large(name: str) -> ToolError:
    return ToolError("too_large", f"{name} has over {MAX_PIXELS:,} pixels. Shrink or split it.")


@contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError, ValueError) as error:  # Pillow's decoders raise all three.
        raise ToolError("invalid_image", f"The image is damaged ({error}). Save it again.") from None


def for_a_model(data: bytes) -> Picture:
    with reporting_damage():
        return portable(data)
