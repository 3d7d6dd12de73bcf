"""LiteRT's ADD, SUB, MUL and DIV clamp their results to the finite floats, which a mask of −∞ must survive."""

import numpy as np

from explorer.formats.mixed import NHWC_INPUT
from explorer.ir import ABSENT, INPUT, Node, is_float
from explorer.ops import families
from explorer.rewrite import Decline, Value
from explorer.targets.converters.builder import LiteBuilder

_PASSING_ON = families.RESHAPES | {"Transpose", "Expand", "Tile", "Concat", "Pad", "Slice", "STRIDED_SLICE", "Trilu"}
_PASSING_ON |= {"Identity", "Cast", "Where", "SELECT_V2", "Add", "Min", NHWC_INPUT}
_MOST_SOURCES = 32


def _sources(value: Value) -> list[Value]:
    """The nearest floats from which an infinity would reach this one."""
    found = [value]
    for each in found:
        if each.producer.kind in _PASSING_ON and len(found) < _MOST_SOURCES:
            found += [v for v in each.producer.inputs if v is not ABSENT and is_float(v.dtype) and v not in found]
    return found


def _holds(sources: list[Value], number: float) -> bool:
    return any(each.is_constant and (each.array == number).any() for each in sources)


def _is_guarded(scores: Value) -> bool:
    """As in PyTorch's attention, where a row that is wholly masked must come out as NaN to be found."""
    softmaxes = (reader for reader in scores.readers if reader.kind in ("Softmax", "SOFTMAX"))
    return any(reader.kind in ("IsNaN", "NOT_EQUAL") for each in softmaxes for reader in each.output.readers)


def with_masks_restored(lite: LiteBuilder, node: Node, result: Value) -> Value:
    """The `result` of converting `node`, with −∞ again wherever it added that. Declines for any other infinity."""
    for operand in node.inputs if is_float(result.dtype) else ():
        sources = _sources(operand)
        is_mask = _holds(sources, -np.inf)
        if _holds(sources, np.inf) or (is_mask and node.kind not in ("Add", "Sum")):
            reason = f"{node} may read an infinity from {operand}, and LiteRT would make its result finite."
            raise Decline(reason, blame=operand, remedy="Export the model with a finite mask, such as −1e9.")
        is_fed = any(each.producer.kind == INPUT for each in sources)
        if is_mask or (is_fed and node.kind == "Add" and _is_guarded(node.output)):
            masked = lite.constant(-np.inf, result.dtype, "minus_infinity")
            result = lite.op("SELECT_V2", lite.op("EQUAL", operand, masked, name="is_masked"), masked, result)
    return result
