"""Stand-ins for providers, which refuse what the real ones are documented or reported to refuse."""

import base64
import io
import json

from PIL import Image, ImageDraw, ImageFont

from tests.servers.support.site import Reply

PATH = "/v1/chat/completions"
KEY = "sk-not-a-real-key"


def settings_for(site):
    return {"base_url": f"{site.origin}/v1", "model": "eye-1", "api_key": KEY}


def says(content, finish="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    return json.dumps({"choices": [choice], "usage": {"total_tokens": 12, "prompt_tokens_details": {}}})


def refuses(message, status=400, headers=None, **error):
    return Reply(json.dumps({"error": {"message": message, **error}}), status, headers or {})


def bodies(site):
    return [json.loads(request.body) for request in site.requests if request.path == PATH]


def pictures_in(body):
    urls = [part["image_url"]["url"] for part in body["messages"][1]["content"] if part["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(";base64,")[2]))) for url in urls]


def words_in(body):
    return body["messages"][1]["content"][-1]["text"]


def openai_reasoning(body):
    if "max_tokens" in body:
        message = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
        return refuses(message, param="max_tokens", code="unsupported_parameter")
    if body.get("temperature", 1) != 1:
        return refuses("Unsupported value: only the default is supported.", param="temperature")
    return None


def anthropic(body):
    if "temperature" in body:
        return refuses("`temperature` is deprecated for this model.")
    wanted = body.get("response_format")
    if wanted and not (wanted.get("json_schema", {}).get("strict") and "minimum" not in json.dumps(wanted)):
        return refuses("response_format.type: Input should be 'json_schema'")
    return None


def gemini(body):
    error = {"code": 400, "message": 'Unknown name at "response_schema"', "status": "INVALID_ARGUMENT"}
    return Reply(json.dumps([{"error": error}]), 400) if "response_format" in body else None


def label(text="Blue widget $49.99", *, mode="RGB", ink="black", paper="white", size=(520, 90)):
    image = Image.new(mode, size, paper)
    ImageDraw.Draw(image).text((20, 20), text, fill=ink, font=ImageFont.load_default(40))
    return image
