"""The words on boxes and links."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx

from explorer.formats.onnx.tensors import DTYPES
from explorer.ir import Node, Scope, Tensor, Value, ValueType
from explorer.ir.types import Shape
from explorer.ops import families
from explorer.render.diagram.lengths import length_name, length_names
from explorer.render.diagram.scene import Row
from explorer.wording import counted, elided

_MOST_WRITTEN_OUT = 8
_LONGEST_LIST = 24
_LONGEST_SYMBOL = 16
_MOST_ATTRIBUTES = 3

_FAMILY_OF_KIND = {
    **dict.fromkeys(families.ELEMENTWISE, "arithmetic"),
    **dict.fromkeys(families.MOVEMENT, "movement"),
    **dict.fromkeys(families.ACTIVATIONS, "activation"),
    **dict.fromkeys(families.LINEAR, "layer"),
    **dict.fromkeys(families.QUANTIZERS, "quantizer"),
}
_FAMILY_OF_WORD = {
    "pool": ("pool", "reduce", "mean", "argm", "arg_m", "topk", "sum"),
    "norm": ("norm", "lrn"),
    "layer": ("conv", "matmul", "gemm", "lstm", "gru", "rnn", "attention", "einsum"),
    "activation": ("softmax", "elu"),
    "movement": ("gather", "scatter", "slice", "split", "pad", "pack", "resize", "space", "shape", "range", "dims"),
}
_ROLES = {
    **dict.fromkeys(("Conv", "ConvTranspose", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"), ("x", "W", "b")),
    **dict.fromkeys(("Gemm", "MatMul"), ("A", "B", "C")),
    "TRANSPOSE_CONV": ("shape", "W", "x", "b"),
    "BatchNormalization": ("x", "scale", "bias", "mean", "var"),
    "LayerNormalization": ("x", "scale", "bias"),
    "Sub": ("from", "minus"),
    "Div": ("dividend", "divisor"),
    "Pow": ("base", "exponent"),
    "Pad": ("x", "pads", "value", "axes"),
    "Transpose": ("x", "perm"),
    "STRIDED_SLICE": ("x", "begin", "end", "strides"),
    "SLICE": ("x", "begin", "size"),
    "MEAN": ("x", "axes"),
}
_USUAL = {
    **dict.fromkeys(("strides", "dilations", "group", "stride_w", "stride_h", "depth_multiplier"), 1),
    **dict.fromkeys(("dilation_w_factor", "dilation_h_factor", "stash_type", "saturate"), 1),
    **dict.fromkeys(("pads", "output_padding", "allowzero", "ceil_mode", "count_include_pad", "training_mode"), 0),
    **dict.fromkeys(("transA", "transB", "storage_order", "noop_with_empty_axes", "keep_num_dims"), 0),
    **dict.fromkeys(("asymmetric_quantize_inputs", "offset", "new_axis_mask", "shrink_axis_mask"), 0),
    **dict.fromkeys(("begin_mask", "end_mask", "ellipsis_mask"), 0),
    "auto_pad": "NOTSET",
    "mode": "constant",
    "weights_format": "DEFAULT",
}
_UNLISTED = frozenset({"fused_activation_function", "momentum", "pot_scale_int16", "quantized_bias_type"})
_LAYOUTS: dict[tuple[int, ...], tuple[str, str]] = {(0, 2, 3, 1): ("NCHW", "NHWC"), (0, 3, 1, 2): ("NHWC", "NCHW")}


def family(node: Node) -> str:
    return "control" if node.bodies else _family_of(node.kind)


@cache
def _family_of(kind: str) -> str:
    by_word = (name for name, words in _FAMILY_OF_WORD.items() if any(word in kind.lower() for word in words))
    return _FAMILY_OF_KIND.get(kind) or next(by_word, "other")


def role(node: Node, slot: int) -> str:
    """What an op calls an input, or nothing where all its inputs are alike."""
    roles = _roles(node.kind)
    return roles[slot] if slot < len(roles) else ""


@cache
def _roles(kind: str) -> tuple[str, ...]:
    if kind in _ROLES or kind in families.COMMUTATIVE or not kind.isalnum() or not onnx.defs.has(kind):
        return _ROLES.get(kind, ())
    inputs = onnx.defs.get_schema(kind).inputs
    return tuple(each.name for each in inputs) if len(inputs) > 1 else ()


def shape_caption(shape: Shape | None) -> str:
    return "" if shape is None else _product([length_name(dim, _LONGEST_SYMBOL) for dim in shape])


def _product(lengths: list[str]) -> str:
    return "×".join(f"({each})" if "+" in each and lengths[1:] else each for each in lengths) or "scalar"


def contents_caption(value: Value, reader: Node) -> str:
    """A small tensor that is worked out from shapes, as far as its elements are known."""
    if value.type.contents is None:
        return f"computed {_bracketed(value.shape)}".strip()
    result = reader.output
    known: dict[object, str] = dict(zip(result.shape or (), length_names(result, _LONGEST_SYMBOL), strict=True))
    lengths = [known.get(each) or length_name(each, _LONGEST_SYMBOL).replace("-", "−") for each in value.type.contents]
    return lengths[0] if value.rank == 0 else f"[{', '.join(elided(lengths, _MOST_WRITTEN_OUT))}]"


def _bracketed(shape: Shape | None) -> str:
    return f"‹{shape_caption(shape)}›" if shape else shape_caption(shape)


def is_scalar(value: Value) -> bool:
    return value.is_constant and value.tensor.size == 1


def constant_caption(value: Value) -> str:
    """A scalar or a short list as it is, and anything else by its shape."""
    tensor = value.producer.tensor
    if tensor is None or value.type.quantization:
        return f"{value.dtype or '' if value.type.quantization else ''} {_bracketed(value.shape)}".strip()
    return _tensor_caption(tensor)


def _tensor_caption(tensor: Tensor) -> str:
    is_whole = tensor.dtype.kind in "iu"
    if tensor.size == 1 and not (is_whole and len(tensor.shape) == 1):
        return _number(tensor.array.item())
    if len(tensor.shape) == 1 and tensor.size <= _MOST_WRITTEN_OUT:
        numbers = tensor.array.tolist()
        is_short = is_whole or all(len(_number(each)) <= 4 for each in numbers)
        if is_short and len(written := _numbers(numbers)) <= _LONGEST_LIST:
            return written
    if is_whole and len(tensor.shape) == 2 and 0 < tensor.size <= _MOST_WRITTEN_OUT:
        written = f"[{'; '.join(' '.join(map(_number, row)) for row in tensor.array.tolist())}]"
        return written if len(written) <= _LONGEST_LIST else _bracketed(tensor.shape)
    return _bracketed(tensor.shape)


def _number(number: object) -> str:
    if isinstance(number, bytes):
        number = number.decode(errors="replace")
    if isinstance(number, str):
        return repr(number[:_LONGEST_LIST])
    if isinstance(number, bool | np.bool_):
        return str(number).lower()
    if isinstance(number, int) and abs(number) >= 2**63 - 1:
        return "max" if number > 0 else "min"
    return (f"{number:.4g}" if isinstance(number, float) else str(number)).replace("-", "−")


def _numbers(numbers: Sequence[object]) -> str:
    return f"[{', '.join(elided(numbers, _MOST_WRITTEN_OUT, _number))}]"


def attribute_rows(node: Node, twin: Node | None) -> Iterator[Row]:
    """The attributes in which `twin` differs, and a few more that do not have their usual value."""
    listed = 0
    for name, value in node.attributes.items():
        if name in _UNLISTED or not (text := _attribute_caption(name, value)):
            continue
        is_usual = _is_usual(node, name, value)
        if twin and (
            text != _attribute_caption(name, twin.attributes[name]) if name in twin.attributes else not is_usual
        ):
            yield Row(name, text, is_changed=True)
        elif not is_usual and (listed := listed + 1) <= _MOST_ATTRIBUTES:
            yield Row(name, text)


def body_rows(node: Node) -> Iterator[Row]:
    names = {value: name for name, value in node.attributes.items() if isinstance(value, Scope)}
    for body in node.bodies[:_MOST_ATTRIBUTES]:
        yield Row(names.get(body, "body"), counted(sum(each.is_op for each in body.walk()), "node"))


def _is_usual(node: Node, name: str, value: Any) -> bool:
    if name == "kernel_shape":
        return node.kind in families.LINEAR  # The weight's shape says it.
    if name == "epsilon":
        return node.kind == "BatchNormalization"  # Room is short beside its four weights.
    usual = 1 if node.kind == "Gemm" and name in ("alpha", "beta") else _USUAL.get(name)
    return all(each == usual for each in (value if isinstance(value, tuple | list) else [value]))


def _attribute_caption(name: str, value: Any) -> str:
    if name in ("to", "dtype") and isinstance(value, int) and value in DTYPES:
        return str(ValueType(DTYPES[value]))
    if isinstance(value, Tensor):
        return _tensor_caption(value)
    if isinstance(value, tuple | list):
        return _numbers(value) if all(isinstance(each, int | float | str) for each in value) else ""
    if isinstance(value, int | float):
        return _number(value)
    return value if isinstance(value, str) else ""


def link_caption(value: Value) -> str:
    """The shape, the type unless it is float32, and the layout beside an op that changes it."""
    dtype = "" if value.dtype in (None, np.float32) else str(value.type).partition("[")[0]
    shape = "" if value.shape is None else _product(length_names(value, _LONGEST_SYMBOL))
    shape = f"‹{shape}›" if value.rank == 1 else shape
    return " ".join(filter(None, [dtype, shape, _layout(value)]))


def _layout(value: Value) -> str:
    if value.rank not in (4, None):
        return ""
    ends = [(value.producer, 1), *((use, 0) for use in value.uses if len(value.uses) <= 4)]
    for node, end in ends:
        if node.kind == "Transpose" and (layouts := _LAYOUTS.get(_permutation(node))) and _is_near_a_window(node):
            return layouts[end]
    return ""


def _permutation(transpose: Node) -> tuple[int, ...]:
    operand = transpose.input(1)
    if operand and operand.is_constant and operand.shape == (4,):
        return tuple(operand.array.tolist())
    perm = transpose.attributes.get("perm")
    return tuple(perm) if isinstance(perm, tuple | list) else ()


def _is_near_a_window(node: Node) -> bool:
    """Attention transposes the same way, and there the axes are no channels and pixels."""
    near = {node}
    for _ in range(2):
        values = [value for each in near for value in each.inputs[:1] + each.outputs[:1]]
        near = {each for value in values for each in (value.producer, *(value.uses if len(value.uses) <= 4 else ()))}
    return any(each.kind in families.CONVOLUTIONS or family(each) == "pool" for each in near)
