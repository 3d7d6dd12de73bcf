"""What a subgraph computes, whatever its values are called. A model repeats itself, and so do the steps on it."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any

import ml_dtypes
import numpy as np

from explorer.ir import ABSENT, CONSTANT, Dim, Graph, Node, Tensor, Value
from explorer.ops import families
from explorer.ops.symbols import terms

_MOST_ELEMENTS_READ = 1024
"""Larger constants count as equal only if they are one object, since reading them all would cost more than it saves."""
_WEIGHTED = frozenset({"Conv", "BatchNormalization", "Mul", "Div", "Add", "Sub", "Reshape", "Transpose", "Unsqueeze"})
"""Their kernels treat a stored operand like any other. MatMul packs one, and then sums in another order."""
_BFLOAT16 = np.dtype(ml_dtypes.bfloat16)


def is_stateless(part: Graph) -> bool:
    """Whether no run can bear on the next. Random ops carry on, TFLite has variables, and bfloat16 gets stand-ins."""
    if part.format != "onnx" or part.destination or any(map(_may_draw, part.ops.values())):
        return False
    return all(value.dtype != _BFLOAT16 for value in part.values.values())


def plain_weights(part: Graph) -> list[Value]:
    """The constants that could as well be inputs."""
    constants = (node.output for node in part.main.nodes if node.kind == CONSTANT and node.tensor)
    floats = (value for value in constants if value.dtype == np.float32 and value.tensor.size > 1)
    return [value for value in floats if all(use.kind in _WEIGHTED for use in value.uses)]


def structure(part: Graph, fed: Collection[Value] = ()) -> Hashable | None:
    """Equal for fresh copies that differ only in names, declared types and the numbers of `fed` constants.

    None if more than that may matter.
    """
    if not is_stateless(part) or not all(map(_is_described, part.main.nodes)):
        return None
    numbers = {ABSENT: 0}
    return *part.opsets.items(), *(
        (
            node.op_type,
            tuple([numbers.setdefault(value, len(numbers)) for value in node.inputs]),
            tuple([numbers.setdefault(value, len(numbers)) for value in node.outputs]),
            node.tensor and node.output not in fed and identity(node.tensor),
            node.is_op and tuple([(name, identity(held)) for name, held in node.attributes.items()]),
        )
        for node in part.main.nodes
    )


def typing_of(values: Iterable[Value], marked: set[str]) -> Hashable:
    """The types of some values, which of them share a name or a symbol, and which symbols are `marked`."""
    names: dict[str, int] = {}
    symbols: dict[str, int] = {}

    def number(symbol: str) -> tuple[int, bool]:
        return symbols.setdefault(symbol, len(symbols)), symbol in marked

    def spelling(symbol: str) -> Hashable:
        return number(symbol), *[(count, *map(number, term)) for term, count in terms(symbol).items()]

    def lengths(dims: Iterable[Dim | None] | None) -> Hashable:
        return None if dims is None else tuple([spelling(dim) if isinstance(dim, str) else dim for dim in dims])

    return tuple(
        (
            names.setdefault(value.name, len(names)),
            getattr(value.dtype, "type", None),  # To numpy, None equals float64.
            lengths(value.shape),
            lengths(value.type.contents),
            value.type.quantization,
        )
        for value in values
    )


def _may_draw(node: Node) -> bool:
    return bool(node.domain or node.kind in families.RANDOM or (node.kind == "Dropout" and node.input(2)))


def _is_described(node: Node) -> bool:
    """A body, a sparse constant and a sequence have more to them than `structure` reads."""
    if node.kind == CONSTANT:
        return node.tensor is not None
    return all(map(_is_plain, node.attributes.values())) and not any(value.type.opaque for value in node.outputs)


def _is_plain(attribute: Any) -> bool:
    if isinstance(attribute, tuple):
        return all(map(_is_plain, attribute))
    return isinstance(attribute, int | float | str | bytes | Tensor)


def identity(held: Any) -> Hashable:
    if isinstance(held, Tensor):
        return held if held.size > _MOST_ELEMENTS_READ else (held.dtype, held.shape, held.digest)
    return tuple(map(identity, held)) if isinstance(held, tuple) else repr(held)  # 0, 0.0 and -0.0 are not alike.
