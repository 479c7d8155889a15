"""Documents as real programs and libraries write them."""

import io
import subprocess
import zipfile

from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from tests.support.programs import require

PRICE_LIST = """---
title: Price list
---
# Kettles

The model for Łódź holds 10^6^ drops.

| Name | Price |
|---|---|
| Kettle | 24.50 |
| Mug | 6.00 |

# Returns

Keep the receipt.
"""


def by_pandoc(kind, markdown=PRICE_LIST):
    command = [require("pandoc", "install the package pandoc"), "--standalone", "--to", kind, "--output", "-"]
    return subprocess.run(command, input=markdown.encode(), capture_output=True, check=True).stdout


def by_libreoffice(data, kind, new_kind, folder):
    (source := folder / f"source.{kind}").write_bytes(data)
    program, profile = require("soffice", "install LibreOffice"), (folder / "profile").as_uri()
    command = [program, f"-env:UserInstallation={profile}", "--headless", "--convert-to", new_kind, source]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return source.with_suffix(f".{new_kind}").read_bytes()


def by_reportlab(*pages, **options):
    """A page is its lines of text, or a function that draws on the canvas."""
    canvas = Canvas(saved := io.BytesIO(), pagesize=(600, 800), **options)
    for page in pages:
        if callable(page):
            page(canvas)
        else:
            for number, line in enumerate(page.splitlines()):
                canvas.drawString(50, 700 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return saved.getvalue()


def scan(text, turn=0, stamp=""):
    """A page for `by_reportlab` that has only a picture of its text."""
    import pypdfium2

    with pypdfium2.PdfDocument(by_reportlab(text)) as printed:
        picture = printed[0].render(scale=2.5, grayscale=True).to_pil().rotate(turn)

    def draw(canvas):
        canvas.drawImage(ImageReader(picture), 0, 0, 600, 800)
        canvas.drawString(50, 20, stamp)

    return draw


def with_part(data, name, change):
    """The archive with one part changed, or left out if `change` gives None."""
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        assert name in old.namelist()
        for each in old.namelist():
            if (content := change(old.read(each)) if each == name else old.read(each)) is not None:
                new.writestr(each, content)
    return saved.getvalue()
