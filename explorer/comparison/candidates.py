"""Finds the old value that holds the numbers of a new one."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from explorer.comparison.pairs import READS_ONLY_A_SHAPE, Pairs, is_converted
from explorer.comparison.signatures import operands, results
from explorer.comparison.similarity import is_bookkeeping
from explorer.ir import Node, Scope, Value, ValueType, is_float

_MOST_WALKED = 300
_MOST_CANDIDATES = 32
_MOST_WHEN_LOSSY = 12
_MOST_LOSS = 0.5
"""A lossy copy of a value is further than this from it only if it is broken."""


def nearby(pairs: Pairs, new: Value) -> Iterator[Value]:
    """The old values of a fitting type that follow what `new` is computed from, the nearest first."""
    scope, array = pairs.scopes[new.producer.scope], pairs.evidence.new(new)
    shape = ValueType(None, getattr(array, "shape", None))
    anchors = sorted(pairs.anchors(new), key=is_bookkeeping)[:2]
    for old in islice(_downstream(pairs, anchors, scope), _MOST_WALKED):
        is_real = is_float(old.dtype) or old.type.quantization or old.dtype is None
        is_alike = is_real if is_float(getattr(array, "dtype", None)) else not is_converted(old, new)
        if is_alike and old.producer.scope is scope and not old.type.contradicts(shape):
            yield old


def _downstream(pairs: Pairs, anchors: list[Value], scope: Scope) -> Iterator[Value]:
    seen: set[Value] = set()
    for anchor in anchors:
        pending = [value for value in pairs.numbering.equals(anchor) if value not in seen]
        seen.update(pending)
        for value in pending:
            yield value
            for reader in islice(value.uses, _MOST_WALKED):
                unseen = [each for each in results(_seen_from(scope, reader)) if each not in seen]
                seen.update(unseen)
                pending += unseen


def _seen_from(scope: Scope, reader: Node) -> Node:
    while reader.scope is not scope and reader.scope.owner:
        reader = reader.scope.owner
    return reader


def equal_value(pairs: Pairs, new: Value) -> Value | None:
    for old in islice(nearby(pairs, new), _MOST_CANDIDATES):
        if pairs.evidence.agree(old, new):
            ties = _ties(pairs, old, new)
            free = [each for each in ties if _can_take(pairs, each, new)]
            ties = [each for each in free if not _repeats_a_shared_value(pairs, each, free)]
            ties.sort(key=lambda each: _resemblance(each, new), reverse=True)
            if found := next((v for v in ties if pairs.evidence.confirms(v, new)), None):
                return found
    return None


def nearest_value(pairs: Pairs, new: Value) -> Value | None:
    """In a lossy copy. None if the nearest has its partner already, as after a mere rounding to fewer bits."""
    distances = {old: pairs.evidence.distance(old, new) for old in islice(nearby(pairs, new), _MOST_WHEN_LOSSY)}
    least = min(distances.values(), default=_MOST_LOSS)
    ties = [old for old, distance in distances.items() if distance <= least * 1.001 < _MOST_LOSS]
    if any(old in pairs.taken for old in ties) and all(old.producer.kind != new.producer.kind for old in ties):
        return None
    ties = ties or [old for old in distances if _is_the_same_layer(pairs, old, new)]
    ties = [old for old in ties if _can_take(pairs, old, new)]
    return max(ties, key=lambda each: _resemblance(each, new), default=None)


def _is_the_same_layer(pairs: Pairs, old: Value, new: Value) -> bool:
    """Its numbers may be far off, as where a converter has cut a weight down to fit float16."""
    sources = {value for value in operands(old.producer) if not value.is_constant}
    return pairs.aligned(old.producer, new.producer) is not None and sources == set(pairs.anchors(new))


def most_similar(pairs: Pairs, new: Value) -> list[Value]:
    """Guesses at what a wrong value was meant to be: the nearest in numbers, the best placed, and one made alike."""
    free = [old for old in islice(nearby(pairs, new), _MOST_WHEN_LOSSY) if _can_take(pairs, old, new)]
    free = [old for old in free if not _repeats_a_shared_value(pairs, old, free)]
    by_place = sorted(free, key=lambda old: _resemblance(old, new)[:2], reverse=True)
    by_numbers = sorted(by_place, key=lambda old: np.float16(min(pairs.evidence.distance(old, new), 1e4)))
    made_alike = [old for old in free if old.producer.kind == new.producer.kind]
    return list(dict.fromkeys([*by_numbers[:1], *by_place[:1], *made_alike[:1], *by_numbers[1:2]]))


def _repeats_a_shared_value(pairs: Pairs, old: Value, others: list[Value]) -> bool:
    """Then that one is meant, or its other readers would keep the old ops alive beside the new."""
    held = pairs.evidence.old(old)
    while source := next((each for each in old.producer.inputs[:1] if each in others), None):
        if not np.array_equal(pairs.evidence.old(source), held):
            return False
        if sum(reader.kind not in READS_ONLY_A_SHAPE for reader in source.uses) > 1:
            return True
        old = source
    return False


def _can_take(pairs: Pairs, old: Value, new: Value) -> bool:
    return old.producer.is_op and pairs.is_free(old) and pairs.can_define(old, new)


def _ties(pairs: Pairs, first: Value, new: Value) -> list[Value]:
    """`first`, and what follows it through ops that change nothing on these inputs."""
    ties = [first]
    for tie in ties:
        following = (value for reader in islice(tie.uses, _MOST_CANDIDATES) for value in results(reader))
        in_scope = [value for value in following if value.producer.scope is first.producer.scope and value not in ties]
        ties += [value for value in in_scope if len(ties) < _MOST_CANDIDATES and pairs.evidence.agree(value, new)]
    return ties


def _resemblance(old: Value, new: Value) -> tuple[int, bool, bool, int]:
    """Of equal values, the one that is read and made by the same kinds of op is meant.

    An op that is idle on these inputs may not be on others, so the first of its kind is taken. With no such, the last.
    """
    olds, news = ({reader.kind for reader in value.uses} - READS_ONLY_A_SHAPE for value in (old, new))
    is_made_alike, order = old.producer.kind == new.producer.kind, old.producer.order
    return len(olds & news) - len(olds - news), is_made_alike, old.name == new.name, -order if is_made_alike else order
