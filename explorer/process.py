"""Keeps the interpreter's own habits away from long or delicate work."""

import gc
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_BYTES_BETWEEN_COLLECTIONS = 128 * 2**20
_MANY_NEW_OBJECTS = 20_000


class _Interrupts(threading.local):
    """Installing a signal handler costs as much as a small rewrite, so long work installs one for all its steps."""

    handler: Any = None
    holds = 0
    is_pending = False

    def receive(self, number: int, frame: Any) -> None:
        self.is_pending = self.holds > 0
        if not self.is_pending:
            self.handler(number, frame)


_interrupts = _Interrupts()


def _start_listening() -> bool:
    if _interrupts.handler or threading.current_thread() is not threading.main_thread():
        return False
    handler = signal.getsignal(signal.SIGINT)
    if callable(handler):
        _interrupts.handler = handler
        signal.signal(signal.SIGINT, _interrupts.receive)
    return callable(handler)


def _stop_listening() -> None:
    try:
        signal.signal(signal.SIGINT, _interrupts.handler)
    finally:
        _interrupts.handler = None


class uninterrupted:
    """Hold back Ctrl-C until the block ends, so that a graph is never left half changed."""

    def __enter__(self) -> None:
        self._is_listening = _start_listening()
        _interrupts.holds += 1

    def __exit__(self, *_: object) -> None:
        handler = _interrupts.handler
        if self._is_listening:
            _stop_listening()
        _interrupts.holds -= 1
        if _interrupts.is_pending and not _interrupts.holds:
            _interrupts.is_pending = False
            handler(signal.SIGINT, None)


class _DroppedModels:
    """A graph is full of cycles, so only the collector frees it, with its weights and its open file.

    That counts objects and not bytes, and is paused for most of our work, so it would let dozens of models pile up.
    """

    def __init__(self) -> None:
        self._bytes_opened = 0

    def expect(self, size: int) -> None:
        self._bytes_opened += size

    def free(self) -> None:
        if self._bytes_opened > _BYTES_BETWEEN_COLLECTIONS and gc.isenabled():
            self._bytes_opened = 0
            gc.collect()


dropped_models = _DroppedModels()


@contextmanager
def young_collections_only() -> Iterator[None]:
    """For long work that leaves large arrays in short-lived cycles, so that the collector cannot be paused."""
    thresholds = gc.get_threshold()
    try:
        gc.set_threshold(*thresholds[:2], 2**30)
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For long work. A graph is millions of long-lived objects, and scanning them for garbage doubles the time."""
    was_enabled, is_listening = gc.isenabled(), _start_listening()
    try:
        gc.disable()
        yield
    finally:
        if is_listening:
            _stop_listening()
        if was_enabled:
            _collect_new_objects()
            gc.enable()


def _collect_new_objects() -> None:
    """Left to itself, the collector would scan a new graph once for each of its generations."""
    count, threshold = gc.get_count()[0], gc.get_threshold()[0]
    if 0 < threshold < count:
        gc.collect(1 if count > _MANY_NEW_OBJECTS else 0)
