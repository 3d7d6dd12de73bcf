"""The paths that users give for outputs: what they name, however they are spelt, and whether they can be written."""

import os
import tempfile
from pathlib import Path

from explorer.errors import ModelError
from explorer.wording import printable


def output_path(target: str | os.PathLike[str]) -> Path:
    """Refuses what can be seen to fail before anything is written."""
    if not isinstance(target, str | os.PathLike):
        raise ModelError(f"A file is given by its path, not by {type(target).__name__}.")
    text = os.path.expanduser(os.fsdecode(target))
    if not text:
        raise ModelError("Give the file a name.")
    if "\0" in text:
        raise unwritable(text, "its name holds a null character")
    if os.path.basename(text) in ("", os.curdir, os.pardir):  # A Path would drop the slash, and name a file.
        raise unwritable(text, "it names a folder. Add the name of a file")
    path = Path(text)
    require_writable(path)
    if is_locked(path):
        raise unwritable(path, "it is open in a program. Close it there, or choose another name")
    return path


def require_writable(path: Path) -> None:
    try:
        if not path.parent.is_dir():
            raise unwritable(path, f"there is no folder {path.parent}")
        if path.exists() and not path.is_file():
            raise unwritable(path, "it is a folder" if path.is_dir() else "it is no plain file")
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise unwritable(path, error.strerror) from None


def unwritable(path: str | Path, cause: str | None) -> ModelError:
    return ModelError(printable(f"{path} cannot be written: {cause}."))


def is_locked(path: Path) -> bool:
    """Windows replaces no file that is open or mapped. Renaming it to itself finds that out, and changes nothing."""
    try:
        os.replace(path, path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def is_same_file(one: str | Path, other: str | Path) -> bool:
    """By any name: through a symbolic link, as a hard link, or in another case where the disk ignores that."""
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)


def replaces(target: Path, path: Path) -> bool:
    """Whether `path` has the new contents once `target` is written. Another hard link keeps the old ones."""
    return any(_is_same_entry(target, each) for each in (path, Path(os.path.realpath(path))))


def _is_same_entry(one: Path, other: Path) -> bool:
    if not is_same_file(one.parent, other.parent):
        return False
    if one.name == other.name:
        return True
    # Two spellings of one name reach the same file, and the folder lists at most one of them.
    return is_same_file(one, other) and not {one.name, other.name} <= set(os.listdir(one.parent))
