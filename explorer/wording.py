"""Small pieces of English shared by reasons, captions and errors."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

MOST_LISTED = 4


def listed(items: Iterable[object], conjunction: str = "and", most: int = MOST_LISTED, count: int = 0) -> str:
    """`a, b and c`, cut short with `and 7 more`. With the `count` of all items, the first `most` are enough."""
    items = list(items)
    words, count = [str(item) for item in items[:most]], count or len(items)
    if count > most:
        words[-1] = f"{count - most + 1} more"
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def elided(items: Sequence[Any], most: int, spell: Callable[[Any], str] = str) -> list[str]:
    """The first few, and `…` for the rest."""
    return [*map(spell, items[:most]), "…"] if len(items) > most else list(map(spell, items))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def share(fraction: float) -> str:
    """As a percentage with two digits."""
    return f"{float(f'{100 * fraction:.2g}'):g}%".replace("inf%", "∞")


def byte_size(count: int) -> str:
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:.4g} {unit}"
    return counted(count, "byte")


def first_line(error: BaseException) -> str:
    """What a library said about a failure, without its stack of context."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]


def printable(text: str) -> str:
    """Spell out control characters, so that a name from a model cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)
