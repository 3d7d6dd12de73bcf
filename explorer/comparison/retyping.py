"""A wrong step may change shapes, which no pass may. What was known of the values after it is then worked out again."""

from explorer.comparison.signatures import results
from explorer.ir import Node, Patch, Value, ValueType, is_float
from explorer.ops import Dialect


def retyped(dialect: Dialect, patch: Patch, wrong: list[Value]) -> Patch:
    """The graph must be as it is before the patch, and is left so."""
    dialect.graph.apply(patch)
    before: dict[Value, ValueType] = {}
    try:
        readers = [after for _, after in patch.rewired if after.is_op] if patch.merged else []
        _infer_again(dialect, {*readers, *(value.producer for value in wrong if not patch.merged)}, before)
        return patch._replace(retyped=tuple((value, old, value.type) for value, old in before.items()))
    finally:
        for value, old in before.items():
            value.type = old
        dialect.graph.revert(patch)


def _infer_again(dialect: Dialect, stale: set[Node], before: dict[Value, ValueType]) -> None:
    while stale:
        node = min(stale, key=Node.position)
        stale.remove(node)
        tensor = node.tensor
        found = [ValueType(tensor.dtype, tensor.shape)] if tensor else dialect.infer(node)
        for value, inferred in zip(node.outputs, found, strict=True):
            if value in results(node) and _is_outdated(value, inferred):
                before.setdefault(value, value.type)
                value.type = inferred._replace(quantization=value.type.quantization).with_symbols(value.serial)
                stale.update(reader for use in value.uses if (reader := use if use.is_op else use.scope.owner))


def _is_outdated(value: Value, inferred: ValueType) -> bool:
    """Integers may be lengths, so the shapes that they decide are in doubt too."""
    may_size = not is_float(value.dtype) and value.type != inferred
    return (
        may_size
        or value.type.contradicts(inferred)
        or (inferred.static_shape is None) != (value.type.static_shape is None)
    )
