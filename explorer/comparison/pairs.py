"""Which values of the second graph stand for which of the first, as far as that has been found out."""

from collections.abc import Hashable, Iterator
from functools import cache

from explorer.comparison.evidence import Evidence
from explorer.comparison.signatures import ValueNumbering, content, is_literal, operands, signature
from explorer.ir import ABSENT, Node, Scope, Value
from explorer.ir.order import reads
from explorer.ops import Dialect, families
from explorer.ops.runtime import Arrays

READS_ONLY_A_SHAPE = frozenset({"Shape", "Size", "CastLike"})
_MOST_MEASURED = 2**18


class Pairs:
    """Throughout, `old` is of the first graph and `new` of the second. No value has two partners."""

    def __init__(self, first: Dialect, second: Dialect, feeds: Iterator[Arrays], *, is_lossy: bool) -> None:
        self.first, self.second = first, second
        self.is_lossy = is_lossy
        self.partners: dict[Value, Value] = {}
        """The old value for each new one, in the order found."""
        self.taken: dict[Value, Value] = {}
        self.suspects: set[Value] = set()
        """New values that were paired although their numbers differ."""
        self.stand_ins: dict[Value, Value] = {}
        """For an old value with no partner, the constant or the paired value that the second graph reads instead."""
        self.distances: dict[Value, float] = {}
        """How far each suspect, and each value of a lossy copy, is from its partner."""
        self.effects: dict[str, Node] = {}
        """By the name of an old op without results, such as one that sets a variable, the same op among the new."""
        self.scopes: dict[Scope, Scope] = {}
        self.reserved: set[Value] = set()
        """Old outputs, which only the new output in their place may take."""
        self.numbering = ValueNumbering(first)
        self.evidence = Evidence(first.graph, second.graph, feeds, self.partners)
        self.signature = cache(self._signature)

    def _signature(self, node: Node) -> Hashable:
        return signature(self.first if node in self.first.graph.by_kind[node.kind] else self.second, node)

    def pair(self, old: Value, new: Value, *, is_suspect: bool = False) -> None:
        if is_suspect or (self.is_lossy and new.producer.is_op and not self._is_made_alike(old, new)):
            self.distances[new] = self.evidence.distance(old, new, _MOST_MEASURED)
        self.partners[new], self.taken[old] = old, new
        if is_suspect:
            self.suspects.add(new)

    def _is_made_alike(self, old: Value, new: Value) -> bool:
        slots = self.aligned(old.producer, new.producer)
        return slots is not None and all(self.is_same(*pair) for pair in slots)

    def mark(self) -> tuple[int, int]:
        return len(self.partners), len(self.stand_ins)

    def rewind(self, mark: tuple[int, int]) -> None:
        while len(self.partners) > mark[0]:
            new, old = self.partners.popitem()
            del self.taken[old]
            self.suspects.discard(new)
            self.distances.pop(new, None)
        while len(self.stand_ins) > mark[1]:
            self.stand_ins.popitem()
        self.evidence.forget()

    def is_free(self, old: Value) -> bool:
        return old not in self.taken and old not in self.reserved

    def number(self, new: Value) -> Hashable:
        """The number that a new value has among the old ones, or itself if it has none."""
        if new in self.partners:
            old = self.partners[new]
            return new if is_converted(old, new) else self.numbering.number(old)
        return content(new) if is_literal(new) else None if new is ABSENT else new

    def aligned(self, old: Node, new: Node) -> list[tuple[Value, Value]] | None:
        """The operands of two ops that do the same, side by side."""
        olds, news = operands(old), operands(new)
        if not (old.is_op and new.is_op) or len(olds) != len(news) or self.signature(old) != self.signature(new):
            return None
        orders = [olds, olds[::-1]] if old.kind in families.COMMUTATIVE and len(olds) == 2 else [olds]
        return max((list(zip(order, news, strict=True)) for order in orders), key=self._likeness)

    def _likeness(self, slots: list[tuple[Value, Value]]) -> tuple[int, int]:
        equal = sum(self.numbering.number(old) == self.number(new) for old, new in slots)
        return equal, sum(old.producer.kind == new.producer.kind for old, new in slots)

    def is_same(self, old: Value, new: Value) -> bool:
        """Whether an op that reads `old` already reads what the second graph has there."""
        is_settled = old in self.taken or is_literal(old) or old is ABSENT
        return is_settled and self.numbering.number(old) == self.number(new)

    def pair_upwards(self, old: Value, new: Value, *, is_suspect: bool = False) -> None:
        """Pair two values and, for as long as the same ops make them, what those read.

        This is how shapes and masks are paired, whose numbers alone would be no proof.
        """
        self.pair(old, new, is_suspect=is_suspect)
        pending = [(old.producer, new.producer, is_suspect)]
        for old_op, new_op, differs in pending:
            slots = [pair for pair in self.aligned(old_op, new_op) or () if not self.is_same(*pair)]
            # Other weights may be the fault, and may also make up for another operand.
            is_wrong = differs and not any(is_literal(old) and is_literal(new) for old, new in slots)
            for old, new in slots:
                if not self._may_stand_for(old, new):
                    continue
                is_equal = self._are_equal(old, new, old_op)
                is_twin = new not in self.partners and self.aligned(old.producer, new.producer) is not None
                if not (is_equal or (is_wrong and (is_twin or len(slots) == 1))):
                    continue
                if new in self.partners or is_literal(new):
                    self.stand_ins.setdefault(old, new)
                else:
                    self.pair(old, new, is_suspect=not is_equal)
                    pending.append((old.producer, new.producer, not is_equal))

    def _may_stand_for(self, old: Value, new: Value) -> bool:
        if old is ABSENT or new is ABSENT or not old.producer.is_op or not self.is_free(old) or is_converted(old, new):
            return False
        if new in self.partners:
            return self.partners[new].producer.scope in old.producer.scope.enclosing() and self.can_define(old, new)
        is_in_place = self.scopes.get(new.producer.scope) is old.producer.scope and not new.is_output
        return is_literal(new) or (new.producer.is_op and is_in_place and self.can_define(old, new))

    def _are_equal(self, old: Value, new: Value, reader: Node) -> bool:
        if self.numbering.number(old) == self.number(new):
            return True
        if reader.kind in READS_ONLY_A_SHAPE:
            return False
        is_equal = self.evidence.agree(old, new)
        if is_equal is not None:
            return is_equal
        # Without numbers, equal results speak for equal operands, unless the reader would hide a difference.
        return reader.kind not in families.RESHAPES and not old.type.contradicts(new.type)

    def anchors(self, new: Value) -> list[Value]:
        """The old partners at which the walk up from a new value stops, the latest first."""
        found: dict[Value, None] = {}
        pending, seen = [new], {new}
        for value in pending:
            if value in self.partners:
                found[self.partners[value]] = None
            else:
                unseen = [each for each in dict.fromkeys(reads(value.producer)) if each not in seen]
                seen.update(unseen)
                pending += unseen
        return sorted(found, key=lambda each: each.producer.position(), reverse=True)

    def can_define(self, old: Value, new: Value) -> bool:
        """Whether `old` can be computed as `new` is without reading itself."""
        order = old.producer.order
        pending = [anchor.producer for anchor in self.anchors(new) if anchor.producer.order >= order]
        seen = set(pending)
        for node in pending:
            earlier = {value.producer for value in reads(node) if value.producer.order >= order} - seen
            seen |= earlier
            pending += earlier
        return old.producer not in seen


def is_converted(old: Value, new: Value) -> bool:
    """Whether the same numbers are held in another type, as in a float16 or a quantised copy."""
    are_typed = old.dtype is not None and new.dtype is not None
    return (are_typed and old.dtype != new.dtype) or old.type.quantization != new.type.quantization
