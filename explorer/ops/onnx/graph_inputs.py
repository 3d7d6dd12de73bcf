"""Changes to a model's inputs that the user asks for, so that more of the graph is known in advance."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral

from explorer.errors import ExplorerError, unknown_name
from explorer.ir import CONSTANT, Graph, Node, Patch, Shape, Value, ValueType, shape_text
from explorer.ir.types import ANY_LENGTH
from explorer.wording import counted, listed

InputShapes = Mapping[str, Sequence[int | str | None]]
"""For each axis a length, a name that stands for the same length wherever it is used, or None to leave it as it is."""

_NAME = re.compile(r"[^\W\d][\w.+]*")


def freeze_inputs(graph: Graph) -> tuple[Patch, str] | None:
    """Make each input that has a default a constant."""
    inputs = [value.producer for value in graph.main.inputs if value.producer.attributes.get("default")]
    if not inputs:
        return None
    constants = [
        Node(
            "Constant",
            CONSTANT,
            n.name,
            (),
            n.outputs,
            n.scope,
            n.order,
            tensor=n.attributes["default"],
            source=n.source,
        )
        for n in inputs
    ]
    retyped = [(n.output, n.output.type, ValueType(n.tensor.dtype, n.tensor.shape)) for n in constants if n.tensor]
    summary = f"Froze {counted(len(inputs), 'input')} with a default into constants: {listed(n.name for n in inputs)}."
    return Patch(tuple(inputs), tuple(constants), retyped=tuple(retyped)), summary


def fix_input_shapes(graph: Graph, shapes: InputShapes) -> tuple[Patch, str] | None:
    inputs = {value.name: value for value in graph.main.inputs}
    symbols: dict[str, str] = {}
    changes = []
    for name, lengths in shapes.items():
        if name not in inputs:
            raise unknown_name("input", name, inputs, f"The inputs are {listed(inputs)}.")
        value = inputs[name]
        fixed = ValueType(value.dtype, _narrowed(value, lengths, symbols), quantization=value.type.quantization)
        if fixed.shape != value.shape:
            changes.append((value, value.type, fixed.with_symbols(value.serial)))
    if not changes:
        return None
    before = tuple(value.producer for value, _, _ in changes)
    after = tuple(
        replace(node, attributes={**node.attributes, "shape": fixed.shape}, verbatim=False)
        for node, (_, _, fixed) in zip(before, changes, strict=True)
    )
    summary = f"Fixed the shape of {listed(f'{value} at {shape_text(new.shape)}' for value, _, new in changes)}."
    return Patch(before, after, retyped=tuple(changes)), summary


def _narrowed(value: Value, lengths: Sequence[int | str | None], symbols: dict[str, str]) -> Shape:
    if isinstance(lengths, str | bytes) or not isinstance(lengths, Sequence) or not all(map(_is_length, lengths)):
        raise ExplorerError(
            f"The shape for {value} has to be a list of positive whole numbers, of names such as 'batch', and of "
            f"None for a length that stays open, not {lengths!r}."
        )
    declared = (ANY_LENGTH,) * len(lengths) if value.shape is None else value.shape
    misfit = f"The input {value} is {value.type}, which {shape_text(tuple(lengths))} does not fit."
    if value.dtype is None or len(declared) != len(lengths):
        raise ExplorerError(misfit)
    shape = list(declared)
    for axis, (old, new) in enumerate(zip(declared, lengths, strict=True)):
        if new is None or new == -1:
            continue
        if isinstance(old, int) and old != new:
            raise ExplorerError(f"{misfit} The file fixes axis {axis} at {old}, and the model may rely on that.")
        # Of two equal symbols the older one spreads, and no value is older than number 0.
        shape[axis] = symbols.setdefault(new, f"{new}?0.{len(symbols)}") if isinstance(new, str) else int(new)
    return tuple(shape)


def _is_length(length: object) -> bool:
    if isinstance(length, str):
        return bool(_NAME.fullmatch(length))
    return length is None or (isinstance(length, Integral) and (0 < int(length) < 2**48 or length == -1))
