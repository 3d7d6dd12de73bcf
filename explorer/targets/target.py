"""`Target`: the ops that a back end has."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from explorer.errors import ExplorerError, unknown_name
from explorer.formats.dispatch import FORMAT_TITLES, flatbuffer_module, has_flatbuffer_extra
from explorer.formats.mixed import is_boundary, is_converted
from explorer.ir import Graph, Node
from explorer.passes import pipeline
from explorer.passes.layout.cancel_transposes import CancelTransposes
from explorer.passes.layout.move_transposes import MoveTransposes
from explorer.passes.layout.sink_transposes import SinkTransposes
from explorer.passes.recognition.fuse_activation import FuseActivation
from explorer.rewrite import Pass
from explorer.rewrite.change import Change
from explorer.targets.channels_last import turns
from explorer.targets.decompositions import DECOMPOSITIONS
from explorer.targets.op_lists import OpList, op_names, spelling_key
from explorer.wording import counted, listed

if TYPE_CHECKING:
    from explorer.rewrite.timeline import Timeline

FORMATS = ("tflite", "circle")
_CLEAN_UP = (CancelTransposes, MoveTransposes, SinkTransposes, FuseActivation)
"""A conversion needs these, whatever the pipeline."""


class Target:
    """What a model is lowered for: a format ("tflite" or "circle"), the `ops` of a back end, or all ops `without` some.

    A list of ops is given as names, or as the path of a text file. With a format, the lists narrow its built-in ops,
    and `channels_last` turns the inputs and outputs of rank 4 to NHWC.
    """

    def __init__(
        self, format: str | None = None, *, ops: OpList | None = None, without: OpList = (), channels_last: bool = False
    ) -> None:
        self.format = None if format is None else str(format).lower()
        if self.format not in (None, *FORMATS):
            raise unknown_name("format", str(format), FORMATS, 'It is "tflite" or "circle". A list goes in ops=.')
        if channels_last and not self.format:
            raise ExplorerError('channels_last is for a conversion, so it needs the format "tflite" or "circle".')
        self.ops = None if ops is None else op_names(ops, is_for_tflite=bool(self.format))
        self.without = op_names(without, is_for_tflite=bool(self.format))
        self.channels_last = bool(channels_last)
        self._converters = _converters() if self.format else ()
        self._listed = None if self.ops is None else frozenset(map(spelling_key, self.ops))
        self._banned = frozenset(map(spelling_key, self.without))

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that make this target again, as JSON can hold them."""
        chosen = {"format": self.format, "without": sorted(self.without), "channels_last": self.channels_last}
        listing = {} if self.ops is None else {"ops": sorted(self.ops)}
        return {name: value for name, value in chosen.items() if value} | listing

    def has(self, node: Node, graph: Graph) -> bool:
        if self.format and (node.domain or (graph.format == "onnx" and not is_converted(node))):
            return False
        if is_boundary(node):
            return True
        # An op of ONNX's own further domains, such as ai.onnx.ml, also goes by its bare name.
        is_vendors = node.domain and not node.domain.startswith("ai.onnx")
        return self.allows(node.kind) if is_vendors else self.allows(node.kind, node.op_type)

    def allows(self, *names: str) -> bool:
        """Whether the lists let through an op that goes by these names."""
        keys = set(map(spelling_key, names))
        return keys.isdisjoint(self._banned) and (self._listed is None or not keys.isdisjoint(self._listed))

    def destination(self, graph: Graph) -> str:
        if not self.format or (self.format == graph.format and not self.channels_last):
            return ""
        if graph.format != "onnx":
            raise ExplorerError(f"Only ONNX models are converted, and {graph.name} is {FORMAT_TITLES[graph.format]}.")
        return self.format

    def passes(self, graph: Graph) -> Sequence[Pass]:
        return pipeline([*DECOMPOSITIONS, *((*self._converters, *_CLEAN_UP) if graph.destination else ())])

    def before_conversion(self, timeline: Timeline) -> Iterator[Iterable[Change]]:
        return turns(timeline) if self.channels_last else iter(())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and self.settings == other.settings

    def __hash__(self) -> int:
        return hash((self.format, self.ops, self.without, self.channels_last))

    def __repr__(self) -> str:
        return f"Target({', '.join(f'{name}={value!r}' for name, value in self.settings.items())})"

    def __str__(self) -> str:
        parts = [
            FORMAT_TITLES.get(self.format or "", ""),
            "" if self.ops is None else f"a list of {counted(len(self.ops), 'op')}",
            f"without {listed(sorted(self.without))}" if self.without else "",
            "channels last" if self.channels_last else "",
        ]
        return ", ".join(filter(None, parts)) or "any op"


def _converters() -> Sequence[type[Pass]]:
    flatbuffer_module("schema")  # It names the extra, if that is missing.
    return import_module("explorer.targets.converters").CONVERTERS


def target_passes() -> list[Pass]:
    """All that a target can bring along, as far as they are installed."""
    return pipeline([*DECOMPOSITIONS, *(_converters() if has_flatbuffer_extra() else ())])


def as_target(target: Target | str | os.PathLike[str] | None) -> Target | None:
    """A string is a format, or else the path of a list of ops."""
    if target is None or isinstance(target, Target):
        return target
    if not isinstance(target, str | os.PathLike):
        raise ExplorerError(
            f'A target is "tflite", "circle", the path of a list of ops or a Target, not {type(target).__name__}.'
        )
    if isinstance(target, str) and target.lower() in FORMATS:
        return Target(target)
    path = os.path.expanduser(target)
    if not os.path.exists(path) and not os.path.splitext(path)[1]:
        raise unknown_name("target", path, FORMATS, 'It is "tflite", "circle" or the path of a list of ops.')
    return Target(ops=Path(path))
