"""The record of one change to a graph, whoever made it. Views, verification and reports read nothing else."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explorer.display import Listing, Live
from explorer.ir import Derivation, Node, Patch, Tensor, Value
from explorer.ir.patch import net_change
from explorer.rewrite.verdict import Check


class Foreign(NamedTuple):
    """What sets another tool's change apart from ours."""

    number: int
    lead_ins: Mapping[Value, Node]
    """For values that hold the first model's numbers in another type, the op that makes them from those."""
    is_suspect: bool = False
    """Whether it changed the numbers on the inputs that the models were paired on."""
    loss: float | None = None
    """The error that it adds: its root mean square, as a share of the result's."""
    doubt: str = ""
    """What our passes have against it."""


def foreign_key(number: int) -> tuple[str, str]:
    """Its name depends on the steps before it, so a veto goes by its number."""
    return "compare", str(number)


class Change(NamedTuple):
    """`origin` names the pass or the conversion. `nodes` are the ops that it matched, the last one first."""

    origin: str
    patch: Patch
    summary: str
    nodes: tuple[Node, ...] = ()
    checks: Iterable[Check] = ()
    is_routine: bool = False
    foreign: Foreign | None = None
    terms: Mapping[str, Node] | None = None
    """The nodes that give the named parts of the pass's formula."""

    @property
    def key(self) -> tuple[str, str]:
        """What a veto goes by: the origin, and the node where the match ends if there is one."""
        if self.foreign:
            return foreign_key(self.foreign.number)
        return self.origin, self.nodes[0].name if self.nodes else ""

    @property
    def tensors(self) -> Listing[TensorDiff]:
        return tensors_made([self.patch])


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class TensorDiff(Live):
    """A constant that a step made, beside what it was made from. The arrays are read-only."""

    value: Value
    tensor: Tensor
    derivation: Derivation

    @property
    def name(self) -> str:
        return self.value.name

    @property
    def formula(self) -> str:
        return self.derivation.formula

    @property
    def before(self) -> np.ndarray | None:
        """The tensor that this one replaces: zeros for a bias that was absent, a fold's first operand, or None."""
        before = self.derivation.before or next(iter(self.derivation.operands.values()), None)
        return None if before is None else before.array

    @property
    def after(self) -> np.ndarray:
        return self.tensor.array

    @property
    def operands(self) -> dict[str, np.ndarray]:
        """The other arrays in the formula, by the names that it gives them."""
        return {label: tensor.array for label, tensor in self.derivation.operands.items()}


def tensors_made(patches: Iterable[Patch]) -> Listing[TensorDiff]:
    made = {node.tensor: node for node in net_change(patches)[1] if node.tensor and not node.is_op}
    return Listing(TensorDiff(node.output, each, each.derivation or Derivation("")) for each, node in made.items())
