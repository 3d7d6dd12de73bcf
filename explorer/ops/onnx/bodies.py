"""The types that pass in and out of the bodies of If, Loop and Scan.

No runtime holds a body to the shapes that it declares for its inputs. A carried value keeps its declared shape only
by induction: it starts with that shape, and a turn that takes it gives it back.
"""

from explorer.ir import UNKNOWN, Node, Scope, Shape, ValueType
from explorer.ir.types import ANY_LENGTH


def result_types(node: Node) -> list[ValueType]:
    if node.kind == "If":
        branches = (node.attributes[name].outputs for name in ("then_branch", "else_branch"))
        return [_either(a.type, b.type) for _, a, b in zip(node.outputs, *branches, strict=True)]
    if node.kind != "Loop":
        return [UNKNOWN] * len(node.outputs)
    body = node.attributes["body"]
    # What is stacked from every turn has no certain rank, since there may be no turn.
    types = [ValueType(result.dtype) for _, result in zip(node.outputs, body.outputs[1:], strict=True)]
    for slot, carried in enumerate(body.inputs[2:]):
        shape = carried.shape and tuple(dim if isinstance(dim, int) else ANY_LENGTH for dim in carried.shape)
        types[slot] = ValueType(types[slot].dtype, shape)
    return types


def forget_unfounded_shapes(node: Node) -> bool:
    """Keep of each body input's shape what all that is fed to it has. Says whether anything was dropped."""
    has_changed = False
    for body in node.bodies:
        fed = _fed_shapes(node, body)
        for slot, value in enumerate(body.inputs):
            shape = value.shape
            for other in fed.get(slot, [None]):
                shape = _confirmed(shape, other)
            if shape != value.shape:
                value.type, has_changed = value.type._replace(shape=shape).with_symbols(value.serial), True
    return has_changed


def _fed_shapes(node: Node, body: Scope) -> dict[int, list[Shape | None]]:
    """For each input of the body that we understand, the shapes of all that it is given."""
    operands, results = ([value.shape for value in side] for side in (node.inputs, body.outputs))
    if node.kind == "Loop":
        carried = enumerate(zip(operands[2:], results[1:], strict=False), 2)
        return {0: [], 1: results[:1], **{slot: list(shapes) for slot, shapes in carried}}
    scanned = node.attributes.get("num_scan_inputs")
    if node.kind != "Scan" or not isinstance(scanned, int) or len(operands) != len(body.inputs):
        return {}  # The Scan of opset 8 has one more operand, and a batch axis.
    states = len(operands) - scanned
    fed = {slot: list(shapes) for slot, shapes in enumerate(zip(operands[:states], results, strict=False))}
    axes = node.attributes.get("scan_input_axes", (0,) * scanned)
    for slot, (shape, axis) in enumerate(zip(operands[states:], axes, strict=False), states):
        if shape and isinstance(axis, int):
            fed[slot] = [shape[: axis % len(shape)] + shape[axis % len(shape) + 1 :]]
    return fed


def _confirmed(assumed: Shape | None, fed: Shape | None) -> Shape | None:
    if assumed is None or fed is None or len(assumed) != len(fed):
        return None
    return tuple(a if isinstance(a, str) or a == b else ANY_LENGTH for a, b in zip(assumed, fed, strict=True))


def _either(a: ValueType, b: ValueType) -> ValueType:
    if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
        return ValueType(a.dtype, opaque=a.opaque if a.opaque == b.opaque else None)
    return ValueType(a.dtype, tuple(x if x == y else ANY_LENGTH for x, y in zip(a.shape, b.shape, strict=True)))
