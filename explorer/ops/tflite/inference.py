"""The types of an op's results: what follows from its inputs, completed by what the file declares."""

import math
from collections.abc import Sequence

import numpy as np

from explorer.errors import Decline
from explorer.formats.tflite import tensors
from explorer.formats.tflite.schema import Table
from explorer.ir import ABSENT, UNKNOWN, Dim, Graph, Node, Shape, Value, ValueType
from explorer.ir.types import ANY_LENGTH
from explorer.ops import families
from explorer.ops.operands import MAX_CONTENTS, contents
from explorer.ops.tflite.axes import SPLIT_AXIS_SLOT
from explorer.ops.tflite.kernels import MOVING_KERNELS
from explorer.ops.tflite.shape_rules import RULES, split_shapes, top_k_shape

MISFITS = (ValueError, IndexError, TypeError, KeyError, ZeroDivisionError, OverflowError)
"""What numpy and our own rules raise on operands that do not fit an op."""

_INDEX_TYPES = frozenset({np.dtype(np.int32), np.dtype(np.int64)})
_SIZED_BY_DATA = frozenset({"WHERE", "UNIQUE", "SEGMENT_SUM", "RANGE"})
_SIZED_BY_OPERANDS = frozenset(
    {"FILL", "RESHAPE", "SLICE", "STRIDED_SLICE", "BROADCAST_TO", "TILE", "PAD", "PADV2", "MIRROR_PAD", "TOPK_V2"}
    | {"SPLIT_V", "TRANSPOSE_CONV", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"}
)
_OF_FIXED_RANK = families.CONVOLUTIONS | families.POOLS | {"TRANSPOSE_CONV", "Transpose", "Pad", "Reshape", "Shape"}


class Inference:
    """A file must declare some length even where it is open. Only newer converters also mark it as open."""

    def __init__(self, graph: Graph) -> None:
        self._marks_ranks = not graph.destination and tensors.marks_ranks(graph.source.model)
        self._marks_open_lengths = any(
            -1 in value.source["shape_signature"].tolist()
            for node in graph.ops.values()
            for value in node.outputs
            if isinstance(value.source, Table)
        )

    def types(self, node: Node) -> list[ValueType]:
        has_rule = node.kind in RULES and len(node.outputs) == 1
        derived = zip(node.outputs, _derived_shapes(node), strict=True)
        types = [UNKNOWN if value is ABSENT else self._type(node, value, shape) for value, shape in derived]
        elements = _contents(node, types[0]) if has_rule else None
        return [types[0]._replace(contents=elements)] if elements else types

    def _type(self, node: Node, value: Value, derived: Shape | None) -> ValueType:
        if not isinstance(value.source, Table):
            data, dtype = node.inputs[families.DATA_SLOT.get(node.kind, 0)].type, _other_dtype(node, value)
            return (
                ValueType(dtype, derived)
                if dtype is not None
                else ValueType(data.dtype, derived, None, data.quantization)
            )
        declared = tensors.read_type(value.source)
        # The result of an op that a pass copied has the old one's element type, and perhaps another shape.
        shape = declared.shape if value in node.scope.source.places else None
        if self._marks_ranks and node.kind in RULES and node.kind not in _OF_FIXED_RANK and _reads_unknown_rank(node):
            shape = None  # LiteRT takes the rank from the input, so what is declared is only an example.
        if shape and shape == derived and ANY_LENGTH not in shape:
            return declared
        if shape and not self._marks_open_lengths and _may_vary(node):
            shape = (ANY_LENGTH,) * len(shape)
        if derived is not None:
            is_consistent = shape is not None and not ValueType(None, shape).contradicts(ValueType(None, derived))
            pairs = zip(derived, shape or (), strict=True)
            shape = tuple(b if a == ANY_LENGTH else a for a, b in pairs) if is_consistent else derived
        return declared._replace(shape=shape)


def _other_dtype(node: Node, result: Value) -> np.dtype | None:
    """That of a new result which does not have the type of the op's data."""
    if node.kind in families.COMPARISONS or node.kind == "NOT_EQUAL":
        return np.dtype(bool)
    match node.kind:
        case "DEQUANTIZE":
            return np.dtype(np.float32)
        case "FILL":
            return node.inputs[1].dtype
        case "TOPK_V2" if result is node.outputs[1]:
            return np.dtype(np.int32)
    named = (node.attributes[name] for name in ("out_data_type", "out_type", "output_type") if name in node.attributes)
    return tensors.DTYPES.get(next(named, ""))


def _reads_unknown_rank(node: Node) -> bool:
    return any(value.shape is None for value in node.inputs if value is not ABSENT)


def _may_vary(node: Node) -> bool:
    if _reads_unknown_rank(node) or any(isinstance(dim, str) for value in node.inputs for dim in value.shape or ()):
        return True
    computed = [value for value in node.inputs if value is not ABSENT and not value.is_constant]
    if node.op_type in _SIZED_BY_OPERANDS:
        return any(value.dtype in (np.int32, np.int64) and (value.rank or 0) <= 2 for value in computed)
    return node.op_type in _SIZED_BY_DATA and bool(computed)


def _derived_shapes(node: Node) -> list[Shape | None]:
    shapes: Sequence[Shape | None] = [None] * len(node.outputs)
    try:
        if node.kind in SPLIT_AXIS_SLOT:
            shapes = split_shapes(node)
        elif node.kind == "TOPK_V2":
            shapes = [top_k_shape(node)] * len(node.outputs)
        elif node.kind in RULES and len(node.outputs) == 1:
            shapes = [RULES[node.kind](node, *[value.type.shape for value in node.inputs])]
    except (Decline, *MISFITS):
        pass
    return list(map(_if_possible, shapes))


def _if_possible(shape: Shape | None) -> Shape | None:
    for length in shape or ():
        if isinstance(length, int) and not 0 <= length < 2**31:
            return None
    return shape


def _contents(node: Node, result: ValueType) -> tuple[Dim | None, ...] | None:
    """Follows a shape through the ops that pick it apart and put it together."""
    shape = result.static_shape if result.dtype in _INDEX_TYPES else None
    if shape is None or math.prod(shape) > MAX_CONTENTS:
        return None
    try:
        elements = _elements(node)
    except MISFITS:
        return None
    is_telling = elements and len(elements) == math.prod(shape) and any(each is not None for each in elements)
    return elements if is_telling else None


def _elements(node: Node) -> tuple[Dim | None, ...] | None:
    if node.kind == "Shape":
        return node.inputs[0].shape
    if node.op_type not in MOVING_KERNELS or any(contents(value) is None for value in node.inputs):
        return None
    arrays = [np.array(contents(value), object).reshape(value.type.static_shape or ()) for value in node.inputs]
    if node.op_type not in ("CONCATENATION", "PACK"):
        arrays[1:] = [array.astype(np.int64) for array in arrays[1:]]
    result = MOVING_KERNELS[node.op_type](node.attributes, *arrays)
    return None if result is NotImplemented else tuple(np.asarray(result, object).ravel().tolist())
