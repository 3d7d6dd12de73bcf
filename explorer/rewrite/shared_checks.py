"""The checks that the engine makes for every pass."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from explorer.errors import Decline
from explorer.ir import ABSENT, OUTPUT, Node, Scope, Value
from explorer.rewrite.constness import require_constant
from explorer.rewrite.definition import Pass
from explorer.rewrite.match import Fit, Match
from explorer.rewrite.pattern import Const, Op
from explorer.wording import MOST_LISTED, listed

Condition = tuple[str, Callable[[Fit], object]]

BUILDS = "The replacement fits the model's types and opset"


def shared_conditions(definition: Pass, *, fuses_activations: bool) -> Iterator[Condition]:
    pattern = definition.pattern
    inner = [part for root in pattern.roots for operand in root.operands for part in operand.walk()]
    custom = frozenset(kind for part in pattern.walk() for kind in part.kinds or () if "." in kind)
    yield "The ops are ones whose meaning is known", partial(_ops_are_known, definition, custom)
    if any(isinstance(part, Const) for part in inner):
        yield "The operands are constant", _operands_are_constant
    if any(isinstance(part, Op) and not part.shared for part in inner):
        yield "Nothing else reads an inner value", _has_no_other_reader
        yield "No inner value is a graph output", _is_no_output
    if pattern.has_several_roots:
        yield "No root is computed from another", _roots_are_independent
    if fuses_activations and (pattern.has_several_roots or any(isinstance(part, Op) for part in inner)):
        yield "No activation is fused in between", partial(_has_no_inner_activation, definition)
    if fuses_activations and not definition.accepts_quantized:
        yield "The tensors are not quantised", _is_not_quantized


def _ops_are_known(definition: Pass, named_custom_ops: frozenset[str], fit: Fit) -> None:
    """A pass that names a custom op knows what it does."""
    nodes, dialect = fit.match.nodes, fit.match.dialect
    for node in nodes:
        if node.kind not in named_custom_ops and not (definition.accepts_calls and dialect.is_call(node)):
            dialect.require_known(node)
    dialect.require_one_format(nodes)


def _operands_are_constant(fit: Fit) -> None:
    for value in fit.constants:
        require_constant(value)


def _has_no_other_reader(fit: Fit) -> bool | None:
    """A value may have thousands of readers, each with a match of its own, so no match goes through them all."""
    for node in fit.private:
        for value in node.outputs:
            for use in value.uses:
                if use.kind != OUTPUT and use not in fit.match.nodes:
                    if fit.needs_reasons:
                        raise _also_read(node, fit.match)
                    return False
    return None


def _also_read(node: Node, m: Match) -> Decline:
    readers = m.dialect.graph.once(_readers, node)
    own = {each for each in m.nodes if each in readers and all(use in m.nodes for use in readers[each])}
    first = list(islice((each for each in readers if each not in own), MOST_LISTED))
    names = [each if each in readers[each] else f"{each} (inside its body)" for each in first]
    count = len(readers) - len(own)
    needs = "needs" if count == 1 else "need"
    reason = f"{node}'s result is also read by {listed(names, count=count)}, which {needs} it as it is."
    return Decline(reason, blame=first[0])


def _readers(node: Node) -> dict[Node, set[Node]]:
    """The ops beside `node` that read its results, in order, each with the ops that do so: itself or its bodies'."""
    found: defaultdict[Node, set[Node]] = defaultdict(set)
    for use in (use for value in node.outputs for use in value.uses if use.kind != OUTPUT):
        found[_seen_from(node.scope, use)].add(use)
    return {reader: found[reader] for reader in sorted(found, key=Node.position)}


def _seen_from(scope: Scope, reader: Node) -> Node:
    while reader.scope is not scope and reader.scope.owner:
        reader = reader.scope.owner
    return reader


def _is_no_output(fit: Fit) -> None:
    for node in fit.private:
        if handed_out := fit.match.dialect.graph.once(_first_output, node):
            value, owner = handed_out
            raise Decline(
                f"{node}'s result {value} is also a graph output{f' of the body of {owner}' if owner else ''}, "
                "so it has to stay as it is.",
                blame=value,
                remedy="" if owner else "If nobody needs it, export the model without that output.",
            )


def _first_output(node: Node) -> tuple[Value, Node | None] | None:
    """A result of `node` that a graph hands out, with the owner of that graph."""
    for value in node.outputs:
        for use in value.uses:
            if use.kind == OUTPUT:
                return value, use.scope.owner
    return None


def _roots_are_independent(fit: Fit) -> None:
    earliest = min(root.order for root in fit.roots)
    for root in fit.roots:
        seen, waiting = set(), [root]
        while waiting:
            node = waiting.pop()
            readers = [node, *(inner for body in node.bodies for inner in body.walk())]
            for source in (value.producer for reader in readers for value in reader.inputs):
                if source in fit.roots:
                    raise Decline(f"{root} needs the result of {source}, so they cannot be joined.", blame=source)
                if source.is_op and source.order >= earliest and source not in seen:
                    seen.add(source)
                    waiting.append(source)


def _has_no_inner_activation(definition: Pass, fit: Fit) -> None:
    for node in fit.match.nodes[1:]:
        if (activation := fit.match.dialect.activation(node)) and not definition.includes_activation_of(
            fit.match, node
        ):
            raise Decline(f"{node} has a fused {activation}, which stands between it and {fit.match.root}.", blame=node)


def _is_not_quantized(fit: Fit) -> None:
    for node in fit.match.nodes:
        for value in node.inputs + node.outputs:
            if value is not ABSENT and value.type.quantization:
                raise Decline(
                    f"{value} is quantised ({value.dtype}), so {node} rounds to a scale of its own, and regrouping "
                    "the arithmetic would change the result.",
                    blame=value,
                    remedy="Rewrite the float model, and quantise afterwards.",
                )
