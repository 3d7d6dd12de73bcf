"""One node in full."""

import heapq
from collections.abc import Iterable

from explorer.ir import ABSENT, Derivation, Node, Scope, Tensor, Value
from explorer.render.messages import NodeData, Port
from explorer.render.numbers.values import spell, spell_all
from explorer.render.view.graphs import scope_data
from explorer.rewrite.change import TensorDiff
from explorer.wording import elided

_MOST_PORTS = 24
_MOST_ENDS = 4
_MOST_ELEMENTS = 16


def constant_of(node: Node) -> TensorDiff | None:
    return TensorDiff(node.output, node.tensor, node.tensor.derivation or Derivation("")) if node.tensor else None


def node_data(node: Node) -> NodeData:
    """The graph must be at a moment that has the node."""
    origins = node.origins if node.lineage else ()
    inputs, outputs = ([each for each in values if each is not ABSENT] for values in (node.inputs, node.outputs))
    return {
        "title": node.op_type if node.is_op else node.kind.strip("<>").title(),
        "name": node.name,
        "attributes": [
            *([("domain", node.domain)] if node.domain else []),
            *((name, _spelled(value)) for name, value in node.attributes.items() if not isinstance(value, Scope)),
        ],
        "inputs": [_port(each, [each.producer] if each.producer.is_op else []) for each in inputs[:_MOST_PORTS]],
        "outputs": [_port(each, (use for use in each.uses if use.is_op)) for each in outputs[:_MOST_PORTS]],
        "origins": elided(origins, _MOST_PORTS),
        "bodies": [scope_data(body) for body in node.bodies],
    }


def _port(value: Value, neighbours: Iterable[Node]) -> Port:
    others = list(neighbours)
    ends = heapq.nsmallest(_MOST_ENDS, others, key=Node.position)
    described = str(value.type)
    if quantization := value.type.quantization:
        described += f", scale {_spelled(quantization.scale, 3)}, zero point {_spelled(quantization.zero_point, 3)}"
    return {
        "name": value.name,
        "type": described,
        "isConstant": value.is_constant,
        "ends": [(each.name, each.op_type) for each in ends],
        "more": len(others) - len(ends),
    }


def _spelled(value: object, most: int = _MOST_ELEMENTS) -> str:
    if isinstance(value, Tensor):
        return f"{value!r} {', '.join(spell_all(value.array))}" if value.size <= most else repr(value)
    if isinstance(value, tuple | list):
        return f"[{', '.join(elided(value, most, _spelled))}]"
    if isinstance(value, str):
        return value[:200]
    return spell(value, 6) if isinstance(value, int | float | bytes) else type(value).__name__
