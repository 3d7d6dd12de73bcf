"""Which step does what to a name."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from explorer.ir import Node, Value
from explorer.rewrite.change import Change
from explorer.rewrite.step import Step


class Removal(NamedTuple):
    """A change of `step` takes `node` out of the graph, or its result's name."""

    step: Step
    change: Change
    node: Node


class History:
    """Each list is in the order of the steps."""

    def __init__(self) -> None:
        self.length = 0
        self.removals: defaultdict[str, list[Removal]] = defaultdict(list)
        """By the name of the node, and by those of its results."""
        self.additions: defaultdict[str, list[Step]] = defaultdict(list)
        """By the name of the node."""
        self.takers: defaultdict[tuple[str, str], list[Step]] = defaultdict(list)
        """By the names of a pass and of the node where its match ends."""
        self.rewriters: defaultdict[str, list[Step]] = defaultdict(list)
        """By the name of a computed value, the steps in which a pass removes an op that reads or gives it."""

    def extend(self, steps: Iterable[Step]) -> None:
        for step in steps:
            for change in step.changes:
                self.takers[change.key].append(step)
                patch = change.patch
                for going, _ in patch.merged:
                    self.removals[going.name].append(Removal(step, change, going.producer))
                for node in patch.added:
                    self.additions[node.name].append(step)
                for node in patch.removed:
                    for name in {node.name, *(value.name for value in node.outputs)}:
                        self.removals[name].append(Removal(step, change, node))
            if step.is_by_pass:
                for name in _rewritten_values(step):
                    self.rewriters[name].append(step)
            self.length += 1

    def last_removal(self, name: str, position: int) -> Removal | None:
        return next((each for each in reversed(self.removals.get(name, ())) if each.step.number <= position), None)

    def next_remover(self, name: str, position: int) -> Step | None:
        return next((each.step for each in self.removals.get(name, ()) if each.step.number > position), None)

    def first_pass_on(self, op_name: str) -> Step | None:
        """The first step in which a pass removes or changes the op."""
        removals = (each for each in self.removals.get(op_name, ()) if each.step.is_by_pass)
        taken = (each for each in removals if each.node.is_op and each.node in each.change.patch.removed)
        return next((each.step for each in taken if each.node.name == op_name), None)

    def next_taker(self, pass_name: str, root: str, position: int) -> Step | None:
        return next((step for step in self.takers.get((pass_name, root), ()) if step.number > position), None)


def _rewritten_values(step: Step) -> set[str]:
    """Folds, and whatever only tidies arithmetic on shapes, open matches and break none."""
    values: list[Value] = []
    for patch in step.patches:
        staying = {node.name for node in patch.added if node.is_op}
        if staying or not patch.added:
            gone = (node for node in patch.removed if node.is_op and node.name not in staying)
            values += [value for node in gone if _is_data(node.output) for value in node.inputs + node.outputs]
            values += [value for _, value in patch.merged]
    return {value.name for value in values if _is_data(value)}


def _is_data(value: Value) -> bool:
    return not value.is_constant and value.dtype != np.int64
