"""What a patch claims: that certain values, computed the old way and the new, are equal."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from explorer.analysis.verification.obstacles import first_random
from explorer.analysis.verification.subgraph import is_stored, subgraph, upstream
from explorer.analysis.verification.tolerance import Precision
from explorer.analysis.verification.traits import Traits
from explorer.ir import ABSENT, INPUT, Graph, Node, Patch, Value, is_float
from explorer.ir.patch import filling_bodies
from explorer.ops import Dialect, families
from explorer.ops.emptiness import maybe_zero
from explorer.ops.lengths import Lengths
from explorer.ops.masking import choice_of_constants, passable_fill
from explorer.ops.onnx.schemas import find_schema
from explorer.ops.repetition import doubling_ops
from explorer.ops.symbols import symbols_in
from explorer.rewrite.change import Change, Foreign

_PASSING_ON = families.RESHAPES | {"Transpose", "Slice", "Split", "Gather", "Identity"}
_LIMITING = (families.UNARY | families.POOLS | families.MOVEMENT | {"Softmax", "Max", "Min", "Pow"}) - _PASSING_ON
"""A pass may rely on what these do to their input, such as Relu leaving nothing negative."""
_RELYING_ON_LENGTHS = frozenset({"Attention", "RotaryEmbedding"})
_MOST_CONTEXT = 24
_MOST_LIMITING_OPS = 3


class Claim(NamedTuple):
    """`pairs` name an output of `before` and the output of `after` that must equal it.

    Both read `inputs`, which `lead_in` computes from values of the original model.
    """

    before: Graph
    after: Graph
    pairs: list[tuple[str, str]]
    inputs: list[Value]
    lead_in: Graph | None
    new_values: dict[str, Value]
    """In a conversion, the timeline's own values for those that `lead_in` computes."""
    traits: Traits
    precision: Precision
    """The old side sets it, so that a pass cannot loosen its own test by narrowing a type."""
    never_zero: set[str]
    """The open lengths on which the model has failed by here if they are 0."""
    tied: list[Value]
    """Inputs and old results, if the pass may rely on the ops around them to fail unless equal symbols are equal."""
    is_incidental: bool = False
    """Whether the patch leaves these nodes as they are, so that it is no gap if they cannot be run."""
    in_context: "Claim | None" = None
    """The same with more of the ops before it. Another tool may rely on anything that those guarantee."""


def claims_of(dialect: Dialect, change: Change) -> Iterator[Claim]:
    """The graph must be as it is just before the change."""
    patch = change.patch
    if patch.opsets:
        yield from _of_conversion(dialect, patch)
        return
    removed = set(patch.removed)
    made = _producers(patch.added)
    kept = [old for node in patch.removed if node.kind != INPUT for old in node.outputs if old in made]
    pairs = [(old, old) for old in kept if not removed.issuperset(old.uses)] or [(old, old) for old in kept]
    pairs += [(a, b) if a.producer in removed else (b, a) for a, b in patch.merged]
    if pairs:
        inlined = (before for before, after in patch.rewired if before.scope is not after.scope)
        with filling_bodies(patch.added):
            region = {*removed, *change.nodes, *inlined}
            claim = _claim(dialect, pairs, region, made, patch, change.foreign)
            if change.foreign and not change.foreign.is_suspect and change.foreign.loss is None:
                region |= _ops_before(dialect, [dialect.graph.values[value.name] for value in claim.inputs])
                claim = claim._replace(in_context=_claim(dialect, pairs, region, made, patch, change.foreign))
        yield claim


def _of_conversion(dialect: Dialect, patch: Patch) -> Iterator[Claim]:
    """Each respelled node, and one of each sort among those whose definition changes under the same spelling."""
    assert patch.opsets
    made, removed = _producers(patch.added), set(patch.removed)
    sorts: set[Hashable] = set()
    for node in sorted(dialect.graph.ops.values(), key=Node.position):
        if node not in removed:
            old, new = (find_schema(node.op_type, node.domain, each.get(node.domain)) for each in patch.opsets)
            sort = (node.kind, *node.attributes.items(), *((value.dtype, value.rank) for value in node.inputs))
            is_stable = bool(sorts) and old and new and old.since_version == new.since_version
            if not old or is_stable or sort in sorts or node.bodies or dialect.is_random(node):
                continue
            sorts.add(sort)
        kept = [value for value in node.outputs if value in made or node not in removed]
        pairs = [(value, value) for value in kept if value is not ABSENT]
        own = {value: made[value] for value in _behind(node.outputs, made)}
        yield _claim(dialect, pairs, {node}, own, patch)._replace(is_incidental=node not in removed)


def _behind(results: Iterable[Value], made: dict[Value, Node]) -> list[Value]:
    """The outputs of the new nodes that stand for one old node, whose place in the order they all have."""
    results = [value for value in results if value in made]
    order = made[results[0]].order if results else None
    nodes, _ = upstream(results, lambda value: made[value] if value in made and made[value].order == order else None)
    return list(_producers(nodes))


def _producers(nodes: Iterable[Node]) -> dict[Value, Node]:
    return {value: node for node in nodes for value in node.outputs if value is not ABSENT}


def _claim(
    dialect: Dialect,
    pairs: list[tuple[Value, Value]],
    region: set[Node],
    made: dict[Value, Node],
    patch: Patch,
    foreign: Foreign | None = None,
) -> Claim:
    graph = dialect.graph
    olds, news = zip(*pairs, strict=True)
    renamed = {before: after for before, after in patch.rewired if before.name != after.name}

    def old_producer(value: Value) -> Node | None:
        node = value.producer
        return node if is_stored(value) or (node in region and node.kind != INPUT) else None

    def new_producer(value: Value) -> Node | None:
        node = made.get(value) or old_producer(value)
        return renamed.get(node, node) if node else None

    def edges() -> tuple[list[Value], list[Value]]:
        return upstream(olds, old_producer)[1], upstream(news, new_producer)[1]

    # An op that cannot run is no obstacle where it is only matched: its result is then an input like any other.
    gone = set(patch.removed)
    region = {node for node in region if node in gone or node.scope.owner in gone or _is_repeatable(dialect, node)}
    if not patch.opsets:
        region |= _links(dialect, *edges())
        region |= _context(dialect, [value for side in edges() for value in side])
        region |= _doubling_context(made, edges()[0])
        if any(node.kind == "Attention" for node in made.values()) and any(map(passable_fill, region)):
            region |= {node for found in map(choice_of_constants, edges()[0]) if found for node in found[0]}
    before = subgraph(graph, olds, old_producer)
    after = subgraph(graph, news, new_producer, patch.opsets and patch.opsets[1])
    inputs = {value.name: value for value in (*before.main.inputs, *after.main.inputs)}
    tied = [*inputs.values(), *before.main.outputs] if any(n.kind in _RELYING_ON_LENGTHS for n in made.values()) else []
    if tied:
        _tie_lengths(tied, Lengths(max((old.producer for old in olds), key=Node.position)))
    sources = [graph.values[name] for name in inputs]
    lead_ins = foreign.lead_ins if foreign else {}

    def lead_in_producer(value: Value) -> Node | None:
        return lead_ins.get(value) or (value.producer if _is_new(graph, value) else None)

    lead_in = subgraph(graph, sources, lead_in_producer) if sources else None
    old_side, new_side = set(upstream(olds, old_producer)[0]), set(upstream(news, new_producer)[0])
    traits = Traits.of(old_side - new_side or old_side, new_side - old_side)
    if foreign and any(node.tensor and is_float(node.tensor.dtype) for node in patch.added):
        traits = traits._replace(is_unrounded=False)  # The other tool may have computed that constant.
    never_zero = _never_zero(sources, olds[0].producer) if traits.sees_positions else set()
    names = [(a.name, b.name) for a, b in pairs]
    precision = Precision.of(
        value for node in old_side for value in (*node.inputs, *node.outputs) if value not in lead_ins
    )
    new_values = _producers(upstream(sources, lead_in_producer)[0]) if graph.destination else {}
    named = {value.name: value for value in new_values}
    return Claim(before, after, names, list(inputs.values()), lead_in, named, traits, precision, never_zero, tied)


def _tie_lengths(values: Iterable[Value], lengths: Lengths) -> None:
    """Made-up inputs must have equal lengths wherever the ops around the claim would fail on others."""
    for value in values:
        shape, elements = value.shape, value.type.contents
        elements = elements and tuple(each and lengths.simplest((each,))[0] for each in elements)
        value.type = value.type._replace(shape=shape and lengths.simplest(shape), contents=elements)


def _doubling_context(made: dict[Value, Node], inputs: list[Value]) -> set[Node]:
    """The ops that give the tables of a rotary embedding each angle twice."""
    pairings = {bool(node.attributes.get("interleaved")) for node in made.values() if node.kind == "RotaryEmbedding"}
    return {node for each in pairings for value in inputs for node in doubling_ops(value, interleaved=each) or ()}


def _never_zero(inputs: Iterable[Value], last: Node) -> set[str]:
    dims = [dim for value in inputs for dim in (*(value.shape or ()), *(value.type.contents or ())) if dim]
    return {symbol for symbol in symbols_in(*dims) if not maybe_zero([symbol], last)}


def _is_new(graph: Graph, value: Value) -> bool:
    return is_stored(value) or value.name not in graph.original_names


def _ops_before(dialect: Dialect, inputs: list[Value]) -> set[Node]:
    found: dict[Node, None] = {}
    pending = list(inputs)
    for value in pending:
        if len(found) < _MOST_CONTEXT and value.producer not in found and _can_join(dialect, value.producer):
            found[value.producer] = None
            pending += _computed_inputs(value.producer)
    return set(found)


def _links(dialect: Dialect, old_inputs: list[Value], new_inputs: list[Value]) -> set[Node]:
    """The nodes that compute an input of one side from another input, as when a pass reuses an equal value."""
    inputs, links = {*old_inputs, *new_inputs}, set()
    for start in set(old_inputs).symmetric_difference(new_inputs):
        found = [start.producer]
        for node in found:
            if len(found) < _MOST_CONTEXT and _can_join(dialect, node):
                found += [v.producer for v in node.inputs if v not in inputs and v.producer not in found]
        reached = inputs - {start}
        for node in sorted(found, key=Node.position):
            if _can_join(dialect, node) and not reached.isdisjoint(node.inputs):
                reached.update(value for value in node.outputs if value is not ABSENT)
                links.add(node)
    return links


def _context(dialect: Dialect, inputs: list[Value]) -> set[Node]:
    """The few nodes before `inputs` that limit what they can hold: activations, and arithmetic on shapes."""
    context: set[Node] = set()
    pending = list(inputs)
    for value in pending:
        node = value.producer
        if not _is_index(value):
            context.update(_limiting_chain(dialect, value))
        elif node not in context and len(context) < _MOST_CONTEXT and _can_join(dialect, node):
            is_known = value.type.contents is not None and None not in value.type.contents
            # Seeded floats must never decide a length, which could then be of any size.
            is_from_shapes = node.kind in ("Shape", "Size") or all(map(_is_index, _computed_inputs(node)))
            if is_from_shapes and not is_known and value.rank in (0, 1):
                context.add(node)
                pending += _computed_inputs(node)
    return context


def _limiting_chain(dialect: Dialect, value: Value) -> list[Node]:
    chain: list[Node] = []
    needed = 0
    while len(chain) < _MOST_LIMITING_OPS:
        node, computed = value.producer, _computed_inputs(value.producer)
        if len(computed) > 1 or node.kind not in _LIMITING | _PASSING_ON or not _can_join(dialect, node):
            break
        chain.append(node)
        if not computed:  # A constant that has not been folded.
            return chain
        if node.kind in _LIMITING and not (node.kind == "Cast" and computed[0].dtype == value.dtype):
            needed = len(chain)
        value = computed[0]
    return chain[:needed]


def _computed_inputs(node: Node) -> list[Value]:
    return [value for value in node.inputs if value is not ABSENT and not is_stored(value)]


def _is_index(value: Value) -> bool:
    return value.dtype is not None and value.dtype.kind == "i" and value.dtype.itemsize >= 4


def _can_join(dialect: Dialect, node: Node) -> bool:
    return node.is_op and not node.bodies and node.tensor is None and _is_repeatable(dialect, node)


def _is_repeatable(dialect: Dialect, node: Node) -> bool:
    return dialect.is_pure(node) and not first_random(dialect, [node])
