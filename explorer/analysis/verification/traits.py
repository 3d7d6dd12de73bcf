"""What the ops that a step changes say about how to test it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from explorer.ir import ABSENT, Graph, Node, Value, is_float
from explorer.ops import cancellation, families, rounding

_CLAMPS = frozenset({"Relu", "Relu6", "Clip", "Max", "Min"})
_GUARDS = frozenset({"IsNaN", "IsInf"})
_JUMPING = frozenset({"Floor", "Ceil", "Round", "Sign", "Mod", "TopK", "Hardmax", "If", "Loop", "ThresholdedRelu"})
_UNROUNDED = families.MOVEMENT | families.COMPARISONS | _CLAMPS | _GUARDS | (_JUMPING - {"Mod", "Loop"})
_UNROUNDED |= {"Where", "Abs", "Neg", "Not", "And", "Or", "Xor", "CastLike", "Dropout", "ReduceMax", "ReduceMin"}
_SUMS_AND_PRODUCTS = _CLAMPS | {"Add", "Sub", "Mul", "Div", "Neg", "Sum", "Identity", "Where"}
_POINTWISE = families.ELEMENTWISE | _GUARDS | {"CastLike"}
_LAYERS = families.LINEAR | families.NORMS
_LINEAR = families.LINEAR | families.RESHAPES | {"BatchNormalization", "Add", "Sub", "Mul", "Div", "Transpose"}
_SHIFTS = frozenset({"Add", "Sub", "BatchNormalization"})
_RECURRENT = frozenset({"RNN", "GRU", "LSTM"})
_HUGE_SHIFT = 2**13
SUMS = frozenset({"ReduceSum", "ReduceMean", "ReduceLogSum", "GlobalAveragePool", "MatMul", "Gemm", "SUM", "MEAN"})
"""The order in which these add up their terms depends on the layout of their operands."""
_TAKE_ONLY_DATA = _POINTWISE | _LAYERS | {"Concat", "PACK", "Einsum"}
_TAKE_NO_DATA = frozenset({"Range", "ConstantOfShape", "Loop", "RANGE", "FILL", "TRANSPOSE_CONV", "EyeLike"})
_TAKE_NO_DATA |= {"HannWindow", "HammingWindow", "BlackmanWindow", "MelWeightMatrix"}


class Traits(NamedTuple):
    is_unrounded: bool
    """Numbers are only moved, compared or converted, so the two sides must agree to the last bit."""
    is_arithmetic: bool
    """Sums and products, element by element."""
    jumps: bool
    """A result can change by a whole step when an input changes by the least amount."""
    guards: bool
    """NaN or infinity is looked for. The guard in attention is for the NaN that its own mask causes."""
    clamps: bool
    is_linear: bool
    """A layer, with nothing beside it that treats one number unlike another."""
    has_new_kernel: bool
    """The new side has an op with rounding of its own, such as a fused norm."""
    reorders_sum: bool
    """Both sides have a long sum, and a Transpose may put its terms in another order."""
    serial_terms: float
    """The most terms that a new op of LiteRT's adds up one by one. Infinite if that depends on open lengths."""
    unrolls_gates: bool
    """A recurrent op goes, whose own Tanh and Sigmoid are exact only beside 1, however small their results."""
    sees_positions: bool
    """Lengths, or places along an axis, may matter."""
    must_avoid_zero: bool
    """A logarithm, a root or a division reads the result, so a tiny shift in it counts with all its digits."""
    has_delicate_shift: bool
    """A shift beside a layer may be such a guard, or is very large, as a mask's is."""

    @classmethod
    def of(cls, going: Collection[Node], coming: Collection[Node]) -> Traits:
        nodes = [each for node in (*going, *coming) for each in (node, *_inside(node)) if _computes(each)]
        kinds = {node.kind for node in nodes}
        is_linear = not kinds.isdisjoint(_LAYERS) and kinds <= _LINEAR
        shifts = is_linear and not kinds.isdisjoint(_SHIFTS)
        must_avoid_zero = any(_computes(node) and cancellation.must_avoid_zero(node.output) for node in going)
        guards = not kinds.isdisjoint(_GUARDS) or any(map(_compares_with_itself, nodes))
        return cls(
            is_unrounded=kinds <= _UNROUNDED,
            is_arithmetic=kinds <= _SUMS_AND_PRODUCTS,
            jumps=any(map(jumps, nodes)),
            guards=guards and "Attention" not in kinds,
            clamps=not kinds.isdisjoint(_CLAMPS - {"Relu"} | families.COMPARISONS | {"Cast"}),
            is_linear=is_linear,
            has_new_kernel=any(
                _computes(n) and n.kind not in _UNROUNDED | _SUMS_AND_PRODUCTS | families.LINEAR for n in coming
            ),
            reorders_sum="Transpose" in kinds and all(any(n.kind in SUMS for n in side) for side in (going, coming)),
            serial_terms=max((_terms(node) for node in coming if node.op_type in ("SUM", "MEAN")), default=0),
            unrolls_gates=any(n.kind in _RECURRENT for n in going) and all(n.kind not in _RECURRENT for n in coming),
            sees_positions=not kinds <= _POINTWISE | _LAYERS,
            must_avoid_zero=must_avoid_zero,
            has_delicate_shift=shifts and (must_avoid_zero or any(map(_is_huge_shift, (*going, *coming)))),
        )


def _terms(reduction: Node) -> float:
    data, result = ([n for n in value.shape or () if n != 1] for value in (reduction.inputs[0], reduction.output))
    summed = list((Counter(data) - Counter(result)).elements())
    return math.prod(length if isinstance(length, int) else math.inf for length in summed)


def _is_huge_shift(node: Node) -> bool:
    if node.tensor is None:
        return False
    is_shift = is_float(node.tensor.dtype) and node.tensor.size == max(node.tensor.shape, default=1)
    return is_shift and rounding.peak(node.tensor.array) >= _HUGE_SHIFT


def jumps(node: Node) -> bool:
    """Whether the smallest change to an input can change the result by a whole step."""
    reads_floats = any(is_float(value.dtype) for value in node.inputs) and node.kind not in ("Shape", "Size")
    gives_others = any(value.dtype is not None and not is_float(value.dtype) for value in node.outputs)
    return node.kind in _JUMPING or (reads_floats and gives_others)


def sizing_values(parts: Iterable[Graph]) -> set[str]:
    """The names of the values that decide a shape or an index. Made-up numbers there could ask for any memory."""
    pending = [
        value
        for part in parts
        for node in part.ops.values()
        for value in (node.inputs if node.kind in _TAKE_NO_DATA else node.inputs[1:])
        if node.kind not in _TAKE_ONLY_DATA - _TAKE_NO_DATA
    ]
    found: set[Value] = set()
    for value in pending:
        is_plain_data = value.dtype == np.bool_ or (is_float(value.dtype) and (value.rank or 0) > 1)
        if value is not ABSENT and value not in found and not is_plain_data:
            found.add(value)
            pending += () if value.producer.kind in ("Shape", "Size") else value.producer.inputs
    return {value.name for value in found}


def _computes(node: Node) -> bool:
    return node.is_op and node.tensor is None


def _inside(node: Node) -> list[Node]:
    return [inner for body in node.bodies for inner in body.walk()]


def _compares_with_itself(node: Node) -> bool:
    return node.kind == "Equal" and len(set(node.inputs)) == 1
