"""Writing files so that a failure leaves the old ones as they were."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from explorer.errors import ModelError
from explorer.process import uninterrupted


@contextmanager
def replacing(*paths: Path) -> Iterator[list[BinaryIO]]:
    """Open a draft for each path. Only when all are on disk in full do they take the paths' places.

    A symbolic link is replaced, not followed, so saving into a model cache never changes its shared blobs.
    """
    drafts = [path.parent / f".{uuid.uuid4().hex}.part" for path in paths]
    try:
        for path in paths:
            if path.exists() and not path.is_file():
                raise ModelError(f"{path} cannot be written: it is {'a folder' if path.is_dir() else 'no plain file'}.")
        with ExitStack() as stack:
            files: list[BinaryIO] = [stack.enter_context(draft.open("xb")) for draft in drafts]
            yield files
            for file, path in zip(files, paths, strict=True):
                if path.exists():  # With nothing to lose, a slow flush to disk buys nothing.
                    file.flush()
                    os.fsync(file.fileno())
                    shutil.copymode(path, file.name)
        with uninterrupted():
            for draft, path in zip(drafts, paths, strict=True):
                draft.replace(path)
    except OSError as error:
        cause = error.strerror if paths[-1].parent.is_dir() else f"there is no folder {paths[-1].parent}"
        raise ModelError(f"{paths[-1]} cannot be written: {cause}.") from None
    finally:
        for draft in drafts:
            if draft.exists():
                draft.unlink()
