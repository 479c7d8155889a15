"""OCR by the Tesseract program."""

import os
import re
import shutil
from pathlib import Path

import anyio

from gateway_common.cpu import WORKERS, run_cpu
from gateway_common.errors import ToolError
from gateway_vision.ocr.strips import enlarged_pngs

_USUAL_PLACES = ("tesseract", "C:/Program Files/Tesseract-OCR/tesseract.exe")
_LANGUAGES = re.compile(r"\w[\w/]*(\+\w[\w/]*)*", re.ASCII)
# Finding the layout keeps columns apart, but sees no page in a lone price or label.
_LAYOUTS = ("3", "6")

_turns = anyio.Semaphore(WORKERS)


def find_program(configured: str | None) -> str | None:
    places = [str(Path(configured).expanduser())] if configured else _USUAL_PLACES
    return next(filter(None, map(shutil.which, places)), None)


async def read_text(program: str, image: bytes, lang: str) -> str:
    if not _LANGUAGES.fullmatch(lang):
        raise ToolError("invalid_arguments", "lang must be a Tesseract code such as eng, or several as in eng+deu.")
    installed = (await _run(program, "--list-langs")).splitlines()[1:]
    if missing := [code for code in lang.split("+") if code not in installed]:
        advice = f"Use one of {', '.join(installed)}, or install its data (on Debian, tesseract-ocr-LANG)."
        raise ToolError("needs_setup", f"Tesseract has no language {missing[0]!r}. {advice}")
    texts = []
    for png in await run_cpu(enlarged_pngs, image):
        for layout in _LAYOUTS:
            if text := await _run(program, "stdin", "stdout", "-l", lang, "--psm", layout, png=png):
                texts.append(text)
                break
    return "\n".join(texts)


async def _run(*command: str, png: bytes | None = None) -> str:
    async with _turns:
        # With several threads it is slower, and by far on a busy machine.
        done = await anyio.run_process(command, input=png, check=False, env={**os.environ, "OMP_THREAD_LIMIT": "1"})
    if done.returncode:
        reason = " ".join(done.stderr.decode(errors="replace").split())[-300:]
        raise ToolError("ocr_failed", f"Tesseract failed: {reason} Check its installation, or try another image.")
    return re.sub(r"\n\s*\n", "\n\n", done.stdout.decode(errors="replace").replace("\r", "")).strip()
