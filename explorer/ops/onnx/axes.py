"""Where ONNX's ops name axes, at every opset."""

import numpy as np

from explorer.errors import Decline
from explorer.ir import Node
from explorer.ops import families
from explorer.ops.axes import Permuted, new_axes, order_without, per_axis
from explorer.ops.operands import integers
from explorer.ops.permutations import Permutation

_ONE_AXIS_SOFTMAX_OPSET = 13


def permuted(node: Node, order: Permutation, opset: int) -> Permuted:
    match node.kind:
        case "Softmax" | "LogSoftmax" | "Hardmax" if opset < _ONE_AXIS_SOFTMAX_OPSET:
            return _flattening_softmax(node, order)
        case "Softmax" | "LogSoftmax" | "Hardmax":
            return _along_axis(node, order, default=-1)
        case "Concat" | "Split":
            return _along_axis(node, order, default=0)
        case "ArgMax" | "ArgMin":
            along = _along_axis(node, order, default=0)
            return along._replace(result_order=_reduced_order(node, order, [along.attributes["axis"]]))
        case kind if kind in families.AXIS_REDUCTIONS:
            return _reduction(node, order)
        case "Slice":
            return _slice(node, order, opset)
        case "Pad":
            return _pad(node, order)
        case "Resize":
            return _resize(node, order, opset)
        case "Tile":
            return Permuted(order, operands={1: per_axis(node, 1, order)})
    raise Decline(f"{node} needs its axes in the order that they have.", blame=node)


def _along_axis(node: Node, order: Permutation, default: int) -> Permuted:
    return Permuted(order, {"axis": new_axes(node, [node.attributes.get("axis", default)], order)[0]})


def _flattening_softmax(node: Node, order: Permutation) -> Permuted:
    """It takes in all axes from the named one on, and Hardmax breaks ties in their order."""
    named = node.attributes.get("axis", 1)
    new_axes(node, [named], order)
    first = named % len(order)
    if order[first:] != tuple(range(first, len(order))):
        reason = f"Before opset 13, {node} takes in every axis from {first} on, so those have to stay last."
        raise Decline(reason, blame=node, remedy="Load it with opset=13.")
    return Permuted(order)


def _with_axes(node: Node, slot: int, axes: tuple[int, ...], order: Permutation) -> Permuted:
    value = node.input(slot)
    return Permuted(order, operands={slot: np.array(axes, value.dtype)}) if value else Permuted(order, {"axes": axes})


def _reduced_order(node: Node, order: Permutation, axes: list[int]) -> Permutation:
    return order if node.attributes.get("keepdims", 1) else order_without(order, axes)


def _reduction(node: Node, order: Permutation) -> Permuted:
    axes = sorted(new_axes(node, integers(node, 1, "axes"), order))
    if axes:
        return _with_axes(node, 1, tuple(axes), order)._replace(result_order=_reduced_order(node, order, axes))
    does_nothing = node.attributes.get("noop_with_empty_axes")
    return Permuted(order if does_nothing else _reduced_order(node, order, list(order)))


def _slice(node: Node, order: Permutation, opset: int) -> Permuted:
    if named := integers(node, 3, "axes"):
        return _with_axes(node, 3, new_axes(node, named, order), order)
    if opset < 10:
        return Permuted(order, {"axes": new_axes(node, range(len(node.attributes["starts"])), order)})
    starts = node.inputs[1]
    if not starts.type.static_shape or starts.dtype is None:
        raise Decline(f"{node} names no axes, and the length of {starts} is unknown.", blame=starts)
    axes = new_axes(node, range(starts.type.static_shape[0]), order)
    return Permuted(order, operands={3: np.array(axes, starts.dtype)})


def _pad(node: Node, order: Permutation) -> Permuted:
    if node.input(3):
        return _with_axes(node, 3, new_axes(node, integers(node, 3, "axes"), order), order)
    if node.input(1):
        return Permuted(order, operands={1: per_axis(node, 1, order, rows=2)})
    pads = node.attributes["pads"]
    if len(pads) != 2 * len(order):
        raise Decline(f"{node} has {len(pads)} amounts, which do not fit its axes.", blame=node)
    return Permuted(order, {"pads": tuple(pads[side + axis] for side in (0, len(order)) for axis in order)})


def _resize(node: Node, order: Permutation, opset: int) -> Permuted:
    _require_resize_kernel(node, order)
    if "axes" in node.attributes:
        return Permuted(order, {"axes": new_axes(node, node.attributes["axes"], order)})
    crops = node.attributes.get("coordinate_transformation_mode") == "tf_crop_and_resize"
    rows = {1: 1} if opset < 11 else {2: 1, 3: 1} | ({1: 2} if crops else {})
    given = [slot for slot in rows if (value := node.input(slot)) and value.shape != (0,)]
    return Permuted(order, operands={slot: per_axis(node, slot, order, rows[slot]) for slot in given})


def _require_resize_kernel(node: Node, order: Permutation) -> None:
    """onnxruntime picks the nearest cell along any axes, and interpolates only along the height and width of images."""
    mode, before, after = node.attributes.get("mode", "nearest"), node.inputs[0].shape, node.output.shape
    if mode == "nearest":
        return
    if mode == "linear" and not node.attributes.get("antialias") and len(order) == 4 and before and after:
        resized = set(new_axes(node, [axis for axis in range(4) if before[axis] != after[axis]], order))
        if resized in ({1, 2}, {2, 3}):
            return
    raise Decline(f"{node} interpolates, and onnxruntime has no {mode} kernel for the axes in that order.", blame=node)
