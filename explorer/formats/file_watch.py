"""Notices that a program has written into a file from which a model still reads."""

import os
from pathlib import Path

from explorer.errors import ModelError


class FileWatch:
    """A writer can set the time of modification back, but not the time of the last change.

    A move, a new link and new permissions set that too, so it counts only where none of them explains it.
    """

    def __init__(self, path: Path, status: os.stat_result) -> None:
        self._path = path.absolute()
        self._last_seen = status, _circumstances(status, is_in_place=True)

    def require_unchanged(self, now: os.stat_result) -> None:
        then, former_circumstances = self._last_seen
        if (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
            raise self.complaint()
        if now.st_ctime_ns != then.st_ctime_ns:
            is_in_place = os.path.exists(self._path) and os.path.samestat(self._path.stat(), now)
            if (circumstances := _circumstances(now, is_in_place=is_in_place)) == former_circumstances:
                raise self.complaint()
            self._last_seen = now, circumstances

    def complaint(self) -> ModelError:
        return ModelError(f"{self._path} has changed since the model was opened. Load the model again.")


def _circumstances(status: os.stat_result, *, is_in_place: bool) -> tuple[int, ...]:
    return status.st_mode, status.st_uid, status.st_gid, status.st_nlink, is_in_place
