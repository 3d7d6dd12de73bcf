"""Nodes, the values that join them, and the scopes that hold them.

Constants, inputs and outputs are nodes too, so every change to a graph is a change to its set of nodes.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import numpy as np

from explorer.errors import NotConstant
from explorer.ir.tensor import Tensor
from explorer.ir.types import UNKNOWN, Shape, ValueType
from explorer.wording import printable

CONSTANT, INPUT, OUTPUT = "<constant>", "<input>", "<output>"
NO_ATTRIBUTES: Mapping[str, Any] = MappingProxyType({})
NOT_OPS = frozenset({CONSTANT, INPUT, OUTPUT})
_serials = itertools.count()


class Value:
    """An edge of the graph. It stands for the same numbers all its life, whichever node computes them.

    Its producer, readers and type are those at the graph's present position.
    """

    __slots__ = ("name", "producer", "serial", "source", "type", "uses")
    producer: Node

    def __init__(self, name: str, type: ValueType = UNKNOWN, source: Any = None) -> None:
        self.name = name
        self.type = type
        self.source = source
        self.uses: dict[Node, None] = {}
        self.serial = next(_serials)

    @property
    def dtype(self) -> np.dtype | None:
        return self.type.dtype

    @property
    def shape(self) -> Shape | None:
        return self.type.shape

    @property
    def rank(self) -> int | None:
        shape = self.type.shape
        return None if shape is None else len(shape)

    @property
    def readers(self) -> list[Node]:
        """The ops that read this value, those inside subgraphs included, in the order they run."""
        return sorted((node for node in self.uses if node.kind != OUTPUT), key=Node.position)

    @property
    def is_output(self) -> bool:
        return not self.uses.keys().isdisjoint(self.producer.scope.sinks.keys())

    @property
    def is_constant(self) -> bool:
        return self.producer.tensor is not None

    @property
    def tensor(self) -> Tensor:
        tensor = self.producer.tensor
        if tensor is None:
            raise NotConstant(f"{self} is not a constant.", blame=self)
        return tensor

    @property
    def array(self) -> np.ndarray:
        """The numbers of a constant, read-only. Asking for those of any other value declines the match."""
        return self.tensor.array

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return printable(f"{self.name}: {self.type}")


class Scope:
    """The main graph, or a body such as a branch of an If. `source` is the message it was read from."""

    __slots__ = ("name", "nodes", "owner", "sinks", "source")

    def __init__(self, name: str, source: Any = None) -> None:
        self.name = name
        self.source = source
        self.nodes: dict[Node, None] = {}
        self.sinks: dict[Node, None] = {}
        self.owner: Node | None = None

    @property
    def inputs(self) -> list[Value]:
        return [node.output for node in sorted((n for n in self.nodes if n.kind == INPUT), key=Node.position)]

    @property
    def outputs(self) -> list[Value]:
        return [value for sink in self.sinks for value in sink.inputs]

    def enclosing(self) -> Iterator[Scope]:
        """This scope and those around it, innermost first: the ones whose values it can read."""
        yield self
        if self.owner:
            yield from self.owner.scope.enclosing()

    def walk(self) -> Iterator[Node]:
        """Every node here and in the bodies below, in no particular order."""
        for node in self.nodes:
            yield node
            for body in node.bodies:
                yield from body.walk()


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """One operation. A node never changes once it is in a graph; a rewrite puts another in its place.

    `op_type` and `domain` are the file's words. `kind` is what patterns match: the ONNX name where the op
    means the same in every format, and otherwise a name that no other op has. `order` never decreases along
    an edge between ops. A node with a `tensor` has that for its result.
    """

    op_type: str
    kind: str
    name: str
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    scope: Scope
    order: int
    attributes: Mapping[str, Any] = field(default_factory=lambda: NO_ATTRIBUTES)
    domain: str = ""
    tensor: Tensor | None = None
    bodies: tuple[Scope, ...] = ()
    source: Any = None
    """The message that this node, or the one it updates, was read from."""
    verbatim: bool = False
    """Whether `source` still describes this node exactly."""
    lineage: Lineage | None = None
    serial: int = field(default_factory=_serials.__next__)
    is_op: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_op = self.kind not in NOT_OPS

    @property
    def output(self) -> Value:
        return self.outputs[0]

    def input(self, slot: int) -> Value | None:
        """An optional input, or None where it is left out."""
        return self.inputs[slot] if slot < len(self.inputs) and self.inputs[slot] is not ABSENT else None

    @property
    def origins(self) -> tuple[str, ...]:
        """The names of the original model's nodes that this one came from."""
        found, seen, stack = [], set(), [self]
        while stack:
            node = stack.pop()
            if node.lineage is None:
                found.append(node)
            elif node.lineage not in seen:
                seen.add(node.lineage)
                stack.extend(node.lineage.parents)
        return tuple(dict.fromkeys(node.name for node in sorted(found, key=Node.position)))

    def position(self) -> tuple[int, int]:
        return self.order, self.serial

    def rewired(self, inputs: tuple[Value, ...], outputs: tuple[Value, ...], scope: Scope | None = None) -> Node:
        """The same operation between other values."""
        return Node(
            *(self.op_type, self.kind, self.name, inputs, outputs, scope or self.scope, self.order, self.attributes),
            *(self.domain, self.tensor, self.bodies, self.source, False, self.lineage, self.serial),
        )

    def __str__(self) -> str:
        return f"{self.op_type} {self.name}"

    def __repr__(self) -> str:
        return printable(str(self))


@dataclass(slots=True, eq=False)
class Lineage:
    """The rewrite that made a node. `churn` counts the rewrites behind it that did not shrink the graph."""

    pass_name: str
    parents: tuple[Node, ...]
    churn: int


ABSENT = Value("")
"""Stands in for an optional input or output that is left out."""
ABSENT.producer = Node("Absent", "<absent>", "", (), (ABSENT,), Scope(""), -1)
