"""One browser tab of the app: the model that is open there, and files on their way in and out."""

import base64
import io
import shutil
import tempfile
from pathlib import Path, PurePath
from typing import Any

from explorer.api import Explorer, compare, load
from explorer.comparison.timelines import timeline_between
from explorer.errors import ExplorerError
from explorer.examples import EXAMPLES, MADE_FROM, example
from explorer.formats.dispatch import read, reread
from explorer.limits import MAX_UPLOAD_BYTES
from explorer.render.messages import Envelope, Frame, Offer, Packed
from explorer.ui.replies import answers, reply
from explorer.ui.session import ViewSession
from explorer.wording import byte_size

_CHUNK_BYTES = 3 * 2**20
_OPTIONS_FOR_ANY_MODEL = ("passes", "fold_limit")


class BrowserTab:
    """`options` are those of `load`. A model opened in the page gets only the ones that suit any model.

    `problem` says why the model that the server was given is not open.
    """

    def __init__(self, explorer: Explorer | None, options: dict[str, Any], problem: str = "") -> None:
        self._problem = problem
        self._session = ViewSession(explorer) if explorer else None
        self._options = {key: value for key, value in options.items() if key in _OPTIONS_FOR_ANY_MODEL}
        self._upload_name, self._upload = "", io.BytesIO()
        self._download = io.BytesIO()

    def answer(self, message: dict[str, Any]) -> Envelope:
        outcome = reply(message, self._session, self)
        return outcome | {"stamp": self._session.stamp if self._session else None}

    @answers
    def frame(self) -> Frame:
        """Asked only while no model is open."""
        return {"outline": None}

    @answers
    def offer(self) -> Offer:
        return {"examples": EXAMPLES, "limit": byte_size(MAX_UPLOAD_BYTES), "problem": self._problem}

    @answers
    def example(self, name: str) -> None:
        if first := MADE_FROM.get(name):
            self._open(compare(example(first), example(name)), first)
        else:
            self._open(load(example(name), **self._options), name)

    @answers
    def upload(self, name: str, size: int) -> None:
        self._upload_name, self._upload = PurePath(name).name, io.BytesIO()
        self._require_room(size)

    @answers
    def append(self, chunk: str) -> None:
        data = base64.b64decode(chunk)
        self._require_room(self._upload.tell() + len(data))
        self._upload.write(data)

    @answers
    def open(self, is_second: bool = False) -> None:
        """It is loaded from bytes, so it has no folder in which to read other files."""
        data, self._upload = self._upload.getvalue(), io.BytesIO()
        if is_second and self._session:
            first, second = reread(self._session.explorer.timeline.graph), read(data)
            second.name = self._upload_name
            self._open(Explorer(timeline_between(first, second, None)), first.name)
        else:
            self._open(load(data, **self._options), self._upload_name)

    @answers
    def pack(self) -> Packed:
        """Make the model at the cursor ready to fetch in chunks. With its weights in a second file, it is a zip."""
        if self._session is None:
            raise ExplorerError("No model is open.")
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "model")
            folder.mkdir()
            path = self._session.explorer.save(folder / self._session.outline()["saveAs"])
            if len(list(folder.iterdir())) > 1:
                path = Path(shutil.make_archive(str(Path(scratch, path.name)), "zip", folder))
            if (size := path.stat().st_size) > MAX_UPLOAD_BYTES:
                raise ExplorerError(
                    f"{byte_size(size)} is too much for a browser. Write it with `rewrite-explorer run MODEL -o OUT`."
                )
            self._download = io.BytesIO(path.read_bytes())
        return {"name": path.name, "size": size, "position": self._session.explorer.position}

    @answers
    def chunk(self) -> str:
        data = self._download.read(_CHUNK_BYTES)
        if len(data) < _CHUNK_BYTES:
            self._download = io.BytesIO()
        return base64.b64encode(data).decode()

    def _open(self, explorer: Explorer, name: str) -> None:
        explorer.timeline.graph.name = name
        self._session = ViewSession(explorer)

    def _require_room(self, size: int) -> None:
        if size > MAX_UPLOAD_BYTES:
            self._upload = io.BytesIO()
            raise ExplorerError(
                f"{self._upload_name} has {byte_size(size)}, and an upload may have {byte_size(MAX_UPLOAD_BYTES)}. "
                "Open it with `rewrite-explorer serve MODEL`."
            )
