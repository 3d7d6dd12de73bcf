"""Open lengths by the names that the file gives them. A name is for reading, and proves nothing."""

import re

import onnx

from explorer.ir import Dim, Value, ValueType
from explorer.ir.types import dim_text
from explorer.ops import families
from explorer.ops.symbols import terms

_MOST_OPS_BACK = 120
_NUMBERED = re.compile(r"(?:p2o\.DynamicDimension\.|unk__)(\d+)")
"""What Paddle and ONNX's own inference call a length that has no name."""


def length_name(dim: Dim | None, longest: int | None = None) -> str:
    """`batch`, or `past+2·seq` for one that follows from others. Names beyond `longest` letters are cut short."""
    if not isinstance(dim, str):
        return dim_text(dim)
    summands = []
    for symbols, count in terms(dim).items():
        factors = sorted(_short(dim_text(each), longest) for each in symbols)
        summands.append("·".join(factors if count == 1 and factors else [str(count), *factors]))
    return "+".join(sorted(summands, key=lambda each: (each.isdigit(), each)))


def length_names(value: Value, longest: int | None = None) -> list[str]:
    return [_traced(value, axis, longest) for axis in range(value.rank or 0)]


def type_name(value: Value) -> str:
    lengths = "" if value.shape is None else f"[{', '.join(length_names(value))}]"
    return f"{ValueType(value.dtype)}{lengths}"


def _traced(value: Value, axis: int, longest: int | None) -> str:
    """Inference makes a new symbol wherever it cannot prove two lengths equal, so the name is sought upstream."""
    own = length_name((value.shape or ())[axis], longest)
    for _ in range(_MOST_OPS_BACK):
        name = length_name((value.shape or ())[axis], longest)
        if "?" not in name:
            return name
        if declared := _declared(value, axis):
            return _short(declared, longest)
        if not (source := _source(value, axis)):
            break
        value, axis = source
    return own


def _declared(value: Value, axis: int) -> str:
    """A number that only the file vouches for is written `(9)`, since no pass relies on it."""
    dims = value.source.type.tensor_type.shape.dim if isinstance(value.source, onnx.ValueInfoProto) else ()
    if len(dims) != value.rank:
        return ""
    return f"({dims[axis].dim_value})" if dims[axis].dim_value > 0 else str(dims[axis].dim_param).replace(" ", "")


def _source(value: Value, axis: int) -> tuple[Value, int] | None:
    """The input and axis that a length is taken from, or broadcast from unless their names disagree."""
    node, shape = value.producer, value.shape or ()
    for each in node.inputs:
        if each.shape and shape[axis] in each.shape:
            return each, each.shape.index(shape[axis])
    if node.kind not in families.ELEMENTWISE and not (node.kind == "MatMul" and axis < len(shape) - 2):
        return None
    back = len(shape) - axis
    dims = {each: each.shape[-back] for each in node.inputs if each.shape and len(each.shape) >= back}
    names = {each: length_name(dim) for each, dim in dims.items() if isinstance(dim, str)}
    if not names or len({name for name in names.values() if "?" not in name}) > 1:
        return None
    chosen = min(names, key=lambda each: ("?" in names[each], each.producer.order))
    return chosen, (chosen.rank or 0) - back


def _short(name: str, longest: int | None) -> str:
    if longest and (numbered := _NUMBERED.fullmatch(name)):
        return f"dim{numbered[1]}"
    return name if not longest or len(name) <= longest else f"{name[: longest // 2]}…{name[1 - longest // 2 :]}"
