"""Keeps the files that `run` writes apart from those that it reads, and from each other."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from explorer.errors import ExplorerError
from explorer.formats.paths import is_same_file


def require_apart(flag: str, path: Path | None, role: str, others: Iterable[str | Path | None]) -> None:
    if path is None:
        return
    for other in (os.path.expanduser(each) for each in others if each):
        # Whether the disk tells upper case from lower cannot be seen until the files are there.
        is_namesake = not path.exists() and _folded(path) == _folded(other)
        if is_namesake or is_same_file(path, other):
            raise ExplorerError(f"{flag} {path} would overwrite {role}. Choose another name.")


def require_unprinted(paths: Iterable[str | Path | None]) -> None:
    """What is printed would be lost with a file that is replaced, and would damage one that is read."""
    for path in filter(None, paths):
        with suppress(OSError, ValueError):
            if os.path.isfile(path) and os.path.samestat(os.stat(path), os.fstat(sys.stdout.fileno())):
                raise ExplorerError(f"What is printed is redirected into {path}, which this run needs for itself.")


def _folded(path: str | Path) -> str:
    return os.path.realpath(path).casefold()
