"""What follows from a length being 0 at run time, as that of a decoder's cache is on the first call."""

import operator
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce

from explorer.ir import Dim, Node, Shape
from explorer.ir.types import ANY_LENGTH
from explorer.ops.operands import contents
from explorer.ops.symbols import symbols_in, terms

_MOST_SYMBOLS = 12
_MOST_NODES_SEARCHED = 48


class _Cases:
    """Each way for some symbols to be 0 and the others not. A set of cases is an integer, with a bit for each."""

    def __init__(self, symbols: Iterable[str]) -> None:
        count = 1
        self._zero: dict[str, int] = {}
        for symbol in symbols:
            self._zero = {each: cases | cases << count for each, cases in self._zero.items()}
            self._zero[symbol] = (1 << count) - 1
            count *= 2
        self.all = (1 << count) - 1

    def zero(self, dim: Dim) -> int:
        """The cases in which a length is 0: a product if any factor is, and a sum if all terms are."""
        cases = self.all
        for term in terms(dim):
            cases &= reduce(operator.or_, (self._zero.get(symbol, 0) for symbol in term), 0)
        return cases

    def empty(self, shape: Iterable[Dim]) -> int:
        return reduce(operator.or_, map(self.zero, shape), 0)


@lru_cache(maxsize=1024)
def miscopied_axes(source: Shape | None, target: Shape) -> frozenset[int]:
    """Where a Reshape may not give the symbol that its target asks for: one that is 0 copies the input's length.

    A case does not count if the Reshape then fails, as it does when it cannot keep the number of elements.
    """
    axes = [axis for axis, dim in enumerate(target) if isinstance(dim, str) and dim != ANY_LENGTH]
    axes = [axis for axis in axes if source is None or source[axis : axis + 1] not in ((), (target[axis],))]
    symbols = symbols_in(*(source or ()), *target) - {ANY_LENGTH}
    if not axes or source is None or len(symbols) > _MOST_SYMBOLS:
        return frozenset(axes)
    cases = _Cases(symbols)
    fails = gives_empty = 0
    for axis, dim in enumerate(target):
        if axis < len(source):
            gives_empty |= cases.zero(dim) & cases.zero(source[axis])
        else:
            fails |= cases.zero(dim)
    fails |= gives_empty & ~cases.empty(source)
    if -1 in target:
        fails |= gives_empty
    elif ANY_LENGTH not in target:
        fails |= cases.empty(source) & ~gives_empty
    return frozenset(axis for axis in axes if cases.zero(target[axis]) & ~cases.zero(source[axis]) & ~fails)


def maybe_zero(lengths: Sequence[Dim], node: Node) -> list[Dim]:
    """Those of the lengths that can be 0 in a run that gets past `node`, as far as it and the ops before it tell."""
    cases = {dim: _Cases(symbols_in(dim)) for dim in lengths if isinstance(dim, str)}
    doubted = {dim: cases[dim].zero(dim) for dim in cases}
    nodes, seen = [node], {node}
    for each in nodes:
        needed = _needed_lengths(each)
        doubted = {dim: left for dim, zero in doubted.items() if (left := zero & ~cases[dim].empty(needed))}
        if not doubted:
            break
        for producer in (value.producer for value in each.inputs if value.name):
            if producer.is_op and producer not in seen and len(nodes) < _MOST_NODES_SEARCHED:
                seen.add(producer)
                nodes.append(producer)
    return [dim for dim in lengths if dim == 0 or dim in doubted]


def _needed_lengths(node: Node) -> Shape:
    """The lengths that an op fails on if they are 0: those beside the -1 of a Reshape, and those that a Conv gives."""
    if node.kind == "Conv":
        return (node.output.shape or ())[2:]
    if node.kind == "Reshape" and len(node.inputs) == 2 and not node.attributes.get("allowzero"):
        target, shape = contents(node.inputs[1]) or (), node.output.shape or ()
        return tuple(dim for dim, asked in zip(shape, target, strict=False) if asked != -1) if -1 in target else ()
    return ()
