"""Arithmetic on lengths that are known only at run time, as polynomials in their symbols.

No coefficient of a result is negative, so it is a length too. What would be negative, inexact or large is `ANY_LENGTH`.
"""

import itertools
from collections import Counter

from explorer.ir import Dim
from explorer.ir.types import ANY_LENGTH

Terms = dict[tuple[str, ...], int]
"""The coefficient of each sorted product of symbols. `2*a*a + 3` is `{(a, a): 2, (): 3}`."""

_MOST_TERMS, _MOST_SYMBOLS, _HIGHEST_DEGREE, _LARGEST_COEFFICIENT = 16, 8, 8, 2**31 - 1


class Polynomial(str):
    """A length such as `(4*?7.0+?8.1)`. Equal polynomials have the same text, which leaves out the file's labels."""

    terms: Terms


def terms(dim: Dim) -> Terms:
    if isinstance(dim, int):
        return {(): dim} if dim else {}
    return dim.terms if isinstance(dim, Polynomial) else {(dim,): 1}


def symbols_in(*dims: Dim) -> set[str]:
    return {symbol for dim in dims for term in terms(dim) for symbol in term}


def sum_of(*dims: Dim) -> Dim:
    return _collected([term for dim in dims for term in terms(dim).items()])


def difference(a: Dim, b: Dim) -> Dim:
    return ANY_LENGTH if b == ANY_LENGTH else _collected([*terms(a).items(), *_multiplied(terms(b), {(): -1})])


def product_of(*dims: Dim) -> Dim:
    product: Dim = 1
    for dim in dims:
        product = _collected(_multiplied(terms(product), terms(dim)))
    return product


def quotient(a: Dim, b: Dim) -> Dim:
    """`a / b` wherever `b` is not 0, if long division leaves no remainder."""
    if b in (0, ANY_LENGTH) or (a == 0 and isinstance(b, str)):
        return ANY_LENGTH
    if b == 1:
        return a
    rest, divisor, found = Counter(terms(a)), terms(b), []
    lead = max(divisor, key=_term_order)
    while rest := Counter({term: count for term, count in rest.items() if count}):
        top = max(rest, key=_term_order)
        count, remainder = divmod(rest[top], divisor[lead])
        if remainder or count < 0 or Counter(lead) - Counter(top):
            return ANY_LENGTH
        term = tuple((Counter(top) - Counter(lead)).elements())
        found.append((term, count))
        rest.subtract(dict(_multiplied(divisor, {term: count})))
    return _collected(found)


def _term_order(term: tuple[str, ...]) -> tuple[int, tuple[str, ...]]:
    return len(term), term


def _multiplied(a: Terms, b: Terms) -> list[tuple[tuple[str, ...], int]]:
    return [(tuple(sorted(x + y)), a[x] * b[y]) for x, y in itertools.product(a, b)]


def _collected(summands: list[tuple[tuple[str, ...], int]]) -> Dim:
    """The one way to write a sum: as a number, as a lone symbol with its label, or as a `Polynomial`."""
    total: Terms = {}
    for term, count in summands:
        total[term] = total.get(term, 0) + count
    total = {term: count for term, count in sorted(total.items()) if count}
    symbols = {symbol for term in total for symbol in term}
    if not symbols:
        return total.get((), 0)
    is_large = len(total) > _MOST_TERMS or len(symbols) > _MOST_SYMBOLS or max(map(len, total)) > _HIGHEST_DEGREE
    if is_large or ANY_LENGTH in symbols or not all(0 < count <= _LARGEST_COEFFICIENT for count in total.values()):
        return ANY_LENGTH
    if total == terms(lone := min(symbols)):
        return lone
    length = Polynomial(f"({'+'.join(itertools.starmap(_term_text, total.items()))})")
    length.terms = total
    return length


def _term_text(term: tuple[str, ...], count: int) -> str:
    identities = [symbol[symbol.rfind(ANY_LENGTH) :] for symbol in term]
    return "*".join(identities if count == 1 and term else [str(count), *identities])
