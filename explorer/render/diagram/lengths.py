"""Open lengths by the names that the file gives them. A name is for reading, and proves nothing."""

import re
from functools import lru_cache

import onnx

from explorer.ir import Dim, Shape, Value, ValueType
from explorer.ir.types import dim_text
from explorer.ops import families
from explorer.ops.symbols import terms
from explorer.render.diagram.strides import Scale, scale_of

_Place = tuple[int, int, Dim | None]
"""A value's serial number, an axis, and its length."""
_Trace = tuple[str, Scale]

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
    names = [length_name(dim, longest) for dim in value.shape or ()]
    traces = (_traced(value, axis, longest) if "?" in name else None for axis, name in enumerate(names))
    return [_scaled(*trace) if trace else name for name, trace in zip(names, traces, strict=True)]


def type_name(value: Value) -> str:
    lengths = "" if value.shape is None else f"[{', '.join(length_names(value))}]"
    return f"{ValueType(value.dtype)}{lengths}"


def _traced(value: Value, axis: int, longest: int | None) -> _Trace | None:
    """Inference makes a new symbol wherever it cannot prove two lengths equal, so the name is sought upstream."""
    *_, main = value.producer.scope.enclosing()
    known = _known_traces(tuple(each.shape for each in main.inputs), longest)
    way: list[tuple[_Place, Scale]] = []
    place: _Place
    while (place := (value.serial, axis, (value.shape or ())[axis])) not in known:
        name = length_name(place[2], longest)
        name = _short(_declared(value, axis), longest) if "?" in name else name
        if name or not (source := _source(value, axis)):
            known[place] = (name, Scale()) if name else None
        else:
            value, axis, scale = source
            way.append((place, scale))
    trace = known[place]
    for place, scale in reversed(way):
        trace = known[place] = trace and (trace[0], trace[1].then(scale))
    return trace


@lru_cache(maxsize=8)
def _known_traces(input_shapes: tuple[Shape | None, ...], longest: int | None) -> dict[_Place, _Trace | None]:
    """The way to a name may be as long as the model, so it is walked once for as long as the inputs keep theirs."""
    return {}


def _scaled(name: str, scale: Scale) -> str:
    """`height/4`, or `~height/4` if a border was lost on the way."""
    times, over = scale.factor.as_integer_ratio()
    name = f"({name})" if scale != Scale() and "+" in name else name
    return (
        ("~" if scale.is_rough else "") + (f"{times}·" if times > 1 else "") + name + (f"/{over}" if over > 1 else "")
    )


def _declared(value: Value, axis: int) -> str:
    """A number that only the file vouches for is written `(9)`, since no pass relies on it."""
    dims = value.source.type.tensor_type.shape.dim if isinstance(value.source, onnx.ValueInfoProto) else ()
    if len(dims) != value.rank:
        return ""
    return f"({dims[axis].dim_value})" if dims[axis].dim_value > 0 else str(dims[axis].dim_param).replace(" ", "")


def _source(value: Value, axis: int) -> tuple[Value, int, Scale] | None:
    """The input and axis that a length is taken, scaled or broadcast from, unless their names disagree."""
    node, shape = value.producer, value.shape or ()
    for each in node.inputs:
        if each.shape and shape[axis] in each.shape:
            return each, each.shape.index(shape[axis]), Scale()
    if (scale := scale_of(node, axis)) and node.inputs[0].rank == len(shape):
        return node.inputs[0], axis, scale
    if node.kind not in families.ELEMENTWISE and not (node.kind == "MatMul" and axis < len(shape) - 2):
        return None
    back = len(shape) - axis
    dims = {each: each.shape[-back] for each in node.inputs if each.shape and len(each.shape) >= back}
    names = {each: length_name(dim) for each, dim in dims.items() if isinstance(dim, str)}
    if not names or len({name for name in names.values() if "?" not in name}) > 1:
        return None
    chosen = min(names, key=lambda each: ("?" in names[each], each.producer.order))
    return chosen, (chosen.rank or 0) - back, Scale()


def _short(name: str, longest: int | None) -> str:
    if longest and (numbered := _NUMBERED.fullmatch(name)):
        return f"dim{numbered[1]}"
    return name if not longest or len(name) <= longest else f"{name[: longest // 2]}…{name[1 - longest // 2 :]}"
