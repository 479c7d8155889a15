"""Sends one chat completion, with the retries and changes of parameters that it takes."""

from dataclasses import replace

import anyio
import httpx

from gateway_common.errors import ToolError
from gateway_common.web.fetch import Fetcher, Response
from gateway_common.web.guard import parse_url
from gateway_common.web.politeness import retry_after
from gateway_vision.provider.dialect import Dialect, Json, Wishes
from gateway_vision.provider.replies import Answer, Complaint, read_answer, read_complaint
from gateway_vision.settings import Settings

_RETRIES = 2
_FIRST_PAUSE = 0.5
_PATH = "/chat/completions"


class Provider:
    def __init__(self, settings: Settings, fetcher: Fetcher) -> None:
        self._settings = settings
        self._fetcher = fetcher
        self._key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
        self._name = f"The {settings.provider_name}" if settings.provider_name.islower() else settings.provider_name
        self._dialect = Dialect()

    def endpoint(self) -> str:
        """Raises `needs_setup`, so call it before any work that only a provider would use."""
        if not (self._settings.base_url and self._settings.model):
            raise ToolError(
                "needs_setup",
                "No vision provider is set. Add base_url, model and, if the provider needs one, api_key to this"
                " server's config, or set VISION_BASE_URL, VISION_MODEL and VISION_API_KEY. Any OpenAI-style API will"
                " do, such as Ollama's at http://localhost:11434/v1. extract_text and screenshots need none.",
            )
        try:
            url = parse_url(self._settings.base_url)
        except ToolError:
            raise ToolError("invalid_config", "base_url must be an http(s) URL, which often ends in /v1.") from None
        return str(url.copy_with(path=url.path.rstrip("/").removesuffix(_PATH) + _PATH))

    async def complete(self, messages: list[Json], wishes: Wishes, warnings: list[str]) -> Answer:
        seconds = self._settings.timeout_ms / 1000
        with anyio.move_on_after(seconds):
            answer, sent = await self._negotiate(messages, wishes, anyio.current_time() + seconds)
            if answer.refusal:
                raise ToolError("provider_refused", f"The model refused: {answer.refusal}. Try another request.")
            if wishes.temperature is not None and "temperature" not in sent:
                warnings.append("The model does not take this temperature, so none was sent.")
            if answer.finish_reason == "length":
                what = "The answer was cut off at" if answer.text else "The model's hidden reasoning used up"
                warnings.append(f"{what} {wishes.max_tokens} tokens. Raise max_tokens.")
            return answer
        advice = "Try again, or raise timeout_ms in this server's config."
        raise ToolError("timeout", f"{self._name} took over {seconds:g} seconds. {advice}")

    async def _negotiate(self, messages: list[Json], wishes: Wishes, deadline: float) -> tuple[Answer, Json]:
        dialect = replace(self._dialect)  # Kept only if it leads to an answer.
        retries = 0
        while True:
            parameters = dialect.parameters(wishes)
            response = await self._post({"model": self._settings.model, "messages": messages, **parameters})
            if response.status == 200 and (answer := read_answer(response.body)):
                self._dialect = dialect
                return answer, parameters
            text = await response.text()
            complaint = read_complaint(text.replace(self._key, "***") if self._key else text)
            if response.status in (400, 422) and dialect.adapt(parameters, complaint):
                continue
            pause = _pause(response, complaint, retries)
            if pause is None or retries == _RETRIES or anyio.current_time() + pause >= deadline:
                raise self._failure(response.status, complaint, pause)
            retries += 1
            await anyio.sleep(pause)

    async def _post(self, body: Json) -> Response:
        url = self.endpoint()
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        seconds = self._settings.timeout_ms / 1000 + 1  # The deadline around all attempts comes first.
        try:
            return await self._fetcher.request(
                "POST", url, json=body, headers=headers, timeout=seconds, trusted=True, follow_redirects=False
            )
        except ToolError as error:
            if error.code == "invalid_arguments":
                raise ToolError("invalid_config", "api_key holds a character that cannot be sent. Check it.") from None
            reason = error.__cause__ if isinstance(error.__cause__, httpx.HTTPError) else error.code
            advice = "Check that it is running, and base_url in this server's config."
            raise ToolError("provider_error", f"{self._name} cannot be reached ({reason}). {advice}") from None

    def _failure(self, status: int, complaint: Complaint, pause: float | None) -> ToolError:
        said = f"{self._name} answered HTTP {status}: {complaint.message or 'no reason given'}."
        if status in (401, 403):
            return ToolError("needs_setup", f"{said} Check api_key (VISION_API_KEY) in this server's config.")
        if status == 429:
            advice = "Check your plan with the provider." if pause is None else f"Try again in {pause:.0f} seconds."
            return ToolError("rate_limited", f"{said} {advice}")
        advice = "Check base_url and model, which must take images." if pause is None else "Try again later."
        return ToolError("provider_error", f"{said} {advice}")


def _pause(response: Response, complaint: Complaint, retries: int) -> float | None:
    """The seconds to wait before trying again, or None where that would not help."""
    if complaint.code == "insufficient_quota" or not (response.status in (408, 409, 429) or response.status >= 500):
        return None
    if (milliseconds := retry_after(response.headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    asked = retry_after(response.headers.get("retry-after"))
    return _FIRST_PAUSE * 2.0**retries if asked is None else asked
