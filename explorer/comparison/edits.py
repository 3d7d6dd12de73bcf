"""Cuts the difference between two paired graphs into edits, each of which can be made with or without the others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from explorer.comparison.pairs import Pairs, is_converted
from explorer.comparison.signatures import content, is_literal, results
from explorer.ir import Node, Tensor, Value, in_order, is_float


class Edit(NamedTuple):
    """Old values that are from now on computed as their new partners are. With none, it clears what is dead."""

    exits: tuple[tuple[Value, Value], ...] = ()
    is_merge: bool = False
    """Whether the readers of the old value move to the partner of the new one, which is there already."""
    addition: Node | None = None
    """A new op that nothing reads."""
    is_suspect: bool = False
    """Whether it changed the numbers on the inputs that the graphs were paired on."""
    loss: float | None = None
    """How far it moves them."""
    computed: Tensor | None = None
    """What the old ops give, if they become a constant that holds something else."""


def edits_of(pairs: Pairs) -> list[Edit]:
    """Folds come first, as they open the way for the rest. The others are in the second graph's running order."""
    folds: dict[Value, Edit] = {}
    others: list[Edit] = []
    merged: set[Value] = set()
    twins: dict[Value, dict[Value, None]] = {}
    effects = set(pairs.effects.values())
    for node in in_order(pairs.second.graph.ops.values()):
        if node.scope not in pairs.scopes:
            continue
        exits = tuple((pairs.partners[value], value) for value in results(node) if value in pairs.partners)
        slots = _unchanged_slots(pairs, node, exits)
        for old, new in slots or ():
            if is_literal(old) and is_literal(new):
                twins.setdefault(new, {})[old] = None
            elif not pairs.is_same(old, new) and old not in merged:
                merged.add(old)
                if is_literal(new):
                    folds[old] = _fold(pairs, old, new)
                else:
                    is_suspect = pairs.evidence.agree(old, new) is False
                    others.append(Edit(((old, new),), is_merge=True, is_suspect=is_suspect))
        if exits and slots is None:
            others.append(_replacement(pairs, exits))
        elif not exits and not any(value.uses for value in results(node)) and node not in effects:
            others.append(Edit(addition=node))
    return [
        *folds.values(),
        *_of_duplicates(pairs, merged),
        *others,
        *_of_outputs(pairs),
        *_of_constants(twins),
        Edit(),
    ]


def _fold(pairs: Pairs, old: Value, new: Value) -> Edit:
    is_suspect, computed = pairs.evidence.agree(old, new) is False, pairs.evidence.old(old)
    shown = Tensor.of(computed) if is_suspect and isinstance(computed, np.ndarray) else None
    return Edit(((old, new),), is_suspect=is_suspect, computed=shown)


def _replacement(pairs: Pairs, exits: tuple[tuple[Value, Value], ...]) -> Edit:
    losses = [pairs.distances[new] for _, new in exits if new in pairs.distances]
    loss = max(losses, default=None)
    return Edit(exits, is_suspect=any(new in pairs.suspects for _, new in exits), loss=loss)


def _unchanged_slots(
    pairs: Pairs, node: Node, exits: tuple[tuple[Value, Value], ...]
) -> list[tuple[Value, Value]] | None:
    """The operands side by side, if the op can stay as it is once those have been folded or merged."""
    if not exits or any(is_converted(*pair) for pair in exits):
        return None
    twin = exits[0][0].producer
    slots = pairs.aligned(twin, node)
    if slots is None or any(twin.outputs[node.outputs.index(new)] is not old for old, new in exits):
        return None
    if any(body not in pairs.scopes for body in node.bodies):
        return None
    if any(value.uses and value not in pairs.partners for value in results(node)):
        return None

    def will_be_same(old: Value, new: Value) -> bool:
        stand_in = None if old in pairs.taken else pairs.stand_ins.get(old)
        return pairs.is_same(old, new) or (stand_in is not None and pairs.number(stand_in) == pairs.number(new))

    return slots if all(will_be_same(*pair) for pair in slots) else None


def _of_duplicates(pairs: Pairs, merged: set[Value]) -> Iterator[Edit]:
    """A duplicate op that went along with its readers. In their step, its result would seem to be another input."""
    for kept, new in pairs.taken.items():
        for old in pairs.numbering.equals(kept) if is_float(kept.dtype) and kept.producer.is_op else ():
            is_twin = (
                old.producer.kind == kept.producer.kind != "Identity" and old.producer.scope is kept.producer.scope
            )
            if is_twin and pairs.is_free(old) and old not in merged and not is_converted(kept, new):
                merged.add(old)
                yield Edit(((old, new),), is_merge=True)


def _of_outputs(pairs: Pairs) -> Iterator[Edit]:
    """Outputs that the second graph holds as constants."""
    for new_scope, old_scope in pairs.scopes.items():
        for old, new in dict(zip(old_scope.outputs, new_scope.outputs, strict=True)).items():
            if is_literal(new) and not (is_literal(old) and content(old) == content(new)):
                yield _fold(pairs, old, new)


def _of_constants(twins: dict[Value, dict[Value, None]]) -> Iterator[Edit]:
    """Equal constants of which the second graph keeps one."""
    claimed: set[Value] = set()
    for olds in twins.values():
        first, *rest = sorted(olds, key=lambda each: each.producer.position())
        claimed.add(first)
        for old in rest:
            if old not in claimed and not old.is_output and first.producer.scope in old.producer.scope.enclosing():
                claimed.add(old)
                yield Edit(((old, first),), is_merge=True)
