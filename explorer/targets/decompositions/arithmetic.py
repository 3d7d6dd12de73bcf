"""Arithmetic in other arithmetic."""

from collections.abc import Callable
from functools import reduce

from explorer.ops.operands import number
from explorer.ops.shapes import require_no_widening
from explorer.rewrite import Builder, Decline, Match, Sketch, Value, check, op
from explorer.targets.decompositions.base import OfFloats

_HIGHEST_POWER = 4


def _exponent(m: Match) -> float:
    return number(m.root, 1, "exponent", 1.0)


class DecomposePower(OfFloats):
    """A small whole power is a product, and the power ½ is a root.

    x³ = x × x × x
    x^−½ = 1 / √x
    """

    pattern = op.Pow("x", "exponent")

    @check("The exponent is ±½ or a small whole number")
    def has_simple_exponent(self, m: Match) -> str:
        if abs(exponent := m.once(_exponent)) not in (0.5, *range(1, _HIGHEST_POWER + 1)):
            reason = f"{m.root} raises to {exponent:g}, and only ±½ and ±1 to ±{_HIGHEST_POWER} are spelled out."
            raise Decline(reason, blame=m.exponent)
        require_no_widening(m.exponent, m.x)
        return f"It is {exponent:g}."

    def rewrite(self, m: Match, out: Builder) -> Value:
        size = abs(m.once(_exponent))
        y = out.op("Sqrt", m.x) if size == 0.5 else reduce(lambda a, b: out.op("Mul", a, b), [m.x] * int(size))
        return y if m.once(_exponent) > 0 else out.op("Div", 1.0, y)

    def describe(self, m: Match) -> str:
        return f"{m.root} raises to {m.once(_exponent):g}, which needs no Pow."

    def example(self, g: Sketch) -> str:
        return g.Pow(g.input(1, 8), 3.0)


def _total(out: Builder, *terms: Value) -> Value:
    return reduce(lambda a, b: out.op("Add", a, b), terms)


_SPELLINGS: dict[str, Callable[..., Value]] = {
    "Reciprocal": lambda out, x: out.op("Div", 1.0, x),
    "Neg": lambda out, x: out.op("Mul", x, -1.0),
    "Sub": lambda out, a, b: out.op("Add", a, out.op("Mul", b, -1.0)),
    "Abs": lambda out, x: out.op("Max", x, out.op("Neg", x)),
    "Sum": _total,
    "Mean": lambda out, *terms: out.op("Div", _total(out, *terms), float(len(terms))),
    "Tan": lambda out, x: out.op("Div", out.op("Sin", x), out.op("Cos", x)),
    "Sigmoid": lambda out, x: out.op("Div", 1.0, out.op("Add", out.op("Exp", out.op("Neg", x)), 1.0)),
    "IsNaN": lambda out, x: out.op("Not", out.op("Equal", x, x)),
}


class RespellArithmetic(OfFloats):
    """An op with a one-line definition is that line.

    Reciprocal(x) = 1 / x        Neg(x) = x × −1                a − b = a + b × −1
    Abs(x) = Max(x, −x)          Sum(a, b, …) = a + b + …       Mean(a, b) = (a + b) / 2
    Tan(x) = Sin(x) / Cos(x)     Sigmoid(x) = 1 / (1 + e⁻ˣ)     IsNaN(x) = Not(x == x)
    """

    pattern = op(_SPELLINGS)

    def rewrite(self, m: Match, out: Builder) -> Value:
        return _SPELLINGS[m.root.kind](out, *m.root.inputs)

    def describe(self, m: Match) -> str:
        return f"{m.root} is spelled as its definition."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        return g.Reciprocal(g.input(1, 8))


class DecomposeGemm(OfFloats):
    """Gemm is a matrix product and a sum.

    Gemm(a, b, c) = α × aᵀ @ bᵀ + β × c,  with ᵀ where its flags say so
    """

    pattern = op.Gemm("a", "b")

    def rewrite(self, m: Match, out: Builder) -> Value:
        attributes, c = m.root.attributes, m.root.input(2)

        def scaled(value: Value, factor: str) -> Value:
            return value if attributes.get(factor, 1.0) == 1 else out.op("Mul", value, attributes[factor], name=factor)

        a = out.op("Transpose", m.a, perm=(1, 0)) if attributes.get("transA") else m.a
        b = out.op("Transpose", m.b, perm=(1, 0)) if attributes.get("transB") else m.b
        product = scaled(out.op("MatMul", a, b), "alpha")
        return out.op("Add", product, scaled(c, "beta")) if c and attributes.get("beta", 1.0) else product

    def describe(self, m: Match) -> str:
        return f"{m.root} is spelled out around a MatMul."

    def example(self, g: Sketch) -> str:
        return g.Gemm(g.input(2, 3), g.weight(3, 4), g.weight(4, name="b"))
