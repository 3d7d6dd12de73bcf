"""Fits a pattern to the graph, exactly or nearly. The driver and every explanation share this one matcher."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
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

_Goal = tuple[Pattern, Value, Node]
"""A pattern, the value that it has to fit, and the op that reads this value."""


class Slack(IntEnum):
    EXACT = 0
    NEARLY_CONSTANT = 1
    """A `Const` also takes what is made of stored numbers alone. A shared check then declines it."""
    ONE_MISS = 2


@dataclass(slots=True)
class _Partial:
    """A fit as far as it has got. The last of its `goals` comes next."""

    goals: list[_Goal]
    bound: dict[str, Any]
    nodes: tuple[tuple[Node, bool], ...] = ()
    """Each with whether it may be shared."""
    constants: tuple[Value, ...] = ()
    roots: tuple[Node, ...] = ()
    miss: Miss | None = None

    def fork(self, *goals: _Goal, miss: Miss | None = None) -> _Partial:
        return _Partial(
            [*self.goals, *goals], self.bound.copy(), self.nodes, self.constants, self.roots, miss or self.miss
        )

    def binds(self, name: str, thing: object) -> bool:
        return not name or self.bound.setdefault(name, thing) is thing


class Matcher:
    """A depth-first search. Each method uses up a partial fit, and returns the ways in which that goes on, in order."""

    def __init__(self, pattern: Pattern, slack: Slack, dialect: Dialect, options: Options) -> None:
        is_worth_filtering = slack == Slack.NEARLY_CONSTANT or (not slack and len(pattern.alternatives) > 1)
        self._alternatives = [
            (each, prefilter_for(each, exact=not slack) if is_worth_filtering else None)
            for each in pattern.alternatives
        ]
        self._unbound = dict.fromkeys(each.name for each in pattern.walk() if each.name)
        self._slack = slack
        self._allows_miss = slack == Slack.ONE_MISS
        self._dialect = dialect
        self._options = options

    def fits(self, node: Node) -> list[Fit]:
        """Every way in which the pattern ends at `node`."""
        found = []
        for pattern, may_fit in self._alternatives:
            if may_fit is None or may_fit(node, self._dialect):
                parts = pattern.operands if isinstance(pattern, Together) else (pattern,)
                for slot, fit in self._from_roots(parts, node, None):
                    found.append(self._finished(fit, slot))
        return found

    def _finished(self, fit: _Partial, slot: int) -> Fit:
        nodes = fit.roots
        private: tuple[Node, ...] = ()
        if len(fit.nodes) > 1:
            nodes = tuple(dict(fit.nodes))
            private = tuple({node: None for node, is_shared in fit.nodes if not is_shared and node not in fit.roots})
        match = Match(self._unbound | fit.bound, nodes, self._dialect.at(nodes[0]), self._options)
        return Fit(match, private, fit.constants, fit.miss, bool(self._slack), fit.roots, slot)

    def _from_roots(self, parts: Sequence[Pattern], node: Node, before: _Partial | None) -> list[tuple[int, _Partial]]:
        """The first of `parts` ends at `node`, and the others wherever they can. Each with the result that it names."""
        found = []
        for choice in parts[0].alternatives:
            assert isinstance(choice, Op)
            if choice.slot and not any(value is not ABSENT for value in node.outputs[choice.slot :][:1]):
                continue
            start = before.fork() if before else _Partial([], {})
            start.roots += (node,)
            for fit in self._completed(self._op(start, choice, node)):
                if len(parts) == 1:
                    found.append((choice.slot, fit))
                    continue
                for further in self._further_roots(fit, parts[1]):
                    found += [(choice.slot, each) for _, each in self._from_roots(parts[1:], further, fit)]
        return found

    def _further_roots(self, fit: _Partial, pattern: Pattern) -> list[Node]:
        shared = [getattr(fit.bound.get(name), "node", fit.bound.get(name)) for name in pattern.names]
        values = [each for each in shared if isinstance(each, Value)]
        values += [value for each in shared if isinstance(each, Node) for value in each.outputs if value is not ABSENT]
        values = [value for value in values if len(value.uses) <= _MOST_READERS_JOINED]
        near = roots_near(self._dialect.graph, values, pattern.depth).difference(dict(fit.nodes))
        first, may_fit = fit.roots[0], None if self._may_miss(fit) else prefilter_for(pattern, exact=not self._slack)
        roots = [
            node for node in near if node.scope is first.scope and (pattern.kinds is None or node.kind in pattern.kinds)
        ]
        roots = [node for node in roots if not may_fit or may_fit(node, self._dialect)]
        roots.sort(key=lambda node: (abs(node.order - first.order), node.position()))
        return sorted(roots[:_MOST_FURTHER_ROOTS], key=Node.position)

    def _completed(self, fits: list[_Partial]) -> list[_Partial]:
        done, waiting = [], fits[::-1]
        while waiting:
            fit = waiting.pop()
            if fit.goals:
                waiting += self._value(fit, *fit.goals.pop())[::-1]
            else:
                done.append(fit)
        return done

    def _value(self, fit: _Partial, pattern: Pattern, value: Value, reader: Node) -> list[_Partial]:
        if isinstance(pattern, AnyValue):
            return [fit] if fit.binds(pattern.name, value) else []
        if isinstance(pattern, Const):
            return self._constant(fit, pattern, value, reader)
        producer = value.producer
        if not isinstance(pattern, Op):
            choices = pattern.operands
            if not self._may_miss(fit):
                choices = tuple([each for each in choices if each.kinds is None or producer.kind in each.kinds])
            return [fit.fork((choice, value, reader)) for choice in choices]
        if pattern.kinds and producer.kind not in pattern.kinds:
            is_near = self._may_miss(fit) and not value.is_constant
            return self._op_nearby(fit, pattern, value, reader) if is_near else []
        return self._op(fit, pattern, producer) if value in producer.outputs[pattern.slot : pattern.slot + 1] else []

    def _op(self, fit: _Partial, pattern: Op, node: Node) -> list[_Partial]:
        if not (node.is_op if pattern.kinds is None else node.kind in pattern.kinds):
            return []
        inputs, operands, is_layer = node.inputs, pattern.operands, isinstance(pattern, LayerOp)
        if is_layer:
            inputs = inputs[families.DATA_SLOT.get(node.kind, 0) :]
        if len(inputs) < len(operands) and not pattern.each:
            return []
        if pattern.where and not holds(pattern.where, node, self._dialect):
            return []
        if pattern.attributes and (cause := wrong_attribute(node, pattern.attributes, self._dialect)):
            if not self._may_miss(fit):
                return []
            fit.miss = Miss(WRONG_SETTING, cause)
        fit.nodes += ((node, pattern.shared),)
        if pattern.name and not fit.binds(pattern.name, self._dialect.layer(node) if is_layer else node):
            return []
        if pattern.each:
            return self._each(fit, pattern.each, [value for value in inputs if value is not ABSENT], node)
        if not operands:
            return [fit]
        is_swappable = node.kind in families.COMMUTATIVE and len(inputs) == 2 and inputs[0] is not inputs[1]
        ways = [(fit, inputs), (fit.fork(), inputs[::-1])] if is_swappable else [(fit, inputs)]
        going_on = []
        for way, values in ways:
            if ABSENT not in values[: len(operands)]:
                for slot in reversed(range(len(operands))):
                    way.goals.append((operands[slot], values[slot], node))
                going_on.append(way)
        return going_on

    def _constant(self, fit: _Partial, pattern: Const, value: Value, reader: Node) -> list[_Partial]:
        if isinstance(pattern, Literal) and value.is_constant and (cause := wrong_numbers(value, pattern, reader)):
            return [fit.fork(miss=Miss(WRONG_SETTING, cause))] if self._may_miss(fit) else []
        if self._counts_as_constant(value):
            fit.constants += (value,)
            return [fit] if fit.binds(pattern.name, value) else []
        if not self._may_miss(fit):
            return []
        distance = WRONG_NEIGHBOUR if _is_data(value, reader) else RUN_TIME_OPERAND
        return [fit.fork(miss=Miss(distance, why_not_constant(value, pattern.name.replace("_", " "))))]

    def _counts_as_constant(self, value: Value) -> bool:
        return value.producer.tensor is not None or bool(self._slack and is_nearly_constant(value))

    def _each(self, fit: _Partial, pattern: Pattern, values: list[Value], reader: Node) -> list[_Partial]:
        """Each value fits on its own, in the first way that it can, and each name gets the list of what it took."""
        if type(pattern) is Const:
            fit.bound |= {pattern.name: values} if pattern.name else {}
            return self._all_constant(fit, values)
        found = []
        for value in values:
            alone = _Partial([(pattern, value, reader)], fit.bound.copy(), fit.nodes, (), fit.roots, fit.miss)
            if not (ways := self._completed([alone])):
                return []
            found.append(min(ways, key=lambda way: way.miss.distance if way.miss else 0))
        misses = [each.miss for each in found if each.miss and each.miss is not fit.miss]
        if len(misses) > 1:
            return []
        fit.bound |= {name: [each.bound.get(name) for each in found] for name in pattern.names}
        fit.nodes += tuple([node for each in found for node in each.nodes[len(fit.nodes) :]])
        fit.constants += tuple([value for each in found for value in each.constants])
        if misses:  # Where the other inputs fit, the odd one is a near miss of whatever kind.
            distance = min(misses[0].distance, RUN_TIME_OPERAND) if len(values) > 1 else misses[0].distance
            fit.miss = misses[0]._replace(distance=distance)
        return [fit]

    def _all_constant(self, fit: _Partial, values: list[Value]) -> list[_Partial]:
        varying = [value for value in values if not self._counts_as_constant(value)]
        if not varying:
            fit.constants += tuple(values)
            return [fit]
        if self._may_miss(fit) and len(varying) == 1:
            return [fit.fork(miss=Miss(WRONG_NEIGHBOUR + 1, why_not_constant(varying[0], "operand")))]
        return []

    def _op_nearby(self, fit: _Partial, pattern: Op, value: Value, reader: Node) -> list[_Partial]:
        stranger, ways = value.producer, []
        flowing = [each for each in stranger.inputs if each is not ABSENT and not each.is_constant]
        if len(flowing) == 1 and flowing[0].producer.kind in (pattern.kinds or ()) and _intrudes(stranger, reader):
            wanted = flowing[0].producer
            reason = f"{stranger} stands between {wanted} and {reader}, which have to be next to each other."
            passing = Op(None, shared=True).output(stranger.outputs.index(value)), value, reader
            ways += self._op(fit.fork(passing, miss=Miss(IN_BETWEEN, Decline(reason, blame=stranger))), pattern, wanted)
        absent = sum(isinstance(each, Op) for each in pattern.walk())
        if absent <= len(fit.nodes):
            ways.append(fit.fork(miss=Miss(WRONG_NEIGHBOUR + absent - 1, *_wrong_neighbour(pattern, value, reader))))
        return ways

    def _may_miss(self, fit: _Partial) -> bool:
        return self._allows_miss and fit.miss is None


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
