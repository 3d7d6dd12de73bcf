"""Changing the order of axes in a region: which Transposes go, which come, and the ops that result."""

from collections.abc import Iterable
from graphlib import TopologicalSorter
from itertools import islice
from typing import NamedTuple

from explorer.ir import Shape, shape_text
from explorer.ops import Dialect
from explorer.ops.axes import Permuted
from explorer.ops.permutations import Permutation, composed, inverse, is_identity
from explorer.passes.base import SharedChecks
from explorer.passes.growth import require_small_growth
from explorer.passes.layout.region import MOVABLE, Region, data_of, results_of, transposes_near
from explorer.rewrite import Builder, Decline, Match, Node, Value, check
from explorer.wording import counted, listed


class Turn(NamedTuple):
    """A Transpose of `value`, written or not."""

    value: Value
    order: Permutation


class Relayout:
    """The plan for `ops` to work on data that is transposed by `order`."""

    def __init__(self, ops: dict[Node, Permuted], order: Permutation, dialect: Dialect) -> None:
        self.ops, self._order, self._dialect = ops, order, dialect
        self._results = {value: each.result_order for node, each in ops.items() for value in results_of(node)}
        self._exits = {
            use: Turn(value, composed(inverse(turn), self._permutation(use)))
            for value, turn in self._results.items()
            for use in value.uses
            if use.kind == "Transpose" and use.scope is value.producer.scope and use.inputs[0] is value
        }
        """Each Transpose of a result, with what is left for it to do."""
        self._restored = {
            value: Turn(value, inverse(turn))
            for value, turn in self._results.items()
            if any(use not in ops and use not in self._exits for use in value.uses)
        }
        """The results that others need as they are."""
        read = dict.fromkeys(value for node in ops for value in data_of(node))
        sources = [value for value in read if value not in self._results and not _has_no_layout(value)]
        self.constants = [value for value in sources if value.is_constant]
        self._entries = {value: self._entry(value) for value in sources if not value.is_constant}
        self._require_separable()

        kept = [value.producer for value in self._entries if value.producer.kind == "Transpose"]
        going = [*self._exits, *(node for node in kept if all(use in ops for use in node.output.uses))]
        self.going = [_moves_numbers(node.inputs[0].shape, self._permutation(node)) for node in going]
        self.coming = [
            _moves_numbers(self._shape_read_by(turn), turn.order)
            for turns in (self._entries, self._exits, self._restored)
            for turn in turns.values()
            if not is_identity(turn.order)
        ]
        """For each Transpose, whether it moves numbers. One that shifts only axes of length 1 is a mere reshape."""

    @property
    def gain(self) -> tuple[int, int]:
        return len(self.going) - len(self.coming), sum(self.going) - sum(self.coming)

    def _permutation(self, transpose: Node) -> Permutation:
        self._dialect.require_known(transpose)
        return self._dialect.permutation(transpose)

    def _entry(self, value: Value) -> Turn:
        if value.producer.kind == "Transpose":
            order = composed(self._permutation(value.producer), self._order)
            return Turn(value.producer.inputs[0], order)
        if value.rank != len(self._order):
            raise Decline(f"{value} has shape {shape_text(value.shape)}, so no Transpose brings it along.", blame=value)
        return Turn(value, self._order)

    def _require_separable(self) -> None:
        """What the ops hand to each other has to be data, in the one order."""
        for node in self.ops:
            for value in node.inputs:
                is_data = value in data_of(node) and self._results.get(value) == self._order
                if value.producer in self._exits or (value in self._results and not is_data):
                    raise Decline(f"{node} reads {value}, whose axes would not follow the others.", blame=value)
        for turn in self._entries.values():
            if turn.value.producer in self._exits:
                raise Decline(f"{turn.value} is only transposed again.", blame=turn.value)

    def _shape_read_by(self, turn: Turn) -> Shape | None:
        shape = turn.value.shape
        return shape and tuple(shape[axis] for axis in self._results.get(turn.value, range(len(shape))))

    def build(self, out: Builder, root: Node) -> list[Value | None]:
        """Replace the ops and the Transposes of their results, and return what replaces the results of `root`."""
        order = self._order
        moved = {value: _transposed(out, *turn) for value, turn in self._entries.items()}
        for value in self.constants:
            array = value.array.reshape((1,) * (len(order) - value.array.ndim) + value.array.shape)
            full = "c" if array.shape == value.array.shape else f"reshape(c, {list(array.shape)})"
            formula = f"c′ = transpose({full}, {list(order)})"
            moved[value] = out.constant(array.transpose(order), like=value, formula=formula)
        for node in _in_running_order(self.ops):
            moved.update(zip(node.outputs, self.ops[node].build(out, node, moved).outputs, strict=True))
        turns = self._restored | {node.output: turn for node, turn in self._exits.items()}
        new = {old: _transposed(out, moved[turn.value], turn.order) for old, turn in turns.items()}
        for node in (*self._exits, *self.ops):
            if node is not root:
                out.replace(node, *map(new.get, node.outputs))
        return [new.get(value) for value in root.outputs]


def _has_no_layout(value: Value) -> bool:
    return value.shape is not None and all(length == 1 for length in value.shape)


def _moves_numbers(shape: Shape | None, order: Permutation) -> bool:
    long_axes = [axis for axis in order if shape is None or shape[axis] != 1]
    return long_axes != sorted(long_axes)


def _transposed(out: Builder, value: Value, order: Permutation) -> Value:
    return value if is_identity(order) else out.op("Transpose", value, perm=order, name="moved")


def _in_running_order(nodes: Iterable[Node]) -> list[Node]:
    """`order` alone does not tell, since the ops of one rewrite share theirs."""
    nodes = sorted(nodes, key=Node.position)
    needs = {node: [value.producer for value in node.inputs if value.producer in nodes] for node in nodes}
    return list(TopologicalSorter(needs).static_order())


def best_relayout(start: Node, order: Permutation, m: Match) -> Relayout:
    """Of the regions on the way as one grows from `start`, the smallest that saves the most Transposes."""
    for transpose in transposes_near(start, m.root):
        m.dialect.require_known(transpose)
    region, plans = Region(start, m.root, order, m.dialect), []
    for count in range(1, len(region.ops) + 1):
        try:
            plans.append(Relayout(dict(islice(region.ops.items(), count)), order, m.dialect))
        except Decline as refusal:
            region.refusals.append(refusal)
    best = max(plans, key=lambda plan: plan.gain, default=None)
    if best and best.gain > (0, 0):
        return best
    if region.refusals or not best:
        raise region.refusals[0]
    going, coming = counted(len(best.going), "Transpose"), len(best.coming)
    reason = f"Another order of axes in {listed(best.ops)} would remove {going} and add {coming}."
    raise Decline(reason, blame=m.root)


class ChangesLayout(SharedChecks):
    """The checks and the rewrite of the passes that carry out a `Relayout`."""

    accepts_quantized = True
    keeps_activation = True
    also_rewrites = MOVABLE

    @staticmethod
    def plan(m: Match) -> Relayout:
        raise NotImplementedError

    @check("Fewer transposes are left, or cheaper ones")
    def saves_transposes(self, m: Match) -> str:
        plan = m.once(self.plan)
        return f"{len(plan.going)} go and {len(plan.coming)} come."

    @check("Shared constants are small enough to copy")
    def stays_small(self, m: Match) -> str:
        shared = [value for value in m.once(self.plan).constants if len(value.uses) > 1]
        return require_small_growth(m, sum(v.tensor.nbytes for v in shared), [], "Transposed copies of constants")

    def rewrite(self, m: Match, out: Builder) -> list[Value | None]:
        return m.once(self.plan).build(out, m.root)
