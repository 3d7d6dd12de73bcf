"""Einsum as a matrix product."""

import math

from explorer.ir import Dim
from explorer.ops.permutations import is_identity
from explorer.rewrite import Builder, Decline, Match, Sketch, Value, check, op
from explorer.targets.decompositions.base import OfFloats, int64, shape_of
from explorer.targets.decompositions.shapes import constant_target


def _terms(m: Match) -> list[str]:
    """The letters of both operands and of the result. The axes under an ellipsis get digits."""
    equation = m.root.attributes["equation"].replace(" ", "")
    given, arrow, result = equation.partition("->")
    if len(m.root.inputs) != 2 or given.count(",") != 1:
        raise Decline(f"{m.root} is {equation!r}, and a product has two operands.", blame=m.root)
    if not arrow:
        single = sorted(each for each in given if each.isalpha() and given.count(each) == 1)
        result = ("..." if "..." in given else "") + "".join(single)
    terms = []
    for term, value in zip([*given.split(","), result], [*m.root.inputs, m.root.output], strict=True):
        unnamed = len(shape_of(value)) - len(term.replace("...", ""))
        terms.append(term.replace("...", "9876543210"[10 - unnamed :]))
    letters = "".join(terms)
    if any(len(set(term)) < len(term) for term in terms) or any(letters.count(each) < 2 for each in letters):
        raise Decline(f"{m.root} is {equation!r}, which takes a diagonal or sums over one operand.", blame=m.root)
    return terms


def _lengths(m: Match) -> dict[str, Dim]:
    lengths: dict[str, Dim] = {}
    for term, value in zip(m.once(_terms), m.root.inputs, strict=False):
        for letter, length in zip(term, shape_of(value), strict=True):
            if lengths.setdefault(letter, length) != length:
                raise Decline(f"The operands of {m.root} may differ in length along {letter!r}.", blame=m.root)
    return lengths


class DecomposeEinsum(OfFloats):
    """An Einsum of two operands is a matrix product, once their axes are sorted into batch, kept and summed ones.

    einsum("bqc,bchw->bqhw", a, b) = reshape(a @ reshape(b, [b, c, h·w]), [b, q, h, w])
    """

    pattern = op.Einsum()

    @check("It is a product of two operands")
    def is_product(self, m: Match) -> None:
        m.once(_lengths)

    def rewrite(self, m: Match, out: Builder) -> Value:
        (left, right, result), lengths = m.once(_terms), m.once(_lengths)
        batch = [each for each in result if each in left and each in right]
        rows, columns = ([each for each in result if each not in other] for other in (right, left))
        summed = [each for each in left if each not in result]

        def joined(letters: list[str]) -> Dim:
            dims = [lengths[each] for each in letters]
            known = [dim for dim in dims if isinstance(dim, int)]
            return math.prod(known) if known == dims else dims[0] if len(dims) == 1 else "?"

        def reshaped(value: Value, shape: list[Dim]) -> Value:
            is_there = value.shape == tuple(shape)
            return value if is_there else out.op("Reshape", value, int64(constant_target(value, shape)))

        def sorted_as(value: Value, term: list[str], wanted: list[str]) -> Value:
            order = tuple(map(term.index, wanted))
            return value if is_identity(order) else out.op("Transpose", value, perm=order)

        def matrices(value: Value, term: str, down: list[str], across: list[str]) -> Value:
            shape = [*(lengths[each] for each in batch), joined(down), joined(across)]
            return reshaped(sorted_as(value, list(term), batch + down + across), shape)

        a, b = m.root.inputs
        product = out.op("MatMul", matrices(a, left, rows, summed), matrices(b, right, summed, columns))
        letters = batch + rows + columns
        return sorted_as(reshaped(product, [lengths[each] for each in letters]), letters, list(result))

    def describe(self, m: Match) -> str:
        return f"{m.root} is a MatMul, once the axes of its operands are sorted."

    def example(self, g: Sketch) -> str:
        return g.Einsum(g.input(2, 3, 4), g.input(2, 4, 5, 6, name="y"), equation="bqc,bchw->bqhw")
