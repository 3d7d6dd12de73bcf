"""The shapes that passes look for, written as the ops would be called: `op.Mul(Linear("layer"), Const("scale"))`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any

from explorer.ir import Node
from explorer.ops import families
from explorer.wording import listed

Where = Callable[[Node, Any], object]


class Pattern:
    """`a | b` matches either. A plain string stands for any value, and for the same one wherever it is repeated."""

    name = ""
    operands: tuple[Pattern, ...] = ()
    kinds: frozenset[str] | None = None
    """The kinds of node that can give a matching value, or None for any."""

    def walk(self) -> Iterator[Pattern]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    @cached_property
    def depth(self) -> int:
        """The most ops on a path from the root to a leaf."""
        return isinstance(self, Op) + max((operand.depth for operand in self.operands), default=0)

    def __or__(self, other: Pattern | str) -> Pattern:
        return Either(self, as_pattern(other))

    def __repr__(self) -> str:
        return self.name


class AnyValue(Pattern):
    def __init__(self, name: str) -> None:
        self.name = name


class Const(Pattern):
    """A constant. The match has its `Value` under `name`."""

    def __init__(self, name: str = "") -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"Const({self.name})"


class Either(Pattern):
    def __init__(self, *choices: Pattern) -> None:
        self.operands = tuple(each for c in choices for each in (c.operands if isinstance(c, Either) else (c,)))
        kinds = [choice.kinds for choice in choices]
        self.kinds = None if None in kinds else frozenset().union(*filter(None, kinds))

    def __repr__(self) -> str:
        return " | ".join(map(repr, self.operands))


class Op(Pattern):
    """An op whose leading inputs match `operands`, or all of whose inputs match `each`.

    The match has its `Node` under `name`. `where` narrows down what counts as this pattern at all, so a node that
    fails it is not listed as declined. An inner op may have readers outside the match only if it is `shared`.
    """

    def __init__(
        self,
        kinds: Iterable[str] | None,
        *operands: Pattern | str,
        name: str = "",
        where: Where | None = None,
        shared: bool = False,
        each: Const | None = None,
    ) -> None:
        self.kinds = None if kinds is None else frozenset(kinds)
        self.operands = (each,) if each else tuple(map(as_pattern, operands))
        self.name = name
        self.where = where
        self.shared = shared
        self.each = each

    @property
    def title(self) -> str:
        if self.kinds is None:
            return "any op"
        return listed(sorted(kind.rpartition(".")[2] for kind in self.kinds if not kind.isupper()) or self.kinds, "or")

    def __repr__(self) -> str:
        return f"{self.title}({', '.join(map(repr, self.operands))}{', …' if self.each else ''})"


class LayerOp(Op):
    """An op with weights, whose one operand is its data. The match has its `Layer` under `name`."""


class Linear(LayerOp):
    """A convolution of any kind or a fully connected layer, reading `data`. The match has its `Layer` under `name`."""

    def __init__(self, name: str, data: Pattern | str = "", *, where: Where | None = None) -> None:
        super().__init__(families.LINEAR, data, name=name, where=where)

    @property
    def title(self) -> str:
        return "a linear layer"

    def __repr__(self) -> str:
        return f"Linear({self.operands[0]!r})"


class _Ops:
    """`op.Mul(a, b)` is the pattern for a Mul, `op(kinds, a, b)` for one of several kinds, `op(None)` for any op."""

    def __call__(self, kinds: Iterable[str] | str | None, *operands: Pattern | str, **options: Any) -> Op:
        return Op([kinds] if isinstance(kinds, str) else kinds, *operands, **options)

    def __getattr__(self, kind: str) -> Callable[..., Op]:
        if not kind[0].isupper():
            raise AttributeError(f"Names of ops start with a capital letter, and {kind!r} does not")
        return partial(Op, [kind])


op = _Ops()


def as_pattern(operand: Pattern | str) -> Pattern:
    if not isinstance(operand, Pattern | str):
        raise TypeError(f"An operand in a pattern is a name, a Const or another op, not {operand!r}")
    return AnyValue(operand) if isinstance(operand, str) else operand
