"""The arrays that take part in a tensor's formula, and how one element follows from them."""

import re
from typing import NamedTuple

import numpy as np

from explorer.ir import Quantization
from explorer.render.numbers.values import drawable, is_text
from explorer.rewrite.change import TensorDiff

_BINARY_FOLD = re.compile(r"y = a ([+−×/]) b")
_MOST_OPERANDS = 6


class Term(NamedTuple):
    """`sign` stands before it in the equation. An aligned term broadcasts against the result, element for element."""

    title: str
    symbol: str
    array: np.ndarray
    sign: str = ""
    is_aligned: bool = True
    shares_scale: bool = True


class Equation(NamedTuple):
    """`arithmetic` has a `{n}` for the element of each term that it uses, by the term's place in `terms`."""

    terms: list[Term]
    result: Term
    before: Term | None
    arithmetic: str


def equation_of(diff: TensorDiff) -> Equation:
    derivation, after = diff.derivation, diff.after
    named = re.match(r"(\w+)′", diff.formula)
    symbol = named[1] if named else ""
    before = None
    if derivation.before is None:
        inputs, is_elementwise = _operands(diff)
        result = Term("Result" if inputs else "Values", "y" if inputs else "", after)
    else:
        is_aligned = _broadcasts(derivation.before.array, after) and not is_text(after)
        inputs = [Term("Before", symbol, derivation.before.array, "", is_aligned)]
        before = inputs[0] if is_aligned else None
        for title, letter, sign, part in (("Scale", "s", "×", derivation.scale), ("Shift", "t", "+", derivation.shift)):
            if part is not None and _broadcasts(part, after):
                inputs.append(Term(title, "Σ" if sign == "+" and "Σ" in diff.formula else letter, part, sign))
        inputs = [term._replace(shares_scale=term.sign != "×") for term in inputs]
        is_elementwise = is_aligned and len(inputs) > 1
        if not is_elementwise:
            inputs += _operands(diff)[0]
        result = Term("After", symbol and f"{symbol}′", after)
    if inputs:
        result = result._replace(sign="=" if is_elementwise else "→")
    terms = [*inputs, result]
    steps = [f"{term.sign} {{{place}}}" for place, term in enumerate(terms)]
    arithmetic = " ".join(steps).strip() if is_elementwise else f"{{{len(inputs)}}}"
    if before and not is_elementwise:
        arithmetic += ", and it was {0}"
    if quantization := diff.value.type.quantization:
        terms[-1] = result = result._replace(title="Stored")
        if (real := _real(after, quantization)) is not None:
            arithmetic += f", which stands for {{{len(terms)}}}"
            terms.append(Term("Real", "(q − zero point) × scale", real, "→", shares_scale=False))
    elif before and after.dtype.kind not in "bc":
        with np.errstate(all="ignore"):
            terms.append(Term("Difference", "", np.asarray(drawable(after) - drawable(before.array))))
    symbols = {term.symbol for term in terms}
    terms += [term for term in _operands(diff)[0] if term.symbol not in symbols]
    return Equation(terms, result, before, arithmetic)


def _operands(diff: TensorDiff) -> tuple[list[Term], bool]:
    """The operands, and whether each element of the result comes from the same element of each."""
    operands = list(diff.derivation.operands.items())[:_MOST_OPERANDS]
    binary = _BINARY_FOLD.fullmatch(diff.formula)
    if binary and all(_broadcasts(tensor.array, diff.after) for _, tensor in operands):
        signs = ("", binary[1])
        return [
            Term("Operand", name, each.array, sign) for (name, each), sign in zip(operands, signs, strict=True)
        ], True
    return [Term("Operand", name, each.array, is_aligned=False, shares_scale=False) for name, each in operands], False


def _broadcasts(array: np.ndarray, against: np.ndarray) -> bool:
    pairs = zip(array.shape[::-1], against.shape[::-1], strict=False)
    return array.ndim <= against.ndim and all(length in (1, full) for length, full in pairs)


def _real(stored: np.ndarray, quantization: Quantization) -> np.ndarray | None:
    """None where the file's scales do not fit the tensor."""
    shape = [-1 if axis == quantization.axis or stored.ndim == 1 else 1 for axis in range(stored.ndim)]
    scale, zero = (
        np.array(part[0], np.float32) if len(part) == 1 else np.array(part, np.float32).reshape(shape or -1)
        for part in (quantization.scale or (1.0,), quantization.zero_point or (0,))
    )
    fits = _broadcasts(scale, stored) and _broadcasts(zero, stored)
    return np.asarray((drawable(stored) - zero) * scale) if fits else None
