"""A quick test that rules out most nodes before the matcher searches. It never rules out a match."""

from collections.abc import Callable, Mapping, Sized

from explorer.errors import Decline, raise_if_error
from explorer.ir import ABSENT, Node
from explorer.ops import Dialect, families
from explorer.rewrite.pattern import AnyValue, Const, Either, LayerOp, Op, Pattern, Together, Where

Prefilter = Callable[[Node], object]

_MOST_DEPTH = 4
"""Deeper ops rule out little more, and each optional op doubles the tests below it."""


def prefilter_for(pattern: Pattern, dialect: Dialect, *, exact: bool) -> Prefilter | None:
    """Tests the node that gives a value, by kinds alone. None lets all through; so does a `Const` unless `exact`."""
    return _prefilter(pattern, dialect, exact, _MOST_DEPTH)


def _prefilter(pattern: Pattern, dialect: Dialect, exact: bool, depth: int) -> Prefilter | None:
    if isinstance(pattern, AnyValue) or not depth:
        return None
    if isinstance(pattern, Together):
        return _prefilter(pattern.operands[0], dialect, exact, depth)
    if isinstance(pattern, Const):
        return _has_tensor if exact else None
    if isinstance(pattern, Op):
        return _op_prefilter(pattern, dialect, exact, depth)
    choices = [_prefilter(choice, dialect, exact, depth) for choice in pattern.operands]
    return None if None in choices else _any_of(list(filter(None, choices)), pattern.kinds)


def is_possible(pattern: Pattern, by_kind: Mapping[str, Sized]) -> bool:
    """Whether the graph has every kind of op that the pattern needs."""
    if isinstance(pattern, Either):
        return any(is_possible(choice, by_kind) for choice in pattern.operands)
    if pattern.kinds is not None and not any(map(by_kind.get, pattern.kinds)):
        return False
    return all(is_possible(operand, by_kind) for operand in pattern.operands)


def holds(where: Where, node: Node, dialect: Dialect) -> object:
    """A `where` that fails on a malformed node is not to blame."""
    try:
        try:
            return raise_if_error(where(node, dialect))
        except (TypeError, ValueError, LookupError):
            dialect.require_known(node)
            raise
    except Decline:
        return False


def _has_tensor(node: Node) -> bool:
    return node.tensor is not None


def _any_of(prefilters: list[Prefilter], kinds: frozenset[str] | None) -> Prefilter:
    def fits(node: Node) -> bool:
        if kinds is None or node.kind in kinds:
            for prefilter in prefilters:
                if prefilter(node):
                    return True
        return False

    return fits


def _op_prefilter(pattern: Op, dialect: Dialect, exact: bool, depth: int) -> Prefilter:
    kinds, where, count = pattern.kinds, pattern.where, len(pattern.operands)
    prefilters = [_prefilter(operand, dialect, exact, depth - 1) for operand in pattern.operands]
    first, second = (*prefilters, None, None)[:2]
    data_slots = families.DATA_SLOT if isinstance(pattern, LayerOp) else {}
    commutative, is_each = families.COMMUTATIVE, pattern.each is not None

    def fits(node: Node) -> object:
        kind, inputs = node.kind, node.inputs
        if kinds is not None and kind not in kinds:
            return False
        if is_each:
            for value in inputs:
                if first and value is not ABSENT and not first(value.producer):
                    return False
        elif first or second:
            if kind in data_slots:
                inputs = inputs[data_slots[kind] :]
            if len(inputs) < count:
                return False
            a, b = inputs[0].producer, inputs[1].producer if len(inputs) > 1 else ABSENT.producer
            if not ((not first or first(a)) and (not second or second(b))) and not (
                kind in commutative and (not first or first(b)) and (not second or second(a))
            ):
                return False
        if len(node.inputs) < count and not is_each:
            return False
        return where is None or (kinds is None and not node.is_op) or holds(where, node, dialect)

    return fits
