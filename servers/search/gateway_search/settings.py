"""The server's settings."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, SecretStr

from gateway_common.browser import BrowserSettings
from gateway_common.config import Env
from gateway_common.documents.reader import DocumentSettings
from gateway_common.errors import ToolError
from gateway_common.web.guard import parse_url

EngineName = Literal["duckduckgo", "bing", "searxng", "brave", "google"]

_KEYLESS: tuple[EngineName, ...] = ("duckduckgo", "bing")


def _http_url(url: str) -> str:
    try:
        return str(parse_url(url))
    except ToolError:
        raise ValueError("it must be an http(s) URL") from None


class EngineSettings(BaseModel, frozen=True, str_strip_whitespace=True):
    enabled: bool = True
    base_url: Annotated[str, AfterValidator(_http_url)] | None = None
    api_key: SecretStr | None = None
    search_engine_id: str | None = None
    delay: float | None = Field(default=None, ge=0)
    render: Literal["auto", "browser", "http"] = "auto"


class Settings(BrowserSettings, DocumentSettings):
    engines: dict[EngineName, EngineSettings] = Field(default_factory=dict)
    engine_order: list[EngineName] = Field(default_factory=list)
    cooldown_s: float = Field(default=900, ge=0)
    navigation_timeout_s: Annotated[float, Env("NAVIGATION_TIMEOUT_S"), Field(gt=0)] = 15

    def of(self, name: EngineName) -> EngineSettings:
        return self.engines.get(name) or EngineSettings()

    def default_order(self) -> list[EngineName]:
        """Those that the user configured, then the keyless ones. Bing follows DuckDuckGo wherever they tie."""
        own = [name for name in self.engines if name not in _KEYLESS]
        usual = [*own, *sorted(_KEYLESS, key=lambda name: name not in self.engines)]
        return [name for name in self.engine_order or usual if self.of(name).enabled]
