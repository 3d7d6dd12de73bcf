"""When two nodes, or two constants, are the same."""

from collections.abc import Hashable

from explorer.ir import ABSENT, CONSTANT, Node, Tensor, Value
from explorer.ir.graph import Graph
from explorer.ops import families

_SMALL_BYTES = 4096
_MOST_READERS_SCANNED = 12
_MANY = 100


def first_duplicate(node: Node, graph: Graph) -> Node:
    """The first op that does the same to the same inputs, which may be `node` itself."""
    fewest = None
    for value in node.inputs:
        if value.producer.tensor is None and value is not ABSENT and (fewest is None or len(value.uses) < len(fewest)):
            fewest = value.uses
    if fewest is None or len(fewest) > _MOST_READERS_SCANNED:
        return graph.first_alike(node, _computation)
    if len(fewest) == 1:
        return node
    candidates = [other for other in fewest if other.kind == node.kind and other.position() < node.position()]
    if not candidates or not (key := _computation(node)):
        return node
    return min((other for other in candidates if _computation(other) == key), key=Node.position, default=node)


def many_later_duplicates(node: Node, graph: Graph) -> list[Node]:
    """Empty unless there are many. Merged one by one, thousands would each rebuild a reader that they share."""
    if all(len(value.uses) <= _MANY for value in node.inputs):
        return []
    duplicates = graph.all_alike(node, _computation)
    later = [each for each in duplicates if each.position() > node.position()] if len(duplicates) > _MANY else []
    return sorted((each for each in later if not any(value.is_output for value in each.outputs)), key=Node.position)


def _computation(node: Node) -> Hashable:
    if not node.is_op or node.bodies:
        return None
    inputs = tuple([_operand(value) for value in node.inputs])
    is_unordered = node.kind in families.COMMUTATIVE and len(inputs) == 2
    attributes = tuple(sorted((name, _setting(setting)) for name, setting in node.attributes.items()))
    results = tuple([value is not ABSENT and (value.dtype, value.type.quantization) for value in node.outputs])
    return node.kind, node.scope, frozenset(inputs) if is_unordered else inputs, attributes, results


def _operand(value: Value) -> Hashable:
    tensor = value.producer.tensor
    return (_setting(tensor), value.type.quantization) if tensor and tensor.nbytes <= _SMALL_BYTES else value


def _setting(setting: object) -> Hashable:
    """Floats count by their spelling, which tells 0.0 from -0.0. What has no plain value equals nothing else."""
    if isinstance(setting, Tensor):
        return setting.dtype, setting.shape, setting.digest
    if isinstance(setting, tuple | list):
        return tuple(map(_setting, setting))
    return repr(setting) if isinstance(setting, float | int | str | bytes | None) else id(setting)


def earliest_equal(constant: Node, graph: Graph) -> Node:
    """Large tensors are grouped by their ends, so that only likely copies are ever read whole."""
    first = graph.first_alike(constant, _stored_numbers)
    return first if first is constant or first.output.tensor.digest == constant.output.tensor.digest else constant


def _stored_numbers(node: Node) -> Hashable:
    tensor = node.tensor
    if tensor is None or node.kind != CONSTANT:
        return None
    sample = tensor.digest if tensor.nbytes <= _SMALL_BYTES or tensor.dtype.kind == "O" else tensor.ends.tobytes()
    return node.scope, tensor.dtype, tensor.shape, node.output.type.quantization, sample
