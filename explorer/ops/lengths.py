"""Which open lengths are equal because the model could not run otherwise.

Shapes alone cannot tell that the batch of a mask is that of the queries, since a batch of 1 would broadcast. But a
Concat needs its parts alike, a MatMul its inner lengths, and a Reshape keeps the size, which often leaves no choice.
"""

from collections.abc import Iterator

from explorer.ir import ABSENT, Dim, Node, Shape, is_float
from explorer.ir.types import ANY_LENGTH
from explorer.ops import families
from explorer.ops.length_equations import Demands, Solution, solution_of
from explorer.ops.operands import known_integers, lengths_in
from explorer.ops.symbols import symbols_in

_MOST_NODES = 96
"""Enough for one layer of a transformer."""
_MOST_READERS = 8
"""A mask or a table that every layer reads leads to ops that are far away."""


class Lengths:
    """What the ops around `node` demand of their lengths, in any run that gives it a result that is not empty."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._solution: Solution | None = None
        self._equal: list[tuple[Dim, Dim]] = []
        self._same_size: list[tuple[Shape, Shape]] = []
        self._reshaped: dict[Shape, Shape] = {}
        self._asked: list[tuple[Dim, Dim]] = []
        self._broadcasts: list[tuple[Dim, Shape]] = []
        self._at_most: list[tuple[Dim, Dim]] = []

    def same(self, first: Shape, second: Shape) -> bool:
        return first == second or self.simplest(first) == self.simplest(second)

    def simplest(self, shape: Shape) -> Shape:
        """The shape in a form that is the same for all lengths that must be equal."""
        return self._solved().resolved(shape) if symbols_in(*shape) else tuple(shape)

    def is_positive(self, dim: Dim) -> bool:
        return dim != 0 if isinstance(dim, int) else self._solved().is_positive(*self.simplest((dim,)))

    def _solved(self) -> Solution:
        if self._solution is None:
            for node in _around(self._node):
                self._note_demands(node)
            demands = Demands(
                positive=self._node.output.shape or (),
                equal=tuple(self._equal),
                same_size=tuple(self._same_size),
                asked=tuple(self._asked),
                broadcasts=tuple(self._broadcasts),
                at_most=tuple(self._at_most),
            )
            self._solution = solution_of(demands)
        return self._solution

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
