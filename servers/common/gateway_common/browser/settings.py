"""The settings of every server that uses a browser."""

import os
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field, SecretStr, field_validator

from gateway_common.config import Env
from gateway_common.web.settings import WebSettings

Brand = Literal["chromium", "chrome", "msedge", "firefox", "webkit"]

_PLAIN_USER_AGENT: str = WebSettings.model_fields["user_agent"].default


class Viewport(BaseModel, frozen=True):
    width: int = Field(default=1280, ge=100, le=4096)
    height: int = Field(default=720, ge=100, le=4096)


class BrowserSettings(WebSettings):
    browser: Annotated[Brand, Env("BROWSER")] = "chromium"
    executable_path: Annotated[str | None, Env("BROWSER_EXECUTABLE_PATH")] = None
    cdp_url: SecretStr | None = None
    headless: Annotated[bool, Env("HEADLESS")] = True
    sandbox: bool | None = None
    viewport: Viewport = Viewport()
    user_agent: Annotated[str, Env("USER_AGENT")] = _PLAIN_USER_AGENT
    browser_timeout_s: Annotated[float, Env("BROWSER_TIMEOUT_S"), Field(gt=0)] = 30
    navigation_timeout_s: Annotated[float, Env("NAVIGATION_TIMEOUT_S"), Field(gt=0)] = 30

    @field_validator("browser", mode="before")
    @classmethod
    def _known_brand(cls, value: Any) -> Any:
        name = str(value).strip().lower()
        if name == "edge":
            return "msedge"
        # Desktops and editors set BROWSER too, to the program that opens links.
        return "chromium" if name not in get_args(Brand) and value == os.environ.get("BROWSER") else name

    @property
    def engine(self) -> str:
        return self.browser if self.browser in ("firefox", "webkit") else "chromium"

    @property
    def browser_user_agent(self) -> str | None:
        """None leaves the browser its own, since sites choose their markup by it."""
        return None if self.user_agent == _PLAIN_USER_AGENT else self.user_agent
