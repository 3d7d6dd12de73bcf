import math

import numpy as np

from explorer.ir import ABSENT, ValueType, is_float
from explorer.ops import families
from explorer.passes.growth import require_small_growth
from explorer.rewrite import Builder, Const, Decline, Match, Pass, Sketch, Value, check, op

_MOST_ELEMENTS_OF_A_SHAPE = 64
_NEVER_FOLDED = families.STATE | {"If"}


def _require_room(m: Match, size: int) -> str:
    return require_small_growth(m, size, m.root.inputs, f"Storing the result of {m.root}")


def foreseen_growth(m: Match) -> str:
    """Judged from the shapes where they are known, so that a huge result is never computed."""
    types = [value.type for value in m.root.outputs if value.type.static_shape is not None and value.dtype is not None]
    return _require_room(m, sum(math.prod(each.static_shape or ()) * np.dtype(each.dtype).itemsize for each in types))


def results(m: Match) -> list[np.ndarray | None]:
    m.dialect.require_known(m.root)  # An explanation gets here even after that check has failed.
    m.once(foreseen_growth)
    arrays = m.dialect.evaluate(m.root, [None if value is ABSENT else value.array for value in m.root.inputs])
    _require_room(m, sum(array.nbytes for array in arrays if array is not None))
    return arrays


class FoldConstants(Pass):
    """An op whose inputs are all constant gives the same result on every run, so it can be computed once, now.

        f(a, b, …) = c

    Broadcasting, integer wrap-around and a fused activation are as the runtime has them.
    """

    pattern = op(None, each=Const(), where=lambda node, _: node.tensor is None and node.kind not in _NEVER_FOLDED)
    keeps_activation = True

    @check("The op gives the same result on every run")
    def is_deterministic(self, m: Match) -> None:
        if m.dialect.is_random(m.root):
            raise Decline(f"{m.root} draws new random numbers on every run.", blame=m.root)
        if m.root.bodies or not m.dialect.is_pure(m.root):
            raise Decline(f"{m.root} runs a body or keeps a state, which its inputs alone do not decide.", blame=m.root)

    @check("Quantised weights stay quantised")
    def keeps_quantization(self, m: Match) -> None:
        """A lone number is no weight. It is stored as its integer, and the DequantizeLinear after it stays."""
        node = m.root
        is_lone_number = node.kind == "QuantizeLinear" and node.inputs[0].tensor.size == 1
        if node.kind in families.QUANTIZERS and not is_lone_number:
            reason = (
                f"{node} is part of the model's quantisation, which a runtime needs in order to use integer kernels."
            )
            raise Decline(reason, blame=node)
        if node.kind == "Cast" and is_float(node.output.dtype):
            stored = node.inputs[0].tensor
            if stored.dtype.itemsize == 1 and stored.dtype.kind != "b" and stored.size > _MOST_ELEMENTS_OF_A_SHAPE:
                raise Decline(f"{node} widens the quantised weights {node.inputs[0]} ({stored.dtype}).", blame=node)

    @check("The model grows by no more than the limit")
    def stays_small(self, m: Match) -> str:
        return m.once(foreseen_growth)

    @check("The result can be computed with certainty")
    def can_compute(self, m: Match) -> None:
        if m.dialect.is_random(m.root):
            self.is_deterministic(m)  # Two draws would differ, which is no second reason.
        for value, array in zip(m.root.outputs, m.once(results), strict=True):
            if array is not None and value.type.contradicts(ValueType(array.dtype, array.shape)):
                computed = ValueType(array.dtype, array.shape)
                raise Decline(f"{m.root} gives {computed}, but {value} is expected to be {value.type}.", blame=value)

    def rewrite(self, m: Match, out: Builder) -> list[Value | None]:
        return out.folded(m.root, m.once(results))

    def describe(self, m: Match) -> str:
        return f"{m.root} reads only constants, so its result can be computed now and stored."

    def is_routine(self, m: Match) -> bool:
        arrays = [array for array in m.once(results) if array is not None]
        return m.root.kind in families.MOVEMENT or not any(is_float(array.dtype) for array in arrays)

    def example(self, g: Sketch) -> str:
        offset = g.Add(g.constant([1.0, 2.0, 3.0], name="a"), g.constant([10.0, 20.0, 30.0], name="b"))
        return g.Mul(g.input(2, 3), offset)
