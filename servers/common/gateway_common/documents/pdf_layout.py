"""Gives a PDF page its headings, lists and tables, where that loses nothing."""

import io
import re
import unicodedata
from contextlib import suppress
from typing import Any

_MARKUP = re.compile(r"\]\([^)\s]*\)|</?(?:u|s|sup|sub|br)>")
# Letters and digits, and the marks that give a number its meaning.
_SUBSTANCE = re.compile(r"[^\W_]|[-−.,$€£](?=\d)|(?<=\d)%")
_BROKEN_WORD = re.compile(r"\b([^\W_]+)- ([^\W_]+)")
_PAGE_NUMBER = re.compile(r"\d{1,4}")


def laid_out(document: Any, number: int, text: str) -> str:
    """The page as Markdown, or else its plain `text`.

    A PDF has no structure, so the converter guesses at one, and a wrong guess drops or reorders words. Its answer
    counts only if it says the same as the plain text.
    """
    import pypdfium2 as pdfium  # type: ignore[import-untyped]

    with suppress(Exception), pdfium.PdfDocument.new() as single:  # Whatever goes wrong, the plain text is whole.
        import anydoc

        single.import_pages(document, [number - 1])
        single.save(saved := io.BytesIO())
        markdown = _mended(anydoc.to_markdown_bytes(saved.getvalue(), "pdf", ocr="reject").strip(), text)
        kept = _substance(_MARKUP.sub("", markdown))
        if kept == _substance(text):
            return markdown
        body, _, last_line = text.rpartition("\n")
        if _PAGE_NUMBER.fullmatch(last_line) and kept == _substance(body):
            return f"{markdown}\n\n{last_line}"
    return text


def _mended(markdown: str, text: str) -> str:
    """The converter leaves `ware- house` where a line ended. Spell such words as the plain text does."""

    def spelling(word: re.Match[str]) -> str:
        forms = word[0], f"{word[1]}-{word[2]}", word[1] + word[2]
        return next((form for form in forms if form in text), word[0])

    return _BROKEN_WORD.sub(spelling, markdown)


def _substance(text: str) -> list[str]:
    return _SUBSTANCE.findall(unicodedata.normalize("NFKC", text))
