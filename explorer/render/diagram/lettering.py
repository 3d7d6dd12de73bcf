"""Measuring and shortening text without asking a font library."""

import unicodedata
from collections.abc import Callable
from functools import lru_cache

from explorer.wording import printable

# Arial's advances from space to tilde, in hundredths of the font size.
_REGULAR = (
    "28 28 36 56 56 89 67 19 33 33 39 58 28 33 28 28 56 56 56 56 56 56 56 56 56 56 28 28 58 58 58 56 102 67 67 72 72 "
    "67 61 78 72 28 50 67 56 83 72 78 67 78 72 67 61 72 67 94 67 67 61 28 28 28 47 56 33 56 56 50 56 56 28 56 56 22 "
    "22 50 22 83 56 56 56 56 33 50 28 56 50 72 50 50 50 33 26 33 58"
)
_BOLD = (
    "28 33 47 56 56 89 72 24 33 33 39 58 28 33 28 28 56 56 56 56 56 56 56 56 56 56 33 33 58 58 58 61 98 72 72 72 72 "
    "67 61 78 72 28 56 72 61 83 72 78 67 78 72 67 61 72 67 94 67 67 61 33 28 33 58 56 33 56 61 56 61 56 33 61 61 28 "
    "28 56 28 89 61 61 61 61 39 56 33 61 56 78 56 56 50 39 28 39 58"
)
_ADVANCES = {
    weight: {chr(code): int(advance) for code, advance in enumerate(table.split(), 32)}
    | {"×": 58, "−": 58, "…": 100, "‹": 33, "›": 33, "′": 24, "→": 100, "–": 56, "·": 33}
    for weight, table in (("regular", _REGULAR), ("bold", _BOLD))
}
_MOST_CHARACTERS = 60


def one_line(text: str) -> str:
    return text if text.isprintable() else printable(text).replace("\n", "\\n")


def columns(text: str) -> int:
    """How many cells of a terminal the text takes."""
    return len(text) if text.isascii() else sum(map(_cells, text))


def _cells(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


@lru_cache(maxsize=8192)
def text_width(text: str, size: int = 11, *, bold: bool = False) -> float:
    advances = _ADVANCES["bold" if bold else "regular"]
    return sum(advances.get(c) or (0, 72, 110)[_cells(c)] for c in text) * size / 100


def shortened(text: str, room: float, measure: Callable[[str], float] = text_width) -> str:
    """Most of the end is kept, since that is where the names in one model differ."""
    if len(text) > 2 * _MOST_CHARACTERS:
        text = text[:_MOST_CHARACTERS] + text[-_MOST_CHARACTERS:]
    text = one_line(text)
    if (width := measure(text)) <= max(room, 0):
        return text
    tails = (f"…{text[index:]}" for index, character in enumerate(text) if character == "/")
    if (tail := next((each for each in tails if measure(each) <= room), "")) and measure(tail) >= room / 2:
        return tail
    for kept in range(min(len(text) - 1, int(len(text) * room / width) + 1), 1, -1):
        head = 0 if "/" in text else kept // 3
        if measure(short := f"{text[:head].rstrip('.')}…{text[head - kept :].lstrip('.')}") <= room:
            return short
    return "…"


def wrapped(text: str, room: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(shortened(word, room))
    return lines
