"""The shapes that passes look for, written as the ops would be called: `op.Mul(Linear("layer"), Const("scale"))`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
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
    needs: frozenset[frozenset[str]] = frozenset()
    """A graph in which the pattern fits has a node of each of these groups of kinds."""

    def walk(self) -> Iterator[Pattern]:
        """Every part, each once however often it is used."""
        return iter(self._parts)

    @cached_property
    def _parts(self) -> dict[Pattern, None]:
        return dict.fromkeys([self, *(part for operand in self.operands for part in operand.walk())])

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(part.name for part in self.walk() if part.name)

    @property
    def alternatives(self) -> tuple[Pattern, ...]:
        return (self,)

    @property
    def roots(self) -> tuple[Pattern, ...]:
        """The parts whose results a rewrite replaces, of all alternatives."""
        return (self,)

    @property
    def has_several_roots(self) -> bool:
        return any(isinstance(each, Together) for each in self.alternatives)

    @cached_property
    def depth(self) -> int:
        """The most ops on a path from the root to a leaf."""
        return isinstance(self, Op) + max((operand.depth for operand in self.operands), default=0)

    def __or__(self, other: Operand) -> Pattern:
        return Either(self, as_pattern(other))

    def __and__(self, other: Pattern) -> Pattern:
        return Together(self, as_pattern(other))

    def __repr__(self) -> str:
        return self.name


Operand = Pattern | str | float | Sequence[float]


class AnyValue(Pattern):
    def __init__(self, name: str) -> None:
        self.name = name


class Const(Pattern):
    """A constant. The match has its `Value` under `name`."""

    def __init__(self, name: str = "") -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"Const({self.name})"


class Literal(Const):
    """A constant that holds just this number, or this list of numbers."""

    def __init__(self, numbers: float | tuple[float, ...]) -> None:
        self.numbers = numbers

    def __repr__(self) -> str:
        return str(list(self.numbers)) if isinstance(self.numbers, tuple) else f"{self.numbers:.7g}"


class Either(Pattern):
    def __init__(self, *choices: Pattern) -> None:
        self.operands = tuple(each for choice in choices for each in choice.alternatives)
        kinds = [choice.kinds for choice in choices]
        self.kinds = None if None in kinds else frozenset().union(*filter(None, kinds))
        self.needs = frozenset.intersection(*(choice.needs for choice in choices)) | _own_need(self)

    @property
    def alternatives(self) -> tuple[Pattern, ...]:
        return self.operands

    @property
    def roots(self) -> tuple[Pattern, ...]:
        return tuple(root for choice in self.operands for root in choice.roots)

    def __repr__(self) -> str:
        return " | ".join(map(repr, self.operands))


class Together(Pattern):
    """Several roots side by side. Each further one is found through a name that it shares with those before it."""

    def __init__(self, first: Pattern, further: Pattern) -> None:
        self.operands = (*(first.operands if isinstance(first, Together) else (first,)), further)
        self.kinds = first.kinds
        self.needs = first.needs | further.needs

    @property
    def roots(self) -> tuple[Pattern, ...]:
        return tuple(root for part in self.operands for root in part.alternatives)

    def __repr__(self) -> str:
        return " & ".join(f"({part!r})" if isinstance(part, Either) else repr(part) for part in self.operands)


class Op(Pattern):
    """An op whose leading inputs match `operands`, or all of whose inputs match `each`.

    The match has its `Node` under `name`. `where` narrows down what counts as this pattern at all, so a node that
    fails it is not listed as declined. An inner op may have readers outside the match only if it is `shared`.
    Any other keyword is an attribute that the op must have.
    """

    slot = 0
    """Which of the op's results the pattern stands for."""

    def __init__(
        self,
        kinds: Iterable[str] | None,
        *operands: Operand,
        name: str = "",
        where: Where | None = None,
        shared: bool = False,
        each: Operand | None = None,
        **attributes: object,
    ) -> None:
        self.kinds = None if kinds is None else frozenset(kinds)
        self.each = None if each is None else as_pattern(each)
        self.operands = (self.each,) if self.each else tuple(map(as_pattern, operands))
        self.needs = _own_need(self).union(*(operand.needs for operand in self.operands))
        self.name = name
        self.where = where
        self.shared = shared
        self.attributes = attributes

    def output(self, slot: int) -> Op:
        """Another result of the op than its first."""
        if not isinstance(slot, int) or slot < 0:
            raise TypeError(f"The results of an op are counted from 0, so there is no result {slot!r}")
        other = copy.copy(self)
        other.slot = slot
        vars(other).pop("_parts", None)
        return other

    def optional(self) -> Pattern:
        """This op, or else its first operand alone."""
        if self.each or not self.operands:
            raise TypeError(f"{self!r} cannot be optional, as it has no first operand to take its place")
        return self | self.operands[0]

    @property
    def op_names(self) -> list[str]:
        """TFLite's own names are left out beside ONNX's."""
        kinds = self.kinds or ()
        return sorted([kind.rpartition(".")[2] for kind in kinds if not kind.isupper()] or kinds)

    @property
    def title(self) -> str:
        return "any op" if self.kinds is None else listed(self.op_names, "or", most=len(self.op_names))

    def __repr__(self) -> str:
        settings = [f"{name}={setting!r}" for name, setting in self.attributes.items()]
        parts = ", ".join([*map(repr, self.operands), *(["…"] if self.each else []), *settings])
        return f"{self.title}({parts}){f'.output({self.slot})' if self.slot else ''}"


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

    def __call__(self, kinds: Iterable[str] | str | None, *operands: Operand, **options: Any) -> Op:
        return Op([kinds] if isinstance(kinds, str) else kinds, *operands, **options)

    def __getattr__(self, kind: str) -> Callable[..., Op]:
        if not kind[0].isupper():
            raise AttributeError(f"Names of ops start with a capital letter, and {kind!r} does not")
        return partial(Op, [kind])


op = _Ops()


def _own_need(pattern: Pattern) -> frozenset[frozenset[str]]:
    return frozenset(() if pattern.kinds is None else [pattern.kinds])


def as_pattern(operand: Operand) -> Pattern:
    if isinstance(operand, Pattern):
        return operand
    if isinstance(operand, str):
        return AnyValue(operand)
    if isinstance(operand, int | float):
        return Literal(operand)
    if isinstance(operand, list | tuple) and all(isinstance(each, int | float) for each in operand):
        return Literal(tuple(operand))
    raise TypeError(f"An operand in a pattern is a name, a number, a Const or another op, not {operand!r}")
