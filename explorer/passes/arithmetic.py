"""Patterns for the ops that scale or shift a value by a constant."""

from explorer.rewrite import Const, Sketch, op
from explorer.rewrite.pattern import Pattern, Where


def scaled(data: Pattern | str, name: str = "", where: Where | None = None) -> Pattern:
    return op.Mul(data, Const(), name=name, where=where) | op.Div(data, Const(), name=name, where=where)


def shifted(data: Pattern | str, name: str = "") -> Pattern:
    return op(["Add", "Sub"], data, Const(), name=name) | op.Sub(Const(), data, name=name)


def batch_norm(data: Pattern | str, name: str = "") -> Pattern:
    return op.BatchNormalization(data, Const(), Const(), Const(), Const(), name=name)


def example_batch_norm(g: Sketch, x: str, channels: int) -> str:
    gamma, variance = (g.weight(channels, name=name, between=(0.5, 2)) for name in ("gamma", "variance"))
    beta, mean = (g.weight(channels, name=name) for name in ("beta", "mean"))
    return g.BatchNormalization(x, gamma, beta, mean, variance, name="norm")
