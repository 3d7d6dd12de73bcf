"""What holds a transpose in a converted graph: the nearest op on each side that cannot change its layout."""

from collections.abc import Callable, Iterable

from explorer.formats.mixed import is_boundary, is_converted
from explorer.ir import INPUT, OUTPUT, Node, Value
from explorer.ops import families
from explorer.passes.layout.region import MOVABLE, data_of, results_of
from explorer.rewrite.verdict import Check

_FOLLOWERS = MOVABLE - {"SOFTMAX", "LOG_SOFTMAX"}
_ON_IMAGES = families.CONVOLUTIONS | families.POOLS | {"TRANSPOSE_CONV", "LOCAL_RESPONSE_NORMALIZATION"}
_ON_IMAGES |= {"RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "DEPTH_TO_SPACE", "SPACE_TO_DEPTH"}
_NEEDS = {
    **dict.fromkeys(_ON_IMAGES, "works in NHWC alone"),
    **dict.fromkeys(families.RESHAPES, "depends on the order in which the numbers lie"),
    **dict.fromkeys(("FULLY_CONNECTED", "BatchMatMul"), "multiplies along the last axes"),
    **dict.fromkeys(("SOFTMAX", "LOG_SOFTMAX", "TOPK_V2"), "works along the last axis alone"),
    "Transpose": "gives another order again",
}

End = tuple[Node, Value]
"""A node at which a walk stops, and the value by which it got there."""


def why_it_stays(transpose: Node) -> Check:
    before, after = _nearest_end(transpose, _sources), _nearest_end(transpose, _readers)
    seen = f"{transpose} stands between {_described(*before)}, and {_described(*after)}."
    can_turn = any(node.kind in (INPUT, OUTPUT) and value.rank == 4 for node, value in (before, after))
    remedy = "If the caller can use NHWC, load the model with channels_last=True in its target." if can_turn else ""
    return Check("Both sides can use one layout", "failed", seen, remedy, transpose)


def _sources(node: Node) -> Iterable[End]:
    return ((value.producer, value) for value in data_of(node) if not value.is_constant)


def _readers(node: Node) -> Iterable[End]:
    return ((use, value) for value in results_of(node) for use in sorted(value.uses, key=Node.position))


def _nearest_end(start: Node, neighbours: Callable[[Node], Iterable[End]]) -> End:
    found, last = {start: None}, (start, start.output)
    waiting = [start]
    for node in waiting:
        for last in neighbours(node):
            if last[0].kind not in _FOLLOWERS or not is_converted(last[0]):
                return last
            if last[0] not in found:
                found[last[0]] = None
                waiting.append(last[0])
    return last


def _described(node: Node, value: Value) -> str:
    if node.kind in (INPUT, OUTPUT):
        return f"the {'input' if node.kind == INPUT else 'output'} {value}, which keeps the ONNX model's layout"
    if is_boundary(node):
        return f"the caller's {value}, which has its channels last"
    need = _NEEDS.get(node.kind, "needs its axes in this order") if is_converted(node) else "is not converted"
    return f"{node}, which {need}"
