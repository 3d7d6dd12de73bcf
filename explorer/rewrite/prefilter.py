"""A quick test that rules out most nodes before the matcher searches. It never rules out a match."""

from collections.abc import Callable
from functools import lru_cache

from explorer.errors import Decline, raise_if_error
from explorer.ir import ABSENT, Node
from explorer.ops import Dialect, families
from explorer.rewrite.pattern import AnyValue, Const, LayerOp, Op, Pattern, Together, Where

Prefilter = Callable[[Node, Dialect], object]

_MOST_DEPTH = 4
"""Deeper ops rule out little more, and each optional op doubles the tests below it."""


def prefilter_for(pattern: Pattern, *, exact: bool) -> Prefilter | None:
    """Tests the node that gives a value, by kinds alone. None lets all through; so does a `Const` unless `exact`."""
    return _prefilter(pattern, exact, _MOST_DEPTH)


@lru_cache(maxsize=4096)
def _prefilter(pattern: Pattern, exact: bool, depth: int) -> Prefilter | None:
    if isinstance(pattern, AnyValue) or not depth:
        return None
    if isinstance(pattern, Together):
        return _prefilter(pattern.operands[0], exact, depth)
    if isinstance(pattern, Const):
        return _has_tensor if exact else None
    if isinstance(pattern, Op):
        return _op_prefilter(pattern, exact, depth)
    return _any_of([(choice.kinds, _prefilter(choice, exact, depth)) for choice in pattern.operands])


def holds(where: Where, node: Node, dialect: Dialect) -> object:
    """A `where` that fails on a malformed node is not to blame."""
    try:
        result = where(node, dialect)
        return result if type(result) is bool else result and raise_if_error(result)
    except Decline:
        return False
    except (TypeError, ValueError, LookupError):
        try:
            dialect.require_known(node)
        except Decline:
            return False
        raise


def _has_tensor(node: Node, _: Dialect) -> bool:
    return node.tensor is not None


def _any_of(choices: list[tuple[frozenset[str] | None, Prefilter | None]]) -> Prefilter | None:
    tests = [(kinds, prefilter) for kinds, prefilter in choices if prefilter]

    def fits(node: Node, dialect: Dialect) -> bool:
        for kinds, prefilter in tests:  # noqa: SIM110 - a generator would double the time.
            if (kinds is None or node.kind in kinds) and prefilter(node, dialect):
                return True
        return False

    return fits if len(tests) == len(choices) else None


def _op_prefilter(pattern: Op, exact: bool, depth: int) -> Prefilter:
    kinds, where, is_each = pattern.kinds, pattern.where, pattern.each is not None
    least_inputs = 0 if is_each else len(pattern.operands)
    prefilters = [_prefilter(operand, exact, depth - 1) for operand in pattern.operands[:2]]
    first, second = (*prefilters, None, None)[:2]
    data_slots = families.DATA_SLOT if isinstance(pattern, LayerOp) else {}

    def fits(node: Node, dialect: Dialect) -> object:
        kind, inputs = node.kind, node.inputs
        if not node.is_op if kinds is None else kind not in kinds:
            return False
        if least_inputs:
            if kind in data_slots:
                inputs = inputs[data_slots[kind] :]
            if len(inputs) < least_inputs:
                return False
        if is_each:
            for value in reversed(inputs):  # Inputs are rewritten from the first on, so the last fails soonest.
                if first and value is not ABSENT and not first(value.producer, dialect):
                    return False
        elif first or second:
            a, b = inputs[0].producer, inputs[1].producer if len(inputs) > 1 else ABSENT.producer
            if not ((not first or first(a, dialect)) and (not second or second(b, dialect))) and not (
                kind in families.COMMUTATIVE and (not first or first(b, dialect)) and (not second or second(a, dialect))
            ):
                return False
        return where is None or holds(where, node, dialect)

    return fits
