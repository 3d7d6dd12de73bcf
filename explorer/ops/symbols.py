"""Sums and products of lengths that are known only at run time. Each is a symbol too, such as `(4*?7.0)`."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import lru_cache

from explorer.ir import Dim
from explorer.ir.types import ANY_LENGTH

_MOST_PARTS = 6


def formula(dim: Dim) -> str:
    """A length without the file's label, which may hold any character."""
    return str(dim) if isinstance(dim, int) or dim[-1] == ")" else dim[dim.rfind(ANY_LENGTH) :]


@lru_cache(maxsize=4096)
def parts(text: str, sign: str) -> tuple[str, ...]:
    """The terms of a formula for "+", or its factors for "*". One of another form is its own only part."""
    found, depth, start = [], 0, 1
    for place, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if depth == 1 and character == sign:
            found.append(text[start:place])
            start = place + 1
    return (*found, text[start:-1]) if found else (text,)


def factored(dims: Iterable[Dim]) -> tuple[int, list[str]]:
    """The product of some lengths, as a number and the formulas that it is multiplied by."""
    factors = [factor for dim in dims for factor in parts(formula(dim), "*")]
    return math.prod(int(each) for each in factors if each.isdigit()), [each for each in factors if not each.isdigit()]


def product(number: int, factors: list[str], like: Iterable[Dim]) -> Dim:
    """The inverse of `factored`. A lone symbol gets its label back from the lengths that it is `like`."""
    if not number or not factors:
        return number
    if number == 1 and len(factors) == 1:
        return next((dim for dim in like if formula(dim) == factors[0]), factors[0])
    return _joined("*", factors if number == 1 else [str(number), *factors])


def product_of(*dims: Dim) -> Dim:
    return product(*factored(dims), like=dims)


def sum_of(*dims: Dim) -> Dim:
    terms = [term for dim in dims if dim != 0 for term in parts(formula(dim), "+")]
    number, symbols = sum(int(each) for each in terms if each.isdigit()), [each for each in terms if not each.isdigit()]
    if not symbols:
        return number
    if len(terms) == 1:
        return next(dim for dim in dims if dim != 0)
    return _joined("+", [str(number), *symbols] if number else symbols)


def _joined(sign: str, formulas: list[str]) -> str:
    """A formula that would grow unwieldy becomes a length like any other."""
    text = sign.join(sorted(formulas))
    return (
        ANY_LENGTH if ANY_LENGTH in formulas or text.count(ANY_LENGTH) + text.count("(") > _MOST_PARTS else f"({text})"
    )
