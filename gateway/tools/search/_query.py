"""Reading a request: what it asks for, without its arguments, step by step."""

import re

from gateway.text import well_formed

from ._text import words

MAX_QUERY_CHARS = 2000
URL = re.compile(r"https?://(?:www\.)?([^/\s]+)\S*")
FILE_PATH = re.compile(r"""(?<![\w/\\.])(?:[A-Za-z]:|~|\.{1,2})?[/\\][^\s,;"']*\.(\w{1,5})\b""")
STEP_BOUNDARY = re.compile(r"(?<=[.!?;:,])(?=\s)|(?<=[。！？；：，])|(?=\n)|(?=\s(?:and|then)\s)")
WORDS_IN_A_STEP = 2


def request(query: str) -> str:
    """A URL or a path is an argument. Its host or its file type tells which tool is wanted; the rest misleads."""
    text = URL.sub(r"\1 url", well_formed(query.strip()[:MAX_QUERY_CHARS]))
    text = FILE_PATH.sub(r"\1 file", text)
    return text.replace("_", " ")


def steps(text: str) -> list[slice]:
    """Where the clauses of a request are, if it has several."""
    cuts = [0, *(match.start() for match in STEP_BOUNDARY.finditer(text)), len(text)]
    spans = [span for span in map(slice, cuts, cuts[1:]) if len(words(text[span])) >= WORDS_IN_A_STEP]
    return spans if len(spans) > 1 else []
