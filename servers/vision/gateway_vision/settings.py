"""The server's settings."""

from typing import Annotated, Literal

from pydantic import Field, SecretStr

from gateway_common.browser import BrowserSettings, Viewport
from gateway_common.config import CommaList, Env
from gateway_common.screenshots import ScreenshotSettings

OcrEngine = Literal["auto", "tesseract", "rapidocr"]


class Settings(BrowserSettings, ScreenshotSettings):
    api_key: Annotated[SecretStr | None, Env("VISION_API_KEY")] = None
    base_url: Annotated[str | None, Env("VISION_BASE_URL")] = None
    model: Annotated[str | None, Env("VISION_MODEL")] = None
    provider_name: Annotated[str, Env("VISION_PROVIDER_NAME")] = "vision provider"
    temperature: Annotated[float | None, Env("VISION_TEMPERATURE"), Field(ge=0, le=2)] = None
    max_tokens: Annotated[int, Env("VISION_MAX_TOKENS"), Field(ge=1)] = 2000
    timeout_ms: Annotated[int, Env("VISION_TIMEOUT_MS"), Field(ge=1)] = 60_000

    max_images_per_request: Annotated[int, Env("MAX_IMAGES_PER_REQUEST"), Field(ge=1)] = 8
    max_image_bytes: Annotated[int, Env("MAX_IMAGE_BYTES"), Field(ge=1)] = 10_485_760
    allowed_image_dirs: Annotated[CommaList, Env("ALLOWED_IMAGE_DIRS")] = Field(default_factory=list)

    viewport: Viewport = Viewport(width=1440, height=900)
    allow_ip_urls: bool = False

    ocr_engine: OcrEngine = "auto"
    tesseract_path: str | None = None
