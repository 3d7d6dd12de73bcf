"""The checks that the engine makes for every pass."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from explorer.errors import Decline
from explorer.ir import ABSENT, OUTPUT, Node, Scope
from explorer.rewrite.constness import require_constant
from explorer.rewrite.definition import Condition, Pass
from explorer.rewrite.match import Match
from explorer.rewrite.pattern import Const, Either, Op
from explorer.wording import listed

BUILDS = "The replacement fits the model's types and opset"


def shared_conditions(definition: Pass, *, fuses_activations: bool) -> Iterator[Condition]:
    pattern = definition.pattern
    roots = pattern.operands if isinstance(pattern, Either) else (pattern,)
    inner = [part for root in roots for operand in root.operands for part in operand.walk()]
    custom = frozenset(kind for part in pattern.walk() for kind in part.kinds or () if "." in kind)
    yield "The ops are ones whose meaning is known", partial(_ops_are_known, custom)
    if any(isinstance(part, Const) for part in inner):
        yield "The operands are constant", _operands_are_constant
    if any(isinstance(part, Op) and not part.shared for part in inner):
        yield "Nothing else reads an inner value", _has_no_other_reader
        yield "No inner value is a graph output", _is_no_output
    if fuses_activations and any(isinstance(part, Op) for part in inner):
        yield "No activation is fused in between", partial(_has_no_inner_activation, definition)
    if fuses_activations and not definition.accepts_quantized:
        yield "The tensors are not quantised", _is_not_quantized


def _ops_are_known(named_custom_ops: frozenset[str], m: Match) -> None:
    """A pass that names a custom op knows what it does."""
    for node in m.nodes:
        if node.kind not in named_custom_ops:
            m.dialect.require_known(node)


def _operands_are_constant(m: Match) -> None:
    for value in m._constants:
        require_constant(value)


def _has_no_other_reader(m: Match) -> None:
    for node in m._private:
        others = [use for value in node.outputs for use in value.uses if use not in m.nodes and use.kind != OUTPUT]
        if others:
            readers = sorted({_seen_from(node.scope, use) for use in others}, key=Node.position)
            names = [f"{each} (inside its body)" if each not in others else each for each in readers]
            needs = "needs" if len(readers) == 1 else "need"
            raise Decline(
                f"{node}'s result is also read by {listed(names)}, which {needs} it as it is.", blame=readers[0]
            )


def _seen_from(scope: Scope, reader: Node) -> Node:
    while reader.scope is not scope and reader.scope.owner:
        reader = reader.scope.owner
    return reader


def _is_no_output(m: Match) -> None:
    for node in m._private:
        for value in node.outputs:
            for use in value.uses:
                if use.kind == OUTPUT:
                    owner = use.scope.owner
                    raise Decline(
                        f"{node}'s result {value} is also a graph output{f' of the body of {owner}' if owner else ''}, "
                        "so it has to stay as it is.",
                        blame=value,
                        remedy="" if owner else "If nobody needs it, export the model without that output.",
                    )


def _has_no_inner_activation(definition: Pass, m: Match) -> None:
    for node in m.nodes[1:]:
        if (activation := m.dialect.activation(node)) and not definition.includes_activation_of(m, node):
            raise Decline(f"{node} has a fused {activation}, which stands between it and {m.root}.", blame=node)


def _is_not_quantized(m: Match) -> None:
    for node in m.nodes:
        for value in node.inputs + node.outputs:
            if value is not ABSENT and value.type.quantization:
                raise Decline(
                    f"{value} is quantised ({value.dtype}), so {node} rounds to a scale of its own, and regrouping "
                    "the arithmetic would change the result.",
                    blame=value,
                    remedy="Rewrite the float model, and quantise afterwards.",
                )
