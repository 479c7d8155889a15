import base64
import datetime
import io
import random
import unicodedata
import zipfile

import docx
import pytest
import xlsxwriter
from msoffcrypto.format.ooxml import OOXMLFile
from PIL import Image
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from tests.servers.support.client import connect
from tests.servers.support.documents import by_libreoffice, by_pandoc, by_reportlab, scan, with_part
from tests.support.programs import require

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

LETTER = "\n".join(
    f"Order {number} left the warehouse on Monday, and should reach you within a week." for number in range(4100, 4106)
)


def given(data):
    return {"base64": base64.b64encode(data).decode()}


async def read(parsing, data, **options):
    return await parsing.call("extract_document", **given(data), **options)


def workbook(fill=lambda book, sheet: None):
    with xlsxwriter.Workbook(saved := io.BytesIO()) as book:
        sheet = book.add_worksheet("Stock")
        sheet.write_row(0, 0, ["sku", "price", "day"])
        sheet.write_row(1, 0, ["007", 19.9])
        sheet.write(1, 2, datetime.date(2026, 3, 4), book.add_format({"num_format": "yyyy-mm-dd"}))
        book.add_worksheet("Shops").write_row(0, 0, ["Łódź", "open"])
        fill(book, sheet)
    return saved.getvalue()


def word(fill=lambda document: None):
    document = docx.Document()
    document.add_paragraph("The body")
    fill(document)
    document.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize("kind", ["docx", "odt", "pptx", "epub"])
async def test_a_document_becomes_markdown(parsing, site, kind):
    found = await parsing.call("extract_document", url=site.add("/download", by_pandoc(kind)))
    assert (found["format"], found["title"], found["warnings"]) == (kind, "Price list", [])
    for piece in ("# Kettles\n", "Łódź holds 10^6 drops", "| Kettle | 24.50 |\n| Mug | 6.00 |", "Keep the receipt."):
        assert piece in found["markdown"]


@pytest.mark.parametrize(
    ("kind", "new_kind"),
    [
        ("odt", "docx"),
        ("docx", "doc"),
        ("docx", "rtf"),
        ("docx", "pdf"),
        ("pptx", "odp"),
        ("pptx", "ppt"),
        ("xlsx", "ods"),
        ("xlsx", "xls"),
    ],
)
async def test_what_libreoffice_saves(parsing, tmp_path, kind, new_kind):
    source = workbook() if kind == "xlsx" else by_pandoc(kind)
    found = await read(parsing, by_libreoffice(source, kind, new_kind, tmp_path))
    assert (found["format"], found["warnings"]) == (new_kind, [])
    for piece in ["Łódź", "| 007 | 19.9 | 2026-03-04 |"] if kind == "xlsx" else ["Łódź", "24.50", "Keep the receipt."]:
        assert piece in found["markdown"]


async def test_a_workbook_gives_each_sheet_and_nothing_is_hidden(parsing):
    def fill(book, sheet):
        sheet.write_row(2, 0, ["filtered", 1])
        sheet.set_row(2, options={"hidden": True})
        sheet.write_formula(3, 1, "=B2*2", value="")
        sheet.write_rich_string(3, 0, "10", book.add_format({"font_script": 1}), "-3")
        sheet.write_comment(1, 1, "Ask Sales")
        book.get_worksheet_by_name("Shops").hide()

    assert (await read(parsing, workbook()))["warnings"] == []
    found = await read(parsing, workbook(fill))
    for piece in ("## Stock", "| 007 | 19.9 | 2026-03-04 |", "| filtered | 1 |", "10^-3", "Łódź", "Ask Sales"):
        assert piece in found["markdown"]
    hidden, formulas = found["warnings"]
    assert ("hides" in hidden, "never calculated" in formulas) == (True, True)


async def test_what_stands_beside_a_word_documents_body(parsing):
    def fill(document):
        document.sections[0].header.paragraphs[0].text = "Invoice 4711"
        document.add_comment(document.paragraphs[0].runs, text="Too vague")
        Image.new("RGB", (9, 9)).save(picture := io.BytesIO(), "PNG")
        document.add_picture(picture)

    found = await read(parsing, word(fill))
    assert found["markdown"] == "The body\n\n## Headers and footers\n\nInvoice 4711\n\n## Comments\n\nToo vague"
    assert [warning[:24] for warning in found["warnings"]] == ["Text inside pictures (1)"]


async def test_a_cut_result_says_how_to_go_on(parsing):
    first = await read(parsing, word(), max_chars=5)
    assert first["warnings"] == ["The Markdown was cut at 5 of 8 characters. Go on with offset=5."]
    rest = await read(parsing, word(), offset=first["next_offset"])
    assert (first["markdown"] + rest["markdown"], rest["next_offset"], rest["warnings"]) == ("The body", None, [])


@pytest.mark.parametrize(
    ("kind", "part", "change"),
    [
        ("pptx", "ppt/slides/slide2.xml", lambda xml: xml[:300]),
        ("pptx", "ppt/slides/slide2.xml", lambda xml: None),
        ("epub", "EPUB/text/ch001.xhtml", lambda xml: None),
        ("epub", "EPUB/text/ch001.xhtml", lambda xml: xml[:300]),
    ],
)
async def test_a_lost_slide_or_chapter_is_told(parsing, kind, part, change):
    found = await read(parsing, with_part(by_pandoc(kind), part, change))
    assert "Keep the receipt." in found["markdown"]
    assert found["warnings"] == [f"The document is damaged, and may lack the text of {part}. Get it again."]


def locked_word():
    OOXMLFile(io.BytesIO(word())).encrypt("secret", saved := io.BytesIO())
    return saved.getvalue()


def plain_archive():
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("a.pdf", by_reportlab("Inside"))
    return saved.getvalue()


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: b"<p>Log in first", "not_document"),
        (plain_archive, "not_document"),
        (lambda: word()[:5000], "damaged_document"),
        (lambda: with_part(word(), "word/document.xml", lambda xml: xml[:200]), "damaged_document"),
        (lambda: by_reportlab("a")[:200], "damaged_document"),
        (locked_word, "password_required"),
        (lambda: by_reportlab("a", encrypt="secret"), "password_required"),
        pytest.param(lambda: by_reportlab(*[""] * 2001), "too_large", marks=pytest.mark.slow),
        pytest.param(
            lambda: with_part(word(), "word/styles.xml", lambda _: b" " * 200_000_001),
            "too_large",
            marks=pytest.mark.slow,
        ),
    ],
)
async def test_what_cannot_be_read_has_a_code(parsing, make, code):
    assert (await parsing.failure("extract_document", **given(make()))).startswith(f"{code}: ")


async def test_random_damage_gives_text_or_a_code(parsing):
    chance = random.Random(3)
    for whole in (workbook(), by_reportlab(LETTER, invariant=True)):
        for _ in range(15):
            data, at = bytearray(whole), chance.randrange(len(whole))
            data[at : at + 20] = chance.randbytes(chance.choice([0, 20]))
            found = (await parsing.result("extract_document", given(data))).structured_content
            assert (
                found.get("markdown") or found.get("warnings") or found["error"] in ("damaged_document", "not_document")
            )


async def test_a_pdf_gets_its_headings_and_tables(parsing):
    styles, rows = getSampleStyleSheet(), [["Name", "Price", "Stock"], ["Kettle", "24.50", "3"], ["Mug", "6.00", "12"]]
    table = Table(rows, style=[("GRID", (0, 0), (-1, -1), 1, "black")], spaceBefore=30)
    SimpleDocTemplate(saved := io.BytesIO()).build([Paragraph("Kettles", styles["h1"]), Paragraph(LETTER), table])
    markdown = (await read(parsing, saved.getvalue()))["markdown"]
    assert markdown.startswith("# Kettles\n")
    assert "|Kettle|24.50|3|\n|Mug|6.00|12|" in markdown


async def test_some_pages_of_a_locked_pdf(parsing):
    found = await read(parsing, by_reportlab("One", "Two", "Three", encrypt="secret"), password="secret", pages="2-")
    assert found["markdown"] == "<!-- page 2 -->\n\nTwo\n\n<!-- page 3 -->\n\nThree"


@pytest.mark.parametrize(
    ("lines", "joined"),
    [
        ("Order part AB-\n1200 today", "AB-1200"),
        ("Order part XK-\nPRO today", "XK-PRO"),
        ("Flown to Baden-\nBaden today", "Baden-Baden"),
        ("It is state-of-\nthe-art now", "state-of-the-art"),
        ("Order the ware-\nhouse today", "warehouse"),
        ("A well-known and well-\nknown fact", "and well-known"),
    ],
)
async def test_a_hyphen_at_a_lines_end_goes_only_from_a_split_word(parsing, lines, joined):
    data = by_reportlab(lines)
    assert joined in (await parsing.call("extract_pdf", **given(data)))["pages"][0]["text"]
    assert joined in (await read(parsing, data))["markdown"]


async def test_a_filled_form_gives_its_values(parsing):
    def draw(canvas):
        canvas.drawString(50, 700, "Application")
        form = canvas.acroForm
        form.textfield(name="f1", tooltip="Surname", value="Müller", y=600)
        form.textfield(name="unanswered", y=550)
        form.checkbox(name="member", checked=True, y=500)
        form.choice(name="size", value="Large", options=["Small", "Large"], y=400)
        for place, colour in enumerate(["red", "blue"]):
            form.radio(name="colour", value=colour, selected=colour == "blue", y=300, x=50 * place)
        canvas.textAnnotation("Signed late", Rect=(0, 0, 20, 20))

    values = "Surname (f1): Müller\nmember: Yes\nsize: Large\ncolour: blue\nNote: Signed late"
    data = by_reportlab(draw)
    assert (await parsing.call("extract_pdf", **given(data)))["pages"][0]["text"] == f"Application\n\n{values}"
    assert (await read(parsing, data))["markdown"].endswith(values)


async def test_scanned_pages_are_read_by_ocr():
    require("tesseract", "install the package tesseract-ocr")
    stamp = "Filed with the registry of the district court on 4 March 2026, case 17/2026"
    data = by_reportlab("Typed", scan(LETTER, stamp=stamp), scan(LETTER, turn=180), scan(""))
    async with connect("gateway_parsing", {"ocr_seconds": 300}) as parsing:
        found = await read(parsing, data)
        assert (found["markdown"].count("Order 4105 left the warehouse"), stamp in found["markdown"]) == (2, True)
        assert [warning.partition(" on ")[2][:9] for warning in found["warnings"]] == ["pages 2-3", "page 4. L"]
        [page] = (await parsing.call("extract_pdf", **given(data), pages="3"))["pages"]
        assert (page["scanned"], page["text"][:10]) == (True, "Order 4100")
        assert "no language 'xyz'" in (await read(parsing, data, lang="xyz"))["warnings"][0]


@pytest.mark.parametrize(
    ("config", "reason"),
    [({"tesseract_path": "no-such-program"}, "Tesseract was not found"), ({"ocr_seconds": 0}, "OCR ran out of time")],
)
async def test_a_scan_that_is_not_read_is_told(config, reason):
    require("tesseract", "install the package tesseract-ocr")
    async with connect("gateway_parsing", config) as parsing:
        found = await read(parsing, by_reportlab(scan("a"), "Typed", scan("b"), scan("c")))
    assert "Typed" in found["markdown"]
    assert found["warnings"][0].startswith(f"The scan on pages 1,3-4 was not read: {reason}")


async def test_a_path_as_people_give_it(tmp_path):
    (allowed := tmp_path / "papers").mkdir()
    for path in (allowed / unicodedata.normalize("NFD", "résumé.docx"), tmp_path / "other.docx"):
        path.write_bytes(word())
    (allowed / ".env").write_text("KEY=1")
    typed = allowed / "résumé.docx"
    async with connect("gateway_parsing", {"allowed_dirs": [str(allowed)]}) as parsing:
        for path in (str(typed), f'"{typed}"', typed.as_uri()):
            assert (await parsing.call("extract_document", path=path))["markdown"] == "The body"
        for name, code in {"../other.docx": "invalid_path", ".env": "not_document"}.items():
            assert (await parsing.failure("extract_document", path=str(allowed / name))).startswith(code)
