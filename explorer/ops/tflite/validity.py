"""Which TFLite ops passes may reason about: built-in, well formed, and free of state."""

from explorer.errors import Decline
from explorer.formats.tflite import operators
from explorer.formats.tflite.reader import VARIABLE, Subgraph
from explorer.formats.tflite.schema import Table
from explorer.ir import ABSENT, Node, Value, is_float, shape_text
from explorer.ops import families
from explorer.ops.tflite.fused_activations import APPLIES_ACTIVATION, FUSABLE_ACTIVATIONS
from explorer.ops.tflite.operands import fused_activation, reshape_operand
from explorer.wording import counted, listed

_ANY_NUMBER = 2**31
_INPUT_COUNTS = {
    **dict.fromkeys([*families.UNARY, *families.POOLS, "Cast", "Shape", "Squeeze", "DEQUANTIZE"], (1, 1)),
    **dict.fromkeys([*families.ARITHMETIC, *families.COMPARISONS, "BatchMatMul", "PRelu", "GATHER"], (2, 2)),
    **dict.fromkeys(("Transpose", "Unsqueeze", "Expand", "Tile"), (2, 2)),
    **dict.fromkeys([*families.CONVOLUTIONS, "FULLY_CONNECTED", "Pad"], (2, 3)),
    **dict.fromkeys(("Concat", "PACK"), (1, _ANY_NUMBER)),
    "Reshape": (1, 2),
    "SLICE": (3, 3),
    "STRIDED_SLICE": (4, 4),
    "TRANSPOSE_CONV": (3, 4),
}
"""The fewest and the most inputs of the kinds that passes look into. Each has one output."""

_OF_ONE_TYPE = families.UNARY | families.ARITHMETIC | {"Concat", "PACK"}
_TYPED_LIKE_FIRST = families.RESHAPES | {"Transpose", "Pad", "Expand", "Tile", "SLICE", "STRIDED_SLICE", "GATHER"}
_HAS_EFFECTS = (
    "VAR_HANDLE",
    "READ_VARIABLE",
    "ASSIGN_VARIABLE",
    "HASHTABLE",
    "CALL",
    "DELEGATE",
    "RUN_MODEL",
    "ATTENTION",
)


def require_known(node: Node) -> None:
    if node.kind in families.CUSTOM_BATCH_MATMULS:
        return
    if node.domain:
        raise Decline(f"{node} is a custom op, so it is left alone.", blame=node)
    if node.op_type.startswith("BUILTIN_"):
        raise Decline(f"{node} is an op that the installed schema lacks, so it is left alone.", blame=node)
    if value := _variable_of(node):
        raise Decline(f"{node} uses the variable {value}, whose numbers change as the model runs.", blame=value)
    if isinstance(node.scope.source, Subgraph) and node.scope.source.table.fields.get("data_format"):
        raise Decline(f"{node} is in a subgraph that puts channels first, and passes know only NHWC.", blame=node)
    if node.kind in _INPUT_COUNTS:
        _require_well_formed(node)


def _variable_of(node: Node) -> Value | None:
    """An input of the model can be a variable too."""
    for value in node.inputs + node.outputs:
        table = value.source
        if isinstance(table, Table) and (table.fields.get("is_variable") or value.producer.op_type == VARIABLE):
            return value
    return None


def _require_well_formed(node: Node) -> None:
    least, most = _INPUT_COUNTS[node.kind]
    if not least <= len(node.inputs) <= most or len(node.outputs) != 1 or ABSENT in node.inputs + node.outputs:
        inputs, outputs = (sum(value is not ABSENT for value in side) for side in (node.inputs, node.outputs))
        seen = f"{counted(inputs, 'input')} and {counted(outputs, 'output')}"
        raise Decline(f"{node} has {seen}, which is not how passes know that op.", blame=node)
    first = node.inputs[:1] if node.kind in _TYPED_LIKE_FIRST else ()
    dtype = node.output.dtype
    for value in node.inputs if node.kind in _OF_ONE_TYPE else first:
        if value.type.dtype is None or dtype is None or value.type.dtype != dtype:
            raise Decline(
                f"{node} reads {value.type} and gives {node.output.type}, and one type is needed.", blame=node
            )
    if node.kind in families.LINEAR:
        _require_float_operands(node)
    if node.kind in families.ARITHMETIC:
        _require_broadcastable(node)
    if node.kind in _TYPED_LIKE_FIRST:
        _require_one_scale(node)
    if node.kind == "Reshape" and node.input(1) and not reshape_operand(node) and not node.inputs[1].is_constant:
        raise Decline(f"{node} ignores its target {node.inputs[1]!r}, which is no int32 vector.", blame=node)
    activation = fused_activation(node)
    if activation and (activation not in FUSABLE_ACTIVATIONS or node.op_type not in APPLIES_ACTIVATION):
        raise Decline(f"{node} has a fused {activation}, which some kernels apply and others ignore.", blame=node)


def _require_float_operands(layer: Node) -> None:
    """Integers in a layer mean something only with a scale. The bias of a quantised layer may do without its own."""
    operands = layer.inputs[1:] if layer.kind == "TRANSPOSE_CONV" else layer.inputs  # Its first is a shape.
    values = [*operands, layer.output]
    if not any(value.type.quantization for value in values):
        for value in values:
            if not is_float(value.dtype) or value.dtype != layer.output.dtype:
                reason = f"{layer} gives {layer.output.dtype} and has {value!r}, with no scale to read that by."
                raise Decline(reason, blame=value)


def _require_broadcastable(node: Node) -> None:
    shapes = [value.shape or () for value in node.inputs]
    for lengths in zip(*map(reversed, shapes), strict=False):
        if len(set(lengths)) > 1 and len({length for length in lengths if isinstance(length, int)} - {1}) > 1:
            raise Decline(f"{node} reads shapes {listed(map(shape_text, shapes))}, which do not broadcast.", blame=node)


def _require_one_scale(node: Node) -> None:
    """These ops copy stored numbers, which moves the real ones only if both sides read them alike."""
    before, after = node.inputs[0].type.quantization, node.output.type.quantization
    if before != after or (before and len(before.scale) != 1):
        raise Decline(f"{node} moves quantised numbers, and its input and result have no one scale.", blame=node)


def has_effects(node: Node) -> bool:
    """Whether an op may do more than give its outputs."""
    return (
        bool(node.domain)
        or node.op_type.startswith((*_HAS_EFFECTS, "BUILTIN_", "STABLEHLO_CUSTOM_CALL"))
        or bool(operators.called_subgraphs(node.attributes))
        or _variable_of(node) is not None
    )
