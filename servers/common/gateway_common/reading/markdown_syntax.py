"""How Markdown writes each thing. Line breaks at the ends of a piece say how far it stands from its neighbours."""

import re

ITEM = "\0"
"""Stands on both sides of a list's item until the list gives it a bullet. No parsed text holds it."""

# An underscore inside a word, or a lone star or bracket, means nothing, and stays as it is so that a search finds it.
_SPECIAL = re.compile(
    r"`|(?<! )\*|\*(?! )|(?<!\w)_+|(?<!_)_++(?!\w)|\\(?![^\W_])|\](?=[(:])|~(?=~)|<(?![ =\d])|&(?=#?\w+;)"
)
_MAY_BE_SPECIAL = re.compile(r"[`*_\\\]~<&]")
_MAX_SPANNED_COLUMNS = 100  # Spans that push one another aside would make a small table huge.
_ENTITIES = {"<": "&lt;", "&": "&amp;"}
_BLOCK_START = re.compile(r"^( ?(?:\d{1,9}(?=[.)](?: |$))|(?=(?:#{1,6}|[-+*])(?: |$)|>|[-=][-= ]*$)))")
_BRACKET = re.compile(r"\\.|`+.*?`+|!\[.*?\]\(.*?\)|\[[^\[\]\\]*\](?![(\[])|([\[\]])")
_LINE_MARK = re.compile(r"(?:#+ |- |> |\d+\. )*")
_URL_SYNTAX = str.maketrans({" ": "%20", "(": "%28", ")": "%29", "<": "%3C", ">": "%3E"})


def escaped(text: str, *, starts_line: bool = False) -> str:
    if _MAY_BE_SPECIAL.search(text):
        text = _SPECIAL.sub(lambda found: _ENTITIES.get(found[0]) or "\\" + "\\".join(found[0]), text)
    return _BLOCK_START.sub(r"\1\\", text) if starts_line else text


def joined(pieces: list[str]) -> str:
    """With at most one space, or one empty line, where two pieces meet."""
    if len(pieces) == 1:
        return pieces[0]
    parts: list[str] = []
    gap = ""
    for piece in pieces:
        inner = piece.strip(" \n")
        gap += piece[: len(piece) - len(piece.lstrip(" \n"))]
        if inner and parts and not gap:
            parts[-1], inner = _touching(parts[-1], inner)
        if inner:
            parts += _narrowed(gap), inner
            gap = piece[len(piece.rstrip(" \n")) :]
    return "".join(parts) + _narrowed(gap)


def _touching(first: str, second: str) -> tuple[str, str]:
    """Two bold runs become one, and an exclamation mark does not turn a link into an image."""
    if first.endswith("**") and second.startswith("**"):
        return first[:-2], second[2:]
    return f"{first[:-1]}\\!" if first.endswith("!") and second.startswith("[") else first, second


def _narrowed(gap: str) -> str:
    return "\n" * min(gap.count("\n"), 2) or gap[:1]


def around(text: str, replacement: str) -> str:
    """`replacement` with the spacing that `text` has at its ends."""
    return text[: len(text) - len(text.lstrip())] + replacement + text[len(text.rstrip()) :]


def block(text: str) -> str:
    return f"\n\n{text}\n\n"


def heading(level: int, text: str) -> str:
    return f"{'#' * level} " + re.sub(r"(?<= )(?=#+$)", r"\\", " ".join(text.split()))


def code(text: str) -> str:
    fence, pad = _fence(text, 1), " " if "`" in text else ""
    return f"{fence}{pad}{text}{pad}{fence}" if text else ""


def fenced(text: str, language: str) -> str:
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}" if text.strip() else ""


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def link(label: str, url: str) -> str:
    label = _BRACKET.sub(lambda found: f"\\{found[1]}" if found[1] else found[0], label)
    return f"[{label}]({url.translate(_URL_SYNTAX)})"


def linked_block(text: str, url: str) -> str:
    first, _, rest = text.partition("\n")
    if first.startswith(("```", "|", ITEM)):
        return f"{text}\n\n{link(escaped(url), url)}"
    start = mark.end() if (mark := _LINE_MARK.match(first)) else 0
    return f"{first[:start]}{link(first[start:], url)}\n{rest}".rstrip()


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))


def item(bullet: str, text: str) -> str:
    return bullet + re.sub(r"\n(?=.)", "\n" + " " * len(bullet), text)


def items(text: str, number: int | None) -> str:
    """A list from its marked items, numbered from `number`. What stands between two items belongs to the first."""
    before, *pieces = (piece.strip() for piece in text.split(ITEM))
    lines = [before] if before else []
    for index, (own, after) in enumerate(zip(pieces[::2], pieces[1::2], strict=True)):
        lines.append(item("- " if number is None else f"{number + index}. ", f"{own}\n{after}".strip()))
    return "\n".join(lines)


def table(rows: list[list[tuple[str, int, int]]]) -> str:
    """Each cell is its text, and the rows and columns that it spans. The first row is the header."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for y, row in enumerate(rows):
        x = 0
        for text, down, across in row:
            while x in grid[y]:
                x += 1
            is_spanning = x < _MAX_SPANNED_COLUMNS
            for line in grid[y : y + (down if is_spanning else 1)]:
                line.update(dict.fromkeys(range(x, x + across if is_spanning else x), ""))
                line[x] = " ".join(text.split()).replace("|", "\\|")
    width = max(max(line) for line in grid) + 1
    lines = [[line.get(x, "") for x in range(max(line) + 1 if y else width)] for y, line in enumerate(grid)]
    lines.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
