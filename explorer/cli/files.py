"""The files of `run` other than the model, checked before any long work starts."""

from __future__ import annotations

import os
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from explorer.errors import ExplorerError
from explorer.formats.dispatch import _FORMAT_OF_SUFFIX, FORMAT_TITLES
from explorer.wording import first_line

_EXAMPLE = 'Save each input under its name, as in numpy.savez("inputs.npz", x=array).'


def require_writable(path: Path) -> None:
    path = path.expanduser()
    try:
        if path.exists() and not path.is_file():
            raise ExplorerError(f"{path} cannot be written: it is {'a folder' if path.is_dir() else 'no plain file'}.")
        if not path.parent.is_dir():
            raise ExplorerError(f"{path} cannot be written: there is no folder {path.parent}.")
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise ExplorerError(f"{path} cannot be written: {error.strerror}.") from None


def require_suffix(path: Path, format: str) -> None:
    if _FORMAT_OF_SUFFIX.get(path.suffix.lower(), format) != format:
        raise ExplorerError(f"The model stays {FORMAT_TITLES[format]}, so save it as .{format}, not as {path.suffix}.")


def require_apart(flag: str, path: Path, others: Mapping[str, str | Path | None]) -> None:
    for role, other in others.items():
        if other and os.path.realpath(path.expanduser()) == os.path.realpath(os.path.expanduser(other)):
            raise ExplorerError(f"{flag} {path} would overwrite {role}. Choose another name.")


def read_inputs(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.expanduser().open("rb") as file:
            if not zipfile.is_zipfile(file):
                raise ExplorerError(f"{path} is not an .npz file, or it is cut short. {_EXAMPLE}")
            file.seek(0)
            arrays = dict(np.load(file, allow_pickle=False))
    except ExplorerError:
        raise
    except OSError as error:
        raise ExplorerError(f"{path} cannot be read: {error.strerror or error}.") from None
    except Exception as error:  # zipfile, zlib and numpy's header parser each have errors of their own.
        raise ExplorerError(f"{path} cannot be read: {first_line(error).rstrip('.')}.") from None
    if "arr_0" in arrays or not all(isinstance(each, np.ndarray) for each in arrays.values()):
        raise ExplorerError(f"{path} does not hold named arrays. {_EXAMPLE}")
    return arrays
