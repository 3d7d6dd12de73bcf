"""A large model file, whose weights stay on disk until a step or a save needs them."""

from __future__ import annotations

import os
import time
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from explorer.errors import ModelError
from explorer.formats.file_watch import FileWatch

LARGE_FILE_BYTES = 16 * 2**20
SETTLING_SECONDS = 2
"""Some file systems count time this coarsely, so a second change within it may leave no trace."""
_BLOCK_BYTES = 2**20


def may_stay_on_disk(status: os.stat_result) -> bool:
    """Windows would let nobody replace or remove a file that is held open."""
    is_settled = time.time() - max(status.st_mtime, status.st_ctime) >= SETTLING_SECONDS
    return os.name == "posix" and status.st_size >= LARGE_FILE_BYTES and is_settled


class SourceFile:
    """It is held open, so it can be moved, removed or saved over. Only writing into it makes it unreadable."""

    def __init__(self, path: Path, descriptor: int, status: os.stat_result) -> None:
        self._path = path
        self._watch = FileWatch(path, status)
        self._descriptor = os.dup(descriptor)
        weakref.finalize(self, os.close, self._descriptor)

    def read(self, offset: int, length: int) -> bytes:
        """A copy, which is checked once it is made. A mapping could change under whoever holds it."""
        try:
            data = os.pread(self._descriptor, length, offset)
            self.require_unchanged()
        except OSError as error:
            raise ModelError(f"{self._path} can no longer be read: {error.strerror}.") from None
        return data

    def require_unchanged(self) -> None:
        self._watch.require_unchanged(os.fstat(self._descriptor))


@dataclass(frozen=True, slots=True)
class FileRange:
    """Some bytes of the file. Like a memoryview, it has a length and gives slices."""

    file: SourceFile
    offset: int
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice) -> bytes:
        start, end, _ = part.indices(self.length)
        return self.file.read(self.offset + start, end - start)

    def blocks(self) -> Iterator[bytes]:
        return (self[at : at + _BLOCK_BYTES] for at in range(0, self.length, _BLOCK_BYTES))
