import random
from pathlib import Path

import pytest
from PIL import Image

from tests.servers.support.client import connect
from tests.servers.vision.provider import bodies, label, pictures_in
from tests.support.programs import require

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


def sideways(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    label().rotate(90, expand=True).save(path, "JPEG", exif=exif)


SAVED = {
    "plain": lambda path: label().save(path, "PNG"),
    "phone photo": sideways,
    "transparent": lambda path: label(mode="RGBA", paper=(0, 0, 0, 0)).save(path, "PNG"),
    "white on transparent": lambda path: label(mode="RGBA", ink="white", paper=(0, 0, 0, 0)).save(path, "PNG"),
    "dark": lambda path: label(ink="white", paper="navy").save(path, "WEBP"),
    "print": lambda path: label().convert("CMYK").save(path, "JPEG"),
    "16 bits": lambda path: (
        label().convert("I").point(lambda value: value * 200 + 9000).convert("I;16").save(path, "TIFF")
    ),
    "palette": lambda path: label().save(path, "GIF"),
    "bitmap": lambda path: label().save(path, "BMP"),
}


@pytest.fixture
def tesseract():
    return require("tesseract", "install the package tesseract-ocr")


@pytest.mark.parametrize("kind", SAVED)
async def test_an_image_reads_the_same_however_it_was_saved(vision, provider, tmp_path, tesseract, kind):
    path = tmp_path / "prix été.png"
    SAVED[kind](path)
    assert await vision.call("extract_text", image_path=path.as_uri()) == "Blue widget $49.99"
    await vision.call("describe_image", image_path=f'"{path}"')
    [sent] = pictures_in(bodies(provider)[0])
    assert (sent.format in ("PNG", "JPEG", "WEBP"), sent.mode, sent.size) == (True, "RGB", (520, 90))


async def test_no_line_of_a_tall_image_is_lost_or_split(vision, tmp_path, tesseract):
    lines = [f"Order {number}" for number in range(1000, 1050)]
    tall = Image.new("RGB", (300, 81 * len(lines)))
    for index, line in enumerate(lines):
        tall.paste(label(line), (0, 81 * index))
    tall.save(tmp_path / "tall.png")
    text = await vision.call("extract_text", image_path=str(tmp_path / "tall.png"))
    assert [line for line in text.splitlines() if line] == lines


async def test_every_page_of_a_scan_is_read(vision, tmp_path, tesseract):
    label("Page one").save(tmp_path / "scan.tif", save_all=True, append_images=[label("Page two")])
    assert await vision.call("extract_text", image_path=str(tmp_path / "scan.tif")) == "Page one\nPage two"


async def test_ocr_says_what_is_missing(vision, picture, tesseract, tmp_path):
    Image.new("RGB", (200, 200), "white").save(tmp_path / "blank.png")
    assert await vision.call("extract_text", image_path=str(tmp_path / "blank.png")) == ""
    assert "no language 'xyz'. Use one of " in await vision.failure("extract_text", image_path=picture, lang="eng+xyz")
    assert (await vision.failure("extract_text", image_path=picture, lang="-c x")).startswith("invalid_arguments")
    assert '"extras": ["ocr"]' in await vision.failure("extract_text", image_path=picture, engine="rapidocr")


async def test_a_bad_file_is_refused_before_any_request(vision, provider, picture, tmp_path):
    (tmp_path / "notes.png").write_text("Not a picture")
    (tmp_path / "cut.png").write_bytes(Path(picture).read_bytes()[:300])
    (tmp_path / "link.png").symlink_to(__file__)
    Image.new("1", (9000, 9000)).save(tmp_path / "vast.png")
    for path, failure in {
        "missing.png": "not_found: ",
        ".": "not_found: ",
        "notes.png": "invalid_image: notes.png is not a PNG",
        "cut.png": "invalid_image: The image is damaged",
        "vast.png": "too_large: ",
        "link.png": "forbidden: ",
        "../../outside.png": "forbidden: ",
    }.items():
        assert (await vision.failure("analyze_image", image_path=str(tmp_path / path))).startswith(failure)
    assert "1 to 8 images, not 9" in await vision.failure("analyze_image", image_path=[picture] * 9)
    assert not provider.requests


async def test_the_limits_and_the_program_can_be_set(picture, tmp_path):
    Image.frombytes("L", (300, 300), random.Random(1).randbytes(90_000)).save(tmp_path / "noise.png")
    env = {"MAX_IMAGE_BYTES": "50000", "ALLOWED_IMAGE_DIRS": f"elsewhere, {tmp_path}"}
    async with connect("gateway_vision", {"tesseract_path": "no-such-program"}, env=env) as vision:
        assert "over 50,000 bytes" in await vision.failure("extract_text", image_path=str(tmp_path / "noise.png"))
        assert "needs_setup: Tesseract was not found" in await vision.failure("extract_text", image_path=picture)
