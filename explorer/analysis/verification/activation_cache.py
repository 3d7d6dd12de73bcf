"""Any value of a graph on one set of inputs: computed when first asked for, and kept within a memory budget."""

from collections import Counter, OrderedDict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from explorer.analysis.verification.nudging import Nudge
from explorer.analysis.verification.program import CannotRun, Program, Undefined, are_tensors
from explorer.analysis.verification.recent import Recent
from explorer.analysis.verification.structure import is_stateless
from explorer.analysis.verification.subgraph import is_stored, subgraph, upstream
from explorer.ir import ABSENT, INPUT, Graph, Node, Value, is_float
from explorer.ir.order import reads
from explorer.ops.runtime import Arrays

MEMORY_BUDGET = 384 * 2**20
_MOST_OPS_AT_ONCE = 32
_MOST_WEIGHT_BYTES_AT_ONCE = 128 * 2**20
_BYTES_OF_A_PROGRAM = 2**17


class Activations:
    """The graph must not move meanwhile. It runs a few ops at a time, so one that cannot run stops only its readers.

    Values inside a branch are those it would have if taken, and those inside a Loop or Scan are of the first turn.
    A `nudge` moves the inputs and weights. The `widened` types are computed in float64 by every op that can.
    Values that are `given` are looked up there, and not computed. Those of one graph that are neither nudged nor
    widened may share `programs`, which spares them loading the same ops again. Values that are `unlikely` to be asked
    for, given by name, stay inside the runtime until they are.
    """

    def __init__(
        self,
        graph: Graph,
        feeds: Arrays,
        *,
        noise: int = 0,
        nudge: Nudge | None = None,
        widened: Collection[np.dtype] = (),
        given: Mapping[Value, Any] = MappingProxyType({}),
        programs: Recent[Program] | None = None,
        unlikely: Collection[str] = (),
    ) -> None:
        self.graph = graph
        self._given_feeds = feeds
        self._given = given
        self.programs = programs
        self._unlikely = unlikely
        self._noise = noise
        self._nudge = nudge
        self._widened = widened
        self._kept: OrderedDict[Value, Any] = OrderedDict()
        self._bytes = 0
        self._failures: dict[Value, CannotRun] = {}

    @cached_property
    def feeds(self) -> Arrays:
        return self._nudge.arrays(self._given_feeds) if self._nudge else self._given_feeds

    def __getitem__(self, name: str) -> Any:
        return self.get([name])[name]

    def computed(self, name: str) -> Any:
        """None if it cannot be."""
        try:
            return self[name]
        except CannotRun:
            return None

    def get(self, names: Iterable[str]) -> dict[str, Any]:
        wanted = [self.graph.values[name] for name in names]
        nodes, known = upstream(wanted, self._still_to_run)
        live = {value: self._look_up(value) for value in known}
        readers = Counter([*wanted, *(value for node in nodes for value in reads(node))])
        for batch in _batches(nodes):
            self._run(batch, live, set(wanted))
            readers.subtract(value for node in batch for value in reads(node))
            live = {value: array for value, array in live.items() if readers[value] > 0}
        return {value.name: live[value] for value in wanted}

    def _still_to_run(self, value: Value) -> Node | None:
        if value in self._given:
            return None
        if value in self._failures:
            raise self._failures[value].with_traceback(None)
        return None if value in self._kept or value.producer.kind == INPUT else value.producer

    def _look_up(self, value: Value) -> Any:
        if value in self._given:
            return self._given[value]
        if value in self._kept:
            self._kept.move_to_end(value)
            return self._kept[value]
        if value.producer.scope is not self.graph.main:
            return self._on_first_turn(value)
        return self.feeds[value.name] if value.name in self.feeds else value.producer.attributes["default"].array

    def _on_first_turn(self, value: Value) -> Any:
        body = value.producer.scope
        owner, slot = body.owner, body.inputs.index(value)
        if owner and owner.kind == "Loop":
            return np.zeros(value.type.static_shape or (), np.int64) if slot == 0 else self._carried(owner, slot)
        if owner and owner.kind == "Scan" and len(owner.inputs) == len(body.inputs):
            scanned = slot - len(owner.inputs) + owner.attributes["num_scan_inputs"]
            array, axes = self[owner.inputs[slot].name], owner.attributes.get("scan_input_axes")
            if scanned < 0:
                return array
            if array.size:
                return np.asarray(array.take(0, axes[scanned] if axes else 0))
        raise CannotRun(f"{value} is known only inside {body.name}", is_unsupported=True)

    def _carried(self, loop: Node, slot: int) -> Any:
        given = loop.input(slot)
        return self[given.name] if given else np.array(True)

    def _run(self, nodes: Sequence[Node], live: dict[Value, Any], wanted: set[Value]) -> None:
        made = [value for node in nodes for value in node.outputs if value is not ABSENT]
        hidden = self._hidden_in(nodes, made) - wanted
        results = [value for value in made if (value.producer.is_op or value.is_constant) and value not in hidden]
        if not results:
            return
        known = self.programs and self.programs.find((*nodes, *results))
        program = known or self._program(nodes, results)
        inputs = {value.name: live[self.graph.values[value.name]] for value in program.inputs}
        try:
            arrays = self._results(program, inputs)
            _require_fitting_concats(nodes, {**{value.name: array for value, array in live.items()}, **arrays})
        except CannotRun as failure:
            if len(nodes) == 1:
                blamed = type(failure)(f"{nodes[0]} does not run. {failure}", is_unsupported=failure.is_unsupported)
                self._failures.update(dict.fromkeys(made, blamed))
                raise blamed from None
            self._run(nodes[: len(nodes) // 2], live, wanted)
            self._run(nodes[len(nodes) // 2 :], live, wanted)
            return
        if self.programs and not known and are_tensors(inputs) and is_stateless(program.part):
            self.programs.keep((*nodes, *results), program, program.weight_bytes + _BYTES_OF_A_PROGRAM)
        for value in results:
            live[value] = arrays[value.name]
            if not is_stored(value):
                self._keep(value, live[value])

    def _hidden_in(self, nodes: Sequence[Node], made: Iterable[Value]) -> set[Value]:
        """The sizes around a Concat are checked, so those values have to come out."""
        others = {node for node in nodes if node.kind != "Concat"}
        unlikely = (value for value in made if value.name in self._unlikely and value.uses)
        return {value for value in unlikely if others.issuperset([value.producer, *value.uses])}

    def _program(self, nodes: Sequence[Node], results: Sequence[Value]) -> Program:
        members = set(nodes)
        part = subgraph(self.graph, results, lambda v: v.producer if v.producer in members or is_stored(v) else None)
        if self._nudge:
            self._nudge.weights(part, spare_lengths=True)
        return Program(part, self._noise, self._widened)

    def _results(self, program: Program, inputs: Arrays) -> Arrays:
        part = program.part
        try:
            return program.run(inputs)
        except CannotRun:
            if not self._widened or len(part.ops) > 1:
                raise
        return Program(part, self._noise).run(
            {name: _narrowed(each, part.values[name]) for name, each in inputs.items()}
        )

    def _keep(self, value: Value, array: Any) -> None:
        self._bytes += _size(array) - _size(self._kept.get(value))
        self._kept[value] = array
        while self._bytes > MEMORY_BUDGET and len(self._kept) > 1:
            self._bytes -= _size(self._kept.popitem(last=False)[1])


def float_types(graph: Graph) -> frozenset[np.dtype]:
    return frozenset(
        value.dtype for value in graph.values.values() if value.dtype is not None and is_float(value.dtype)
    )


def _require_fitting_concats(nodes: Iterable[Node], arrays: Arrays) -> None:
    """onnxruntime lets an empty operand have any shape, and leaves its share of the result uninitialised."""
    for node in (node for node in nodes if node.kind == "Concat"):
        operands = (value.tensor if value.is_constant else arrays[value.name] for value in node.inputs)
        if sum(each.size for each in operands) != arrays[node.output.name].size:
            raise Undefined("The shapes of its operands do not fit.", is_unsupported=False)


def _narrowed(array: Any, value: Value) -> Any:
    with np.errstate(over="ignore"):
        return array.astype(value.dtype) if is_float(value.dtype) else array


def _size(array: Any) -> int:
    return sum(map(_size, array)) if isinstance(array, list) else getattr(array, "nbytes", 0)


def _batches(nodes: Iterable[Node]) -> Iterator[list[Node]]:
    batch: list[Node] = []
    ops = weight_bytes = 0
    for node in nodes:
        batch.append(node)
        ops, weight_bytes = ops + node.is_op, weight_bytes + (node.tensor.nbytes if node.tensor else 0)
        if ops >= _MOST_OPS_AT_ONCE or weight_bytes >= _MOST_WEIGHT_BYTES_AT_ONCE:
            yield batch
            batch, ops, weight_bytes = [], 0, 0
    if batch:
        yield batch
