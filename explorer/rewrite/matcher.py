"""Fits a pattern to the graph, exactly or nearly. The driver and every explanation share this one matcher."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any

from explorer.errors import Decline
from explorer.ir import ABSENT, INPUT, Node, Value
from explorer.ops import Dialect, families
from explorer.rewrite.constness import is_nearly_constant, why_not_constant
from explorer.rewrite.constraints import wrong_attribute, wrong_numbers
from explorer.rewrite.match import Fit, Match, Miss
from explorer.rewrite.neighbourhood import roots_near
from explorer.rewrite.options import Options
from explorer.rewrite.pattern import AnyValue, Const, LayerOp, Literal, Op, Pattern, Together
from explorer.rewrite.prefilter import holds, prefilter_for
from explorer.wording import MOST_LISTED, listed

IN_BETWEEN, RUN_TIME_OPERAND, WRONG_NEIGHBOUR = 1, 2, 3
WRONG_SETTING = IN_BETWEEN
_MOST_READERS_JOINED, _MOST_FURTHER_ROOTS = 64, 6
"""Without bounds, a pattern with three roots would fit the readers of one value in a cube of their number of ways."""


_Found = tuple[dict[str, Any], list[tuple[Node, bool]], list[Value], Miss | None]


class Slack(IntEnum):
    EXACT = 0
    NEARLY_CONSTANT = 1
    """A `Const` also takes what is made of stored numbers alone. A shared check then declines it."""
    ONE_MISS = 2


class Matcher:
    """A backtracking search. Each generator binds, yields once for every way that it fits, and unbinds."""

    def __init__(self, pattern: Pattern, slack: Slack, dialect: Dialect, options: Options) -> None:
        self._alternatives = [
            (each, None if slack == Slack.ONE_MISS else prefilter_for(each, exact=not slack))
            for each in pattern.alternatives
        ]
        self._unbound = {each.name: None for each in pattern.walk() if each.name}
        self._slack = slack
        self._dialect = dialect
        self._options = options
        self._bound: dict[str, Any] = {}
        self._nodes: list[tuple[Node, bool]] = []
        self._constants: list[Value] = []
        self._miss: Miss | None = None
        self._roots: list[Node] = []

    def fits(self, node: Node) -> list[Fit]:
        """Every way in which the pattern ends at `node`."""
        found = []
        for pattern, may_fit in self._alternatives:
            if may_fit is None or may_fit(node, self._dialect):
                self._bound, self._nodes, self._constants, self._miss, self._roots = {}, [], [], None, []
                parts = pattern.operands if isinstance(pattern, Together) else (pattern,)
                found += [self._snapshot(slot) for slot in self._roots_from(parts, node)]
        return found

    def _snapshot(self, slot: int) -> Fit:
        nodes = tuple({node: None for node, _ in self._nodes})
        private = tuple({node: None for node, is_shared in self._nodes if not is_shared and node not in self._roots})
        match = Match(self._unbound | self._bound, nodes, self._dialect.at(nodes[0]), self._options)
        needs_reasons = self._slack != Slack.EXACT
        return Fit(match, private, tuple(self._constants), self._miss, needs_reasons, tuple(self._roots), slot)

    def _roots_from(self, parts: Sequence[Pattern], node: Node) -> Iterator[int]:
        """The first of `parts` ends at `node`, and the others wherever they can. Yields the result that it names."""
        self._roots.append(node)
        for choice in parts[0].alternatives:
            assert isinstance(choice, Op)
            if choice.slot and not any(value is not ABSENT for value in node.outputs[choice.slot :][:1]):
                continue
            for _ in self._op(choice, node):
                if len(parts) == 1:
                    yield choice.slot
                    continue
                for further in self._further_roots(parts[1]):
                    yield from (choice.slot for _ in self._roots_from(parts[1:], further))
        self._roots.pop()

    def _further_roots(self, pattern: Pattern) -> list[Node]:
        shared = [getattr(self._bound.get(name), "node", self._bound.get(name)) for name in pattern.names]
        values = [each for each in shared if isinstance(each, Value)]
        values += [value for each in shared if isinstance(each, Node) for value in each.outputs if value is not ABSENT]
        values = [value for value in values if len(value.uses) <= _MOST_READERS_JOINED]
        near = roots_near(self._dialect.graph, values, pattern.depth).difference(node for node, _ in self._nodes)
        first, may_fit = self._roots[0], None if self._may_miss else prefilter_for(pattern, exact=not self._slack)
        roots = [
            node for node in near if node.scope is first.scope and (pattern.kinds is None or node.kind in pattern.kinds)
        ]
        roots = [node for node in roots if not may_fit or may_fit(node, self._dialect)]
        roots.sort(key=lambda node: (abs(node.order - first.order), node.position()))
        return sorted(roots[:_MOST_FURTHER_ROOTS], key=Node.position)

    def _op(self, pattern: Op, node: Node) -> Iterator[None]:
        if not (node.is_op if pattern.kinds is None else node.kind in pattern.kinds):
            return
        inputs, operands = node.inputs, pattern.operands
        if isinstance(pattern, LayerOp):
            inputs = inputs[families.DATA_SLOT.get(node.kind, 0) :]
        if len(inputs) < len(operands) and not pattern.each:
            return
        if pattern.where and not holds(pattern.where, node, self._dialect):
            return
        if pattern.attributes and (cause := wrong_attribute(node, pattern.attributes, self._dialect)):
            for _ in self._missing(WRONG_SETTING, cause) if self._may_miss else ():
                yield from self._op_with_inputs(pattern, node, inputs)
        else:
            yield from self._op_with_inputs(pattern, node, inputs)

    def _op_with_inputs(self, pattern: Op, node: Node, inputs: Sequence[Value]) -> Iterator[None]:
        operands = pattern.operands
        self._nodes.append((node, pattern.shared))
        named = self._dialect.layer(node) if isinstance(pattern, LayerOp) else node
        for _ in self._bind(pattern.name, named):
            if pattern.each:
                yield from self._each(pattern.each, [value for value in inputs if value is not ABSENT], node)
                continue
            yield from self._operands(operands, inputs, node, 0)
            if node.kind in families.COMMUTATIVE and operands and len(inputs) == 2 and inputs[0] is not inputs[1]:
                yield from self._operands(operands, inputs[::-1], node, 0)
        self._nodes.pop()

    def _operands(self, patterns: Sequence[Pattern], values: Sequence[Value], reader: Node, at: int) -> Iterator[None]:
        if at == len(patterns):
            yield
        elif values[at] is not ABSENT:
            for _ in self._value(patterns[at], values[at], reader):
                yield from self._operands(patterns, values, reader, at + 1)

    def _value(self, pattern: Pattern, value: Value, reader: Node) -> Iterator[None]:
        if isinstance(pattern, AnyValue):
            yield from self._bind(pattern.name, value)
        elif isinstance(pattern, Literal) and value.is_constant and (cause := wrong_numbers(value, pattern, reader)):
            if self._may_miss:
                yield from self._missing(WRONG_SETTING, cause)
        elif isinstance(pattern, Const):
            if self._counts_as_constant(value):
                self._constants.append(value)
                yield from self._bind(pattern.name, value)
                self._constants.pop()
            elif self._may_miss:
                distance = WRONG_NEIGHBOUR if _is_data(value, reader) else RUN_TIME_OPERAND
                yield from self._missing(distance, why_not_constant(value, pattern.name.replace("_", " ")))
        elif isinstance(pattern, Op):
            if value in value.producer.outputs[pattern.slot : pattern.slot + 1]:
                yield from self._op(pattern, value.producer)
            if self._may_miss and pattern.kinds and value.producer.kind not in pattern.kinds and not value.is_constant:
                yield from self._op_nearby(pattern, value, reader)
        else:
            for choice in pattern.operands:
                yield from self._value(choice, value, reader)

    def _counts_as_constant(self, value: Value) -> bool:
        return value.is_constant or bool(self._slack and is_nearly_constant(value))

    def _each(self, pattern: Pattern, values: list[Value], reader: Node) -> Iterator[None]:
        """Each value fits on its own, in the first way that it can, and each name gets the list of what it took."""
        outer = self._bound, self._nodes, self._constants, self._miss
        if type(pattern) is Const:
            self._bound = self._bound | ({pattern.name: values} if pattern.name else {})
            yield from self._all_constant(values)
        else:
            found = []
            for value in values:
                if (fit := self._nearest_fit(pattern, value, reader)) is None:
                    return
                found.append(fit)
            misses = [miss for *_, miss in found if miss and miss is not self._miss]
            if len(misses) > 1:
                return
            self._bound = self._bound | {name: [bound.get(name) for bound, *_ in found] for name in pattern.names}
            self._nodes = self._nodes + [each for _, nodes, _, _ in found for each in nodes]
            self._constants = self._constants + [each for _, _, constants, _ in found for each in constants]
            if misses:  # Where the other inputs fit, the odd one is a near miss of whatever kind.
                distance = min(misses[0].distance, RUN_TIME_OPERAND) if len(values) > 1 else misses[0].distance
                self._miss = misses[0]._replace(distance=distance)
            yield
        self._bound, self._nodes, self._constants, self._miss = outer

    def _nearest_fit(self, pattern: Pattern, value: Value, reader: Node) -> _Found | None:
        nodes, constants = len(self._nodes), len(self._constants)
        found = [
            (dict(self._bound), self._nodes[nodes:], self._constants[constants:], self._miss)
            for _ in self._value(pattern, value, reader)
        ]
        return min(found, key=lambda each: each[3].distance if each[3] else 0, default=None)

    def _all_constant(self, values: list[Value]) -> Iterator[None]:
        varying = [value for value in values if not self._counts_as_constant(value)]
        if not varying:
            self._constants += values
            yield
            del self._constants[len(self._constants) - len(values) :]
        elif self._may_miss and len(varying) == 1:
            yield from self._missing(WRONG_NEIGHBOUR + 1, why_not_constant(varying[0], "operand"))

    def _op_nearby(self, pattern: Op, value: Value, reader: Node) -> Iterator[None]:
        stranger = value.producer
        flowing = [each for each in stranger.inputs if each is not ABSENT and not each.is_constant]
        if len(flowing) == 1 and flowing[0].producer.kind in (pattern.kinds or ()) and _intrudes(stranger, reader):
            wanted = flowing[0].producer
            reason = f"{stranger} stands between {wanted} and {reader}, which have to be next to each other."
            for _ in self._missing(IN_BETWEEN, Decline(reason, blame=stranger)):
                for _ in self._op(pattern, wanted):
                    self._nodes.append((stranger, True))
                    yield
                    self._nodes.pop()
        absent = sum(isinstance(each, Op) for each in pattern.walk())
        if absent <= len(self._nodes):
            yield from self._missing(WRONG_NEIGHBOUR + absent - 1, *_wrong_neighbour(pattern, value, reader))

    @property
    def _may_miss(self) -> bool:
        return self._slack == Slack.ONE_MISS and self._miss is None

    def _missing(self, distance: int, cause: Decline, needed: str = "") -> Iterator[None]:
        self._miss = Miss(distance, cause, needed)
        yield
        self._miss = None

    def _bind(self, name: str, thing: object) -> Iterator[None]:
        if not name or self._bound.get(name) is thing:
            yield
        elif name not in self._bound:
            self._bound[name] = thing
            yield
            del self._bound[name]


def _intrudes(stranger: Node, reader: Node) -> bool:
    """A layer between two Relus is what a network is made of. Only a change of layout around one is a detour."""
    return stranger.kind not in families.LINEAR or reader.kind == "Transpose"


def _is_data(operand: Value, reader: Node) -> bool:
    """An activation as large as the result, such as the gate of a SiLU, was never meant for a scale or a shift."""
    is_computed = operand.producer.is_op and not is_nearly_constant(operand)
    return is_computed and _is_as_large(operand, reader.output) and reader.kind in families.ARITHMETIC


def _is_as_large(operand: Value, result: Value) -> bool:
    """Two branches of a network may have different names for one open length."""
    if operand.rank == 0 or operand.rank != result.rank:
        return False
    return all(own != 1 or other == 1 for own, other in zip(operand.shape or (), result.shape or (), strict=True))


def _wrong_neighbour(pattern: Op, value: Value, reader: Node) -> tuple[Decline, str]:
    """The cause, and a line for the checklist if the kinds that would do are too many for a sentence."""
    stranger, names = value.producer, pattern.op_names
    seen = f"{reader} reads {f'the input {value}' if stranger.kind == INPUT else f'the result of {stranger}'}"
    if len(names) <= MOST_LISTED or isinstance(pattern, LayerOp):
        return Decline(f"{seen}, where {pattern.title} is needed.", blame=stranger), ""
    examples = listed(sorted(names, key=len)[:3], "or")
    reason = f"{seen}, where an op such as {examples} is needed. The checklist names all {len(names)} that would do."
    return Decline(reason, blame=stranger), f"{reader.op_type} reads the result of {pattern.title}"
