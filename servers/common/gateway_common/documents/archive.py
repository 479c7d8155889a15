"""Looks inside a document that is a ZIP archive, for what the converter would pass over without a word."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.parsers import expat

from gateway_common.documents.formats import damaged
from gateway_common.errors import ToolError
from gateway_common.reading.text import one_line

_MAX_PARTS = 20_000
_XML = (".xml", ".rels", ".opf", ".xhtml", ".html", ".htm")
_PICTURE = re.compile(r"(?i)(?!.*thumbnail).*\.(?:png|jpe?g|gif|bmp|tiff?|webp|[ew]mf)")
_CONTENT = re.compile(
    r"(?:content|word/(?:document|\w+notes)|ppt/slides/\w+|xl/(?:worksheets/\w+|sharedStrings))\.xml|.*html?"
)
_WORKBOOK = re.compile(r"xl/(?:workbook|worksheets/[^/]+)\.xml")
_MARGINS = {
    "Headers and footers": re.compile(r"word/(?:header|footer)\d*\.xml"),
    "Comments": re.compile(r"(?:word|xl|ppt)/(?:comments/)?(?:modernC|c)omment(?:s?\d*|_\w+)\.xml"),
}
_HIDDEN = re.compile(rb'(<(?:\w+:)?(?:row|col|sheet) [^<>]*?)\b(?:hidden="(?:1|true)"|state="(?:hidden|veryHidden)")')
_UNCALCULATED = re.compile(rb"(?:</f>|<f [^<>]*/>)(?:<v ?/>|<v></v>)?</c>")
_EMPTY_TEXT_RESULT = re.compile(rb't="str"[^<>]*><f\b[^<>]*(?:/>|>[^<>]*</f>)(?:<v ?/>|<v></v>)</c>')
_RAISED_STYLE = re.compile(
    rb'style:name="([^"]+)"[^<>]*>\s*<style:text-properties [^<>]*text-position="(?:super|[1-9])'
)
# Each ends where raised text starts: in Word, Excel, PowerPoint and EPUB.
_RAISED = (
    rb'<w:vertAlign w:val="superscript" ?/>(?:<w:[^<>]*/>)*</w:rPr><w:t(?: [^<>]*)?>',
    rb'<vertAlign val="superscript" ?/>(?:<[^<>]*/>)*</rPr><t(?: [^<>]*)?>',
    rb'<a:rPr [^<>]*baseline="[1-9][^<>]*(?:/>|>(?:(?!</a:rPr>).){0,1000}</a:rPr>)<a:t>',
    rb"<sup(?: [^<>]*)?>",
)
_NUMBER_FOLLOWS = "(?=(?:-|−)?[0-9])".encode()


class Archive:
    def __init__(self, data: bytes, max_unpacked_bytes: int) -> None:
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                entries = archive.infolist()
                if len(entries) > _MAX_PARTS or sum(entry.file_size for entry in entries) > max_unpacked_bytes:
                    problem = f"The document unpacks to over {max_unpacked_bytes:,} bytes or {_MAX_PARTS:,} files."
                    advice = "Split it, or raise max_unpacked_bytes in this server's config."
                    raise ToolError("too_large", f"{problem} {advice}")
                if any(entry.flag_bits & 1 for entry in entries):
                    raise ToolError("password_required", "The archive is encrypted. Get a copy without the password.")
                self._parts = {entry.filename: _unpacked(archive, entry) for entry in entries}
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError):
            raise damaged() from None
        locked = self._nodes("META-INF/encryption.xml", "CipherReference")  # An open book may list its fonts there.
        if any(each.get("URI", "").endswith(_XML) for each in locked):
            raise ToolError("password_required", "The book is locked by DRM. Get an open copy.")

    def prepared(self) -> bytes:
        """The archive with nothing hidden in a workbook, and with `10^6` where the converter would write `106`."""
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in self._parts.items():
                shown = _HIDDEN.sub(rb"\1", content) if _WORKBOOK.fullmatch(name) else content
                archive.writestr(zipfile.ZipInfo(name), _with_carets(shown) if name.endswith(_XML) else shown)
        return packed.getvalue()

    def title(self) -> str | None:
        names = (name for name in self._parts if name in ("docProps/core.xml", "meta.xml") or name.endswith(".opf"))
        titles = (node.text for name in names for node in self._nodes(name, "title"))
        return one_line(next(titles, None)) or None

    def margins(self) -> Iterator[str]:
        """A section of Markdown for each kind of text that stands beside the body."""
        for heading, pattern in _MARGINS.items():
            blocks = (
                node for name in filter(pattern.fullmatch, self._parts) for node in self._nodes(name, "p", "text")
            )
            texts = ("".join(run.text or "" for run in _named(block, "t")) or block.text for block in blocks)
            if lines := list(dict.fromkeys(filter(None, map(one_line, texts)))):
                yield "\n\n".join([f"## {heading}", *lines])

    def warnings(self) -> list[str]:
        told = []
        if lost := [*self._malformed(), *self._missing()]:
            told.append(f"The document is damaged, and may lack the text of {', '.join(lost[:10])}. Get it again.")
        sheets = [content for name, content in self._parts.items() if _WORKBOOK.fullmatch(name)]
        if any(map(_HIDDEN.search, sheets)):
            told.append("The workbook hides some sheets, rows or columns. They are included here.")
        if any(len(_UNCALCULATED.findall(each)) > len(_EMPTY_TEXT_RESULT.findall(each)) for each in sheets):
            told.append("Some formulas were never calculated, and are empty. Open and save the file in a spreadsheet.")
        if pictures := sum(bool(_PICTURE.fullmatch(name)) for name in self._parts):
            told.append(
                f"Text inside pictures ({pictures}) was not read. Give a picture to vision.extract_text for that."
            )
        return told

    def _malformed(self) -> Iterator[str]:
        for name in filter(_CONTENT.fullmatch, self._parts):
            parser = expat.ParserCreate()
            parser.UseForeignDTD()  # Lets a chapter use HTML's entities. Nothing is loaded.
            try:
                parser.Parse(self._parts[name], True)
            except (expat.ExpatError, ValueError, LookupError):
                yield name

    def _missing(self) -> Iterator[str]:
        """The slides, sheets and chapters that the document lists and does not hold."""
        for name in self._parts:
            if name.endswith(".opf"):
                listed = [
                    each.get("href") for each in self._nodes(name, "item") if "html" in each.get("media-type", "")
                ]
            elif name in ("ppt/_rels/presentation.xml.rels", "xl/_rels/workbook.xml.rels"):
                links = self._nodes(name, "Relationship")
                listed = [
                    each.get("Target") for each in links if each.get("Type", "").endswith(("/slide", "/worksheet"))
                ]
            else:
                continue
            folder = posixpath.dirname(name).removesuffix("/_rels")
            paths = (posixpath.normpath(posixpath.join(folder, unquote(each or ""))).lstrip("/") for each in listed)
            yield from (path for path in paths if path not in self._parts)

    def _nodes(self, part: str, *names: str) -> Iterator[ElementTree.Element]:
        with suppress(ElementTree.ParseError, ValueError, LookupError):
            yield from _named(ElementTree.fromstring(self._parts[part]), *names)


def _unpacked(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """No more is inflated than the entry declares, so a false size gains nothing."""
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)


def _named(root: ElementTree.Element, *names: str) -> Iterator[ElementTree.Element]:
    return (node for node in root.iter() if node.tag.rpartition("}")[2] in names)


def _with_carets(xml: bytes) -> bytes:
    spans = [b'<text:span text:style-name="%s">' % re.escape(style) for style in _RAISED_STYLE.findall(xml)[:100]]
    for start in (*_RAISED, *spans):
        xml = re.sub(start + _NUMBER_FOLLOWS, rb"\g<0>^", xml)
    return xml
