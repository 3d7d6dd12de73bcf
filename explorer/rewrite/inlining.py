"""The steps before a change of opset, where that respells an op inside one of the model's functions.

How an op is respelled depends on its types and operands, which differ from call to call.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from explorer.ops.onnx.opset import unconvertible_call
from explorer.rewrite.change import Change
from explorer.rewrite.definition import DEFINED
from explorer.rewrite.driver import rewrites

if TYPE_CHECKING:
    from explorer.rewrite.timeline import Timeline

_INLINER = "inline_function"


def inlinings(timeline: Timeline) -> Iterator[Iterable[Change]]:
    """A source of steps, whether or not the pass is in the pipeline."""
    if ("convert_opset", "") not in timeline.skipped and unconvertible_call(timeline.graph, timeline.options.opset):
        listed = next((judge for judge in timeline.judges if judge.name == _INLINER), None)
        yield from rewrites(timeline, [listed or timeline.judge(DEFINED[_INLINER]())])
