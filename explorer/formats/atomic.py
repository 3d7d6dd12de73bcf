"""Writing files so that a failure leaves the old ones as they were."""

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from explorer.formats.paths import require_writable, unwritable
from explorer.process import uninterrupted


@contextmanager
def replacing(*paths: Path) -> Iterator[list[BinaryIO]]:
    """Open a draft for each path. Only when all are on disk in full do they take the paths' places, all or none.

    The last path is the one that refers to the others. A symbolic link is replaced, not followed, so saving into a
    model cache never changes its shared blobs.
    """
    for path in paths:
        require_writable(path)
    drafts = [_hidden_beside(path, "part") for path in paths]
    try:
        with ExitStack() as stack:
            files: list[BinaryIO] = [stack.enter_context(draft.open("xb")) for draft in drafts]
            yield files
            if old := [path for path in paths if path.exists()]:  # With nothing to lose, a slow flush buys nothing.
                for file, path in zip(files, paths, strict=True):
                    file.flush()
                    os.fsync(file.fileno())
                    shutil.copymode(path if path in old else old[-1], file.name)
        with uninterrupted():
            if len(paths) == 1:
                drafts[0].replace(paths[0])
            else:
                _replace_together(drafts, paths)
    except OSError as error:
        raise unwritable(paths[-1], error.strerror) from None
    finally:
        with uninterrupted():
            for draft in filter(os.path.exists, drafts):
                draft.unlink()


def _replace_together(drafts: Sequence[Path], paths: Sequence[Path]) -> None:
    """The old model leaves first and the new one comes last, so not even a crash pairs one with the other's weights."""
    retired = {path: _hidden_beside(path, "old") for path in reversed(paths) if os.path.lexists(path)}
    with ExitStack() as undo:
        for origin, destination in (*retired.items(), *zip(drafts, paths, strict=True)):
            origin.replace(destination)
            undo.callback(destination.replace, origin)
        undo.pop_all()
    for path in retired.values():
        path.unlink()


def _hidden_beside(path: Path, suffix: str) -> Path:
    return path.parent / f".{uuid.uuid4().hex}.{suffix}"
