"""Where TFLite's ops name axes."""

import numpy as np

from explorer.errors import Decline
from explorer.formats.tflite.operators import REDUCTIONS
from explorer.ir import Node
from explorer.ops.axes import Permuted, new_axes, order_without, per_axis
from explorer.ops.operands import integers
from explorer.ops.permutations import Permutation

SPLIT_AXIS_SLOT = {"SPLIT": 0, "SPLIT_V": 2}


def permuted(node: Node, order: Permutation) -> Permuted:
    match node.kind:
        case "Concat":
            return Permuted(order, {"axis": new_axes(node, [node.attributes["axis"]], order)[0]})
        case "SPLIT" | "SPLIT_V":
            slot = SPLIT_AXIS_SLOT[node.kind]
            return Permuted(order, operands={slot: _axes(node, slot, order)})
        case "Pad" | "MIRROR_PAD" | "Tile":
            return Permuted(order, operands={1: per_axis(node, 1, order)})
        case "SLICE":
            return Permuted(order, operands={slot: per_axis(node, slot, order) for slot in (1, 2)})
        case "STRIDED_SLICE":
            return _strided_slice(node, order)
        case "SOFTMAX" | "LOG_SOFTMAX" if order[-1:] == (len(order) - 1,):
            return Permuted(order)
        case "SOFTMAX" | "LOG_SOFTMAX":
            raise Decline(f"{node} works along the last axis only, and another would be last.", blame=node)
        case kind if kind in REDUCTIONS:
            return _reduction(node, order)
    raise Decline(f"{node} needs its axes in the order that they have.", blame=node)


def _axes(node: Node, slot: int, order: Permutation) -> np.ndarray:
    if not (value := node.input(slot)) or not value.is_constant:
        raise Decline(f"{node} does not have its axes as a constant.", blame=value or node)
    return np.array(sorted(new_axes(node, integers(node, slot, "axes"), order)), value.dtype).reshape(value.array.shape)


def _strided_slice(node: Node, order: Permutation) -> Permuted:
    options = node.attributes
    if options["ellipsis_mask"] or options["new_axis_mask"] or options["shrink_axis_mask"]:
        raise Decline(f"{node} also adds, drops or skips axes, so its bounds are not one for each axis.", blame=node)
    masks = {
        name: sum((options[name] >> axis & 1) << place for place, axis in enumerate(order))
        for name in ("begin_mask", "end_mask")
    }
    return Permuted(order, masks, {slot: per_axis(node, slot, order) for slot in (1, 2, 3)})


def _reduction(node: Node, order: Permutation) -> Permuted:
    if node.output.type.quantization:
        raise Decline(f"{node} is quantised, and LiteRT's kernels for other axes round differently.", blame=node)
    axes = _axes(node, 1, order)
    result_order = order if node.attributes["keep_dims"] else order_without(order, axes.ravel().tolist())
    return Permuted(result_order, operands={1: axes})
