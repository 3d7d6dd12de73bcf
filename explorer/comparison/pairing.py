"""Goes through the second graph in running order, and finds a partner in the first for every value that has one."""

from collections import Counter
from collections.abc import Callable

from explorer.comparison.candidates import equal_value, most_similar, nearest_value
from explorer.comparison.pairs import Pairs, is_converted
from explorer.comparison.signatures import is_literal, key_of, operands, results
from explorer.comparison.similarity import is_bookkeeping, is_distinctive
from explorer.ir import ABSENT, Node, Scope, Value, in_order
from explorer.ir.order import reads
from explorer.ops import families
from explorer.ops.operands import contents

_LONGEST_REGION = 24
"""After so many ops in a row without a partner, one of them is taken to be wrong."""
_LONGEST_AFTER_A_FAULT = 8
_MOST_GUESSED_AT = 8
_LONGEST_TAIL = 3
_FAULTS_OF_A_CHECKPOINT = 3


def pair_scopes(pairs: Pairs, old: Scope, new: Scope, advance: Callable[[], None]) -> None:
    """Their inputs must be paired already, and their outputs stand in the same order."""
    _ScopePairing(pairs, old, new, advance).run()


class _ScopePairing:
    def __init__(self, pairs: Pairs, old: Scope, new: Scope, advance: Callable[[], None]) -> None:
        self._pairs = pairs
        self._scope = old
        self._advance = advance
        self._ops = [node for node in in_order(new.nodes) if node.is_op]
        self._places = {node: place for place, node in enumerate(self._ops)}
        self._outputs = dict(reversed(list(zip(new.outputs, old.outputs, strict=True))))
        self._marks: dict[int, tuple[int, int]] = {}
        self._depths: dict[Value, int] = {}
        """For each value, the longest run of distinctive values without a partner that ends in it."""
        self._guessed_at: set[Value] = set()
        pairs.scopes[new] = old
        pairs.reserved.update(old.outputs)

    def run(self) -> None:
        place, furthest = 0, 0
        while place < len(self._ops):
            node = self._ops[place]
            self._visit(place)
            longest = _LONGEST_AFTER_A_FAULT if self._pairs.suspects else _LONGEST_REGION
            lost = [v for v in results(node) if self._depth(v) > longest or self._is_unmatched_output(v)]
            if lost and (guess := self._best_guess(lost[0], place)):
                place = self._assume(*guess)
            else:
                self._force_outputs(node)
            place += 1
            if place > furthest:
                furthest = place
                self._advance()
        self._pair_landmarks()

    def _visit(self, place: int) -> None:
        pairs, node = self._pairs, self._ops[place]
        self._marks[place] = pairs.mark()
        if node.bodies:
            self._pair_owner(node)
        elif twin := self._unchanged(node):
            self._pair_results(twin, node)
        elif (
            len(pairs.suspects) >= _FAULTS_OF_A_CHECKPOINT
            and not self._pairs.is_lossy
            and (twin := self._retrained(node))
        ):
            self._pair_results(twin, node, is_suspect=not pairs.evidence.agree(twin.output, node.output))
        inherited = max(map(self._depth, reads(node)), default=0)
        for value in results(node):
            if value not in pairs.partners:
                self._depths[value] = inherited + self._pair_by_numbers(value)

    def _depth(self, value: Value) -> int:
        return 0 if value in self._pairs.partners else self._depths.get(value, 0)

    def _fits(self, old: Node, new: Node) -> bool:
        """Whether the results of two ops may pair, slot by slot."""
        is_open = old.scope is self._scope and old.name not in self._pairs.effects
        return is_open and all(
            (a is ABSENT) == (b is ABSENT)
            and (self._outputs[b] is a if b in self._outputs else self._pairs.is_free(a))
            and a not in self._pairs.taken
            for a, b in zip(old.outputs, new.outputs, strict=True)
        )

    def _unchanged(self, node: Node) -> Node | None:
        pairs = self._pairs
        alike = pairs.numbering.ops_with(key_of(pairs.signature(node), node, pairs.number))
        twins = [each for each in alike if self._fits(each, node)]
        inputs = {pairs.partners.get(value) for value in node.inputs}
        return max(
            twins, key=lambda each: (len(inputs.intersection(each.inputs)), each.name == node.name), default=None
        )

    def _retrained(self, node: Node) -> Node | None:
        """The same op on the same values, with other weights of the same shapes."""
        pairs = self._pairs
        source = next((pairs.partners[value] for value in node.inputs if value in pairs.partners), None)
        for twin in source.readers if source else ():
            slots = pairs.aligned(twin, node)
            if not slots or not self._fits(twin, node) or equal_value(pairs, node.output):
                continue
            if all(pairs.is_same(a, b) or (is_literal(a) and is_literal(b) and a.shape == b.shape) for a, b in slots):
                return twin
        return None

    def _pair_results(self, old: Node, new: Node, *, is_suspect: bool = False) -> None:
        if not results(old):
            self._pairs.effects[old.name] = new
        for a, b in zip(results(old), results(new), strict=True):
            self._pairs.pair_upwards(a, b, is_suspect=is_suspect)

    def _pair_by_numbers(self, value: Value) -> bool:
        """Says whether the value is one that should have found a partner, and did not."""
        pairs = self._pairs
        if value in self._outputs:
            old = self._outputs[value]
            if old not in pairs.taken and pairs.evidence.agree(old, value):
                pairs.pair_upwards(old, value)
            return True
        if is_bookkeeping(value) or not pairs.anchors(value) or not is_distinctive(pairs.evidence.new(value)):
            return False
        if partner := nearest_value(pairs, value) if self._pairs.is_lossy else equal_value(pairs, value):
            pairs.pair_upwards(partner, value)
        return not partner

    def _is_unmatched_output(self, value: Value) -> bool:
        return value in self._outputs and value not in self._pairs.partners and not self._pairs.is_lossy

    def _force_outputs(self, node: Node) -> None:
        pairs = self._pairs
        for value in results(node):
            if value in self._outputs and value not in pairs.partners and self._outputs[value] not in pairs.taken:
                old = self._outputs[value]
                is_wrong = pairs.evidence.old(old) is not None and not self._pairs.is_lossy
                pairs.pair_upwards(old, value, is_suspect=is_wrong)

    def _best_guess(self, lost: Value, last: int) -> tuple[Value, Value] | None:
        """After a wrong value nothing pairs. The first guess that lets the ops after it pair again is taken.

        Right rewrites often move work past a reshape, so a guess that pairs no other op has to reach `lost`.
        """
        pairs, behind = self._pairs, self._unpaired_behind(lost)
        doubtful = [v for v in behind if v not in self._guessed_at and v not in self._outputs][:_MOST_GUESSED_AT]
        best, most = None, (False, False, 0)
        for new, olds in [(new, most_similar(pairs, new)) for new in doubtful]:
            self._guessed_at.add(new)
            for old in sorted(olds, key=lambda each: each.producer.position()):  # Of equal guesses the nearest wins.
                start = self._assume(old, new)
                self._revisit(start + 1, last)
                regained = [value for value in behind if value is not new and value in pairs.partners]
                cures = lost in pairs.partners or (lost not in self._outputs and self._depth(lost) <= _LONGEST_TAIL)
                convinces = cures or any(value.producer.kind not in families.MOVEMENT for value in regained)
                if regained and (convinces, cures, len(regained)) > most:
                    best, most = (old, new), (convinces, cures, len(regained))
                pairs.rewind(self._marks[start])
                self._revisit(start, last)
            if most[0]:
                break
        return best

    def _revisit(self, first: int, last: int) -> None:
        for place in range(first, last + 1):
            self._visit(place)
            if place < last:
                self._force_outputs(self._ops[place])

    def _assume(self, old: Value, new: Value) -> int:
        """Go back to where `new` is made, and pair it. Gives that place."""
        pairs, place = self._pairs, self._places[new.producer]
        pairs.rewind(self._marks[place])
        if old not in pairs.taken:
            pairs.pair_upwards(old, new, is_suspect=True)
        for value in results(new.producer):
            if value not in pairs.partners:
                self._pair_by_numbers(value)
        return place

    def _unpaired_behind(self, value: Value) -> list[Value]:
        found = {value: None}
        pending = [value]
        for each in pending:
            unseen = [v for v in reads(each.producer) if self._depth(v) and v not in found]
            found.update(dict.fromkeys(unseen))
            pending += unseen
        own = (each for each in found if each.producer in self._places and not is_bookkeeping(each))
        return sorted(own, key=lambda each: self._places[each.producer])

    def _pair_owner(self, node: Node) -> None:
        """An If, Loop or Scan is kept if one like it is there, and what differs inside it makes steps of its own."""
        pairs = self._pairs
        alike = [each for each in in_order(pairs.first.graph.by_kind[node.kind]) if pairs.aligned(each, node)]
        twins = [each for each in alike if self._fits(each, node) and _have_like_bodies(each, node)]
        # A tool inlines an If whose branch is decided, so one that stands in its place came out of that branch.
        twins = [each for each in twins if _is_decided(node) or not _is_decided(each)]
        captured = {pairs.partners.get(value) for value in reads(node)}

        def likeness(twin: Node) -> tuple[int, int]:
            agreeing = sum(bool(pairs.evidence.agree(a, b)) for a, b in zip(results(twin), results(node), strict=True))
            return agreeing, len(captured.intersection(reads(twin)))

        twin = max(twins, key=likeness, default=None) if twins[1:] else next(iter(twins), None)
        if twin is None or not all(pairs.can_define(value, node.output) for value in results(twin)):
            return
        for name, body in node.attributes.items():
            if isinstance(body, Scope):
                for old, new in zip(twin.attributes[name].inputs, body.inputs, strict=True):
                    pairs.pair(old, new)
                pair_scopes(pairs, twin.attributes[name], body, self._advance)
        slots = [pair for pair in pairs.aligned(twin, node) or () if not pairs.is_same(*pair)]
        self._pair_results(twin, node, is_suspect=any(pairs.evidence.agree(*pair) is False for pair in slots))

    def _pair_landmarks(self) -> None:
        """Where nothing runs, an op that each graph has just once, weights and all, is taken for the same."""
        pairs = self._pairs

        def landmark(node: Node) -> object:
            weights = [pairs.number(value) for value in operands(node) if is_literal(value)]
            is_marked = node.domain or any(is_literal(value) and value.rank for value in operands(node))
            return (pairs.signature(node), *weights) if is_marked and not node.bodies else None

        news = [n for n in self._ops if n.output not in pairs.partners and not is_bookkeeping(n.output)]
        olds = {n: landmark(n) for n in self._scope.nodes if n.is_op and pairs.is_free(n.output)} if news else {}
        counts = Counter([*olds.values(), *map(landmark, news)])
        by_landmark = {mark: node for node, mark in olds.items() if mark and counts[mark] == 2}
        for node in news:
            twin = by_landmark.get(landmark(node))
            is_open = twin and node.output not in pairs.partners and self._fits(twin, node)
            if (
                twin
                and is_open
                and pairs.evidence.new(node.output) is None
                and pairs.can_define(twin.output, node.output)
            ):
                self._pair_results(twin, node)


def _is_decided(owner: Node) -> bool:
    condition = contents(owner.inputs[0]) if owner.kind == "If" else None
    return condition is not None and None not in condition


def _have_like_bodies(old: Node, new: Node) -> bool:
    """Whether every difference between their bodies can be made a step inside them."""
    bodies = [(old.attributes[name], body) for name, body in new.attributes.items() if isinstance(body, Scope)]
    return len(bodies) == len(new.bodies) and all(have_like_ends(*pair) for pair in bodies)


def have_like_ends(old: Scope, new: Scope) -> bool:
    if (len(old.inputs), len(old.outputs)) != (len(new.inputs), len(new.outputs)):
        return False
    if any(is_converted(a, b) for a, b in zip(old.inputs + old.outputs, new.inputs + new.outputs, strict=True)):
        return False
    return handed_on(old) == handed_on(new)


def handed_on(scope: Scope) -> list[object]:
    """For each output, the input or the earlier output that it repeats. One from an outer graph equals no other."""
    inputs, outputs = scope.inputs, scope.outputs
    places = {value: place for place, value in reversed(list(enumerate([*outputs, *inputs])))}
    places |= {value: -1 - place for place, value in enumerate(inputs)}
    return [places[value] if value.producer.scope is scope else value for value in outputs]
