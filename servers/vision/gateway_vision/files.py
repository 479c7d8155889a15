"""Reads an image file that a caller names, if the caller may."""

import tempfile
from pathlib import Path

from gateway_common.errors import ToolError
from gateway_common.filenames import local_path
from gateway_common.screenshots import belongs_to_another, is_own_screenshot
from gateway_vision.decoding import check_image
from gateway_vision.settings import Settings


def read_image(given: str, settings: Settings, caller: str | None) -> bytes:
    path = _resolved(given)
    if belongs_to_another(path, caller):
        raise ToolError("forbidden", f"{given} is not a screenshot of yours. Take your own.")
    is_own = is_own_screenshot(path, caller)
    if not is_own and not any(path.is_relative_to(folder) for folder in _allowed_folders(settings)):
        folders = ", ".join(map(str, _allowed_folders(settings)))
        advice = "Move it there, or add its folder to allowed_image_dirs in this server's config."
        raise ToolError("forbidden", f"{given} is outside the folders for images ({folders}). {advice}")
    try:
        if not path.is_file():
            raise ToolError("not_found", f"There is no file at {path}. Check the path.")
        if not is_own and path.stat().st_size > settings.max_image_bytes:
            advice = "Shrink it, or raise max_image_bytes in this server's config."
            raise ToolError("too_large", f"{path.name} is over {settings.max_image_bytes:,} bytes. {advice}")
        data = path.read_bytes()
    except OSError as error:
        raise ToolError("not_found", f"{path} cannot be read: {error.strerror}. Check the path.") from error
    check_image(data, path.name)
    return data


def _resolved(given: str) -> Path:
    if given.strip(" \"'").lower().startswith(("http://", "https://", "data:")):
        raise ToolError("invalid_arguments", "image_path must be a local file. For a URL, capture a screenshot first.")
    try:
        return local_path(given)
    except (OSError, RuntimeError, ValueError) as error:
        raise ToolError("invalid_arguments", f"image_path cannot be used: {error}. Check it.") from None


def _allowed_folders(settings: Settings) -> list[Path]:
    if settings.allowed_image_dirs:
        return [Path(folder).expanduser().resolve() for folder in settings.allowed_image_dirs]
    working = Path.cwd().resolve()  # Desktop clients start servers at the root, which is nobody's project.
    return [*([working] if working.parents else []), Path(tempfile.gettempdir()).resolve()]
