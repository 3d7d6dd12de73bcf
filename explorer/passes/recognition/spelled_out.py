"""What the passes share that recognise an op by its formula."""

from typing import ClassVar

import numpy as np

from explorer.ir import is_float
from explorer.ops.rounding import is_close
from explorer.ops.shapes import require_no_widening
from explorer.passes.base import SharedChecks
from explorer.rewrite import Decline, Match, Node, Value, check


class SpelledOut(SharedChecks):
    needs = ("x",)  # The input of the formula.
    op_type: ClassVar[str]

    @check("The numbers are float32 or narrower floats")
    def has_float_type(self, m: Match) -> None:
        if not is_float(m.x.dtype) or m.x.dtype == np.float64:
            seen = "of unknown type" if m.x.dtype is None else m.x.dtype
            raise Decline(f"{m.x} is {seen}, and {self.op_type} holds its constants in float32.", blame=m.x)

    @check("The model's opset has the op")
    def has_op(self, m: Match) -> None:
        m.dialect.require_op(self.op_type, m.x.dtype if is_float(m.x.dtype) else None)

    def includes_activation_of(self, m: Match, node: Node) -> bool:
        """In TFLite, the clip of a ramp may be fused into its Add."""
        return node is getattr(m, "clip", None)

    def describe(self, m: Match) -> str:
        return f"The {len(m.nodes)} ops from {m.x} to {m.root} spell out {self.op_type}."


def number(m: Match, constant: Value) -> float:
    """The one number that a constant holds."""
    require_no_widening(constant, m.x, least_rank=0)
    array = constant.array
    if not array.size or (array != array.flat[0]).any():
        raise Decline(f"{constant} holds different numbers, where the formula has one.", blame=constant)
    return float(array.flat[0])


def require_numbers(m: Match, op_type: str, **wanted: float) -> None:
    """Each constant that the match has under one of these names must be that number."""
    for name, target in wanted.items():
        constant = getattr(m, name)
        if constant and not is_close(seen := number(m, constant), target, m.dialect.stored_dtype(constant)):
            reader = next((node for node in m.nodes if constant in node.inputs), m.root)
            raise Decline(f"In {reader}, {constant} is {seen:.7g}, where {op_type} has {target:.7g}.", blame=constant)
