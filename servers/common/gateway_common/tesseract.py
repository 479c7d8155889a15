"""OCR by the Tesseract program."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import anyio

from gateway_common.cpu import WORKERS
from gateway_common.errors import ToolError

_USUAL_PLACES = ("tesseract", "C:/Program Files/Tesseract-OCR/tesseract.exe")
_INSTALLERS = "apt install tesseract-ocr, brew install tesseract, or winget install UB-Mannheim.TesseractOCR"
_LANGUAGES = re.compile(r"\w[\w/]*(\+\w[\w/]*)*", re.ASCII)
# Tesseract's page segmentation modes. Columns are kept apart, but no page is seen in a lone price or label.
_TURNED_COLUMNS, _COLUMNS, _ONE_BLOCK = "1", "3", "6"

_turns = anyio.Semaphore(WORKERS)


@dataclass(frozen=True)
class Tesseract:
    program: str
    lang: str
    can_turn: bool
    """Whether it has the data to find out which way up a page is."""

    @classmethod
    async def find(cls, configured: str | None, lang: str, alternative: str = "") -> Self:
        """Raises `needs_setup` without the program or the language. `alternative` ends the advice on installing."""
        places = [str(Path(configured).expanduser())] if configured else _USUAL_PLACES
        if (program := next(filter(None, map(shutil.which, places)), None)) is None:
            advice = f"Install it ({_INSTALLERS}), or set tesseract_path{alternative}."
            raise ToolError("needs_setup", f"Tesseract was not found. {advice}")
        if not _LANGUAGES.fullmatch(lang):
            raise ToolError("invalid_arguments", "lang must be a Tesseract code such as eng, or several as in eng+deu.")
        installed = (await _run(program, "--list-langs")).splitlines()[1:]
        if missing := [code for code in lang.split("+") if code not in installed]:
            advice = f"Use one of {', '.join(installed)}, or install its data (on Debian, tesseract-ocr-LANG)."
            raise ToolError("needs_setup", f"Tesseract has no language {missing[0]!r}. {advice}")
        return cls(program, lang, "osd" in installed)

    async def read(self, image: bytes, *, may_be_turned: bool = False) -> str:
        for layout in (_TURNED_COLUMNS if may_be_turned and self.can_turn else _COLUMNS, _ONE_BLOCK):
            if text := await _run(self.program, "stdin", "stdout", "-l", self.lang, "--psm", layout, image=image):
                return text
        return ""


async def _run(*command: str, image: bytes | None = None) -> str:
    async with _turns:
        # With several threads it is slower, and by far on a busy machine.
        done = await anyio.run_process(command, input=image, check=False, env={**os.environ, "OMP_THREAD_LIMIT": "1"})
    if done.returncode:
        reason = " ".join(done.stderr.decode(errors="replace").split())[-300:]
        raise ToolError("ocr_failed", f"Tesseract failed: {reason} Check its installation, or try another image.")
    return re.sub(r"\n\s*\n", "\n\n", done.stdout.decode(errors="replace").replace("\r", "")).strip()
