"""Which open lengths are equal because the model could not run otherwise.

Shapes alone cannot tell that the batch of a mask is that of the queries, since a batch of 1 would broadcast. But a
Concat needs its parts alike, a MatMul its inner lengths, and a Reshape keeps the size, which often leaves no choice.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from explorer.ir import ABSENT, Dim, Node, Shape, is_float
from explorer.ir.types import ANY_LENGTH
from explorer.ops import families
from explorer.ops.operands import known_integers, lengths_in
from explorer.ops.symbols import product_of, quotient, sum_of, symbols_in, terms

_MOST_NODES = 96
"""Enough for one layer of a transformer."""
_MOST_READERS = 8
"""A mask or a table that every layer reads leads to ops that are far away."""
_MOST_DEPTH = 2


class Lengths:
    """What the ops around `node` demand of their lengths, in any run that gives it a result that is not empty."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._is_solved = False
        self._solved: dict[str, Dim] = {}
        self._substitutions: dict[Dim, Dim] = {}
        self._positive = set(node.output.shape or ())
        self._equal: list[tuple[Dim, Dim]] = []
        self._same_size: list[tuple[Shape, Shape]] = []
        self._reshaped: dict[Shape, Shape] = {}
        self._asked: list[tuple[Dim, Dim]] = []
        """A length of a Reshape's result, and the one in its target, which copies another if it is 0."""
        self._broadcasts: list[tuple[Dim, Shape]] = []
        self._at_most: list[tuple[Dim, Dim]] = []

    def same(self, first: Shape, second: Shape) -> bool:
        return first == second or self.simplest(first) == self.simplest(second)

    def simplest(self, shape: Shape) -> Shape:
        """The shape in a form that is the same for all lengths that must be equal."""
        if not self._is_solved and symbols_in(*shape):
            self._solve()
        return self._resolved(shape)

    def is_positive(self, dim: Dim) -> bool:
        return self._is_positive(*self.simplest((dim,)))

    def _solve(self) -> None:
        self._is_solved = True
        for node in _around(self._node):
            self._note_demands(node)
        known = None
        while known != (known := (len(self._solved), len(self._equal), frozenset(self._positive))):
            self._equal = [pair for pair in self._equal if not self._equate(*pair)]
            self._same_size = [pair for pair in self._same_size if not self._equate_sizes(*pair)]
            self._asked = [(got, dim) for got, dim in self._asked if not self._equate_if_positive(got, dim)]
            self._broadcasts = self._open_broadcasts()
            for result, operands in self._broadcasts:
                self._equate_broadcast(result, operands)
            self._positive |= set(self._resolved(self._positive))

    def _note_demands(self, node: Node) -> None:
        shapes, result = [value.shape for value in node.inputs if value is not ABSENT], node.output.shape
        known = [shape for shape in shapes if shape is not None]
        if result is None or len(known) < len(shapes):
            return
        if node.kind in families.ARITHMETIC | families.COMPARISONS | {"Where"}:
            self._note_broadcast(result, known)
        elif node.kind == "Expand" and (target := lengths_in(node.inputs[1])) is not None:
            self._note_broadcast(result, [known[0], target])
        elif node.kind == "MatMul" and min(map(len, known)) >= 2:
            self._equal.append((known[0][-1], known[1][-2]))
            self._note_broadcast(result[:-2], [shape[:-2] for shape in known])
        elif node.kind == "Reshape":
            self._same_size.append((known[0], result))
            twin = self._reshaped.setdefault(known[0], result)
            self._same_size += [(twin, result)] if twin != result else []
            self._asked += zip(result, lengths_in(node.inputs[-1]) or (), strict=False)
        elif node.kind == "Concat" and result:
            axis = node.attributes.get("axis", 0) % len(result)
            for shape in known:
                self._equal += [pair for at, pair in enumerate(zip(shape, result, strict=False)) if at != axis]
        elif node.kind == "Attention" and {len(shape) for shape in known[:3]} == {4}:
            q, k, v = known[:3]
            self._equal += [(q[0], k[0]), *zip(k[:3], v[:3], strict=True)]
        elif node.kind == "RotaryEmbedding" and len(known) == 3:
            self._equal += zip((result[0], result[-2]), known[1], strict=False)
        elif node.kind == "Slice" and known_integers(node, 1) == (0,) and known_integers(node, 4) in ((), (1,)):
            (end,), (axis,) = known_integers(node, 2) or (None,), known_integers(node, 3) or (0,)
            if isinstance(end, str) and isinstance(axis, int) and node.inputs[0].type.static_shape:
                self._at_most.append((result[axis], end))

    def _note_broadcast(self, result: Shape, operands: list[Shape]) -> None:
        for axis in range(-len(result), 0):
            dims = tuple({shape[axis]: None for shape in operands if len(shape) >= -axis and shape[axis] != 1})
            if ANY_LENGTH not in dims and dims != (result[axis],) and dims:
                self._broadcasts.append((result[axis], dims))

    def _resolved(self, dims: Iterable[Dim]) -> Shape:
        return tuple(map(self._substituted, dims))

    def _substituted(self, dim: Dim) -> Dim:
        if dim not in self._substitutions:
            is_final = self._solved.keys().isdisjoint(symbols_in(dim))
            self._substitutions[dim] = dim if is_final else self._expanded(dim)
        return self._substitutions[dim]

    def _expanded(self, dim: Dim) -> Dim:
        summands = (
            product_of(count, *self._resolved(self._solved.get(symbol, symbol) for symbol in term))
            for term, count in terms(dim).items()
        )
        total = sum_of(*summands)
        return dim if total == ANY_LENGTH else total

    def _is_positive(self, dim: Dim) -> bool:
        return dim != 0 and (dim in self._positive or any(self._positive.issuperset(term) for term in terms(dim)))

    def _are_positive(self, dims: Iterable[Dim]) -> bool:
        return all(map(self._is_positive, dims))

    def _share_emptiness(self, first: Shape, second: Shape) -> bool:
        """Of two shapes that are empty together, say whether they are known not to be."""
        if is_filled := self._are_positive(first) or self._are_positive(second):
            self._positive.update(first, second)
        return is_filled

    def _equate(self, first: Dim, second: Dim) -> bool:
        """Solve the equation for one of its symbols, and say whether nothing is left to learn from it."""
        if ANY_LENGTH in (first, second):
            return True
        sides = _without_common_terms(*self._resolved((first, second)))
        for one, other in (sides, sides[::-1]):
            for symbol in sorted(symbols_in(one) - symbols_in(other) - self._solved.keys() - {ANY_LENGTH}):
                factor = quotient(one, symbol)
                if factor != ANY_LENGTH and symbol not in symbols_in(factor) and self._is_positive(factor):
                    length = quotient(other, factor)
                    if length != ANY_LENGTH and self._solved.keys().isdisjoint(symbols_in(length)):
                        self._solved[symbol] = length
                        self._substitutions.clear()
                        return True
        return sides == (0, 0)

    def _equate_if_positive(self, got: Dim, asked: Dim) -> bool:
        return self._are_positive(self._resolved([asked])) and self._equate(got, asked)

    def _equate_sizes(self, first: Shape, second: Shape) -> bool:
        first, second = self._resolved(first), self._resolved(second)
        if not self._share_emptiness(first, second):
            return False
        shared = Counter(first) & Counter(second)
        one, other = (list((Counter(shape) - shared).elements()) for shape in (first, second))
        if pairs := self._paired(one, other) or self._paired(other, one):
            self._equal += pairs
            return True
        return self._equate(product_of(*one), product_of(*other))

    def _paired(self, large: list[Dim], small: list[Dim]) -> list[tuple[Dim, Dim]]:
        """Where no factor of one product is less than its partner in an equal product, none is more."""
        numbers = {product_of(*(dim for dim in dims if isinstance(dim, int))) for dims in (large, small)}
        first, second = ([dim for dim in dims if isinstance(dim, str)] for dims in (large, small))
        if len(numbers) > 1 or len(first) != len(second):
            return []
        pairs: list[tuple[Dim, Dim]] = list(zip(first, second, strict=True))
        return pairs if all(self._is_at_least(*pair) for pair in pairs) else []

    def _open_broadcasts(self) -> list[tuple[Dim, Shape]]:
        resolved = ((self._substituted(result), self._resolved(dims)) for result, dims in self._broadcasts)
        return list({(result, dims): None for result, dims in resolved if set(dims) != {result}})

    def _equate_broadcast(self, result: Dim, operands: Shape) -> None:
        """Unless it is 0, a broadcast length is the largest of its operands."""
        result, operands = self._substituted(result), self._resolved(operands)
        if self._share_emptiness((result,), operands):
            for operand in operands:
                if operand != result and self._is_at_least(operand, result):
                    self._equate(result, operand)

    def _is_at_least(self, large: Dim, small: Dim, depth: int = _MOST_DEPTH) -> bool:
        large, small = _without_common_terms(large, small)
        if small == 0 or (small == 1 and self._is_positive(large)):
            return True
        if any(self._resolved(pair) == (small, large) for pair in self._at_most):
            return True
        return depth > 0 and (
            any(self._is_at_least(each, small, depth - 1) for dims in self._operands_of(large) for each in dims)
            or any(all(self._is_at_least(large, each, depth - 1) for each in dims) for dims in self._operands_of(small))
        )

    def _operands_of(self, dim: Dim) -> set[Shape]:
        """The groups of lengths of which `dim` is the largest."""
        if not self._is_positive(dim):
            return set()
        groups = (self._resolved(dims) for result, dims in self._broadcasts if self._substituted(result) == dim)
        return {group for group in groups if set(group) != {dim}}


def _without_common_terms(first: Dim, second: Dim) -> tuple[Dim, Dim]:
    one, other = Counter(terms(first)), Counter(terms(second))
    if not one & other:
        return first, second
    first, second = (
        sum_of(*(product_of(count, *term) for term, count in rest.items())) for rest in (one - other, other - one)
    )
    return first, second


def _around(start: Node) -> Iterator[Node]:
    """The nearest ops of the same scope, which all run if `start` does. Shape arithmetic leads nowhere."""
    found = {start: None}
    waiting = [start]
    for node in waiting:
        yield node
        for value in (*node.inputs, *node.outputs):
            if is_float(value.dtype) and not value.is_constant:
                for each in (value.producer, *(value.readers if len(value.uses) <= _MOST_READERS else ())):
                    if each.is_op and each.scope is start.scope and each not in found and len(found) < _MOST_NODES:
                        found[each] = None
                        waiting.append(each)
