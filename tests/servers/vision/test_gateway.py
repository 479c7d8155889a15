import os

import pytest

from gateway.settings.manifests import manifests
from gateway_vision.settings import Settings
from tests.servers.support.browser import LOCAL, require_chromium
from tests.servers.vision.provider import PATH, label, says, settings_for
from tests.servers.vision.ruler import rows_seen, ruler
from tests.support.client import text, value
from tests.support.programs import require

PRODUCT = """<body style="font: 16px sans-serif; margin: 40px"><h1>Blue widget</h1>
<p>A sturdy widget for everyday use.</p><p id=price style="font-size: 40px; color: #b12704">$49.99</p>"""


def test_the_manifest_passes_on_every_variable():
    assert set(Settings.variables()) <= set(manifests()["vision"].env)


@pytest.mark.slow
def test_an_installed_server_captures_a_long_page_and_reads_a_price(world, site):
    require_chromium()
    require("tesseract", "install the package tesseract-ocr")
    world.env["SCREENSHOT_OUTPUT_DIR"] = str(world.folder / "screenshots")
    servers = {
        "vision": {"use": "vision", "config": LOCAL},
        "ocr": {"command": "python", "args": ["-m", "mcp_ocr"], "config": {"allowed_image_dirs": "elsewhere"}},
        "image-analysis": {"use": "image-analysis", "config": settings_for(site)},
        "browser": {"use": "browser", "config": LOCAL},
    }
    client = world.configure(servers, autoDownload=True).connect()

    order = {"url": site.add("/long", ruler(20_000)), "screenshot_mode": "sections", "wait_until": "load"}
    starts, screenshots = [0], []
    while starts[-1] is not None:
        data = value(client.call("vision.capture_page_screenshot", {**order, "start_y": starts[-1]}))["data"]
        assert data["remaining_pixels"] == data["document_height"] - data["last_captured_bottom"]
        starts.append(data["next_start_y"])
        screenshots += data["screenshots"]
    assert starts == [0, 6240, 12480, 18720, None]
    assert rows_seen(screenshots) == set(range(20_000))

    value(client.call("browser.navigate", {"url": site.add("/product", PRODUCT)}))
    image = {"image_path": value(client.call("browser.screenshot"))["path"]}
    assert "$49.99" in value(client.call("ocr.extract_text", image))["result"].splitlines()
    site.add(PATH, says('{"price": 49.99}'))
    extracted = client.call("image-analysis.extract_structured", {**image, "schema": {"price": "number"}})
    assert value(extracted) == {"price": 49.99}
    assert text(client.call("vision.describe_image", image)).startswith("needs_setup: ")


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("TEST_RAPIDOCR"), reason="installs 400 MB; set TEST_RAPIDOCR=1")
def test_the_ocr_extra_reads_without_tesseract(world):
    label("Blue widget      $49.99").save(world.folder / "label.png")
    label("").save(world.folder / "blank.png")
    entry = {"use": "ocr", "extras": ["ocr"], "config": {"tesseract_path": "no-such-program"}}
    client = world.configure({"ocr": entry}, autoDownload=True).connect()
    assert value(client.call("ocr.extract_text", {"image_path": "label.png"})) == {"result": "Blue widget $49.99"}
    assert value(client.call("ocr.extract_text", {"image_path": "blank.png"})) == {"result": ""}


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.skipif(not os.environ.get("TEST_VISION_URL"), reason="needs a real model; see docs/servers/vision.md")
def test_a_real_model_reads_a_price_from_a_page(world, site):
    require_chromium()
    model = {"base_url": os.environ["TEST_VISION_URL"], "model": os.environ["TEST_VISION_MODEL"], "max_tokens": 40}
    config = {**LOCAL, **model, "timeout_ms": 200_000, "screenshot_output_dir": str(world.folder)}
    client = world.configure({"vision": {"use": "vision", "config": config}}, autoDownload=True).connect()
    page = {"url": site.add("/", PRODUCT), "viewport": {"width": 500, "height": 400}, "include_page_context": False}
    question = {"prompt": "What is the price?"}

    data = value(client.call("vision.analyze_page_screenshot", {**page, **question}))["data"]
    assert "49.99" in data["analysis"]

    image = {"image_path": data["screenshots"][0]["path"], "response_format": "json_object"}
    parsed = value(client.call("vision.analyze_image", {**image, **question}))["data"]["parsed"]
    assert list(parsed) == ["summary", "observations", "interpretations", "uncertainty"]
    assert parsed["summary"]
