"""One node in full."""

from collections.abc import Iterable

from explorer.ir import ABSENT, Derivation, Node, Scope, Tensor, Value
from explorer.render.diagram.lengths import type_name
from explorer.render.messages import Deed, NodeData, Port
from explorer.render.numbers.values import spell, spell_all
from explorer.render.view.graphs import scope_data
from explorer.rewrite.change import TensorDiff
from explorer.rewrite.history import History
from explorer.wording import elided

_MOST_ELEMENTS = 16


def constant_of(node: Node) -> TensorDiff | None:
    return TensorDiff(node.output, node.tensor, node.tensor.derivation or Derivation("")) if node.tensor else None


def node_title(node: Node) -> str:
    return node.op_type if node.is_op else node.kind.strip("<>").title()


def node_data(node: Node, history: History) -> NodeData:
    """The graph must be at a moment that has the node."""
    origins = node.origins if node.lineage else ()
    inputs, outputs = ([each for each in values if each is not ABSENT] for values in (node.inputs, node.outputs))
    return {
        "title": node_title(node),
        "name": node.name,
        "attributes": [
            *([("domain", node.domain)] if node.domain else []),
            *((name, _spelled(value)) for name, value in node.attributes.items() if not isinstance(value, Scope)),
        ],
        "inputs": [_port(each, [each.producer] if each.producer.is_op else []) for each in inputs],
        "outputs": [_port(each, (use for use in each.uses if use.is_op)) for each in outputs],
        "origins": list(origins),
        "history": _deeds(node, history),
        "bodies": [scope_data(body) for body in node.bodies],
    }


def _deeds(node: Node, history: History) -> list[Deed]:
    """The steps that make, change or remove a node, and the earlier ones that worked on the ops it is made from."""
    made = set(history.additions.get(node.name, ()))
    own = (each for each in history.removals.get(node.name, ()) if each.node.is_op == node.is_op)
    taken = {each.step for each in own if each.node.name == node.name and each.node in each.change.patch.removed}
    deeds = dict.fromkeys(made, "makes it") | {step: "changes it" if step in made else "removes it" for step in taken}
    last = max((step.number for step in made), default=0)
    for name in _forebears(node) - {node.name}:
        for step in (step for step in history.additions.get(name, ()) if step.number < last):
            deeds.setdefault(step, f"leads to it, by way of {name}")
    steps = sorted(deeds, key=lambda step: step.number)
    return [{"step": step.number, "pass": step.pass_name, "deed": deeds[step]} for step in steps]


def _forebears(node: Node) -> set[str]:
    """The names of the ops in its lineage that were themselves made by a pass."""
    seen, stack = {node}, [node]
    while stack:
        lineage = stack.pop().lineage
        new = [each for each in (lineage.parents if lineage else ()) if each.lineage and each not in seen]
        seen.update(new)
        stack += new
    return {each.name for each in seen}


def _port(value: Value, neighbours: Iterable[Node]) -> Port:
    described = type_name(value)
    if quantization := value.type.quantization:
        described += f", scale {_spelled(quantization.scale, 3)}, zero point {_spelled(quantization.zero_point, 3)}"
    return {
        "name": value.name,
        "type": described,
        "isConstant": value.is_constant,
        "ends": [(each.name, each.op_type) for each in sorted(neighbours, key=Node.position)],
    }


def _spelled(value: object, most: int = _MOST_ELEMENTS) -> str:
    if isinstance(value, Tensor):
        return f"{value!r} {', '.join(spell_all(value.array))}" if value.size <= most else repr(value)
    if isinstance(value, tuple | list):
        return f"[{', '.join(elided(value, most, _spelled))}]"
    if isinstance(value, str):
        return value[:200]
    return spell(value, 6) if isinstance(value, int | float | bytes) else type(value).__name__
