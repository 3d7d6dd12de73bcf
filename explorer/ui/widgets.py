"""The ipywidgets that carry the view."""

import asyncio
import os
import threading
import time
from typing import Any

import anywidget
import ipywidgets
import traitlets

from explorer.api import Explorer
from explorer.errors import ExplorerError
from explorer.formats.dispatch import planned_files
from explorer.render.messages import Envelope, Saved, TensorFigure
from explorer.render.numbers import tensor_figure
from explorer.render.view.poster import cursor_picture, poster
from explorer.rewrite.change import TensorDiff
from explorer.ui import assets
from explorer.ui.replies import answers, reply
from explorer.ui.session import ViewSession
from explorer.wording import listed

_SECONDS_BETWEEN_FRAMES = 0.25


class CardWidget(ipywidgets.HTML):
    def __init__(self, html: str) -> None:
        super().__init__(html, layout={"min_width": "0", "flex": "1 1 auto"})


class _LiveWidget(anywidget.AnyWidget):
    _esm = assets.host_script("notebook")
    part = traitlets.Unicode().tag(sync=True)
    poster = traitlets.Unicode().tag(sync=True)
    version = traitlets.Unicode(assets.version()).tag(sync=True)

    def __init__(self, part: str, poster: str) -> None:
        super().__init__(part=part, poster=str(poster), layout={"width": "100%", "min_width": "0"})
        self._home = threading.current_thread()
        try:
            self._loop: asyncio.AbstractEventLoop | None = asyncio.get_running_loop()
        except RuntimeError:
            self._loop = None
        self.on_msg(self._receive)

    def _receive(self, _: object, message: dict[str, Any], __: object) -> None:
        """JupyterLab delivers messages in a thread of their own, even while a cell runs and moves the graph."""
        if message.get("ask") == "assets":
            self.send({"assets": assets.view_assets()})
        elif self._loop and threading.current_thread() is not self._home:
            self._loop.call_soon_threadsafe(self._answer, message)
        else:
            self._answer(message)

    def _answer(self, message: dict[str, Any]) -> None:
        raise NotImplementedError


class TensorWidget(_LiveWidget):
    def __init__(self, diff: TensorDiff, poster: str) -> None:
        super().__init__("tensor", poster)
        self._diff = diff

    def _answer(self, message: dict[str, Any]) -> None:
        if message.get("ask") != "leave":
            self.send(reply(message, self))

    @answers
    def figure(self, down: int | None = None, across: int | None = None) -> TensorFigure:
        return tensor_figure(self._diff, down, across)


class ExplorerWidget(_LiveWidget):
    def __init__(self, explorer: Explorer, poster: str) -> None:
        super().__init__("explorer", poster)
        self._session = ViewSession(explorer)
        self._viewers: set[str] = set()
        self._is_answering = False
        self._has_told = False
        self._next_frame_at = 0.0
        explorer.cursor.listeners.append(self._follow_cell)

    def _answer(self, message: dict[str, Any]) -> None:
        if message.get("ask") == "leave":
            self._viewers.discard(message["viewer"])
            return
        self._viewers.add(message["viewer"])
        self._is_answering, self._has_told = True, False
        try:
            self.send(reply(message, self._session, self) | {"stamp": self._session.stamp})
        finally:
            self._is_answering = False

    def _follow_cell(self) -> None:
        """A busy kernel answers no questions, so a loop that steps is shown a few frames a second unasked."""
        if self._is_answering or not self._viewers:
            return
        if time.monotonic() >= self._next_frame_at:
            frame = reply({"ask": "frame", "rings": self._session.rings}, self._session).get("answer")
            self.send(Envelope(frame=frame, stamp=self._session.stamp))
            self._next_frame_at, self._has_told = time.monotonic() + _SECONDS_BETWEEN_FRAMES, False
        elif not self._has_told:
            self.send(Envelope(isStale=True))
            self._has_told = True

    @answers
    def rest(self) -> None:
        """Stepping has paused, so the picture that a saved notebook keeps is brought up to date."""
        timeline = self._session.explorer.timeline
        self.poster = str(poster(timeline, cursor_picture(timeline)))

    @answers
    def save(self, path: str, may_replace: bool = False, pin: int | None = None) -> Saved:
        """Large weights go in a second file, which is not to be lost silently either."""
        try:
            with self._session.pinned(pin) as graph:
                files = planned_files(graph, path.strip())
                taken = [each for each in files if os.path.lexists(each)]
                if taken and not may_replace:
                    return {"problem": f"{listed(taken)} {'exist' if taken[1:] else 'exists'} already.", "exists": True}
                saved = self._session.explorer.save(files[0]).absolute()
        except ExplorerError as error:
            return {"problem": str(error)}
        return {"saved": f"Saved {saved}, with its weights in {files[1].name}." if files[1:] else f"Saved {saved}."}
