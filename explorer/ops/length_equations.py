"""Solves equations between open lengths, as far as they leave no choice."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from explorer.ir import Dim, Shape
from explorer.ir.types import ANY_LENGTH
from explorer.ops.symbols import product_of, quotient, sum_of, symbols_in, terms

_MOST_DEPTH = 2


class Demands(NamedTuple):
    positive: Shape
    equal: tuple[tuple[Dim, Dim], ...]
    same_size: tuple[tuple[Shape, Shape], ...]
    asked: tuple[tuple[Dim, Dim], ...]
    """A length of a Reshape's result, and the one in its target, which copies another if it is 0."""
    broadcasts: tuple[tuple[Dim, Shape], ...]
    at_most: tuple[tuple[Dim, Dim], ...]


class Solution:
    def __init__(self, demands: Demands) -> None:
        self._solved: dict[str, Dim] = {}
        self._substitutions: dict[Dim, Dim] = {}
        self._positive = set(demands.positive)
        self._equal = list(demands.equal)
        self._broadcasts = list(demands.broadcasts)
        self._at_most = demands.at_most
        self._solve(list(demands.same_size), list(demands.asked))

    def _solve(self, same_size: list[tuple[Shape, Shape]], asked: list[tuple[Dim, Dim]]) -> None:
        known = None
        while known != (known := (len(self._solved), len(self._equal), frozenset(self._positive))):
            self._equal = [pair for pair in self._equal if not self._equate(*pair)]
            same_size = [pair for pair in same_size if not self._equate_sizes(*pair)]
            asked = [(got, dim) for got, dim in asked if not self._equate_if_positive(got, dim)]
            self._broadcasts = self._open_broadcasts()
            for result, operands in self._broadcasts:
                self._equate_broadcast(result, operands)
            self._positive |= set(self.resolved(self._positive))

    def resolved(self, dims: Iterable[Dim]) -> Shape:
        return tuple(map(self._substituted, dims))

    def _substituted(self, dim: Dim) -> Dim:
        if dim not in self._substitutions:
            is_final = self._solved.keys().isdisjoint(symbols_in(dim))
            self._substitutions[dim] = dim if is_final else self._expanded(dim)
        return self._substitutions[dim]

    def _expanded(self, dim: Dim) -> Dim:
        summands = (
            product_of(count, *self.resolved(self._solved.get(symbol, symbol) for symbol in term))
            for term, count in terms(dim).items()
        )
        total = sum_of(*summands)
        return dim if total == ANY_LENGTH else total

    def is_positive(self, dim: Dim) -> bool:
        return dim != 0 and (dim in self._positive or any(self._positive.issuperset(term) for term in terms(dim)))

    def _are_positive(self, dims: Iterable[Dim]) -> bool:
        return all(map(self.is_positive, dims))

    def _share_emptiness(self, first: Shape, second: Shape) -> bool:
        """Of two shapes that are empty together, say whether they are known not to be."""
        if is_filled := self._are_positive(first) or self._are_positive(second):
            self._positive.update(first, second)
        return is_filled

    def _equate(self, first: Dim, second: Dim) -> bool:
        """Solve the equation for one of its symbols, and say whether nothing is left to learn from it."""
        if ANY_LENGTH in (first, second):
            return True
        sides = _without_common_terms(*self.resolved((first, second)))
        for one, other in (sides, sides[::-1]):
            for symbol in sorted(symbols_in(one) - symbols_in(other) - self._solved.keys() - {ANY_LENGTH}):
                factor = quotient(one, symbol)
                if factor != ANY_LENGTH and symbol not in symbols_in(factor) and self.is_positive(factor):
                    length = quotient(other, factor)
                    if length != ANY_LENGTH and self._solved.keys().isdisjoint(symbols_in(length)):
                        self._solved[symbol] = length
                        self._substitutions.clear()
                        return True
        return sides == (0, 0)

    def _equate_if_positive(self, got: Dim, asked: Dim) -> bool:
        return self._are_positive(self.resolved([asked])) and self._equate(got, asked)

    def _equate_sizes(self, first: Shape, second: Shape) -> bool:
        first, second = self.resolved(first), self.resolved(second)
        if not self._share_emptiness(first, second):
            return False
        shared = Counter(first) & Counter(second)
        one, other = (list((Counter(shape) - shared).elements()) for shape in (first, second))
        if pairs := self._paired(one, other) or self._paired(other, one):
            self._equal += pairs
            return True
        return self._equate(product_of(*one), product_of(*other))

    def _paired(self, large: list[Dim], small: list[Dim]) -> list[tuple[Dim, Dim]]:
        """Where no factor of one product is less than its partner in an equal product, none is more."""
        numbers = {product_of(*(dim for dim in dims if isinstance(dim, int))) for dims in (large, small)}
        first, second = ([dim for dim in dims if isinstance(dim, str)] for dims in (large, small))
        if len(numbers) > 1 or len(first) != len(second):
            return []
        pairs: list[tuple[Dim, Dim]] = list(zip(first, second, strict=True))
        return pairs if all(self._is_at_least(*pair) for pair in pairs) else []

    def _open_broadcasts(self) -> list[tuple[Dim, Shape]]:
        resolved = ((self._substituted(result), self.resolved(dims)) for result, dims in self._broadcasts)
        return list({(result, dims): None for result, dims in resolved if set(dims) != {result}})

    def _equate_broadcast(self, result: Dim, operands: Shape) -> None:
        """Unless it is 0, a broadcast length is the largest of its operands."""
        result, operands = self._substituted(result), self.resolved(operands)
        if self._share_emptiness((result,), operands):
            for operand in operands:
                if operand != result and self._is_at_least(operand, result):
                    self._equate(result, operand)

    def _is_at_least(self, large: Dim, small: Dim, depth: int = _MOST_DEPTH) -> bool:
        large, small = _without_common_terms(large, small)
        if small == 0 or (small == 1 and self.is_positive(large)):
            return True
        if any(self.resolved(pair) == (small, large) for pair in self._at_most):
            return True
        return depth > 0 and (
            any(self._is_at_least(each, small, depth - 1) for dims in self._operands_of(large) for each in dims)
            or any(all(self._is_at_least(large, each, depth - 1) for each in dims) for dims in self._operands_of(small))
        )

    def _operands_of(self, dim: Dim) -> set[Shape]:
        """The groups of lengths of which `dim` is the largest."""
        if not self.is_positive(dim):
            return set()
        groups = (self.resolved(dims) for result, dims in self._broadcasts if self._substituted(result) == dim)
        return {group for group in groups if set(group) != {dim}}


@lru_cache(maxsize=256)
def solution_of(demands: Demands) -> Solution:
    """A match that is declined comes up again in each sweep, with the same demands."""
    return Solution(demands)


def _without_common_terms(first: Dim, second: Dim) -> tuple[Dim, Dim]:
    one, other = Counter(terms(first)), Counter(terms(second))
    if not one & other:
        return first, second
    first, second = (
        sum_of(*(product_of(count, *term) for term, count in rest.items())) for rest in (one - other, other - one)
    )
    return first, second
