"""Sets the ops that our passes made beside those that the other tool made."""

from collections.abc import Callable
from typing import NamedTuple

from explorer.analysis.verification.tolerance import Precision, difference
from explorer.comparison.signatures import operands, results
from explorer.ir import ABSENT, Node, Patch, Value
from explorer.ops import Dialect, families


class Likeness(NamedTuple):
    """Each pair is ours and theirs."""

    ops: list[tuple[Node, Node]]
    constants: list[tuple[Node, Node]]


def likeness(theirs: Patch, exits: list[Value], now: Callable[[Value], Value]) -> Likeness | None:
    """None unless the same kinds of op are joined in the same way. `now` follows a value through our changes."""
    made = {value: node for node in theirs.added for value in results(node)}
    targets = dict(theirs.merged)
    found = Likeness([], [])

    def are_alike(ours: Value, their: Value) -> bool:
        if their not in made and now(their) is ours:
            return True
        if ours is ABSENT or their is ABSENT:
            return False
        our_node, their_node = ours.producer, made.get(their) or now(their).producer
        if our_node.tensor and their_node.tensor:
            found.constants.append((our_node, their_node))
            return True
        if (our_node, their_node) in found.ops:
            return True
        if their not in made or our_node.op_type != their_node.op_type or our_node.bodies:
            return False
        found.ops.append((our_node, their_node))
        our_inputs, their_inputs = operands(our_node), operands(their_node)
        if our_node.kind in families.COMMUTATIVE and len(our_inputs) == len(their_inputs) == 2:
            is_in_order = our_inputs[0] is now(their_inputs[0]) or our_inputs[1] is now(their_inputs[1])
            is_swapped = our_inputs[0] is now(their_inputs[1]) or our_inputs[1] is now(their_inputs[0])
            their_inputs = their_inputs[::-1] if is_swapped and not is_in_order else their_inputs
        return len(our_inputs) == len(their_inputs) and all(map(are_alike, our_inputs, their_inputs))

    return found if all(are_alike(now(old), targets.get(old, old)) for old in exits) else None


def other_settings(dialect: Dialect, old: Node, new: Node) -> dict[str, tuple[object, object]]:
    before, after = dialect.settings(old), dialect.settings(new)
    names = [name for name in {**before, **after} if repr(before.get(name)) != repr(after.get(name))]
    return {name: (dialect.attribute(old, name), dialect.attribute(new, name)) for name in names}


def hold_the_same(ours: Node, theirs: Node) -> bool:
    """Within rounding, and whatever axes of length 1 lead them."""
    assert ours.tensor and theirs.tensor
    expected, actual = ours.tensor.array, theirs.tensor.array
    if expected.size != actual.size or (
        expected.shape[-actual.ndim :] != actual.shape[-expected.ndim :] and expected.size > 1
    ):
        return False
    return not difference(expected, actual.reshape(expected.shape), Precision.of([ours.output]).accumulated()).mismatch
