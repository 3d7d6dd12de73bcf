"""The shape of an Einsum's result. Operands that share an index broadcast along it, which ONNX's inference misses."""

from collections import defaultdict
from collections.abc import Sequence

from explorer.ir import Shape
from explorer.ops.shapes import broadcast

_ELLIPSIS = "."


def einsum_shape(equation: str, shapes: Sequence[Shape | None]) -> Shape | None:
    terms, arrow, result = equation.replace(" ", "").replace("...", _ELLIPSIS).partition("->")
    covered: defaultdict[str, list[Shape]] = defaultdict(list)
    for term, shape in zip(terms.split(","), shapes, strict=True):
        if shape is None:
            return None
        for index in term:
            count = len(shape) - len(term.partition(_ELLIPSIS)[2]) if index == _ELLIPSIS else 1
            covered[index].append(shape[:count])
            shape = shape[count:]
    if not arrow:
        result = "".join(sorted(index for index in covered if index == _ELLIPSIS or terms.count(index) == 1))
    return tuple(dim for index in result for dim in broadcast(covered[index]) or ())
